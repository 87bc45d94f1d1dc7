import math
from statistics import fmean

import pytest
from msgspec.structs import replace

from wifiloc.positioning import Position
from wifiloc.positioning.cell import Cell
from wifiloc.positioning.dataset.superseded import load_current
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.model.training import fit_model
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.store import Store
from wifiloc.positioning.site.undo import last_change, undo
from wifiloc.positioning.surveying import checks
from wifiloc.scanners.simulated import Device, Spot
from wifiloc.scanners.simulated.building import BAND_2G

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SCATTERED = (1, 8, 12, 21, 25, 32)
EVERY_CELL = range(1, 33)


@pytest.fixture
def store(building):
    with Store.in_memory() as store:
        add_scans(store, building.survey())
        yield store


def rearrange(building):
    """Moves three APs and replaces two. Returns the BSSIDs of all that are affected."""
    before = building.aps
    moved = [ap._replace(x=(ap.x + 12) % 24, y=12 - ap.y) for ap in before[:3]]
    building.aps = [*moved, building.new_ap(100), building.new_ap(101), *before[5:]]
    return {ap.bssid for ap in (*before[:5], *building.aps[:5])}


def check_at(store, building, numbers, device=None, really=None):
    cells = list(store.cells().values())
    for number in numbers:
        cell, spot = cells[number - 1], cells[(really or number) - 1]
        scans = list(building.scans(Spot(spot.x, spot.y), 5, device))
        assert checks.keep(store, checks.judge(cell.fix(), cell), scans) == 5


def mean_error(survey, method, building):
    model = fit_model(survey, method, estimate=False).model
    answers = [(model.locate(building.scan(spot)), spot) for spot in building.grid(2)]
    return fmean(math.hypot((one.guess or one).x - spot.x, (one.guess or one).y - spot.y) for one, spot in answers)


@pytest.mark.parametrize("method", ["radiomap", "svr", "ssap", "knn", "probabilistic"])
def test_a_few_checks_mend_the_whole_site_for_any_method(store, building, method):
    affected = rearrange(building)
    before = mean_error(load_current(store).survey, method, building)
    check_at(store, building, SCATTERED, Device("another", gain=-5))
    checks.learn(store)
    current = load_current(store)
    assert len(current.set_aside) >= 5
    assert set(current.set_aside) <= affected
    assert mean_error(current.survey, method, building) < 0.9 * before


@pytest.mark.parametrize("device", [Device(), Device("deaf", gain=-12), Device("pi", channels=BAND_2G)])
def test_checks_in_an_unchanged_building_only_add_scans(store, building, device):
    check_at(store, building, SCATTERED, device)
    checks.learn(store)
    current = load_current(store)
    assert (len(current.survey), current.set_aside, current.superseded) == (256 + 30, {}, 0)


def test_a_new_ap_that_one_check_heard_draws_nothing_towards_its_cell(store, building):
    building.aps = [*building.aps, building.new_ap(100)]
    check_at(store, building, [12])
    checks.learn(store)
    assert list(load_current(store).set_aside) == [building.aps[-1].bssid]


def test_changed_aps_count_again_once_the_cells_have_new_scans(store, building):
    rearrange(building)
    check_at(store, building, EVERY_CELL)
    checks.learn(store)
    current = load_current(store)
    assert (current.set_aside, current.superseded) == ({}, 256)
    check_at(store, building, SCATTERED)
    checks.learn(store)
    assert len(load_current(store).survey) == 5 * (32 + 6)  # visits that agree add up


def test_when_every_ap_is_replaced_the_checked_cells_are_found_again(store, building):
    building.aps = [building.new_ap(100 + number) for number in range(14)]
    check_at(store, building, SCATTERED)
    checks.learn(store)
    current = load_current(store)
    assert (current.set_aside, current.superseded) == ({}, 8 * 6)
    assert fit_model(current.survey, "knn").model.locate(building.scan(Spot(1.5, 1.5))).cell == "1"


def test_a_check_at_the_wrong_cell_harms_little_but_that_cell_and_can_be_undone(store, building):
    check_at(store, building, [1], really=32)
    checks.learn(store)
    current = load_current(store)
    assert (len(current.set_aside), current.superseded) == (1, 8)  # one loud AP of cell 1 seems to have gone
    undo(store, last_change(store))
    assert load_current(store)[1:] == ({}, 0)


def test_kept_scans_are_not_trained_on_until_learned(store, building):
    revision = store.revision
    check_at(store, building, [1, 2])
    assert (store.revision, len(Survey.load(store)), len(checks.recent_checks(store))) == (revision, 256, 2)
    assert checks.learn(store) == 10
    assert (store.revision, len(Survey.load(store)), checks.recent_checks(store)) == (revision + 1, 266, [])


DESK, HALL = Cell("", "desk", 0, 0, 1), Cell("", "hall")


@pytest.mark.parametrize(
    ("answer", "cell", "right", "fault"),
    [
        (DESK.fix(1, 1), DESK, True, None),
        (DESK.fix(3, 4), DESK, False, None),
        (replace(DESK, floor=2).fix(), DESK, False, "another floor"),
        (replace(DESK, place="home").fix(), DESK, False, "another place"),
        (DESK.fix().doubted("unsure"), DESK, False, "no fix"),
        (Position(state="unknown"), HALL, False, "no fix"),
        (HALL.fix(), DESK, False, "another room"),
        (DESK.fix(), HALL, False, "another room"),
        (HALL.fix(), HALL, True, None),
    ],
)
def test_what_counts_as_right(answer, cell, right, fault):
    check = checks.judge(answer, cell)
    assert (check.is_right(3.0), check.fault) == (right, fault)


@pytest.mark.parametrize(
    ("errors", "retrains"), [([9, 9], False), ([9, 1, 9], True), ([1, 1, 9, 9], False), ([1, 1, 9, 9, 9], True)]
)
def test_it_takes_most_of_at_least_three_checks_to_retrain(errors, retrains):
    assert checks.calls_for_retraining([checks.judge(DESK.fix(x, 0), DESK) for x in errors], 3.0) == retrains


def test_what_checks_taught_survives_an_export(store, building):
    rearrange(building)
    check_at(store, building, SCATTERED)
    checks.learn(store)
    with Store.in_memory() as copy:
        add_scans(copy, store.scans())
        assert load_current(copy).set_aside == load_current(store).set_aside != {}


def test_an_old_survey_imported_after_the_checks_does_not_undo_them(store, building):
    old = list(building.survey(scans=2))
    rearrange(building)
    check_at(store, building, SCATTERED)
    checks.learn(store)
    set_aside = load_current(store).set_aside
    add_scans(store, old)
    assert load_current(store).set_aside.keys() == set_aside.keys() != set()
