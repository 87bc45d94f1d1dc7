"""Many scans at once: a table of levels goes in, and arrays come out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.errors import BadInput
from wifiloc.positioning.limits import WEAKEST_RSSI_DBM
from wifiloc.positioning.position import Position
from wifiloc.positioning.scan import canonical_bssid

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

NO_CELL = -1


class Predictions(NamedTuple):
    """One entry a scan. Where there is no fix, `cell` and `xy` are the best guess, and the other figures are NaN."""

    fix: NDArray[np.bool_]  # False where the state is `unknown`
    cell: NDArray[np.intp]  # a number in the model's `cells`, or NO_CELL if no surveyed AP was heard
    xy: NDArray[np.float64]  # metres; NaN without coordinates
    radius: NDArray[np.float64]
    covariance: NDArray[np.float64]  # xx, xy and yy
    confidence: NDArray[np.float64]

    @staticmethod
    def unknown(scans: int) -> Predictions:
        shapes = (scans, 2), scans, (scans, 3), scans
        return Predictions(np.zeros(scans, np.bool_), np.full(scans, NO_CELL), *(np.full(n, np.nan) for n in shapes))

    @staticmethod
    def of(positions: Sequence[Position], cells: Sequence[Cell]) -> Predictions:
        numbers = {(cell.place or None, cell.name): number for number, cell in enumerate(cells)}
        spots = [position.guess or position for position in positions]
        return Predictions(
            np.array([position.state == "fix" for position in positions], np.bool_),
            np.array([numbers.get((spot.place, spot.cell or ""), NO_CELL) for spot in spots], np.intp),
            np.array([(spot.x, spot.y) for spot in spots], np.float64).reshape(-1, 2),
            np.array([position.radius for position in positions], np.float64),
            np.array([position.covariance or (None,) * 3 for position in positions], np.float64).reshape(-1, 3),
            np.array([position.confidence for position in positions], np.float64),
        )


def checked_table(levels: ArrayLike, bssids: Sequence[str] | None) -> tuple[NDArray[np.float32], list[str]]:
    """The levels, with NaN for all that is no reading, such as 100 or 0; and each column's AP in our spelling."""
    columns = getattr(levels, "columns", None) if bssids is None else bssids
    if columns is None:
        raise BadInput("name the AP of each column: pass `bssids`, or a DataFrame with BSSIDs as its columns")
    names = [canonical_bssid(str(name)) for name in columns]
    if len(set(names)) < len(names):
        raise BadInput(f"two columns are the AP {Counter(names).most_common(1)[0][0]}")
    try:
        table = np.asarray(levels, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise BadInput(f"the table must hold only levels in dBm, with NaN for not heard: {error}") from None
    if table.ndim != 2 or table.shape[1] != len(names):
        raise BadInput(f"the table needs a row for each scan and {len(names)} columns, but its shape is {table.shape}")
    return np.where((table >= WEAKEST_RSSI_DBM) & (table < 0), table, np.float32("nan")), names
