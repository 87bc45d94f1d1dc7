"""Hotspots that were on during the survey, such as the surveyor's phone. Unlike a fixed AP, they never fade."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from wifiloc.positioning.dataset.levels import NOT_HEARD_DBM, Floats, Mask
from wifiloc.positioning.dataset.survey import Survey

LOUD_DBM = -58.0  # a fixed AP is this loud only in the rooms around it
FLAT_SD_DB = 4.0  # and its level differs between cells by far more than this
FEWEST_CELLS = 3  # two may well lie on either side of a fixed AP
LEAST_SPAN_M = 8.0  # of cells with coordinates; cells without count as rooms apart
NEIGHBOURS_COSINE = 0.8  # two cells whose other levels are this alike are too near for a loud AP to die out between
FEWEST_OTHERS = 3  # APs in a usual scan; with fewer, even a poor one is needed

REASON = "it was loud wherever it was heard and faded nowhere, as a phone's hotspot does"


def travellers(survey: Survey) -> Mask:
    """By AP: either carried along, or switched on in some cells and off in their neighbours."""
    shape, cell = (len(survey.aps), len(survey.cells)), survey.cell[survey.reading_scan]
    total, times = (sparse.csr_array((one, (survey.ap, cell)), shape) for one in (survey.rssi, np.ones_like(cell)))
    level = total.data / times.data  # for each AP and cell that heard it
    ap, heard_in = np.repeat(np.arange(shape[0]), np.diff(times.indptr)), np.maximum(np.diff(times.indptr), 1)
    mean = np.bincount(ap, level, shape[0]) / heard_in
    variance = np.bincount(ap, (level - mean[ap]) ** 2, shape[0]) / np.maximum(heard_in - 1, 1)
    heard = np.diff(times.indptr) > 0
    carried = (heard_in >= FEWEST_CELLS) & (mean >= LOUD_DBM) & (variance <= FLAT_SD_DB**2)
    never_faint = heard & (np.bincount(ap, level < LOUD_DBM, shape[0]) == 0)

    scans = np.maximum(np.bincount(survey.cell, minlength=shape[1]), 1)
    loudness = np.maximum(level - NOT_HEARD_DBM, 0) * times.data / scans[times.indices] * ~(carried | never_faint)[ap]
    directions = _unit_rows(sparse.csr_array((loudness, (times.indices, ap)), shape=shape[::-1]))
    xy: Floats = np.array([(one.x, one.y) for one in survey.cells], dtype=np.float64)
    found = np.zeros(shape[0], dtype=np.bool_)
    for number in np.flatnonzero(carried | never_faint).tolist():
        cells = times.indices[times.indptr[number] : times.indptr[number + 1]]
        if carried[number] and not np.hypot(*np.ptp(xy[cells], axis=0)) < LEAST_SPAN_M:
            found[number] = True
        elif never_faint[number]:
            alike = (directions @ directions[cells].T).max(axis=1).toarray().ravel()
            alike[cells] = 0
            found[number] = alike.max() >= NEIGHBOURS_COSINE
    others = np.bincount(survey.reading_scan, ~found[survey.ap])
    return found & bool(np.median(others) >= FEWEST_OTHERS)


def _unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    return sparse.diags_array(1 / np.sqrt(matrix.power(2).sum(axis=1)).clip(1e-9)) @ matrix
