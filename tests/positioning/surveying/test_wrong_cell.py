from msgspec.structs import replace

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.scan import Reading, Scan
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.store import Store
from wifiloc.positioning.surveying.wrong_cell import Lookalikes, latest_scans
from wifiloc.scanners.simulated import Device, Spot
from wifiloc.scanners.simulated.building import BAND_2G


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
