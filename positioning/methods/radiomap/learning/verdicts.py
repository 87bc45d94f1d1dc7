"""What an AP's counts say about it: whether it is fixed in the building, and whether it is where the map has it."""

from __future__ import annotations

import numpy as np

from wifiloc.positioning.dataset import ap_changes
from wifiloc.positioning.methods.radiomap.learning.regression import ApCounts
from wifiloc.positioning.methods.radiomap.learning.spots import SiteSpots
from wifiloc.positioning.methods.radiomap.learning.table import Values

FEWEST_PATCHES = 3  # two may well lie on either side of a fixed AP
FEWEST_READINGS = 4
CARRIED_DBM = -68.0  # a hotspot in a pocket or a bag is louder than this...
FADING_SD_DB = 5.0  # ...and its level differs between patches by less, where a fixed AP's differs by more
CLEARING_PATCHES = 6  # a doubted AP that fits the map in so many patches has not moved


def is_fixed(counts: ApCounts, spots: SiteSpots) -> bool:
    """False for an AP that may be travelling with the device, or that was only scanned for around one desk."""
    tries, heard, level = _by_patch(counts.tries, counts.heard, counts.level, spots)
    if np.count_nonzero(tries) < min(FEWEST_PATCHES, len(tries)) or heard.sum() < FEWEST_READINGS:
        return False
    weight = heard / (heard + 2)
    mean = np.average(level, weights=weight)
    return bool(mean < CARRIED_DBM or np.average((level - mean) ** 2, weights=weight) > FADING_SD_DB**2)


def has_moved(counts: ApCounts, level: Values, chance: Values, spots: SiteSpots) -> bool | None:
    """Against the map's level and chance at each spot. None if it is too early to say."""
    tries, heard, now = _by_patch(counts.tries, counts.heard, counts.level, spots)
    _, due, before = _by_patch(counts.tries, counts.tries * np.nan_to_num(chance), level, spots)
    tries[np.bincount(spots.patch, np.isnan(chance) * counts.tries) > 0] = 0
    rooms = np.bincount(spots.patch, spots.in_room) > 0
    loudness, differs = ap_changes.compare(
        ap_changes.usual_levels(tries, due, before), ap_changes.usual_levels(tries, heard, now), rooms
    )
    if ap_changes.has_changed(loudness > 0, differs):
        return True
    return False if np.count_nonzero(loudness) >= min(CLEARING_PATCHES, len(tries)) else None


def _by_patch(tries: Values, heard: Values, level: Values, spots: SiteSpots) -> tuple[Values, Values, Values]:
    tries, total, heard = (np.bincount(spots.patch, one) for one in (tries, heard * level, heard))
    return tries, heard, total / np.maximum(heard, 1e-9)
