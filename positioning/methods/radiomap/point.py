"""From the weights of a place's spots to one point on its plan, with its covariance."""

from __future__ import annotations

import math

import numpy as np
from msgspec import Struct

from wifiloc.positioning.dataset.levels import Floats, Ints
from wifiloc.positioning.methods.base import Arrays
from wifiloc.positioning.methods.radiomap.batch import Figure, Step, column, figures, pick, step_where
from wifiloc.positioning.methods.radiomap.score import MISMATCH_FLOOR, Match, Singles
from wifiloc.positioning.methods.radiomap.tuning import Tuning

LEAST_TOTAL = 1e-250  # smaller weights lose their digits

# A point is hollow, as in a courtyard between two wings, if no likely spot is within reach of it.
LIKELY_WEIGHT = 0.02  # against the likeliest spot
REACH_SPACINGS = 0.75  # the middle of a square of four spots is 0.71 from each
LEAST_REACH_M = 2.5  # half a room

# Slopes are read only from enough APs. The more spots share the weight, the better their mean is as it stands.
FEWEST_SLOPE_APS = 5.0
SLOPE_APS_PER_SPOT = 2.0
LEAST_VARIANCE_M2 = 1e-4  # spots along one line still give a step

LEAST_COST = 0.03  # per AP: whole decibels never match exactly
USUAL_COST_RATIO = 0.4  # of the cost per AP to the lack of overlap


class Point(Struct, gc=False):
    x: Figure
    y: Figure
    xx: Figure  # the covariance in m², before the place's calibration
    xy: Figure
    yy: Figure

    @property
    def spread(self) -> Figure:
        """Metres; the radius is a multiple of it."""
        return (self.xx + self.yy) ** 0.5


class Ground:
    """Where the spots are. Those without coordinates count for nothing."""

    def __init__(self, arrays: Arrays, tuning: Tuning) -> None:
        self._tuning = tuning
        mapped, spacing = np.isfinite(arrays["xy"][:, 0]), arrays["spacing"].astype(np.float64)
        self._is_empty, self._is_mixed = not mapped.any(), not mapped.all()
        self._origin: list[float] = [0.0, 0.0] if self._is_empty else arrays["xy"][mapped].mean(axis=0).tolist()
        x, y = np.where(mapped, (arrays["xy"] - self._origin).T, 0)
        least = (tuning.least_spread_m**2 + (tuning.spacing_share * spacing) ** 2) * mapped * arrays["shape"].T
        reach = np.maximum(REACH_SPACINGS * spacing, LEAST_REACH_M) * mapped
        # Weights times these give the moments; the first four times a point's own give squared distances from it.
        self._terms = np.column_stack([mapped, x, y, x * x + y * y, *np.add(least, (x * x, x * y, y * y)), reach])
        self._distance_terms = self._terms[:, :4].copy()

    def point(self, match: Match, weights: Floats, best: Figure) -> Point | None:
        """The weighted mean of the spots, corrected. The largest weight must be 1."""
        if self._is_empty:
            return None
        terms = self._terms if match.spots is None else self._terms.take(match.spots, axis=0)
        total, x, y, square, xx, xy, yy, reach = figures(weights.dot(terms))
        if self._is_mixed and total < LEAST_TOTAL:
            return None
        x, y, reach = x / total, y / total, reach / total
        xx, xy, yy = xx / total - x * x, xy / total - x * y, yy / total - y * y
        variance = square / total - x * x - y * y
        sloped = match.evidence > FEWEST_SLOPE_APS + SLOPE_APS_PER_SPOT * total
        by_ap = match.weight, match.error, match.loud, match.own
        east, north = step_where(sloped, self._along_slopes, terms, x, y, weights, *by_ap)
        # The likeliest spot is usually within reach, which spares looking at the others.
        best_x, best_y = pick(terms[:, 1], best) - x - east, pick(terms[:, 2], best) - y - north
        hollow = (variance + east**2 + north**2 > reach**2) & (best_x**2 + best_y**2 > reach**2)
        more_east, more_north = step_where(hollow, _into_reach, terms, x + east, y + north, weights, reach)
        east, north = east + more_east, north + more_north
        # Wrong levels mislead, so they widen the covariance. Missing APs have flattened the weights already.
        cost, overlap = match.fit_at(best)
        misfit = (cost + LEAST_COST) / (1 + MISMATCH_FLOOR - overlap)
        scale = (misfit / USUAL_COST_RATIO) ** self._tuning.misfit_power
        scale *= 1 + self._tuning.lone_ap_variance / (1 + match.evidence**2)
        x, y = x + east + self._origin[0], y + north + self._origin[1]
        return Point(x, y, (xx + east**2) * scale, (xy + east * north) * scale, (yy + north**2) * scale)

    def squared_distances(self, spots: Ints | None, x: Figure, y: Figure) -> Floats:
        terms = self._distance_terms if spots is None else self._distance_terms.take(spots, axis=0)
        return _squared_distances(terms, x - self._origin[0], y - self._origin[1])

    def nearest_metres(self, spots: Ints | None, x: float, y: float) -> float:
        mapped = self._terms[slice(None) if spots is None else spots, 0] > 0
        return math.sqrt(max(self.squared_distances(spots, x, y)[mapped].min(), 0))

    def _along_slopes(self, terms: Floats, x: Figure, y: Figure, weights: Floats, *by_ap: Singles) -> Step:
        """A scan from between two spots matches the nearer far better, so the mean sticks to the survey's grid.

        This fits a plane to each AP's error over the likely spots, and makes one Kalman update towards no error.
        """
        ap_weight, error, loud, own = by_ap
        offsets = terms[:, :3].T - np.array([0 * x, x, y]).T[..., None]  # 1, x and y by spot, from the mean
        weighted = offsets * (weights * terms[:, 0] / column(weights.dot(terms[:, 0])))[..., None, :]
        errors = error + self._tuning.own_share * (loud - own - error)
        planes = weighted.astype(np.float32) @ errors.mT  # by AP: its mean error, and its covariance with x and y
        trust = ap_weight[..., None, :] / self._tuning.slope_sd_db**2
        _, (pull_x, a, b), (pull_y, _, c) = figures((planes * trust) @ planes.mT, 2)
        _, (_, xx, xy), (_, _, yy) = figures(weighted @ offsets.mT, 2)
        a, b, c = a + xx + LEAST_VARIANCE_M2, b + xy, c + yy + LEAST_VARIANCE_M2
        determinant = abs(a * c - b * b) + LEAST_VARIANCE_M2**2
        u, v = (b * pull_y - c * pull_x) / determinant, (b * pull_x - a * pull_y) / determinant
        return xx * u + xy * v, xy * u + yy * v


def _squared_distances(terms: Floats, x: Figure, y: Figure) -> Floats:
    squares: Floats = terms.dot((x * x + y * y, -2 * x, -2 * y, 0.0 * x + 1)).T
    return squares


def _into_reach(terms: Floats, x: Figure, y: Figure, weights: Floats, reach: Figure) -> Step:
    """The shortest step that leaves the point no longer hollow."""
    weights = weights * terms[:, 0]
    likely = weights >= LIKELY_WEIGHT * column(pick(weights, weights.argmax(-1)))
    nearest = np.where(likely, _squared_distances(terms[:, :4], x, y), np.inf).argmin(axis=-1)
    east, north = pick(terms[:, 1], nearest) - x, pick(terms[:, 2], nearest) - y
    metres = (east**2 + north**2) ** 0.5
    share = (metres > reach) * (metres - reach) / (metres + LEAST_VARIANCE_M2)
    return share * east, share * north
