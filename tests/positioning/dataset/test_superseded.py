"""A plain second survey of a flat whose router was replaced or moved."""

from statistics import fmean

import numpy as np
import pytest
from msgspec.structs import replace

from wifiloc.positioning.dataset.superseded import GONE, NEW, load_current
from wifiloc.positioning.errors import NoSurvey
from wifiloc.positioning.model.training import fit_model
from wifiloc.positioning.site.ap_choices import ignore_aps, replace_aps, restore_aps
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.store import Store
from wifiloc.scanners.simulated import Building, Spot

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ROOMS = range(6)


class Flat:
    """A router with two bands, and some neighbours' APs through the walls."""

    def __init__(self, store, neighbours):
        self.store, self.chance = store, np.random.default_rng(0)
        self.building = building = Building(3, columns=3, rows=2, room_size=4, aps=0)
        outside = [(-5, 2), (17, 7), (6, 13), (3, -5), (16, -3)][:neighbours]
        self.neighbours = [building.new_ap(n)._replace(x=x, y=y) for n, (x, y) in enumerate(outside)]
        self.router(10)

    def router(self, number, x=2, y=2):
        low, high = (self.building.new_ap(number + n)._replace(x=x, y=y + n / 10) for n in (0, 1))
        radios = low._replace(freq=2412), high._replace(freq=5180)
        self.building.aps = [*radios, *self.neighbours]
        return [ap.bssid for ap in radios]

    def scans(self, room, count=12):
        points = (np.array(divmod(room, 3))[::-1] + self.chance.uniform(0.15, 0.85, (count, 2))) * 4
        return [replace(self.building.scan(Spot(x, y)), cell=f"room {room}") for x, y in points.tolist()]

    def survey(self, rooms=ROOMS):
        self.building.time += 600
        add_scans(self.store, [scan for room in rooms for scan in self.scans(room)])

    def shares(self):
        """Right, and wrong though sure."""
        self.chance = np.random.default_rng(1)  # the same spots each time
        model = fit_model(load_current(self.store).survey).model
        answers = [(model.locate(scan), scan.cell) for room in ROOMS for scan in self.scans(room, 40)]
        sure_wrong = fmean(one.cell != cell and (one.confidence or 0) >= 0.9 for one, cell in answers)
        return fmean(one.cell == cell for one, cell in answers), sure_wrong


@pytest.fixture
def store():
    with Store.in_memory() as store:
        yield store


def test_a_second_survey_of_an_unchanged_flat_only_adds_scans(store):
    flat = Flat(store, 5)
    flat.survey()
    flat.survey()
    current = load_current(store)
    assert (len(current.survey), current.set_aside, current.superseded) == (144, {}, 0)


@pytest.mark.parametrize("neighbours", [0, 2, 5])
def test_a_new_survey_wins_and_is_safe_when_half_done(store, neighbours):
    flat = Flat(store, neighbours)
    flat.survey()
    for router in (20, 30):  # and again, years later
        flat.router(router, x=10, y=router / 5)
        for room in ROOMS:
            flat.survey([room])
            assert flat.shares()[1] < 0.06
        with Store.in_memory() as fresh:
            add_scans(fresh, list(store.scans())[-72:])
            assert set(load_current(store).survey.aps.bssids) == set(load_current(fresh).survey.aps.bssids)
        assert len(load_current(store).survey) == 72


def test_the_first_room_sets_both_routers_aside(store):
    flat = Flat(store, 5)
    old = flat.router(10)
    flat.survey()
    new = flat.router(20)
    flat.survey([0])
    assert load_current(store).set_aside == dict.fromkeys(old, GONE) | dict.fromkeys(new, NEW)


def test_a_new_survey_wins_after_the_router_has_moved(store):
    flat = Flat(store, 5)
    flat.survey()
    before = flat.shares()[0]
    flat.router(10, x=10, y=6)
    flat.survey()
    assert load_current(store).superseded >= 48
    assert flat.shares()[0] > before - 0.07


@pytest.mark.parametrize("neighbours", [0, 2])
def test_a_router_that_is_mapped_to_its_successor_needs_no_walking(store, neighbours):
    flat = Flat(store, neighbours)
    old = flat.router(10)
    flat.survey()
    before = flat.shares()[0]
    for number in (20, 30):
        new = flat.router(number)
        replace_aps(store, dict(zip(old, new, strict=True)))
        assert flat.shares()[0] > before - 0.07
        old = new
    flat.survey([0])
    assert load_current(store)[1:] == ({}, 0)
    restore_aps(store, new)
    assert set(new) <= load_current(store).set_aside.keys()


def test_mapping_an_ap_to_one_that_was_heard_with_it_keeps_one_reading_a_scan(store):
    flat = Flat(store, 2)
    flat.survey()
    one, other = flat.router(10)
    replace_aps(store, {one: other})
    survey = load_current(store).survey
    assert one not in survey.aps.numbers
    assert all(len(set(survey.heard(row).ap)) == len(survey.heard(row).ap) for row in range(len(survey)))


def test_an_ignored_ap_is_not_trained_on(store):
    flat = Flat(store, 0)
    flat.survey()
    one, other = flat.router(10)
    ignore_aps(store, [one])
    assert load_current(store).survey.aps.bssids == [other]
    ignore_aps(store, [other])
    with pytest.raises(NoSurvey, match="every surveyed AP is ignored"):
        load_current(store)
