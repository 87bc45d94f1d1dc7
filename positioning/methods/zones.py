"""From survey scans to a position. Coordinates are averaged or regressed only within a zone, such as a floor."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import mode
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.dataset.levels import Floats, Ints
from wifiloc.positioning.dataset.zones import zone_of_cells
from wifiloc.positioning.methods.base import Arrays
from wifiloc.positioning.position import Position

if TYPE_CHECKING:
    from wifiloc.positioning.dataset.survey import Survey


def zone_surveys(survey: Survey) -> list[Survey]:
    """The scans of each zone that has any, in the zones' order."""
    zone = zone_of_cells(survey.cells)[survey.cell]
    return [survey.take(zone == number) for number in np.unique(zone)]


def consensus(estimates: Sequence[tuple[int, Floats]]) -> tuple[int, Floats]:
    """From each scan's zone and coordinates, the commonest zone and the mean in it."""
    if len(estimates) == 1:
        return estimates[0]
    zone = mode(zone for zone, _ in estimates)
    return zone, np.mean([xy for own, xy in estimates if own == zone], axis=0)


class RowLocations:
    """Where each row of a model was surveyed."""

    def __init__(self, arrays: Arrays, cells: Sequence[Cell]) -> None:
        self._cells = cells
        self._cell = arrays["cell"]
        self.xy: Floats = arrays["xy"]
        self.zone = zone_of_cells(cells)[self._cell]

    @staticmethod
    def pack(survey: Survey) -> dict[str, NDArray[Any]]:
        return {"cell": survey.cell, "xy": survey.xy}

    def vote(self, rows: Ints, weights: Floats) -> int:
        """The zone with the most weight."""
        return int(np.bincount(self.zone[rows], weights).argmax())

    def average(self, choices: Sequence[tuple[Ints, Floats]]) -> Position:
        """From each scan's rows and their weights, the weighted mean in the zone with the most. Scans count alike."""
        rows = np.concatenate([rows for rows, _ in choices])
        weights = np.concatenate([weights / weights.sum() for _, weights in choices])
        if len(rows) == 1:
            return self._fix(rows[0], self.xy[rows[0]])
        inside = self.zone[rows] == self.vote(rows, weights)
        rows, weights = rows[inside], weights[inside]
        return self.nearest(rows, weights @ self.xy[rows] / weights.sum())

    def nearest(self, rows: Ints, xy: Floats) -> Position:
        """A fix at `xy`, in the cell of the nearest of these rows, which are of one zone."""
        offsets = self.xy[rows] - xy
        return self._fix(rows[(offsets[:, 0] ** 2 + offsets[:, 1] ** 2).argmin()], xy)

    def _fix(self, row: int, xy: Floats) -> Position:
        cell = self._cells[int(self._cell[row])]
        return cell.fix() if cell.x is None else cell.fix(*xy.tolist())
