"""Letting new scans outweigh outdated ones, for any method, by choosing what it is trained on.

Nothing is stored for it, and nothing is deleted: removing a mistaken visit undoes its effect.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wifiloc.positioning.dataset import ap_changes
from wifiloc.positioning.dataset.ap_changes import FAINT_DBM
from wifiloc.positioning.dataset.choices import as_chosen
from wifiloc.positioning.dataset.levels import Floats, Ints, Mask
from wifiloc.positioning.dataset.subsets import times_heard, with_aps
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.site.ap_choices import ap_choices
from wifiloc.positioning.site.store import Store

LOUD_DBM = -72.0  # an AP this loud in one visit to a cell is heard in any other, wherever in it the device stands
FEWEST_SCANS = 3  # of a visit; fewer can miss a loud AP by chance
FEWEST_GAIN_APS = 3  # the median of fewer may be a changed AP's
FEWEST_CHECKED_CELLS = 3  # checks are spread over a site, so where no AP is left, so many make a coarse new map
CHANGED_SIGNAL_SHARE = 0.1  # of a cell's; under this, its old scans tell more than they mislead
CHANGED_CELL_SHARE = 0.25  # of the APs in a checked cell's range
RENEWED_SHARE = 0.9  # of a floor's cells need new scans before a changed AP helps more than it misleads
ONE_ROUND_S = 4 * 3600.0  # visits this close in time belong to one round of surveying
REPLACING_S = 600.0  # a pause in surveying that is long enough to replace a router
FEWEST_EARLIER_CELLS = 2  # what one cell alone hears says nothing about the reach of an AP
ROUTER_SHARE = 0.6  # of a place's scans hear its router, so a new cell among the same neighbours would too
FEWEST_ALIKE_APS = 3  # fewer can be as loud in two distant rooms
ALIKE_SHARE = 1 / 3  # of the new AP's rise; if other APs differ by less on average, distance cannot explain it

NEW = "it is new or has moved since the survey; it counts once nearly all cells of its floor are surveyed again"
GONE = "newer visits no longer hear it; if it was replaced, run `wifiloc aps replace`"


class Current(NamedTuple):
    survey: Survey
    set_aside: dict[str, str]  # the reason for each BSSID
    superseded: int = 0  # scans


class _Revisit(NamedTuple):
    """A cell's latest visit against its survey."""

    cell: int
    row: int  # where the visit starts
    since: int  # where the run of visits that agree with it starts
    loudness: Floats  # by AP, then or now; 0 out of range
    differs: Mask


def load_current(store: Store) -> Current:
    """The survey to train on."""
    with store.reading():
        survey = as_chosen(Survey.load(store), ap_choices(store))
    # An old survey can be imported after a new one, and a clock can be wrong, so a revisit must be later in both ways.
    earlier = survey.time < np.fmax.accumulate(survey.time) - ONE_ROUND_S
    if survey.check.any():
        first = int(survey.check.argmax())
        earlier[first:] |= ~(survey.time[first:] > survey.time[first])
    earlier &= ~survey.check
    current = without_outdated(survey.take((~earlier).argsort(kind="stable")) if earlier.any() else survey)
    return current if current.set_aside or current.superseded else Current(survey, {})


def without_outdated(survey: Survey) -> Current:
    """From the first check or sign of a changed AP on, visits are held against their cells' older scans."""
    first, came, moved, gone = _changes_between_visits(survey)
    for row, came_here, gone_here in _changes_before_new_cells(survey):
        first, came, gone = min(first, row), came | came_here, gone | gone_here
    first_check = int(survey.check.argmax()) if survey.check.any() else len(survey)
    if (first := min(first, first_check)) == len(survey):
        return Current(survey, {})
    _, firsts, cell = np.unique(survey.cell, return_index=True, return_inverse=True)
    again = survey.visit != survey.visit[firsts][cell]
    surveyed = (np.arange(len(survey)) < first) | ~again
    revisits = [_revisit(survey, number, surveyed) for number in np.unique(survey.cell[~surveyed]).tolist()]
    if not (revisits or came.any()):
        return Current(survey, {})
    starts, agreed = np.array([one.row for one in revisits]), np.array([one.since for one in revisits], dtype=np.intp)
    in_range = np.array([one.loudness > 0 for one in revisits], dtype=np.bool_).reshape(-1, len(survey.aps))
    differs = np.array([one.differs for one in revisits], dtype=np.bool_).reshape(in_range.shape)
    # By AP: where it was first seen changed.
    since = np.where(differs, agreed[:, None], len(survey)).min(axis=0, initial=len(survey))
    checked = starts >= first_check  # checks can be months apart, so those before a change do not outvote it
    asked = in_range & (starts[:, None] >= since)
    changed = (came | moved | ap_changes.has_changed(asked[checked], differs[checked])) & ~gone
    # An AP that only revisits have heard, however faintly, would draw every position towards their cells.
    new = came | (np.bincount(survey.ap, surveyed[survey.reading_scan], len(survey.aps)) == 0)
    since = np.where(new, _first_and_last_rows(survey)[0], since)
    waiting = (changed | new) & ~gone & (since < len(survey))
    waiting[waiting] = [not _renewed(survey, ap, since[ap], again) for ap in np.flatnonzero(waiting).tolist()]
    aside = waiting | gone
    if len(np.unique(survey.cell[survey.reading_scan[~aside[survey.ap]]])) < RENEWED_SHARE * len(firsts):
        aside &= new  # nothing else is left to tell the cells by
        if len(np.unique(survey.cell[survey.check])) >= FEWEST_CHECKED_CELLS:
            aside[:] = False

    # Where what changed is still in use, the old scans would contradict the new.
    keep = np.ones(len(survey), dtype=np.bool_)
    for one in revisits:
        loudness = one.loudness * ~(aside | gone)
        differing = np.count_nonzero(loudness * one.differs) if survey.check[one.row] else 0
        outdated = loudness.dot(changed) > CHANGED_SIGNAL_SHARE * loudness.sum()
        if outdated or differing > max(CHANGED_CELL_SHARE * np.count_nonzero(loudness), 1):
            keep[: one.since] &= survey.cell[: one.since] != one.cell
    kept = survey.take(keep)
    heard = times_heard(kept) > 0
    reasons = {survey.aps.bssids[ap]: GONE if gone[ap] else NEW for ap in np.flatnonzero(aside & heard).tolist()}
    return Current(with_aps(kept, heard & ~aside), reasons, int((~keep).sum()))


def _changes_between_visits(survey: Survey) -> tuple[int, Mask, Mask, Mask]:
    """The row where a change first shows, or the survey's length; and which APs came, moved and went.

    An AP came if a cell hears it loudly that did not before any scan had heard it. One that went is the reverse.
    """
    count = len(survey.aps)
    came, gone, shows = np.zeros(count, dtype=np.bool_), np.zeros(count, dtype=np.bool_), np.full(count, len(survey))
    cells = list(_comparable_visits(survey))
    if not cells:
        return len(survey), came, came, gone
    first_heard, last_heard = _first_and_last_rows(survey)
    compared, first_differs = [], shows.copy()
    for visits in cells:
        levels = np.array([_usual_levels(survey, rows) for rows in visits])
        loud, silent, latest = (levels >= LOUD_DBM).any(axis=0), levels == -np.inf, visits[-1][0]
        came_here = loud & silent[0] & (first_heard > visits[0][-1])
        if (came_here & (first_heard >= latest)).any():
            loud = (levels > FAINT_DBM).any(axis=0)  # a newcomer's predecessor may have been faint here
        gone_here = loud & silent[-1] & (last_heard < latest)
        came, gone = came | came_here, gone | gone_here
        compared.append(_compare(survey, visits[0], visits[-1]))
        shows[came_here | gone_here] = shows[came_here | gone_here].clip(max=latest)
        first_differs[compared[-1][1]] = first_differs[compared[-1][1]].clip(max=latest)
    moved = ap_changes.has_changed(*(np.array(compared) > 0).swapaxes(0, 1))
    return int(np.where(moved, first_differs, shows).min()), came, moved, gone


def _changes_before_new_cells(survey: Survey) -> Iterator[tuple[int, Mask, Mask]]:
    """A new cell has no earlier visit, so it is held against an earlier cell that hears the other APs as it does.

    Unnoticed, it would be the only cell with a new AP, and so the answer wherever that is heard. Gives the row where
    its visit starts, and which APs came and went.
    """
    cells, firsts = np.unique(survey.cell, return_index=True)
    pauses = survey.time[firsts] - np.fmax.accumulate(survey.time)[np.maximum(firsts - 1, 0)]
    if not (later := pauses > REPLACING_S).any():
        return
    (first_heard, last_heard), times = _first_and_last_rows(survey), times_heard(survey)
    place = np.unique([cell.place for cell in survey.cells], return_inverse=True)[1][survey.cell]
    in_place = [np.flatnonzero(place == number) for number in range(place.max() + 1)]
    for cell, row, pause in zip(cells[later].tolist(), firsts[later].tolist(), pauses[later].tolist(), strict=True):
        earlier = in_place[place[row]][: in_place[place[row]].searchsorted(row)]
        gone = (last_heard < row) & (times >= ROUTER_SHARE * len(earlier))
        # A newcomer alone is weaker evidence: a survey with coordinates meets new APs as it spreads.
        is_added_room = pause > ONE_ROUND_S and survey.cells[cell].x is None
        if not (gone.any() or is_added_room):
            continue
        earlier = earlier[_comparable(survey, earlier, row)]
        rows = np.flatnonzero((survey.cell == cell) & (survey.visit == survey.visit[row]))
        if len(rows) < FEWEST_SCANS or len(np.unique(survey.cell[earlier])) < FEWEST_EARLIER_CELLS:
            continue
        now = _usual_levels(survey, rows)
        came, gone = (first_heard >= row) & (now > -np.inf), gone & (now == -np.inf)
        if not (loud := came & (now >= LOUD_DBM)).any():
            continue
        old_names, new_names = ({survey.ssids[ap] for ap in np.flatnonzero(one).tolist()} for one in (gone, loud))
        rest, namesake = ~(loud | gone), any(old_names & new_names)
        alike_db = ALIKE_SHARE * (now[loud].max() - FAINT_DBM)
        for other in np.unique(survey.cell[earlier]).tolist():
            before = _usual_levels(survey, earlier[survey.cell[earlier] == other])
            if (before[gone] >= LOUD_DBM).any() and _alike(before[rest], now[rest], alike_db, if_silent=namesake):
                yield row, came, gone
                break
            shared = np.count_nonzero(np.minimum(before, now) > FAINT_DBM)
            unheard = loud & (before == -np.inf)
            may_be_new = is_added_room and unheard.any() and shared >= FEWEST_ALIKE_APS
            if may_be_new and _alike(before[~loud], now[~loud], alike_db):
                yield row, unheard, np.zeros_like(gone)


def _alike(before: Floats, now: Floats, within_db: float, *, if_silent: bool = False) -> bool:
    """Of usual levels: half of the APs in range are so in both, and about as loud. With none, it is `if_silent`."""
    either, both = np.maximum(before, now) > FAINT_DBM, np.minimum(before, now) > FAINT_DBM
    if not either.any():
        return if_silent
    differences = np.abs(before.clip(FAINT_DBM) - now.clip(FAINT_DBM))[either]
    return bool(2 * both.sum() >= either.sum() and differences.mean() <= within_db)


def _comparable(survey: Survey, rows: Ints, latest: int) -> Mask:
    """Two devices compare only if they name their channels."""
    told = np.array([bool(channels) for channels in survey.channel_sets])
    both_told = told[survey.channel_set[rows]] & told[survey.channel_set[latest]]
    comparable: Mask = (survey.device[rows] == survey.device[latest]) | both_told
    return comparable


def _comparable_visits(survey: Survey) -> Iterator[list[Ints]]:
    """The rows of each cell's visits, if it has several."""
    stay = survey.visit.astype(np.int64) * len(survey.cells) + survey.cell
    _, firsts, scans = np.unique(stay, return_index=True, return_counts=True)
    firsts = np.sort(firsts[scans >= FEWEST_SCANS])
    for cell in np.flatnonzero(np.bincount(survey.cell[firsts]) > 1).tolist():
        rows, starts = np.flatnonzero(survey.cell == cell), firsts[survey.cell[firsts] == cell]
        starts = starts[_comparable(survey, starts, starts[-1])]
        if len(starts) > 1:
            yield [rows[survey.visit[rows] == visit] for visit in survey.visit[starts].tolist()]


def _first_and_last_rows(survey: Survey) -> tuple[Ints, Ints]:
    """By AP, of the scans that heard it."""
    first, last = np.full(len(survey.aps), len(survey)), np.full(len(survey.aps), -1)
    np.minimum.at(first, survey.ap, survey.reading_scan)
    np.maximum.at(last, survey.ap, survey.reading_scan)
    return first, last


def _revisit(survey: Survey, cell: int, surveyed: Mask) -> _Revisit:
    rows = np.flatnonzero(survey.cell == cell)
    visits = survey.visit[rows]
    old = surveyed[rows]
    new = (visits == visits[~old][-1]) & ~old
    loudness, differs = _compare(survey, rows[old], rows[new])
    row = since = int(rows[new][0])
    # Visits in between are as good as the latest if they show the same changes.
    for visit in dict.fromkeys(visits[~old & ~new][::-1].tolist()):
        between = rows[visits == visit]
        if (differs & _compare(survey, between, rows[new])[1]).any():
            break
        since = min(since, int(between[0]))
    return _Revisit(cell, row, since, loudness, differs)


def _compare(survey: Survey, old: Ints, new: Ints) -> tuple[Floats, Mask]:
    """Two sets of a cell's scans. It allows for the gain of another device, and the deafer one sets the limit."""
    before, now, gain = _usual_levels(survey, old), _usual_levels(survey, new), 0.0
    both = (before > FAINT_DBM) & (now > FAINT_DBM)
    if survey.device[old[-1]] != survey.device[new[-1]] and both.sum() >= FEWEST_GAIN_APS:
        gain = float(np.median(now[both] - before[both]))
    return ap_changes.compare(
        before, now - gain, survey.cells[survey.cell[new[0]]].x is None, FAINT_DBM + max(-gain, 0)
    )


def _usual_levels(survey: Survey, rows: Ints) -> Floats:
    part, tries = survey.take(rows), np.zeros(len(survey.aps))
    for number, scans in zip(*np.unique(part.channel_set, return_counts=True), strict=True):
        scanned = survey.aps.scanned(survey.channel_sets[number])
        tries += scans if scanned is None else scans * scanned
    heard = np.bincount(part.ap, minlength=len(tries)).astype(np.float64)
    return ap_changes.usual_levels(tries, heard, np.bincount(part.ap, part.rssi, len(tries)) / np.maximum(heard, 1))


def _renewed(survey: Survey, ap: int, since: int, again: Mask) -> bool:
    new = np.arange(len(survey)) >= since
    # Revisits just before the change was first seen were out of its range, unless that cell begins a second round.
    just_before = ~new & again & (np.abs(survey.time - survey.time[since]) <= ONE_ROUND_S)
    if survey.cell[since] not in survey.cell[just_before & (survey.visit != survey.visit[since])]:
        new |= just_before
    floors = [(cell.place, cell.floor) for cell in survey.cells]
    reached = {floors[cell] for cell in np.unique(survey.cell[survey.reading_scan[survey.ap == ap]])}
    cells = np.array([floor in reached for floor in floors])
    return bool(cells[np.unique(survey.cell[new])].sum() >= RENEWED_SHARE * cells.sum())
