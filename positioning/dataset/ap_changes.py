"""When an AP has changed. Training asks it of new visits, and the daemon of everyday scans."""

from __future__ import annotations

import numpy as np

from wifiloc.positioning.dataset.levels import Floats, Mask

FAINT_DBM = -88.0  # fainter APs come and go, so they count as this loud, as do unheard ones
HEARD_SHARE = 0.3  # of a cell's scans; an AP that is heard less often is not in range
CHANGE_DB = 10.0  # doors, bodies and the way that a device is held seldom move a level so far
ROOM_CHANGE_DB = 13.0  # in a cell without coordinates, where two visits may stand in different corners
FEWEST_WITNESSES = 2  # cells; one alone may have been misnamed, or have had its furniture moved
WITNESS_SHARE = 1 / 3  # of the revisited cells in its range: a moved AP is as loud as before in some


def usual_levels(tries: Floats, heard: Floats, mean: Floats) -> Floats:
    """In dBm: minus infinity where the AP is out of range, and NaN where its channel was not scanned."""
    return np.where(tries == 0, np.nan, np.where(heard >= HEARD_SHARE * tries, mean, -np.inf))


def compare(before: Floats, now: Floats, rooms: bool | Mask, faint: float = FAINT_DBM) -> tuple[Floats, Mask]:
    """Of usual levels: the decibels by which the AP is in range at either time, and where it differs."""
    before, now = np.maximum(before, faint), np.maximum(now, faint)
    return np.nan_to_num(np.maximum(before, now) - faint), np.abs(now - before) >= np.where(
        rooms, ROOM_CHANGE_DB, CHANGE_DB
    )


def has_changed(in_range: Mask, differs: Mask) -> Mask:
    """From `compare`, with a row for each cell."""
    changed: Mask = differs.sum(axis=0) >= np.maximum(FEWEST_WITNESSES, WITNESS_SHARE * in_range.sum(axis=0))
    return changed
