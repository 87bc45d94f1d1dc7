import runpy
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.methods.base import HeldOut
from wifiloc.positioning.model.advice import SECOND_ROUND, advise
from wifiloc.positioning.model.confusions import confusions
from wifiloc.positioning.scan import Reading, Scan
from wifiloc.scanners.simulated import Building, Spot

ROOMS = [Cell("", name) for name in ("hall", "den", "bath")]


def survey_of(cells, scans=8, aps=6, apart_db=10, visits=1):
    return Survey.from_scans(
        Scan(
            time=n,
            visit=f"{cell.name}-{n % visits}",
            device=cell.name,
            cell=cell.name,
            x=cell.x,
            y=cell.y,
            floor=cell.floor,
            aps=[Reading(f"ap{ap}", -40 - apart_db * (number % 4) - n % 3) for ap in range(aps)],
        )
        for number, cell in enumerate(cells)
        for n in range(scans)
    )


def answered(survey, answers):
    """Every scan of the n-th cell is taken for the cell `answers[n]`."""
    answer = np.array(answers)[survey.cell]
    xy = np.array([(cell.x, cell.y) for cell in survey.cells], dtype=float)[answer]
    return survey, HeldOut("all", False, np.arange(len(survey)), answer, xy)


def test_there_is_no_advice_when_only_neighbours_are_mixed_up():
    tested = answered(survey_of([Cell("", str(x), x, 0) for x in (0, 2, 4)]), [1, 0, 1])
    assert (confusions(*tested), advise(*tested)) == ([], ([], []))


def test_a_distant_answer_and_a_wrong_floor_are_confusions():
    cells = [Cell("", str(n), x, 0, floor) for n, (x, floor) in enumerate([(0, 0), (2, 0), (30, 0), (0, 1)])]
    found = confusions(*answered(survey_of(cells), [0, 1, 0, 0]))
    assert {(one.cell.name, one.taken_for.name) for one in found} == {("2", "0"), ("3", "0")}


def test_confused_rooms_are_named_once_and_both_marked():
    tested = answered(survey_of(ROOMS), [1, 0, 2])
    assert confusions(*tested) == [(ROOMS[0], ROOMS[1], 8, 1.0)]
    marks, remarks = advise(*tested)
    assert ([mark.cell for mark in marks], remarks) == (["hall", "den"], [SECOND_ROUND])


@pytest.mark.parametrize(
    ("survey", "subject"),
    [({"aps": 1, "apart_db": 2}, "One AP"), ({"apart_db": 0}, "The APs here"), ({"visits": 3}, "The APs here")],
)
def test_rooms_that_no_survey_can_tell_apart_call_for_another_ap(survey, subject):
    marks, (remark,) = advise(*answered(survey_of(ROOMS, **survey), [1, 0, 2]))
    assert marks == []
    assert remark.startswith(f"{subject} cannot tell these rooms apart: hall and den.")


def test_a_few_scans_do_not_prove_two_rooms_alike():
    assert advise(*answered(survey_of(ROOMS, scans=4, apart_db=0), [1, 0, 2]))[1] == [SECOND_ROUND]


def test_gaps_leave_room_for_other_marks():
    cells = [Cell("", f"{x}-{y}", x, y) for x in range(0, 50, 10) for y in range(0, 50, 10)]
    assert [mark.cell is None for mark in advise(survey_of(cells, scans=1), None)[0]] == [True] * 6 + [False] * 3


def test_gaps_are_marked_only_where_there_are_aps_enough_to_profit():
    cells = [Cell("", f"{x}-{y}", x, y) for x in (0, 6) for y in (0, 6)]
    marks, remarks = advise(survey_of(cells), None)
    assert ((marks[0].x, marks[0].y, marks[0].cell), remarks) == ((3, 3, None), [])
    marks, (remark,) = advise(survey_of(cells, aps=2), None)
    assert marks == []
    assert "More APs would lower the error" in remark


def test_unsurveyed_and_thin_cells_are_marked_but_not_a_robots_spots():
    cells, planned = [Cell("", "1", 0, 0), Cell("", "1,2", 1, 2)], Cell("", "2", 5, 5)
    marks, _ = advise(survey_of(cells, scans=1), None, [*cells, planned])
    assert [(mark.cell, mark.why) for mark in marks] == [("2", "not surveyed yet"), ("1", "only 1 scan")]


def test_visits_to_the_marks_clear_them_until_none_is_left():
    building = Building()
    scans = [scan for scan in building.survey(2, 4) if not (6 < scan.x < 18 and 2 < scan.y < 10)]
    visited = []
    while marks := advise(Survey.from_scans(scans), None)[0]:
        assert all(6 < mark.x < 18 and 2 < mark.y < 10 and (mark.x, mark.y) not in visited for mark in marks)
        for mark in marks:
            visited.append((mark.x, mark.y))
            scans += [replace(one, x=mark.x, y=mark.y, floor=0) for one in building.scans(Spot(mark.x, mark.y), 4)]
    assert 2 <= len(visited) <= 12


def test_following_the_marks_beats_as_many_visits_at_random():
    compare = runpy.run_path(Path(__file__).parents[3] / "benchmarks/advice.py")["compare"]
    first, at_random, advised = np.mean([compare(seed, draws=1) for seed in range(5)], axis=0)
    assert advised < at_random < first


def test_more_aps_are_not_asked_for_while_some_wait_for_more_surveying():
    tested = answered(survey_of(ROOMS, apart_db=0), [1, 0, 2])
    assert "will not help" in advise(*tested)[1][0]
    assert advise(*tested, aps_wait=True)[1] == [SECOND_ROUND]
