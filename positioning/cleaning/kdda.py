"""Kernel direct discriminant analysis: the method sees the features that best tell cells apart, in place of APs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import numpy as np
from msgspec import Meta

from wifiloc.positioning.cleaning.base import Rule
from wifiloc.positioning.dataset.heard import UNKNOWN_FREQ, ApIndex, Heard
from wifiloc.positioning.dataset.levels import Floats, Ints, mean_levels, scanned_by_any
from wifiloc.positioning.dataset.subsets import even_sample, level_matrix
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.methods.base import Arrays, Params
from wifiloc.positioning.methods.fingerprints import Fingerprints, Imputer, squared_distance_matrix

if TYPE_CHECKING:
    from wifiloc.positioning.dataset.survey import Survey

BASIS_ROWS = 1200  # scans that span the feature space; the fit's time grows with their cube
CHUNK_ROWS = 2000  # scans projected at once, to bound memory
RANK_TOLERANCE = 1e-8  # of the largest eigenvalue; smaller ones are rounding
# Features are scaled to look like readings, which is what every method expects.
MIDDLE_DBM = -55.0
SWING_DB = 35.0  # the survey's most extreme feature is scaled to lie this far from the middle
LIMIT_DB = 44.0  # features are clipped here, so that none looks like "not heard"


class KddaParams(Params):
    features: Annotated[int, Meta(ge=1, le=200)] = 24
    width: Annotated[float, Meta(ge=0.01, le=1000)] = 1.0  # of the RBF kernel, in mean squared distances between scans
    ridge: Annotated[float, Meta(ge=1e-6, le=1e3)] = 0.01  # added to the within-cell scatter; between cells it is 1


class Kdda(Rule[KddaParams]):
    params_type = KddaParams
    keeps_aps = False

    def __init__(self, arrays: Arrays, params: KddaParams, aps: ApIndex) -> None:
        self._projection, self._centre = arrays["projection"], arrays["centre"]
        super().__init__(arrays, params, _feature_index(len(self._centre)))
        self._gamma = float(arrays["gamma"])
        self._basis = Fingerprints.unpack(arrays, len(aps))
        self._impute = Imputer(self._basis)

    @classmethod
    def fit(cls, survey: Survey, params: KddaParams) -> tuple[Survey, Arrays]:
        basis = even_sample(survey, BASIS_ROWS)
        aps = np.unique(basis.ap)
        levels = level_matrix(basis, aps)
        squares = squared_distance_matrix(levels, levels)
        gamma = 1 / (params.width * max(float(squares.mean()), 1.0))
        projection = discriminants(np.exp(-gamma * squares), basis.cell, params)
        parts = np.array_split(np.arange(len(survey)), -(-len(survey) // CHUNK_ROWS))
        chunks = (squared_distance_matrix(level_matrix(survey.take(rows), aps), levels) for rows in parts)
        features = np.vstack([np.exp(-gamma * chunk) @ projection for chunk in chunks])
        centre = features.mean(axis=0)
        scale = SWING_DB / np.abs(features - centre).max()
        # One more feature never changes, so that methods which compare levels with each other have a reference.
        features, projection, centre = (_padded(part * scale) for part in (features, projection, centre))
        count = len(centre)
        seen = replace(
            survey,
            aps=_feature_index(count),
            ssids=[None] * count,
            starts=np.arange(len(survey) + 1) * count,
            ap=np.tile(np.arange(count, dtype=np.int32), len(survey)),
            rssi=(features - centre + MIDDLE_DBM).astype(np.float32).ravel(),
            age=np.zeros(features.size, dtype=np.float32),
        )
        return seen, Fingerprints.pack(basis) | {"projection": projection, "centre": centre, "gamma": np.array(gamma)}

    def clean(self, scans: Sequence[Heard]) -> Sequence[Heard]:
        squares = self._basis.squared_distances(*self._impute(*mean_levels(scans), scanned_by_any(scans)))
        features = np.exp(-self._gamma * squares) @ self._projection - self._centre
        rssi = (features.clip(-LIMIT_DB, LIMIT_DB) + MIDDLE_DBM).astype(np.float32)
        return [
            scans[-1]._replace(ap=np.arange(len(rssi)), rssi=rssi, age=[0.0] * len(rssi), scanned=None, strangers=())
        ]


def discriminants(gram: Floats, cell: Ints, params: KddaParams) -> Floats:
    """From kernel values to features: whiten the scatter between cells, then diagonalise that within them."""
    _, label, sizes = np.unique(cell, return_inverse=True, return_counts=True)
    averaging = (label == np.arange(len(sizes))[:, None]) / sizes[:, None]
    between = np.sqrt(sizes / len(cell))[:, None] * (averaging - 1 / len(cell))
    values, vectors = np.linalg.eigh(between @ gram @ between.T)
    best = np.flatnonzero(values > RANK_TOLERANCE * max(values[-1], RANK_TOLERANCE**0.5))[-params.features :]
    if not len(best):
        raise WifilocError("kdda needs at least two cells whose scans differ")
    whitening = between.T @ vectors[:, best] / values[best]
    whitened = gram @ whitening
    residuals = whitened - (averaging @ whitened)[label]
    within, turn = np.linalg.eigh(residuals.T @ residuals / len(cell))
    projection: Floats = whitening @ turn / np.sqrt(params.ridge + within)
    return projection


def _padded(values: Floats) -> Floats:
    return np.concatenate((values, np.zeros((*values.shape[:-1], 1))), axis=-1)


def _feature_index(count: int) -> ApIndex:
    return ApIndex([f"feature {number}" for number in range(count)], np.full(count, UNKNOWN_FREQ, dtype=np.int32))
