"""Fitting `svr`, and choosing its C, γ and ε on held-out cells."""

from __future__ import annotations

import warnings
from dataclasses import replace as replace_fields
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from msgspec.structs import replace
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVR

from wifiloc.positioning.dataset.levels import Floats
from wifiloc.positioning.dataset.subsets import even_sample, level_matrix
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.methods.base import Fit
from wifiloc.positioning.methods.fingerprints import Fingerprints, squared_distance_matrix
from wifiloc.positioning.methods.kernels import kernel_values
from wifiloc.positioning.methods.zones import RowLocations, zone_surveys

if TYPE_CHECKING:
    from wifiloc.positioning.methods.svr import SvrParams

SEARCH_ROWS = 700  # a fit of this many takes some 20 ms, and the search makes about a hundred
SEARCH_FOLDS = 4
FEWEST_SEARCH_CELLS = 8  # with fewer, a held-out cell is mostly an extrapolation
STEPS_PER_ROW = 50  # bounds the solver, which crawls on linear and sigmoid kernels with a large C
LEAST_SPREAD_M = 0.1  # keeps the scaling finite where all scans are of one spot

# Coordinate descent: each parameter starts at its middle value, and moves for as long as the error falls.
GRID = {
    "gamma": (0.008, 0.016, 0.03, 0.06, 0.12, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0),
    "c": (0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0),
    "epsilon": (0.03, 0.1, 0.3, 1.0, 3.0),
}


class Regressors(NamedTuple):
    weights: Floats  # a row for each training scan, and a column for each axis
    intercept: Floats
    spreads: Floats


def fit_svr(survey: Survey, params: SvrParams) -> Fit:
    if np.isnan(survey.xy).all():
        raise WifilocError(
            "svr regresses coordinates, and no surveyed cell has any: give them with `wifiloc cells move`, "
            "or use another method"
        )
    saved = replace_fields(survey, rssi=survey.rssi.astype(np.float16).astype(np.float32))  # as the model keeps them
    zones = [even_sample(zone, params.rows) for zone in zone_surveys(saved)]
    with warnings.catch_warnings(), config_context(assume_finite=True, skip_parameter_validation=True):
        warnings.simplefilter("ignore", ConvergenceWarning)
        params = _search(max(zones, key=lambda zone: np.isfinite(zone.xy).sum()), params)
        fitted = [_fit_zone(zone, params) for zone in zones]
    packed = [Fingerprints.pack(zone) | RowLocations.pack(zone) for zone in zones]
    arrays = {name: np.concatenate([zone[name] for zone in packed]) for name in packed[0]}
    spreads = np.concatenate([zone.spreads for zone in fitted])
    arrays["weights"] = np.concatenate([zone.weights for zone in fitted]).astype(np.float32)
    arrays["spreads"] = spreads.astype(np.float32)
    arrays["intercepts"] = np.array([zone.intercept for zone in fitted])
    return Fit(arrays, params=params)


def _squares(zone: Survey) -> Floats:
    levels = level_matrix(zone, np.unique(zone.ap))
    return squared_distance_matrix(levels, levels)


def _fit_zone(zone: Survey, params: SvrParams) -> Regressors:
    if np.isnan(zone.xy).any():
        return Regressors(np.zeros((len(zone), 2)), np.full(2, np.nan), np.zeros(len(zone)))
    squares = _squares(zone)
    spreads = squares.mean(axis=1)
    gram = kernel_values(params.kernel, squares, spreads, params.gamma or 1.0, params.degree)
    return Regressors(*_solve(gram, zone.xy, params), spreads)


def _solve(gram: Floats, xy: Floats, params: SvrParams) -> tuple[Floats, Floats]:
    centre, spread = xy.mean(axis=0), max(float(np.sqrt(xy.var(axis=0).mean())), LEAST_SPREAD_M)
    weights, intercept = np.zeros(xy.shape), np.zeros(2)
    for axis in range(2):
        machine = SVR(
            kernel="precomputed",
            C=params.c,
            epsilon=(params.epsilon or 0.0) / spread,
            max_iter=STEPS_PER_ROW * max(len(xy), SEARCH_ROWS),
        ).fit(gram, (xy[:, axis] - centre[axis]) / spread)
        weights[machine.support_, axis] = machine.dual_coef_[0]
        intercept[axis] = machine.intercept_[0]
    return weights * spread, intercept * spread + centre


def _search(zone: Survey, given: SvrParams) -> SvrParams:
    free = [name for name in GRID if getattr(given, name) is None and (name, given.kernel) != ("gamma", "linear")]
    indices = {name: len(GRID[name]) // 2 for name in free}

    def at(indices: dict[str, int]) -> SvrParams:
        return replace(given, **{name: GRID[name][index] for name, index in indices.items()})

    zone = even_sample(zone, SEARCH_ROWS)
    cells, cell = np.unique(zone.cell, return_inverse=True)
    if len(cells) < FEWEST_SEARCH_CELLS:
        return at(indices)
    fold = np.random.default_rng(0).permutation(len(cells))[cell] % SEARCH_FOLDS
    squares = _squares(zone)

    @cache
    def error(**indices: int) -> float:
        params, total = at(indices), 0.0
        gram = kernel_values(params.kernel, squares, squares.mean(axis=1), params.gamma or 1.0, params.degree)
        for held in (fold == number for number in range(SEARCH_FOLDS)):
            weights, intercept = _solve(gram[np.ix_(~held, ~held)], zone.xy[~held], params)
            total += np.hypot(*(gram[np.ix_(held, ~held)] @ weights + intercept - zone.xy[held]).T).sum()
        return total

    for name in free + free[:-1]:  # γ and C trade against each other, so they get a second turn
        for step in (-1, 1):
            while 0 <= indices[name] + step < len(GRID[name]):
                if error(**indices | {name: indices[name] + step}) >= error(**indices):
                    break
                indices[name] += step
    return at(indices)
