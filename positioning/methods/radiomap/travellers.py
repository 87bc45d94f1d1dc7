"""Hotspots that came along on the survey, such as the surveyor's phone."""

from __future__ import annotations

import numpy as np

from wifiloc.positioning.dataset.levels import Mask
from wifiloc.positioning.dataset.survey import Survey

LOUD_DBM = -50.0  # a fixed AP is this loud only in the room around it
FLAT_SD_DB = 4.0  # and its level differs between cells by far more than this
FEWEST_CELLS = 3  # two may well lie on either side of a fixed AP
LEAST_SPAN_M = 8.0  # of cells with coordinates; islands count as rooms apart
FEWEST_OTHERS = 3  # APs in a usual scan; with fewer, even a poor one is needed

REASON = "it was equally loud wherever it was heard, so it travelled with the survey"


def travellers(survey: Survey) -> Mask:
    """By AP: loud wherever it was heard, never fading with distance."""
    aps, cells = len(survey.aps), len(survey.cells)
    keys = survey.ap.astype(np.int64) * cells + survey.cell[survey.reading_scan]
    pairs, first, pair, times = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    ap, level = pairs // cells, np.bincount(pair, survey.rssi) / times
    heard_in = np.bincount(ap, minlength=aps)
    mean = np.bincount(ap, level, aps) / np.maximum(heard_in, 1)
    variance = np.bincount(ap, (level - mean[ap]) ** 2, aps) / np.maximum(heard_in - 1, 1)
    suspect: Mask = (heard_in >= FEWEST_CELLS) & (mean >= LOUD_DBM) & (variance <= FLAT_SD_DB**2)
    for number in np.flatnonzero(suspect):
        xy = survey.xy[survey.reading_scan[first[ap == number]]]
        suspect[number] = not np.hypot(*np.ptp(xy, axis=0)) < LEAST_SPAN_M
    others = np.bincount(survey.reading_scan, ~suspect[survey.ap])
    return suspect & bool(np.median(others) >= FEWEST_OTHERS)
