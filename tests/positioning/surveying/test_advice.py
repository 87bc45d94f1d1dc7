import numpy as np
from msgspec.structs import replace

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.methods.base import HeldOut
from wifiloc.positioning.scan import Reading, Scan
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.store import Store
from wifiloc.positioning.surveying.advice import advise
from wifiloc.positioning.surveying.wrong_cell import Lookalikes, latest_scans
from wifiloc.scanners.simulated import Device, Spot
from wifiloc.scanners.simulated.building import BAND_2G


def advice_for(cells, answers, scans=8, planned=()):
    """Every scan of the n-th cell is taken for the cell `answers[n]`."""
    survey = Survey.from_scans(
        Scan(time=n, device=cell.name, cell=cell.name, x=cell.x, y=cell.y, floor=cell.floor, aps=[Reading("ap", -50)])
        for cell in cells
        for n in range(scans)
    )
    answer = np.array(answers)[survey.cell]
    xy = np.array([(cell.x, cell.y) for cell in cells], dtype=float)[answer]
    return advise(survey, HeldOut("all", False, np.arange(len(survey)), answer, xy), planned)


def test_there_is_no_advice_when_only_neighbours_are_mixed_up():
    assert advice_for([Cell("", str(x), x, 0) for x in (0, 2, 4)], [1, 0, 1]) == ([], [])


def test_confused_rooms_are_named_once_and_both_suggested():
    cells = [Cell("", name) for name in ("hall", "den", "bath")]
    confusions, suggestions = advice_for(cells, [1, 0, 2])
    assert confusions == [(cells[0], cells[1], 8, 1.0)]
    assert [one.cell for one in suggestions] == cells[:2]


def test_a_distant_answer_and_a_wrong_floor_are_confusions():
    cells = [Cell("", str(n), x, 0, floor) for n, (x, floor) in enumerate([(0, 0), (2, 0), (30, 0), (0, 1)])]
    confusions, suggestions = advice_for(cells, [0, 1, 0, 0])
    assert {(one.cell.name, one.taken_for.name) for one in confusions} == {("2", "0"), ("3", "0")}
    assert suggestions[0] == (cells[2], "30 m off")


def test_unsurveyed_and_thin_cells_are_suggested_but_not_a_robots_spots():
    cells, planned = [Cell("", "1", 0, 0), Cell("", "3,4", 3, 4)], Cell("", "2", 5, 5)
    suggestions = advice_for(cells, [0, 1], scans=1, planned=[*cells, planned]).suggestions
    assert suggestions == [(planned, "not surveyed yet"), (cells[0], "only 1 scan")]


def lookalike(survey, cell, scans):
    lookalikes = Lookalikes(survey, cell)
    return next(filter(None, map(lookalikes.add, scans)), None)


def test_the_right_cell_is_never_doubted_whatever_the_radio(building):
    pi = Device("pi", gain=-5, channels=BAND_2G)
    west = [scan for scan in building.survey(device=pi) if scan.x < 12]
    survey = Survey.from_scans(west + [scan for scan in building.survey() if scan.x > 12])
    for device in None, pi:
        for cell in survey.cells:
            assert not lookalike(survey, cell, building.scans(Spot(cell.x, cell.y), 4, device))


def test_scans_from_the_far_end_are_noticed_at_the_first_scan(building):
    survey = Survey.from_scans(building.survey())
    found = lookalike(survey, survey.cells[0], building.scans(Spot(22.5, 10.5), 1))
    assert found.distance(Cell("", "", 22.5, 10.5)) < 5


def test_a_new_room_is_never_doubted_but_a_known_one_is(building):
    spots = {"kitchen": Spot(3, 3), "study": Spot(21, 9)}
    survey = Survey.from_scans(replace(scan, cell=name) for name in spots for scan in building.scans(spots[name], 8))
    scans = list(building.scans(spots["kitchen"], 4))
    assert not lookalike(survey, Cell("", "pantry"), scans)
    assert not lookalike(survey, Cell("", "kitchen"), scans)
    assert lookalike(survey, Cell("", "study"), scans) == Cell("", "kitchen")


def test_a_large_survey_is_compared_by_the_latest_scans_of_each_cell(monkeypatch):
    monkeypatch.setattr("wifiloc.positioning.surveying.wrong_cell.COMPARED_SCANS", 8)
    with Store.in_memory() as store:
        add_scans(store, [Scan(time=time, cell="ab"[time > 1], aps=[Reading("ap", -50)]) for time in range(20)])
        assert latest_scans(store).time.tolist() == [0, 1, 16, 17, 18, 19]
