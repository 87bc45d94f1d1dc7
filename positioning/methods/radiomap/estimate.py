"""One place: from the scores of its spots to a position, with its radius, its confidence and its doubts."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar, cast

import numpy as np

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.dataset.levels import Floats, Ints
from wifiloc.positioning.methods.base import Arrays
from wifiloc.positioning.methods.radiomap.point import Plan, Point
from wifiloc.positioning.methods.radiomap.score import Match, PlaceMap
from wifiloc.positioning.position import Position

AREA_WEIGHT = 1.4  # of log spacing: a spot among few stands for more ground than one among many
NEVER = -1e4  # the log prior of a spot that only pads its tile

# Either alone makes a scan strange: its level cost per AP, or how far its overlap falls short of the place's usual one.
STRANGE_COST = 0.29
STRANGE_ISLAND_COST = 0.52  # one mean scan stands for a whole room, most of which it was not taken in
STRANGE_SHORTFALL = 0.53
STRANGE_LUCK = 0.85  # over the root of the number of APs, this widens both: a few readings can all be off by chance
STRANGE = "the signals match no surveyed spot"

MOST_CONFIDENCE = 0.995  # a held-out test of a few hundred scans can vouch for no more

Key = TypeVar("Key", bound=Hashable)


class Calibration(NamedTuple):
    """What a place learns from its held-out scans. The defaults serve one that has too few."""

    sharpness: float = 1.0  # multiplies the scores
    radius: float = 1.65  # over the spread
    certainty: float = 1.0  # the power to which the rooms' weights are raised
    overlap: float = 0.85  # of a usual scan with its best spot


class Estimate(NamedTuple):
    cell: int
    point: Point | None  # None on an island
    confidence: float


class Place:
    """An island is a cell without coordinates. A zone is a floor, or a room of islands.

    An area is the part of a zone that lies in one room, or in none.
    """

    def __init__(self, arrays: Arrays, cells: Sequence[Cell]) -> None:
        self.calibration = Calibration(*arrays["calibration"].tolist()) if "calibration" in arrays else Calibration()
        self.map = PlaceMap(arrays, self.calibration.sharpness)
        self._cells = cells
        self.cell: Ints = arrays["cell"]
        spacing = arrays["spacing"].astype(np.float64)
        self.plan = Plan(arrays["xy"], spacing)
        self._prior = np.where(spacing > 0, AREA_WEIGHT * np.log(np.maximum(spacing, 1e-9)), NEVER)

        own = [cells[number] for number in self.cell.tolist()]
        self.area, self._areas = _numbered((cell.x is None, cell.floor, cell.effective_room) for cell in own)
        self._zone_of_area = _numbered((island, floor, island and room) for island, floor, room in self._areas)[0]
        self._room_of_area = _numbered(room or number for number, (_, _, room) in enumerate(self._areas))[0]
        self._strange_cost = [STRANGE_ISLAND_COST if cell.x is None else STRANGE_COST for cell in own]
        self._cells_are_spots = len(set(self.cell.tolist())) == np.count_nonzero(spacing)

    def weigh(self, match: Match) -> tuple[Floats, int]:
        """How likely each of the match's spots is, against the likeliest, and which that is."""
        score = match.score.astype(np.float64)  # unlikely rooms must keep some weight
        score += self._prior if match.spots is None else self._prior.take(match.spots)
        best = int(score.argmax())
        score -= score[best]
        return np.exp(score, score), best

    def strangeness(self, match: Match, best: int) -> float:
        """Above 1, the scans are from somewhere that was not surveyed."""
        cost = match.cost_per_ap(best) / self._strange_cost[best if match.spots is None else match.spots[best]]
        shortfall = (self.calibration.overlap - match.overlap(best)) / STRANGE_SHORTFALL
        return (cost + shortfall) / (1 + STRANGE_LUCK / math.sqrt(match.evidence))

    def spots_of(self, match: Match) -> Ints:
        return np.arange(len(self.cell)) if match.spots is None else match.spots

    def area_weights(self, spots: Ints | None, weights: Floats) -> Floats:
        areas = self.area if spots is None else self.area.take(spots)
        return cast("Floats", np.bincount(areas, weights, len(self._areas)))

    def likeliest_area(self, weights: Floats) -> int:
        """The likeliest area of the likeliest zone, from `area_weights`."""
        weighted = (weights > 0).nonzero()[0]  # of a campus's thousands, only those near the scan
        zones, weights = self._zone_of_area[weighted], weights[weighted]
        return int(weighted[(weights * (zones == np.bincount(zones, weights).argmax())).argmax()])

    def on_one_floor(self, area: int, other: int) -> bool:
        return bool(self._zone_of_area[area] == self._zone_of_area[other])

    def room_shares(self, area: int, weights: Floats, certainties: Sequence[float] | Floats) -> Floats:
        """The probability of an area's room, from `area_weights`, at each certainty."""
        weighted = (weights > 0).nonzero()[0]
        rooms = np.bincount(self._room_of_area[weighted], weights[weighted], self._room_of_area[area] + 1)
        total = np.power.outer(rooms[rooms > 0], certainties).sum(axis=0)
        shares: Floats = np.power(rooms[self._room_of_area[area]], certainties) / total
        return shares

    def estimate(
        self, spots: Ints | None, weights: Floats, point: Point | None, shown: tuple[int, Floats] | None = None
    ) -> Estimate:
        """The cell nearest to the point, in the likeliest area. A tracker gives its own area and `area_weights`."""
        cells = self.cell if spots is None else self.cell.take(spots)
        area, inside, confidence = 0, None, 1.0
        if len(self._areas) > 1:
            by_area = shown[1] if shown else self.area_weights(spots, weights)
            area = shown[0] if shown else self.likeliest_area(by_area)
            inside = (self.area if spots is None else self.area.take(spots)) == area
            if self._areas[area][2] is not None:
                confidence = self.room_shares(area, by_area, [self.calibration.certainty]).item()
        island, _, room = self._areas[area]
        if island or point is None:
            at = (weights if inside is None else np.where(inside, weights, -1)).argmax()
            return Estimate(cells.item(at), None, confidence)

        apart = self.plan.squared_distances(spots, point.x, point.y)
        at = (apart if inside is None else np.where(inside, apart, np.inf)).argmin()
        cell = cells.item(at)
        if room is None:
            held = weights.item(at) if self._cells_are_spots and spots is None else weights.dot(cells == cell)
            confidence = held / (point.total if inside is None else weights.sum())
        return Estimate(cell, point, confidence)

    def fix(self, estimate: Estimate) -> Position:
        cell, point, confidence = estimate
        confidence = min(confidence, MOST_CONFIDENCE)
        if point is None:
            return self._cells[cell].fix(confidence=confidence)
        radius = self.calibration.radius * point.spread
        return self._cells[cell].fix(point.x, point.y, radius=radius, confidence=confidence)


def _numbered(values: Iterable[Key]) -> tuple[Ints, list[Key]]:
    numbers: dict[Key, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values]), list(numbers)
