"""Bringing the arrays of an older model up to date as it is opened. Its device may have no survey to train on."""

from __future__ import annotations

import numpy as np

from wifiloc.positioning.methods.base import Arrays
from wifiloc.positioning.model.elsewhere import COMPANY_ARRAY
from wifiloc.positioning.model.summary import Summary

USUAL_COMPANY = 3.0  # audible APs in a small home, which is too few for a scan without strangers to be ruled out


def migrated(arrays: Arrays, summary: Summary) -> Arrays:
    if summary.format > 1:
        return arrays
    new = {**arrays, COMPANY_ARRAY: np.full(summary.aps, min(summary.aps, USUAL_COMPANY), dtype=np.float32)}
    for key in arrays if summary.method == "radiomap" else ():
        place, _, name = key.partition(".")
        if name == "calibration":
            _, radius, _, overlap = arrays[key].tolist()
            right_room = summary.expected.right_room if summary.expected else None
            new[key] = np.array([radius, 1 if right_room is None else right_room, overlap])
            new[f"{place}.shape"] = np.tile([0.5, 0, 0.5], (len(arrays[f"{place}.cell"]), 1))  # round
    return new
