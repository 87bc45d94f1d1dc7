"""Letting new scans outweigh outdated ones, for any method, by choosing what it is trained on.

Nothing is stored for it, and nothing is deleted: removing a mistaken check undoes its effect.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from wifiloc.positioning.dataset.levels import Floats, Ints, Mask
from wifiloc.positioning.dataset.subsets import with_aps
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.site.store import Store

FAINT_DBM = -88.0  # fainter APs come and go, so they count as this loud, as do unheard ones
HEARD_SHARE = 0.3  # of a visit's scans; an AP that is heard less often is not in range
CHANGE_DB = 10.0  # doors, bodies and the way that a device is held seldom move a level so far
FEWEST_WITNESSES = 2  # cells; one alone may have been misnamed, or have had its furniture moved
WITNESS_SHARE = 1 / 3  # of the rechecked cells in its range: a moved AP is as loud as before in some
CHANGED_CELL_SHARE = 0.25  # of the APs in a cell's range
RENEWED_SHARE = 0.9  # of a floor's cells need new scans before a changed AP helps more than it misleads
ONE_ROUND_S = 4 * 3600.0  # revisits this soon before a change was first seen were just out of its range
FEWEST_APS = 3  # setting APs aside must leave this many...
SERVED_SHARE = 0.9  # ...in this share of the scans that heard them

SET_ASIDE = "checks show that it moved, came or went; it counts again once nearly all cells of its floor have new scans"


class Current(NamedTuple):
    survey: Survey
    set_aside: dict[str, str]  # the reason for each BSSID
    superseded: int = 0  # scans


class _Revisit(NamedTuple):
    """A cell's latest visit against its survey."""

    cell: int
    row: int  # where the visit starts
    since: int  # where the run of visits that agree with it starts
    in_range: Mask  # by AP, then or now
    changed: Mask


def load_current(store: Store) -> Current:
    """The survey to train on."""
    survey = Survey.load(store)
    if not survey.check.any():
        return Current(survey, {})
    # An old survey can be imported after a check, and a clock can be wrong, so a revisit must be later in both ways.
    first = int(survey.check.argmax())
    later = survey.check | ((np.arange(len(survey)) > first) & (survey.time > survey.time[first]))
    return without_outdated(survey.take(later.argsort(kind="stable")), int((~later).sum()))


def without_outdated(survey: Survey, first_check: int) -> Current:
    """Visits from row `first_check` on are held against the earlier scans of their cells."""
    _, firsts, cell = np.unique(survey.cell, return_index=True, return_inverse=True)
    surveyed = (np.arange(len(survey)) < first_check) | (survey.visit == survey.visit[firsts][cell])
    revisits = [_revisit(survey, number, surveyed) for number in np.unique(survey.cell[~surveyed]).tolist()]
    if not revisits:
        return Current(survey, {})
    starts = np.array([one.row for one in revisits])
    in_range, changed = np.array([one.in_range for one in revisits]), np.array([one.changed for one in revisits])
    since = np.where(changed, [[one.since] for one in revisits], len(survey)).min(axis=0)  # by AP: first seen changed
    asked = (in_range & (starts[:, None] >= since)).sum(axis=0)
    moved = changed.sum(axis=0) >= np.maximum(FEWEST_WITNESSES, WITNESS_SHARE * asked)
    # An AP that only revisits have heard, however faintly, would draw every position towards their cells.
    newcomer = np.bincount(survey.ap, surveyed[survey.reading_scan], len(survey.aps)) == 0
    heard, first_reading = np.unique(survey.ap, return_index=True)
    since[heard] = np.where(newcomer[heard], survey.reading_scan[first_reading], since[heard])
    aside = moved | (newcomer & (since < len(survey)))
    aside[aside] = [not _renewed(survey, ap, since[ap], surveyed) for ap in np.flatnonzero(aside).tolist()]
    if not _can_spare(survey, aside):
        aside[:] = False

    # Where what changed is still in use, the old scans would contradict the new.
    keep = np.ones(len(survey), dtype=np.bool_)
    for one in revisits:
        differs = one.changed & ~aside
        if (differs & moved).any() or differs.sum() > max(CHANGED_CELL_SHARE * (one.in_range & ~aside).sum(), 1):
            keep[: one.since] &= survey.cell[: one.since] != one.cell
    reasons = {survey.aps.bssids[ap]: SET_ASIDE for ap in np.flatnonzero(aside).tolist()}
    return Current(with_aps(survey.take(keep), ~aside), reasons, int((~keep).sum()))


def _revisit(survey: Survey, cell: int, surveyed: Mask) -> _Revisit:
    rows = np.flatnonzero(survey.cell == cell)
    visits = survey.visit[rows]
    old = surveyed[rows]
    new = (visits == visits[~old][-1]) & ~old
    now = _usual_levels(survey, rows[new])
    in_range, changed = _compare(_usual_levels(survey, rows[old]), now)
    row = since = int(rows[new][0])
    # Visits in between are as good as the latest if they show the same changes.
    for visit in dict.fromkeys(visits[~old & ~new][::-1].tolist()):
        between = rows[visits == visit]
        if (changed & _compare(_usual_levels(survey, between), now)[1]).any():
            break
        since = min(since, int(between[0]))
    return _Revisit(cell, row, since, in_range, changed)


def _compare(before: Floats, now: Floats) -> tuple[Mask, Mask]:
    """Which APs are in range at either time, and which have changed."""
    both = (before > FAINT_DBM) & (now > FAINT_DBM)
    gain = float(np.median(now[both] - before[both])) if both.sum() >= FEWEST_APS else 0.0  # another device's, perhaps
    faint = FAINT_DBM + max(-gain, 0)  # the deafer device sets the limit
    before, now = np.maximum(before, faint), np.maximum(now - gain, faint)
    return np.maximum(before, now) > faint, np.abs(now - before) >= CHANGE_DB


def _usual_levels(survey: Survey, rows: Ints) -> Floats:
    """By AP, in dBm: minus infinity if it is out of range, and NaN if its channel was not scanned."""
    part, tries = survey.take(rows), np.zeros(len(survey.aps))
    for number, scans in zip(*np.unique(part.channel_set, return_counts=True), strict=True):
        scanned = survey.aps.scanned(survey.channel_sets[number])
        tries += scans if scanned is None else scans * scanned
    heard = np.bincount(part.ap, minlength=len(tries))
    means = np.bincount(part.ap, part.rssi, len(tries)) / np.maximum(heard, 1)
    return np.where(tries == 0, np.nan, np.where(heard >= HEARD_SHARE * tries, means, -np.inf))


def _renewed(survey: Survey, ap: int, since: int, surveyed: Mask) -> bool:
    new = (np.arange(len(survey)) >= since) | (~surveyed & (np.abs(survey.time - survey.time[since]) <= ONE_ROUND_S))
    floors = [(cell.place, cell.floor) for cell in survey.cells]
    reached = {floors[cell] for cell in np.unique(survey.cell[survey.reading_scan[survey.ap == ap]])}
    cells = np.array([floor in reached for floor in floors])
    return bool(cells[np.unique(survey.cell[new])].sum() >= RENEWED_SHARE * cells.sum())


def _can_spare(survey: Survey, aps: Mask) -> bool:
    lost = np.bincount(survey.reading_scan, aps[survey.ap], len(survey))
    left = (np.diff(survey.starts) - lost)[lost > 0]
    return bool((left >= FEWEST_APS).sum() >= SERVED_SHARE * len(left))
