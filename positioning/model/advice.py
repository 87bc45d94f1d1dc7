"""Where another visit would lower the error most, and when only more APs would. benchmarks/advice.py measures it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.methods.base import HeldOut
from wifiloc.positioning.model.confusions import Confusion, confusions, separation
from wifiloc.positioning.model.gaps import widest_gaps
from wifiloc.positioning.model.summary import Suggestion
from wifiloc.positioning.site.coverage import is_thin

MOST_MARKS = 9  # one round of the building; training then gives the next ones
KEPT_FOR_CELLS = 3  # of those marks, so that gaps that nobody can reach do not hide all others
LEAST_GAP_M = 2.5  # a visit nearer to a surveyed spot gains little
GAP_WITH_ONE_AP_M = 12.0  # with few APs the error is theirs, and the least gap is this divided by their number
ENOUGH_APS = 4  # in a scan; fewer cannot fix a point on a floor well
LEAST_SEPARATION = 2.5  # below this, one scan in ten goes to the other room however well both are surveyed
ENOUGH_VISITS = 3  # to a room; if it is still confused then, a further visit will not cure it
USUAL_ROOM_CELLS = 3  # where most rooms have this many spots, a room with one is short of them
NAMED_PAIRS = 3

# Rooms that alone have newer scans can draw answers from their neighbours.
SECOND_ROUND = (
    "A second round of all the rooms, at another time, helps more than going back to the confused ones alone."
)


def advise(
    survey: Survey, held_out: HeldOut | None, planned: Iterable[Cell] = (), *, aps_wait: bool = False
) -> tuple[list[Suggestion], list[str]]:
    """The marks, best first, and sentences on what else would help.

    With `aps_wait`, some APs will count only after more surveying, so it does not ask for more APs instead.
    """
    scans = Counter({survey.cells[cell]: number for cell, number in Counter(survey.cell.tolist()).items()})
    unsurveyed = [cell for cell in planned if cell not in scans]
    aps = max(int(np.median(np.diff(survey.starts))), 1)
    rooms = [one for one in confusions(survey, held_out) if one.cell.x is None and one.taken_for.x is None]
    hopeless = [one for one in rooms if not aps_wait and _is_hopeless(survey, scans, one)]
    gaps = _gaps(survey, unsurveyed, max(LEAST_GAP_M, GAP_WITH_ONE_AP_M / aps))
    cells = [
        *(_at(cell, "not surveyed yet") for cell in unsurveyed if cell.x is None),
        *_confused(survey, [one for one in rooms if one not in hopeless]),
        *(_at(cell, "the only spot in its room: add another") for cell in _lone_spots(scans, unsurveyed)),
        *(_at(cell, f"only {n} scan{'s' * (n > 1)}") for cell, n in scans.most_common()[::-1] if is_thin(cell, n)),
    ]
    first: dict[object, Suggestion] = {}
    for mark in (*gaps[: MOST_MARKS - min(len(cells), KEPT_FOR_CELLS)], *cells):
        first.setdefault((mark.place, mark.cell or (mark.floor, mark.x, mark.y)), mark)
    remarks = [] if aps_wait else list(_remarks(survey, aps, hopeless, dense=not gaps))
    if rooms and not hopeless:
        remarks.append(SECOND_ROUND)
    return list(first.values())[:MOST_MARKS], remarks


def _at(cell: Cell, why: str) -> Suggestion:
    return Suggestion(cell.place, cell.floor, cell.x, cell.y, cell.name, why)


def _gaps(survey: Survey, unsurveyed: Sequence[Cell], least_m: float) -> list[Suggestion]:
    """Planned cells and gaps, on all floors, by their distance from the nearest scan."""
    numbers, planned = defaultdict(list), defaultdict(list)
    for number, cell in enumerate(survey.cells):
        if cell.x is not None:
            numbers[cell.place, cell.floor].append(number)
    for cell in unsurveyed:
        if cell.x is not None:
            planned[cell.place, cell.floor].append(cell)
    found = []
    for floor in numbers | planned:
        spots, cells = survey.xy[np.isin(survey.cell, numbers[floor])], planned[floor]
        gaps = widest_gaps(spots, np.array([(cell.x, cell.y) for cell in cells]).reshape(-1, 2), least_m)
        for metres, (x, y), row in islice(gaps, MOST_MARKS):
            gap = Suggestion(*floor, float(x), float(y), None, f"a gap, {metres:.0f} m from any other spot")
            found.append((metres, gap if row is None else _at(cells[row], "not surveyed yet")))
    return [mark for _, mark in sorted(found, key=lambda pair: -pair[0])]


def _confused(survey: Survey, pairs: Iterable[Confusion]) -> Iterator[Suggestion]:
    for one in pairs:
        for cell, other in (one.cell, one.taken_for), (one.taken_for, one.cell):
            if _visits(survey, cell) < ENOUGH_VISITS:
                yield _at(cell, f"confused with {other.label}")


def _lone_spots(surveyed: Iterable[Cell], unsurveyed: Iterable[Cell]) -> list[Cell]:
    rooms = defaultdict(list)
    for cell in (*surveyed, *unsurveyed):
        if cell.room and cell.x is not None:
            rooms[cell.place, cell.floor, cell.room].append(cell)
    if not rooms or np.median([len(cells) for cells in rooms.values()]) < USUAL_ROOM_CELLS:
        return []
    return [cells[0] for cells in rooms.values() if len(cells) == 1]


def _visits(survey: Survey, cell: Cell) -> int:
    return len(np.unique(survey.visit[survey.cell == survey.cells.index(cell)]))


def _is_hopeless(survey: Survey, scans: Counter[Cell], pair: Confusion) -> bool:
    if any(is_thin(cell, scans[cell]) for cell in (pair.cell, pair.taken_for)):
        return False  # a few scans cannot show that two rooms are alike
    well_known = min(_visits(survey, pair.cell), _visits(survey, pair.taken_for)) >= ENOUGH_VISITS
    return well_known or separation(survey, pair.cell, pair.taken_for) < LEAST_SEPARATION


def _remarks(survey: Survey, aps: int, hopeless: Sequence[Confusion], *, dense: bool) -> Iterator[str]:
    if hopeless:
        pairs = [f"{one.cell.label} and {one.taken_for.label}" for one in hopeless[:NAMED_PAIRS]]
        more = f"; and {len(hopeless) - NAMED_PAIRS:,} more pairs" * (len(hopeless) > NAMED_PAIRS)
        subject = "One AP" if len(survey.aps) == 1 else "The APs here"
        yield (
            f"{subject} cannot tell these rooms apart: {'; '.join(pairs)}{more}. "
            "More surveying will not help, but another AP in one room of a pair would."
        )
    if aps < ENOUGH_APS and sum(cell.x is not None for cell in survey.cells) > 1:
        heard = f"A scan here hears only {aps} AP{'s' * (aps > 1)}"
        yield f"{heard}. More APs would lower the error{'; a denser survey hardly would' * dense}."
