"""From one place's survey to its map: for each AP and spot, how loud, how surely, and how often it is heard."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import blas, lapack
from scipy.spatial.distance import cdist

from wifiloc.positioning.dataset.levels import NOT_HEARD_DBM, Floats, Ints, Mask
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.methods.radiomap import rooms
from wifiloc.positioning.methods.radiomap.ap_statistics import Readings
from wifiloc.positioning.methods.radiomap.spots import Spots
from wifiloc.positioning.methods.radiomap.table import pack
from wifiloc.positioning.methods.radiomap.tuning import Tuning

MOST_INPUTS = 300  # beyond this an AP's spots are pooled, since the cost grows with their cube
POOLING_M = 1.0  # the first grid step that is tried
POOLING_GROWTH = 1.3  # from one try to the next; small, so that no more is pooled than need be
PASSING_RATE = 0.02  # an AP that no cell hears more often, such as a passing car's, is left out
VALUES_AT_ONCE = 1 << 18  # of the table; a campus's all at once would take more memory than a small Pi has


def fit_map(survey: Survey, ignored: Mask, tuning: Tuning) -> dict[str, NDArray[Any]]:
    """An entry is an AP and a tile of spots. Tiles far from where the AP was heard have no entry."""
    survey = _without(survey, ignored | _passing(survey))
    weight = rooms.relevance(survey, tuning) if np.isnan(survey.xy).all() else np.ones(len(survey.aps))
    survey = _without(survey, weight == 0)
    spots = Spots(survey, rooms.clusters(survey, weight, tuning))
    readings = Readings(survey, spots, tuning)
    pairs = sparse.csr_array((readings.rate, (readings.ap, readings.spot)), shape=(len(survey.aps), len(spots)))
    entries = pairs @ spots.reach()
    entries.sort_indices()
    starts, tile = entries.indptr.astype(np.int64), entries.indices.astype(np.int64)
    ap = np.repeat(np.arange(len(survey.aps)), np.diff(starts))
    bounds = np.unique([*starts[ap[:: max(VALUES_AT_ONCE // spots.width, 1)]], len(tile)]).tolist()
    table = [_planes(readings, spots, ap[low:high], tile[low:high], tuning) for low, high in pairwise(bounds)]
    return {
        "cell": spots.cell.astype(np.int32),
        "xy": np.where(spots.unmapped[:, None], np.nan, spots.xy),
        "spacing": np.where(spots.scans > 0, spots.spacing, 0).astype(np.float32),
        "shape": spots.shape().astype(np.float32),
        "weight": (weight * readings.weights).astype(np.float32),
        "starts": starts.astype(np.int32),
        "tile": tile.astype(np.int32),
        "table": np.concatenate(table, axis=1).reshape(4, -1, spots.width),
    }


def _passing(survey: Survey) -> Mask:
    cell = survey.cell[survey.reading_scan]
    share = (1 / np.maximum(np.bincount(survey.cell), 1)).astype(np.float32)[cell]
    rate = sparse.csr_array((share, (survey.ap, cell)), shape=(len(survey.aps), len(survey.cells))).max(axis=1)
    passing: Mask = rate.toarray().ravel() <= PASSING_RATE
    return passing


def _without(survey: Survey, aps: Mask) -> Survey:
    """Unless that would leave nothing."""
    keep = ~aps[survey.ap]
    return survey if keep.all() or not keep.any() else survey.keep_readings(keep)


def _planes(readings: Readings, spots: Spots, ap: Ints, tile: Ints, tuning: Tuning) -> NDArray[np.uint8]:
    """The packed table of some whole APs' entries."""
    ap, spot = ap.repeat(spots.width), (tile[:, None] * spots.width + np.arange(spots.width)).ravel()
    own = np.arange(*np.searchsorted(readings.ap, (ap[0], ap[-1] + 1)))
    pair = np.full(len(spot), -1)
    pair[np.searchsorted(ap * len(spots) + spot, readings.ap[own] * len(spots) + readings.spot[own])] = own
    planes = np.empty((4, len(spot)))
    if (part := spots.unmapped[spot]).any():
        planes[:, part] = rooms.room_planes(readings, ap[part], spot[part], pair[part], tuning)
    if (part := ~part).any():
        planes[:, part] = _mapped_planes(readings, spots, ap[part], spot[part], pair[part], tuning)
    return pack(planes[0], np.sqrt(planes[1]), planes[2], planes[3])


def _mapped_planes(
    readings: Readings, spots: Spots, ap: Ints, spot: Ints, pair: Ints, tuning: Tuning
) -> tuple[Floats, ...]:
    """Like `room_planes`, for spots with coordinates. Each floor's levels are regressed on their own."""
    level, unsure = np.full(len(spot), tuning.faint_dbm), np.ones(len(spot))
    bounds = np.flatnonzero(np.diff(ap * len(spots) + spots.floor[spot], prepend=-1, append=-1)).tolist()
    for low, high in pairwise(bounds):
        if len(inputs := pair[low:high][pair[low:high] >= 0]):
            xy, at = spots.xy[readings.spot[inputs]], spots.xy[spot[low:high]]
            excess, unsure[low:high] = _regress(xy, readings.level[inputs] - tuning.faint_dbm, at, tuning)
            level[low:high] += excess
    variance = tuning.reading_sd_db**2 + (tuning.faint_sd_db**2 - tuning.reading_sd_db**2) * unsure
    chance = readings.chance(ap, spot)
    own = np.where(readings.tries(ap, spot) > 0, 0, np.nan_to_num(chance) * (level - NOT_HEARD_DBM))
    heard = pair[pair >= 0]
    # The root, since many misses are mere collisions.
    own[pair >= 0] = np.sqrt(readings.rate[heard]) * (readings.level[heard] - NOT_HEARD_DBM)
    return level, variance, chance, own


def _regress(xy: Floats, level: Floats, at: Floats, tuning: Tuning) -> tuple[Floats, Floats]:
    """A Gaussian process's mean at `at`, and the share of its prior variance that is left there."""

    def kernel(one: Floats, other: Floats) -> NDArray[np.float32]:
        apart = cdist(one / tuning.kernel_m, other / tuning.kernel_m).astype(np.float32)
        values: NDArray[np.float32] = np.exp(-(apart**tuning.kernel_power))
        return values

    step, inputs, pooled = POOLING_M, (*xy.T, level), np.ones(len(xy))
    while len(xy) > MOST_INPUTS:
        square = np.unique(inputs[0] // step + inputs[1] // step * 1j, return_inverse=True)[1]
        pooled = np.bincount(square).astype(np.float64)
        x, y, level = (np.bincount(square, one) / pooled for one in inputs)
        xy, step = np.column_stack([x, y]), step * POOLING_GROWTH
    covariance = kernel(xy, xy)
    covariance.flat[:: len(xy) + 1] += tuning.spot_noise / pooled
    # In double precision: OpenBLAS 0.3.30 gets a single-precision Cholesky factor wrong on Arm with 512-bit SVE.
    whiten = lapack.strtri(lapack.dpotrf(covariance.T, lower=True)[0], lower=True)[0]
    basis = blas.strmm(1.0, whiten, kernel(at, xy).T, lower=True, overwrite_b=True)
    return (whiten @ level.astype(np.float32)) @ basis, (1 - np.einsum("ij,ij->j", basis, basis)).clip(0)
