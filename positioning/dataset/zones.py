"""Zones: the parts of a site within which coordinates may be averaged."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from wifiloc.positioning.cell import Cell


def zone_of_cells(cells: Sequence[Cell]) -> NDArray[np.intp]:
    """Each floor of each place is a zone, and so is each cell without coordinates."""
    numbers: dict[tuple[str, int | None, str | None], int] = {}
    keys = ((cell.place, cell.floor, cell.name if cell.x is None else None) for cell in cells)
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.intp)
