"""A place's saved table, as the learner reads it and adds to it. Only this file knows its layout."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.dataset.levels import NOT_HEARD_DBM, Ints
from wifiloc.positioning.methods.base import Arrays
from wifiloc.positioning.methods.radiomap.score import PlaceMap
from wifiloc.positioning.methods.radiomap.table import CHANCE, LEVEL, OWN, UNSCANNED, VALUES, pack
from wifiloc.positioning.methods.radiomap.tuning import Tuning

Values = NDArray[Any]  # single precision where that saves time

APART_M = 1e4  # between floors, and between rooms without coordinates: nothing is smoothed across it


class ApRow(NamedTuple):
    """One AP's part of a table."""

    tiles: Ints
    table: NDArray[np.uint8]  # by plane, tile and spot
    weight: float


class SurveyedTable:
    def __init__(self, arrays: Arrays, cells: Sequence[Cell], tuning: Tuning) -> None:
        self.tuning, self._arrays = tuning, arrays
        self.weight: Values = arrays["weight"]
        self.cell: Ints = arrays["cell"]
        self.width: int = arrays["table"].shape[2]
        self.size: int = arrays["table"].size
        self.real = arrays["spacing"] > 0  # the others only pad a tile
        self.spacing: Values = arrays["spacing"]
        self.in_room = np.isnan(arrays["xy"][:, 0])
        self._ap = np.repeat(np.arange(len(self.weight)), np.diff(arrays["starts"]))

        floors = np.array([cell.floor or 0 for cell in cells])[self.cell]
        self.zone = np.unique(np.where(self.in_room, self.cell + 0.5, floors), return_inverse=True)[1]
        self.xy: Values = np.nan_to_num(arrays["xy"])
        self._at = (self.xy @ (1, 1j) - self.xy[self.in_room.argmin()] @ (1, 1j)).astype(np.complex64)

    def metres(self, spots: Ints, others: Ints, room_m: float) -> Values:
        """A row for each of `spots`."""
        metres: Values = np.abs(self._at[spots, None] - self._at[others])
        if self.in_room.any():
            metres[self.in_room[spots, None] & (spots[:, None] != others)] = room_m
        metres[self.zone[spots, None] != self.zone[others]] = APART_M
        return metres

    def tiles_near(self, spots: Ints, metres: float) -> Ints:
        own, firsts = np.unique(spots // self.width), np.arange(0, len(self.cell), self.width)
        return np.flatnonzero(self.metres(firsts, firsts[own], 0).min(axis=1) < metres)

    def spots_of(self, tiles: Ints) -> Ints:
        spots: Ints = (tiles[:, None] * self.width + np.arange(self.width)).ravel()
        return spots

    def aps_at(self, spot: int) -> Ints:
        aps: Ints = self._ap[self._arrays["tile"] == spot // self.width]
        return aps

    def row_of(self, ap: int) -> ApRow:
        entries = slice(*self._arrays["starts"][ap : ap + 2])
        return ApRow(self._arrays["tile"][entries], self._arrays["table"][:, entries], self.weight.item(ap))

    def unpacked(self, row: ApRow | None) -> Values:
        """The level and the chance at every spot; the chance is NaN where the AP tells nothing."""
        planes = np.zeros((2, len(self.cell)), dtype=np.float32)
        if row:
            level, chance = row.table[LEVEL].ravel(), row.table[CHANCE].ravel()
            planes[:, self.spots_of(row.tiles)] = (
                VALUES[LEVEL, level],
                np.where(chance == UNSCANNED, np.nan, VALUES[CHANCE, chance]),
            )
        return planes

    def power(self, row: ApRow | None = None) -> float:
        """The sum of the squared levels of one AP, or of all the surveyed ones."""
        own = (row.table if row else self._arrays["table"])[OWN].ravel()
        return float(np.bincount(own, minlength=len(VALUES[OWN])) @ VALUES[OWN] ** 2)

    def values(self, plane: int, aps: Ints, spots: Ints) -> Values:
        """By AP and spot."""
        starts, tile = self._arrays["starts"], self._arrays["tile"]
        counts = starts[aps + 1] - starts[aps]
        own = np.arange(len(aps)).repeat(counts)
        entries = (starts[aps] - counts.cumsum() + counts)[own] + np.arange(len(own))
        entry = np.full((len(aps), len(self.cell) // self.width), -1, dtype=np.int32)
        entry[own, tile[entries]] = entries
        entry = entry[:, spots // self.width]
        values: Values = VALUES[plane].take(self._arrays["table"][plane].take(entry * self.width + spots % self.width))
        values[entry < 0] = self.tuning.faint_dbm if plane == LEVEL else 0
        return values

    def row(self, tiles: Ints, level: Values, deviation: Values, chance: Values, weight: float) -> ApRow:
        """From values at the spots of these tiles. A chance of NaN says that the AP tells nothing there."""
        own = np.nan_to_num(chance) * (level - NOT_HEARD_DBM)
        return ApRow(tiles, pack(level, deviation, chance, own).reshape(4, -1, self.width), weight)

    def map_with(self, rows: Mapping[int, ApRow | None], aps: int) -> PlaceMap:
        """The map of so many APs, with these rows by AP number in place of the surveyed ones."""
        added = {number: row for number, row in rows.items() if row}
        kept = np.flatnonzero(~np.isin(self._ap, list(rows)))
        ap = np.concatenate([self._ap[kept], *(np.full(len(row.tiles), number) for number, row in added.items())])
        tile = np.concatenate([self._arrays["tile"][kept], *(row.tiles for row in added.values())])
        table = np.concatenate([self._arrays["table"].take(kept, 1), *(row.table for row in added.values())], axis=1)
        weight = np.zeros(aps, dtype=np.float32)
        weight[: len(self.weight)] = self.weight
        weight[list(rows)] = [row.weight if row else 0 for row in rows.values()]
        order = ap.argsort(kind="stable")
        starts = np.searchsorted(ap[order], np.arange(aps + 1))
        arrays: Arrays = {"weight": weight, "starts": starts, "tile": tile[order], "table": table.take(order, 1)}
        return PlaceMap({**self._arrays, **arrays}, self.tuning)
