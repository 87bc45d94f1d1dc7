"""From the weights of a place's spots to one point on its plan."""

from __future__ import annotations

import math

import numpy as np
from msgspec import Struct

from wifiloc.positioning.dataset.levels import Floats, Ints
from wifiloc.positioning.methods.radiomap.score import MISMATCH_FLOOR, Match

LEAST_TOTAL = 1e-250  # smaller weights lose their digits

# A point is hollow, as in a courtyard between two wings, if no likely spot is within reach of it.
LIKELY_WEIGHT = 0.02  # against the likeliest spot
REACH_SPACINGS = 0.75  # the middle of a square of four spots is 0.71 from each
LEAST_REACH_M = 2.5  # half a room

# Slopes are read only from enough APs. The more spots share the weight, the better their mean is as it stands.
FEWEST_SLOPE_APS = 5.0
SLOPE_APS_PER_SPOT = 2.0
OWN_SHARE = 0.3  # of the levels that slopes are read from; the rest is the smoothed map
STEP_SD_DB = 6.5  # how far a reading is from the slope's line
STEP_TAIL_DB = 16.0  # a reading so far off counts half
LEAST_VARIANCE_M2 = 1e-4  # spots along one line still give a step

LEAST_SPREAD_M = 1.5  # even a sure match is off by a step or two
SPACING_SHARE = 0.3  # and by more where the spots are far apart
# Wrong levels mislead, so they widen the spread. Missing APs have flattened the weights already, so they narrow it.
LEAST_COST = 0.03  # per AP: whole decibels never match exactly
USUAL_COST_RATIO = 0.4  # of the cost per AP to the lack of overlap
COST_RATIO_POWER = 0.25


class Point(Struct, gc=False):
    x: float
    y: float
    spread: float  # metres; the radius is a multiple of it
    total: float  # of the weights that it is the mean of


class Plan:
    """Where the spots are. Those without coordinates count for nothing."""

    def __init__(self, xy: Floats, spacing: Floats) -> None:
        mapped = np.isfinite(xy[:, 0])
        self._origin: list[float] = xy[mapped].mean(axis=0).tolist() if mapped.any() else [0.0, 0.0]
        x, y = np.where(mapped, (xy - self._origin).T, 0)
        # Weights times these give the moments; these times a point's own give squared distances from it.
        self._terms = np.column_stack([mapped, x, y, x * x + y * y, spacing * mapped])

    def point(self, match: Match, weights: Floats, best: int) -> Point | None:
        """The weighted mean of the spots, corrected. The largest weight must be 1."""
        terms = self._terms if match.spots is None else self._terms.take(match.spots, axis=0)
        total, x, y, square, spacing = weights.dot(terms).tolist()
        if total < LEAST_TOTAL:
            return None
        x, y, spacing = x / total, y / total, spacing / total
        variance = max(square / total - x * x - y * y, 0)
        if match.evidence > FEWEST_SLOPE_APS + SLOPE_APS_PER_SPOT * total:
            east, north = _along_slopes(match, terms[:, :3] - (0, x, y), weights * terms[:, 0] / total)
            x, y, variance = x + east, y + north, variance + east**2 + north**2
        reach = max(REACH_SPACINGS * spacing, LEAST_REACH_M)
        if variance > reach**2 and math.hypot(terms.item(best, 1) - x, terms.item(best, 2) - y) > reach:
            east, north = _into_reach(terms, weights, x, y, reach)
            x, y, variance = x + east, y + north, variance + east**2 + north**2
        ratio = (match.cost_per_ap(best) + LEAST_COST) / (1 + MISMATCH_FLOOR - match.overlap(best)) / USUAL_COST_RATIO
        spread = math.sqrt(variance + LEAST_SPREAD_M**2 + (SPACING_SHARE * spacing) ** 2) * ratio**COST_RATIO_POWER
        return Point(x + self._origin[0], y + self._origin[1], spread, total)

    def squared_distances(self, spots: Ints | None, x: float, y: float) -> Floats:
        terms = self._terms if spots is None else self._terms.take(spots, axis=0)
        return _squared_distances(terms, x - self._origin[0], y - self._origin[1])

    def nearest_metres(self, spots: Ints | None, x: float, y: float) -> float:
        mapped = self._terms[slice(None) if spots is None else spots, 0] > 0
        return math.sqrt(max(self.squared_distances(spots, x, y)[mapped].min(), 0))


def _squared_distances(terms: Floats, x: float, y: float) -> Floats:
    squares: Floats = terms.dot((x * x + y * y, -2 * x, -2 * y, 1.0, 0.0))
    return squares


def _along_slopes(match: Match, terms: Floats, shares: Floats) -> tuple[float, float]:
    """A scan from between two spots matches the nearer far better, so the mean sticks to the survey's grid.

    This fits a plane to each AP's error over the likely spots, and makes one Kalman update towards no error.
    `terms` are 1, x and y for each spot, from the mean.
    """
    weighted = terms * shares[:, None]
    errors = (1 - OWN_SHARE) * match.error + OWN_SHARE * (match.loud - match.own)
    planes = errors.dot(weighted)  # by AP: its mean error, and that error's covariance with x and with y
    trust = match.weight / (STEP_SD_DB**2 + (STEP_SD_DB / STEP_TAIL_DB * planes[:, 0]) ** 2)
    _, (pull_x, a, b), (pull_y, _, c) = (planes.T * trust).dot(planes).tolist()
    _, (_, xx, xy), (_, _, yy) = weighted.T.dot(terms).tolist()
    a, b, c = a + xx + LEAST_VARIANCE_M2, b + xy, c + yy + LEAST_VARIANCE_M2
    determinant = max(a * c - b * b, LEAST_VARIANCE_M2**2)
    u, v = (b * pull_y - c * pull_x) / determinant, (b * pull_x - a * pull_y) / determinant
    return xx * u + xy * v, xy * u + yy * v


def _into_reach(terms: Floats, weights: Floats, x: float, y: float, reach: float) -> tuple[float, float]:
    """The shortest step that leaves the point no longer hollow."""
    weights = weights * terms[:, 0]
    likely = terms[weights >= LIKELY_WEIGHT * weights.max()]
    _, spot_x, spot_y, _, _ = likely[_squared_distances(likely, x, y).argmin()].tolist()
    share = 1 - reach / max(math.hypot(spot_x - x, spot_y - y), reach)
    return share * (spot_x - x), share * (spot_y - y)
