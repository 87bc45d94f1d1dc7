"""One place: from the scores of its spots to a cell, with its radius, its confidence and its outlier score."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.dataset.levels import Floats, Ints
from wifiloc.positioning.methods.base import Arrays
from wifiloc.positioning.methods.radiomap.batch import Figure, column, pick, sum_by
from wifiloc.positioning.methods.radiomap.point import Ground, Point
from wifiloc.positioning.methods.radiomap.score import Match, PlaceMap
from wifiloc.positioning.methods.radiomap.tuning import Tuning
from wifiloc.positioning.position import Position

NEVER = -1e4  # the log prior of a spot that only pads its tile
OUTLIER = "the signals match no surveyed spot"
MOST_CONFIDENCE = 0.995  # a held-out test of a few hundred scans can vouch for no more
MOST_WRONG_ROOMS = 0.3  # the share that counts against a place's confidence; with more, its weights are flat already
RADIUS_SPREADS = 1.64  # the 90% radius of a Gaussian, over the root of xx + yy: 1.52 if round, and 1.64 if a line


class Calibration(NamedTuple):
    """What a place learns from its held-out scans. The defaults serve one that has too few."""

    radius: float = 1.65  # over the spread
    right_room: float = 1.0  # the share of them
    overlap: float = 0.85  # of a usual scan with its best spot


class Estimate(NamedTuple):
    cell: Figure
    point: Point | None  # None in a room without coordinates
    confidence: Figure


class Place:
    """A zone is a floor, or a room without coordinates. An area is the part of a zone in one room, or in none."""

    def __init__(self, arrays: Arrays, cells: Sequence[Cell], tuning: Tuning) -> None:
        self.calibration = Calibration(*arrays["calibration"].tolist()) if "calibration" in arrays else Calibration()
        self.tuning = tuning
        # Where rooms sound alike, so may one that was left out, or the same room on another day.
        self.trust = 1 - tuning.unsurveyed_share * min(1 - self.calibration.right_room, MOST_WRONG_ROOMS)
        self.map = PlaceMap(arrays, tuning)
        self.ground = Ground(arrays, tuning)
        self._cells = cells
        self.cell: Ints = arrays["cell"]
        own = [cells[number] for number in self.cell.tolist()]
        self.area, self.areas = _numbered((cell.x is None, cell.floor, cell.effective_room) for cell in own)
        self.zone, self._zones = _numbered((cell.floor, cell.x is None and cell.effective_room) for cell in own)
        # The confidence is of the room, or of the cell where there is none.
        self._named, self._names = _numbered(cell.effective_room or (cell.name,) for cell in own)
        self._ones = np.ones(len(own))
        self._unmapped = np.isnan(arrays["xy"][:, 0])
        self.is_mixed = 0 < np.count_nonzero(self._unmapped) < len(own)

        spacing = arrays["spacing"].astype(np.float64)
        real = spacing > 0
        shared = np.where(self._unmapped, np.bincount(self.area, real)[self.area], 1)  # each room gets the same prior
        self._prior = np.where(real, tuning.area_weight * np.log(spacing + ~real) - np.log(shared), NEVER)

    def weigh(self, match: Match) -> tuple[Floats, Figure]:
        """How likely each of the match's spots is, against the likeliest, and which that is."""
        score = match.score.astype(np.float64)  # unlikely rooms must keep some weight
        score += self._prior if match.spots is None else self._prior.take(match.spots)
        best = score.argmax(-1)
        score -= score[best] if score.ndim == 1 else pick(score, best)[:, None]
        return np.exp(score, score), best

    def outlier_score(self, match: Match, best: Figure) -> Figure:
        """Above 1, the scans are from somewhere that was not surveyed."""
        tuning, (cost, overlap) = self.tuning, match.fit_at(best)
        shortfall = (self.calibration.overlap - overlap) / tuning.outlier_shortfall
        return (cost / tuning.outlier_cost + shortfall) / (1 + tuning.outlier_luck / match.evidence**0.5)

    def spots_of(self, match: Match) -> Ints:
        return np.arange(len(self.cell)) if match.spots is None else match.spots

    def likeliest_area(self, spots: Ints | None, weights: Floats) -> Figure:
        """The likeliest area of the likeliest zone."""
        if 1 < self._zones < self.areas:
            zone = _of(self.zone, spots)
            weights = weights * (zone == column(sum_by(zone, weights, self._zones).argmax(-1)))
        return sum_by(_of(self.area, spots), weights, self.areas).argmax(-1)

    def estimate(self, spots: Ints | None, weights: Floats, point: Point | None, area: Figure = None) -> Estimate:
        """The cell nearest to the point in an area, by default the likeliest."""
        apart = -weights if point is None else self.ground.squared_distances(spots, point.x, point.y)
        if self.areas > 1:
            inside = _of(self.area, spots) == column(self.likeliest_area(spots, weights) if area is None else area)
            if self.is_mixed and _of(self._unmapped, spots)[inside].any():
                apart, point = -weights, None
            apart = np.where(inside, apart, np.inf)
        at = apart.argmin(-1)
        if self.tuning.certainty != 1:
            weights = weights**self.tuning.certainty
        if self._names == len(self.cell):
            held = pick(weights, at)
        else:
            named = _of(self._named, spots)
            held = np.vecdot(weights, named == column(pick(named, at)))
        confidence = held / weights.dot(self._ones[: weights.shape[-1]])  # quicker than `sum`
        return Estimate(pick(_of(self.cell, spots), at), point, confidence)

    def has_room(self, cell: int) -> bool:
        return self._cells[cell].effective_room is not None

    def uncertainty(self, point: Point) -> tuple[Figure, tuple[Figure, Figure, Figure]]:
        """The point's radius and covariance, calibrated."""
        scale = (self.calibration.radius / RADIUS_SPREADS) ** 2
        return self.calibration.radius * point.spread, (point.xx * scale, point.xy * scale, point.yy * scale)

    def fix(self, estimate: Estimate) -> Position:
        cell, point, confidence = estimate
        confidence = min(float(confidence) * self.trust, MOST_CONFIDENCE)
        if point is None:
            return self._cells[cell].fix(confidence=confidence)
        radius, covariance = self.uncertainty(point)
        return self._cells[cell].fix(point.x, point.y, radius=radius, covariance=covariance, confidence=confidence)


def _of(by_spot: Ints, spots: Ints | None) -> Ints:
    return by_spot if spots is None else by_spot.take(spots)


def _numbered(values: Iterable[Hashable]) -> tuple[Ints, int]:
    """A number for each value, and how many differ."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values]), len(numbers)
