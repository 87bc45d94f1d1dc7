"""A plain second survey of a flat whose router was replaced or moved."""

from statistics import fmean

import numpy as np
import pytest

from wifiloc.positioning.dataset.superseded import GONE, NEW, load_current
from wifiloc.positioning.errors import NoSurvey
from wifiloc.positioning.model.training import fit_model
from wifiloc.positioning.site.ap_choices import ignore_aps, replace_aps, restore_aps
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.store import Store

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ROOMS = range(6)


def shares(store, home):
    """Right, and wrong though sure."""
    home.chance = np.random.default_rng(1)  # the same spots each time
    model = fit_model(load_current(store).survey).model
    answers = [(model.locate(scan), scan.cell) for scan in home.survey(scans=40)]
    sure_wrong = fmean(one.cell != cell and (one.confidence or 0) >= 0.9 for one, cell in answers)
    return fmean(one.cell == cell for one, cell in answers), sure_wrong


@pytest.fixture
def store():
    with Store.in_memory() as store:
        yield store


def test_a_second_survey_of_an_unchanged_flat_only_adds_scans(store, flat):
    home = flat(5)
    add_scans(store, home.survey(scans=12))
    add_scans(store, home.survey(scans=12))
    current = load_current(store)
    assert (len(current.survey), current.set_aside, current.superseded) == (144, {}, 0)


@pytest.mark.parametrize("neighbours", [0, 2, 5])
def test_a_new_survey_wins_and_is_safe_when_half_done(store, flat, neighbours):
    home = flat(neighbours)
    add_scans(store, home.survey(scans=12))
    for router in (20, 30):  # and again, years later
        home.router(router, x=10, y=router / 5)
        for room in ROOMS:
            add_scans(store, home.survey([room], scans=12))
            assert shares(store, home)[1] < 0.06
        with Store.in_memory() as fresh:
            add_scans(fresh, list(store.scans())[-72:])
            assert set(load_current(store).survey.aps.bssids) == set(load_current(fresh).survey.aps.bssids)
        assert len(load_current(store).survey) == 72


def test_the_first_room_sets_both_routers_aside(store, flat):
    home = flat(5)
    old = home.router(10)
    add_scans(store, home.survey(scans=12))
    new = home.router(20)
    add_scans(store, home.survey([0], scans=12))
    assert load_current(store).set_aside == dict.fromkeys(old, GONE) | dict.fromkeys(new, NEW)


@pytest.mark.parametrize("neighbours", [0, 2, 5])
def test_a_room_that_is_added_after_a_new_router_is_not_the_answer_everywhere(store, flat, neighbours):
    home = flat(neighbours)
    add_scans(store, home.survey([0, 2, 3, 4, 5], scans=12))
    new = home.router(20)
    home.building.time += 86400
    add_scans(store, home.survey([1], scans=12))
    assert set(new) <= load_current(store).set_aside.keys()
    assert shares(store, home)[1] < 0.06
    for room in ROOMS:
        add_scans(store, home.survey([room], scans=12))
    assert set(new) <= set(load_current(store).survey.aps.bssids)


def test_a_room_that_is_added_after_a_new_ap_does_not_keep_it_to_itself(store, flat):
    home = flat(5)
    add_scans(store, home.survey([0, 2, 3, 4, 5], scans=12))
    home.building.aps = [*home.building.aps, extender := home.building.new_ap(30)._replace(x=6, y=4)]
    home.building.time += 86400
    add_scans(store, home.survey([1], scans=12))
    assert load_current(store).set_aside == {extender.bssid: NEW}
    assert shares(store, home)[1] < 0.06
    add_scans(store, home.survey(scans=12))
    assert load_current(store).set_aside == {}


def test_an_outbuilding_with_its_own_ap_replaces_no_router(store, flat):
    home = flat(5)
    add_scans(store, home.survey(range(5), scans=12))
    home.neighbours = [*home.neighbours[:1], *(home.building.new_ap(n)._replace(x=14, y=n - 30) for n in (30, 31))]
    home.router(20, x=10, y=6)
    home.building.time += 86400
    add_scans(store, home.survey([5], scans=12))
    assert load_current(store).set_aside == {}


def test_a_new_survey_wins_after_the_router_has_moved(store, flat):
    home = flat(5)
    add_scans(store, home.survey(scans=12))
    before = shares(store, home)[0]
    home.router(10, x=10, y=6)
    add_scans(store, home.survey(scans=12))
    assert load_current(store).superseded >= 48
    assert shares(store, home)[0] > before - 0.07


@pytest.mark.parametrize("neighbours", [0, 2])
def test_a_router_that_is_mapped_to_its_successor_needs_no_walking(store, flat, neighbours):
    home = flat(neighbours)
    old = home.router(10)
    add_scans(store, home.survey(scans=12))
    before = shares(store, home)[0]
    for number in (20, 30):
        new = home.router(number)
        replace_aps(store, dict(zip(old, new, strict=True)))
        assert shares(store, home)[0] > before - 0.07
        old = new
    add_scans(store, home.survey([0], scans=12))
    assert load_current(store)[1:] == ({}, 0)
    restore_aps(store, new)
    assert set(new) <= load_current(store).set_aside.keys()


def test_mapping_an_ap_to_one_that_was_heard_with_it_keeps_one_reading_a_scan(store, flat):
    home = flat(2)
    add_scans(store, home.survey(scans=12))
    one, other = home.router(10)
    replace_aps(store, {one: other})
    survey = load_current(store).survey
    assert one not in survey.aps.numbers
    assert all(len(set(survey.heard(row).ap)) == len(survey.heard(row).ap) for row in range(len(survey)))


def test_an_ignored_ap_is_not_trained_on(store, flat):
    home = flat(0)
    add_scans(store, home.survey(scans=12))
    one, other = home.router(10)
    ignore_aps(store, [one])
    assert load_current(store).survey.aps.bssids == [other]
    ignore_aps(store, [other])
    with pytest.raises(NoSurvey, match="every surveyed AP is ignored"):
        load_current(store)
