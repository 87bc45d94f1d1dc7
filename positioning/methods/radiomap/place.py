"""One place: from the scores of its spots to a position, with its radius, its confidence and its doubts."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.levels import Floats, Ints
from wifiloc.positioning.methods.base import Arrays
from wifiloc.positioning.methods.radiomap.placemap import Match, PlaceMap
from wifiloc.positioning.position import Position

AREA_WEIGHT = 1.1  # of log spacing: a spot among few stands for more ground than one among many
NEVER = -1e4  # the log prior of a spot that only pads its tile

# Either alone makes a scan strange: its level cost per AP, or how far its overlap falls short of the place's usual one.
STRANGE_COST = 0.4
STRANGE_SHORTFALL = 0.72
STRANGE = "the signals match no surveyed spot"

# The mean lies between two likely areas, and in neither, if so little of the weight is within so much of the spread.
HOLLOW_SHARE = 0.05
HOLLOW_SPREAD = 0.5
LEAST_HOLLOW_SPACINGS = 1.5  # the ground between two neighbouring spots is as likely as they are
LEAST_HOLLOW_M = 2.5

LEAST_SPREAD_M = 1.5  # even a sure match is off by a step or two
SPACING_SHARE = 0.3  # and by more where the spots are far apart
MOST_CONFIDENCE = 0.995  # a held-out test of a few hundred scans can vouch for no more


class Calibration(NamedTuple):
    """What a place learns from its held-out scans. The defaults serve one that has too few."""

    sharpness: float = 1.0  # multiplies the scores
    radius: float = 1.55  # over the spread
    certainty: float = 1.0  # the power to which the rooms' weights are raised
    overlap: float = 0.85  # of a usual scan with its best spot


class Estimate(NamedTuple):
    cell: int
    x: float  # NaN on an island
    y: float
    spread: float  # metres
    confidence: float


class Place:
    """A zone is a floor, or a room of islands. An area is the part of a zone that lies in one room, or in none."""

    def __init__(self, arrays: Arrays, cells: Sequence[Cell]) -> None:
        self.map = PlaceMap(arrays)
        self.calibration = Calibration(*arrays["calibration"].tolist()) if "calibration" in arrays else Calibration()
        self._cells = cells
        self.cell: Ints = arrays["cell"]
        self.xy: Floats = arrays["xy"]
        spacing = arrays["spacing"].astype(np.float64)
        self.prior = np.where(spacing > 0, AREA_WEIGHT * np.log(np.maximum(spacing, 1e-9)), NEVER)

        own = [cells[number] for number in self.cell.tolist()]
        self.area, areas = _numbered((cell.x is None, cell.floor, cell.effective_room) for cell in own)
        self.zone_of_area = _numbered((lone, floor, lone and room) for lone, floor, room in areas)[0]
        self.zone, self.zones = self.zone_of_area[self.area], int(self.zone_of_area.max()) + 1
        self._room_of_area = _numbered(room or number for number, (_, _, room) in enumerate(areas))[0]
        self._areas: list[tuple[bool, int | None, str | None]] = areas
        self._cells_are_spots = len(set(self.cell.tolist())) == np.count_nonzero(spacing)

        mapped = np.isfinite(self.xy[:, 0])
        self._origin: list[float] = self.xy[mapped].mean(axis=0).tolist() if mapped.any() else [0.0, 0.0]
        x, y = np.where(mapped, (self.xy - self._origin).T, 0)
        # Weights times these give the moments; these times a point's own give squared distances from it.
        self._moments = np.column_stack([mapped, x, y, x * x + y * y, spacing * mapped])

    def weigh(self, match: Match) -> tuple[Floats, int]:
        """How likely each of the match's spots is, against the likeliest, and which that is."""
        score = match.score * self.calibration.sharpness + (
            self.prior if match.spots is None else self.prior.take(match.spots)
        )
        best = int(score.argmax())
        score -= score[best]
        return np.exp(score, score), best

    def strangeness(self, match: Match, best: int) -> float:
        """Above 1, the scans are from somewhere that was not surveyed."""
        shortfall = self.calibration.overlap - match.overlap(best)
        return match.cost_per_ap(best) / STRANGE_COST + shortfall / STRANGE_SHORTFALL

    def spots_of(self, match: Match) -> Ints:
        return np.arange(len(self.cell)) if match.spots is None else match.spots

    def mean(self, spots: Ints, weights: Floats) -> tuple[float, float, float]:
        """The mean x and y of the spots that have them, or NaN, and the mean squared distance from there."""
        total, x, y, square, _ = weights.dot(self._moments.take(spots, axis=0)).tolist()
        if not total > 0:
            return math.nan, math.nan, 0.0
        x, y = x / total, y / total
        return x + self._origin[0], y + self._origin[1], max(square / total - x * x - y * y, 0)

    def area_weights(self, spots: Ints | None, weights: Floats) -> Floats:
        return np.bincount(self.area if spots is None else self.area.take(spots), weights, len(self._areas))

    def likeliest_area(self, weights: Floats) -> int:
        """The likeliest area of the likeliest zone, from `area_weights`."""
        zone = np.bincount(self.zone_of_area, weights).argmax()
        return int((weights * (self.zone_of_area == zone)).argmax())

    def room_shares(self, area: int, weights: Floats, certainties: Sequence[float] | Floats) -> Floats:
        """The probability of an area's room, from `area_weights`, at each certainty."""
        rooms = np.power.outer(np.bincount(self._room_of_area, weights), certainties)
        shares: Floats = rooms[self._room_of_area[area]] / rooms.sum(axis=0)
        return shares

    def estimate(self, spots: Ints | None, weights: Floats, area: int | None = None) -> Estimate:
        """The weighted mean of the spots, in the nearest cell of `area`, or else of the likeliest area."""
        cells = self.cell if spots is None else self.cell.take(spots)
        inside, confidence = None, 1.0
        if len(self._areas) > 1:
            areas = self.area if spots is None else self.area.take(spots)
            by_area = np.bincount(areas, weights, len(self._areas))
            area = self.likeliest_area(by_area) if area is None else area
            inside = areas == area
            if self._areas[area][2] is not None:
                confidence = self.room_shares(area, by_area, [self.calibration.certainty]).item()
        island, _, room = self._areas[area or 0]
        if island:
            at = (weights if inside is None else weights * inside).argmax()
            return Estimate(cells.item(at), math.nan, math.nan, math.nan, confidence)

        moments = self._moments if spots is None else self._moments.take(spots, axis=0)
        total, x, y, square, spacing = weights.dot(moments).tolist()
        x, y, spacing = x / total, y / total, spacing / total
        variance = square / total - x * x - y * y
        apart = moments.dot((x * x + y * y, -2 * x, -2 * y, 1, 0))
        hollow = HOLLOW_SPREAD**2 * variance
        if (
            hollow > max(LEAST_HOLLOW_SPACINGS * spacing, LEAST_HOLLOW_M) ** 2
            and weights.dot((apart < hollow) * moments[:, 0]) < HOLLOW_SHARE * total
        ):
            side_x, side_y = _heavier_side(moments[:, 1:3] - (x, y), weights * moments[:, 0])
            x, y, variance = x + side_x, y + side_y, variance + side_x**2 + side_y**2
            apart = moments.dot((x * x + y * y, -2 * x, -2 * y, 1, 0))
        at = (apart if inside is None else np.where(inside, apart, np.inf)).argmin()
        cell = cells.item(at)
        if room is None:
            held = weights.item(at) if self._cells_are_spots and spots is None else weights.dot(cells == cell)
            confidence = held / (total if inside is None else weights.sum())
        spread = math.sqrt(max(variance, 0) + LEAST_SPREAD_M**2 + (SPACING_SHARE * spacing) ** 2)
        return Estimate(cell, x + self._origin[0], y + self._origin[1], spread, confidence)

    def position(self, estimate: Estimate, *, strange: bool) -> Position:
        cell, x, y, spread, confidence = estimate
        confidence = min(confidence, MOST_CONFIDENCE)
        if math.isnan(x):
            fix = self._cells[cell].fix(confidence=confidence)
        else:
            fix = self._cells[cell].fix(x, y, radius=self.calibration.radius * spread, confidence=confidence)
        return fix.doubted(STRANGE) if strange else fix


def _heavier_side(offsets: Floats, weights: Floats) -> list[float]:
    """Cut the spots through their mean, across their longest axis, and give the mean of the heavier part."""
    axis = np.linalg.eigh((offsets.T * weights) @ offsets)[1][:, -1]
    side = offsets @ axis > 0
    kept = weights * (side if weights @ side > weights.sum() / 2 else ~side)
    mean: list[float] = (kept @ offsets / kept.sum()).tolist()
    return mean


def _numbered(values: Iterable[Hashable]) -> tuple[Ints, list]:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values]), list(numbers)
