"""The spots of all of a site's places in one numbering, and the names by which they outlast retraining."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.dataset.levels import Ints
from wifiloc.positioning.methods.radiomap.learning.table import SurveyedTable
from wifiloc.positioning.methods.radiomap.table import OWN
from wifiloc.positioning.site.learned import LearnedSpot

PATCH_M = 5.0  # about a room


class SiteSpots:
    def __init__(self, tables: Sequence[SurveyedTable], cells: Sequence[Cell]) -> None:
        self._tables, self._cells = tables, cells
        self.starts = np.cumsum([0, *(len(table.cell) for table in tables)]).tolist()  # by place
        self.cell = np.concatenate([table.cell for table in tables])
        self.in_room = np.concatenate([table.in_room for table in tables])
        self._real = np.concatenate([table.real for table in tables])
        self._xy = np.concatenate([table.xy for table in tables])
        zones = np.concatenate([number + len(tables) * table.zone for number, table in enumerate(tables)])
        # A patch is a room without coordinates, or a square of a floor. Spots can be too close to be told apart.
        self.patch = np.unique(np.column_stack([zones, self._xy // PATCH_M]), axis=0, return_inverse=True)[1].ravel()
        for cell in np.unique(self.cell[self.in_room]).tolist():
            own = np.flatnonzero((self.cell == cell) & self._real)
            self._xy[own, 0] = np.arange(len(own))

    def __len__(self) -> int:
        return len(self.cell)

    def names(self, spots: Ints) -> list[LearnedSpot]:
        cells = [self._cells[number] for number in self.cell[spots].tolist()]
        return [
            LearnedSpot(cell.place, cell.name, *xy) for cell, xy in zip(cells, self._xy[spots].tolist(), strict=True)
        ]

    def numbers(self, names: Sequence[LearnedSpot]) -> Ints:
        """The nearest spot of each one's cell, or −1 if the cell is gone."""
        of_cell: dict[tuple[str, str], list[int]] = defaultdict(list)
        for spot in np.flatnonzero(self._real).tolist():
            cell = self._cells[self.cell[spot]]
            of_cell[cell.place, cell.name].append(spot)
        numbers = np.full(len(names), -1)
        for index, name in enumerate(names):
            if own := of_cell.get((name.place, name.cell)):
                numbers[index] = own[np.hypot(*(self._xy[own] - (name.x, name.y)).T).argmin() if len(own) > 1 else 0]
        return numbers

    def surveyed_in(self, ap: int) -> str | None:
        """The cell where the survey has the AP loudest."""
        own = np.concatenate(
            [table.values(OWN, np.array([ap]), np.arange(len(table.cell)))[0] for table in self._tables]
        )
        return self._cells[self.cell[own.argmax()]].name if own.any() else None
