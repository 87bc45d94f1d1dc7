"""From one place's survey to its map: for each AP and spot, how loud, how surely, and how often it is heard."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import blas, lapack
from scipy.spatial.distance import cdist

from wifiloc.positioning.dataset.levels import NOT_HEARD_DBM, Floats, Mask
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.methods.radiomap.ap_statistics import Readings
from wifiloc.positioning.methods.radiomap.spots import Spots
from wifiloc.positioning.methods.radiomap.table import FAINT_DBM, FAINT_SD_DB, pack

# The level is a Gaussian process over the spots that heard the AP; variances are shares of the process's own.
KERNEL_M = 30.0  # its kernel is exp(−(distance / this) ** KERNEL_POWER)
KERNEL_POWER = 1.2  # 1 is as rough as a random walk, and 2 too smooth for walls
SPOT_NOISE = 0.04  # fading that stays with a spot however long it is surveyed, so a long stay gains little
SCAN_NOISE = 0.015  # fading from scan to scan
READING_SD_DB = 6.3  # how far a later reading is from a well-known level
MOST_INPUTS = 300  # beyond this an AP's spots are pooled, since the cost grows with their cube
POOLING_M = 1.0  # the first grid step that is tried
POOLING_GROWTH = 1.3  # from one try to the next; small, so that no more is pooled than need be
RATE_POWER = 0.5  # a spot's own level is scaled by how often it heard the AP, but many misses are mere collisions
UNSEEN_MISSES = 0.5  # added to an island's scans, since a few prove no certainty
ISLAND_PRIOR_READINGS = 20.0  # an island's own scatter counts as much as READING_SD_DB after so many readings


def fit_map(survey: Survey, ignored: Mask) -> dict[str, NDArray[Any]]:
    """An entry is an AP and a tile of spots. Tiles far from where the AP was heard have no entry."""
    if ignored.any():
        survey = survey.keep_readings(~ignored[survey.ap])
    spots = Spots(survey)
    readings = Readings(survey, spots)
    pairs = sparse.csr_array((readings.rate, (readings.ap, readings.spot)), shape=(len(survey.aps), len(spots)))
    entries = pairs @ spots.reach()
    entries.sort_indices()
    starts, tile = entries.indptr.astype(np.int64), entries.indices.astype(np.int64)
    ap = np.repeat(np.arange(len(survey.aps)), np.diff(starts) * spots.width)
    spot = (tile[:, None] * spots.width + np.arange(spots.width)).ravel()
    heard = np.searchsorted(ap * len(spots) + spot, readings.ap * len(spots) + readings.spot)

    level, variance = np.full(len(spot), FAINT_DBM), np.full(len(spot), FAINT_SD_DB**2)
    noise = SPOT_NOISE + SCAN_NOISE / readings.times
    sheet_of = ap * (spots.sheet.max() + 1) + spots.sheet[spot]
    mapped = np.flatnonzero(~spots.island[readings.spot])
    for inputs in np.split(mapped, np.flatnonzero(np.diff(sheet_of[heard[mapped]])) + 1) if len(mapped) else ():
        sheet = sheet_of[heard[inputs[0]]]
        part = slice(*np.searchsorted(sheet_of, (sheet, sheet + 1)))
        xy = spots.xy[readings.spot[inputs]]
        level[part], doubt = _regress(xy, readings.level[inputs], noise[inputs], spots.xy[spot[part]])
        variance[part] = READING_SD_DB**2 + (FAINT_SD_DB**2 - READING_SD_DB**2) * doubt

    lone = np.flatnonzero(spots.island[readings.spot])
    times = readings.times[lone]
    scatter = ISLAND_PRIOR_READINGS * READING_SD_DB**2 + times * readings.scatter[lone]
    level[heard[lone]] = readings.level[lone]
    variance[heard[lone]] = scatter / (ISLAND_PRIOR_READINGS + times - 1) * (1 + 1 / times)

    chance, tries = readings.chance(ap, spot), readings.tries(ap, spot)
    own = np.where(tries > 0, 0, np.nan_to_num(chance) * (level - NOT_HEARD_DBM))
    own[heard] = readings.rate**RATE_POWER * (readings.level - NOT_HEARD_DBM)
    chance *= np.where(spots.island[spot], 1 - UNSEEN_MISSES / (tries + 1), 1)
    return {
        "cell": spots.cell.astype(np.int32),
        "xy": np.where(spots.island[:, None], np.nan, spots.xy),
        "spacing": np.where(spots.scans > 0, spots.spacing, 0).astype(np.float32),
        "weight": readings.weights.astype(np.float32),
        "starts": starts.astype(np.int32),
        "tile": tile.astype(np.int32),
        "table": pack(level, np.sqrt(variance), chance, own).reshape(4, -1, spots.width),
    }


def _regress(xy: Floats, level: Floats, noise: Floats, at: Floats) -> tuple[Floats, Floats]:
    """The level at `at`, and the share of its prior variance that is left there."""
    step, inputs = POOLING_M, (xy, level, 1 / noise)
    while len(xy) > MOST_INPUTS:
        square = np.unique(np.floor(inputs[0] / step) @ (1, 1j), return_inverse=True)[1]
        noise = 1 / np.bincount(square, inputs[2])
        x, y, level = (np.bincount(square, one * inputs[2]) * noise for one in (*inputs[0].T, inputs[1]))
        xy, step = np.column_stack([x, y]), step * POOLING_GROWTH
    covariance = _kernel(xy, xy)
    covariance.flat[:: len(xy) + 1] += noise
    whiten = lapack.strtri(lapack.spotrf(covariance.T, lower=True)[0], lower=True)[0]
    basis = blas.strmm(1.0, whiten, _kernel(at, xy).T, lower=True, overwrite_b=True)
    excess = (whiten @ (level - FAINT_DBM).astype(np.float32)) @ basis
    return FAINT_DBM + excess, (1 - np.einsum("ij,ij->j", basis, basis)).clip(0)


def _kernel(one: Floats, other: Floats) -> NDArray[np.float32]:
    kernel: NDArray[np.float32] = np.exp(-(cdist(one / KERNEL_M, other / KERNEL_M).astype(np.float32) ** KERNEL_POWER))
    return kernel
