"""Signal levels as the published methods use them: dB above "not heard", so that an unheard AP is a zero."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wifiloc.positioning.dataset.heard import Heard

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

NOT_HEARD_DBM = -100.0
LOUDEST_LEVEL = 99.0  # -1 dBm: ratios and logarithms of a level's magnitude stay finite


def level_of(rssi: NDArray[np.floating[Any]]) -> Floats:
    return np.minimum(np.maximum(rssi.astype(np.float64) - NOT_HEARD_DBM, 0.0), LOUDEST_LEVEL)


def ranges(starts: Ints, lengths: Ints) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Several ranges, joined: for each element, the number of its range, and its value."""
    owner = np.arange(len(starts)).repeat(lengths)
    return owner, np.arange(len(owner)) + (starts - lengths.cumsum() + lengths)[owner]


def scanned_by_any(scans: Sequence[Heard]) -> Mask | None:
    masks = [heard.scanned for heard in scans if heard.scanned is not None]
    if len(masks) < len(scans):
        return None
    union: Mask = masks[0] if len(masks) == 1 else np.any(masks, axis=0)
    return union


def tries(scans: Sequence[Heard], aps: Ints) -> Floats:
    """How many of the scans could have heard each of these APs."""
    count = np.zeros(len(aps))
    for heard in scans:
        count += 1 if heard.scanned is None else heard.scanned[aps]
    return count


def mean_levels(scans: Sequence[Heard]) -> tuple[NDArray[np.intp], Floats]:
    """The APs that any scan heard, and their mean level over the scans that could have."""
    if len(scans) == 1:
        return scans[0].ap, level_of(scans[0].rssi)
    aps, number, heard = np.unique(np.concatenate([one.ap for one in scans]), return_inverse=True, return_counts=True)
    total = np.bincount(number, level_of(np.concatenate([one.rssi for one in scans])))
    return aps, total / np.maximum(tries(scans, aps), heard)
