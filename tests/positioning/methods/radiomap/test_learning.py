"""What a track learns in the simulated building, and all that it must not."""

import pickle
from statistics import fmean

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from wifiloc.positioning.health import NEW_ROUTER
from wifiloc.positioning.methods.radiomap.learning import learner, tally
from wifiloc.positioning.scan import Reading
from wifiloc.scanners.simulated import Building, Device, Spot

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

NEW = "02:aa:00:00:00:01"
DAY = 50  # stays


def saved(track):
    return track.learning.saved()


def followed(track, scans):
    for scan in scans:
        track.update(scan)
    return track


def right(track, scans):
    return fmean(track.update(scan).cell == scan.cell for scan in scans)


def also_hearing(scans, reading):
    return [replace(scan, aps=[*scan.aps, reading(number)]) for number, scan in enumerate(scans)]


@pytest.mark.parametrize(("seed", "neighbours"), [(0, 3), (1, 4), (5, 5), (3, 8)])
@pytest.mark.parametrize("number", [10, 20], ids=["moved", "replaced"])
def test_a_home_is_within_five_points_of_a_new_survey_after_a_day(fit, flat, seed, neighbours, number):
    home = flat(neighbours, seed)
    track = fit(home.survey()).track()
    router = home.router(number, x=10, y=6)
    fresh = fit(home.survey())
    followed(track, home.stays(DAY))
    test = home.stays(40, 8)
    assert right(track, test) > right(fresh.track(learn=False), test) - 0.05
    health = track.health()
    assert (set(health.learned), health.aged) == (set(router), None)
    assert set(health.moved) == (set(router) if number == 10 else set())


def test_a_building_outlives_all_its_aps(fit, model, building, walk, mean_error):
    track = model.track()
    for first in (0, 5, 10):
        new = [building.new_ap(100 + first + number) for number in range(5)]
        building.aps = [*building.aps[5:], *new] if first < 10 else [*building.aps[4:], *new]
        followed(track, walk(building, 400))
    assert not set(model.aps.bssids) & {ap.bssid for ap in building.aps}
    test = walk(building, 200)
    fresh = mean_error(fit(building.survey()).track().update, test)
    assert mean_error(track.update, test) < 2 * fresh
    later = pickle.loads(pickle.dumps(model.with_learned(saved(track))))
    assert fmean(later.locate(scan).state == "fix" for scan in test) > 0.95
    assert mean_error(later.track().update, test) < 2 * fresh
    assert {model.locate(scan).state for scan in test} == {"unknown"}  # the survey's own model is as it was


def test_nothing_is_learned_from_an_unknown(fit, in_room):
    building = Building(1, columns=8, rows=1, aps=30)
    track = fit([scan for room in (0, 1, 2) for scan in in_room(building, room, 15)]).track()
    far = [scan for x in (39, 42, 45) * 5 for scan in building.scans(Spot(x, 3), 10)]
    assert {track.update(scan).state for scan in far} == {"unknown"}
    assert not saved(track).holds_aps()


def test_nothing_is_learned_in_another_building_with_the_same_router(fit, flat):
    home, other = flat(5), flat(7, seed=9)
    track = fit(home.survey()).track()
    other.building.aps = [*home.building.aps[:2], *other.neighbours]
    assert not saved(followed(track, other.stays(DAY))).aps


@pytest.mark.parametrize(("level", "sd", "share"), [(-40, 2.5, 1), (-55, 5, 1), (-62, 4, 1), (-45, 3, 0.3)])
def test_a_hotspot_that_travels_with_the_device_is_not_learned(fit, flat, level, sd, share):
    home = flat(5)
    track, scans = fit(home.survey()).track(), home.stays(DAY)
    levels = np.random.default_rng(0).normal(level, sd, len(scans)).tolist()
    carried = also_hearing(scans, lambda number: Reading(NEW, levels[number], 2437))
    for number, scan in enumerate(scans):
        track.update(carried[number] if number % 200 < 200 * share else scan)
        assert track.health().learned == []


def test_weeks_on_one_desk_do_not_drag_the_map_there(fit, flat):
    """Weak neighbours put some of the desk's scans in other rooms, where they would soon outnumber the true ones."""
    home = flat(3, seed=0)
    track = fit(home.survey()).track()
    home.router(20, x=10, y=6)
    followed(track, home.stays(DAY))
    test = home.stays(40, 8)
    before = right(track, test)
    followed(track, home.building.scans(Spot(4.1, 3.9), 8000))
    assert right(track, test) > before - 0.03


def test_an_ap_that_was_only_heard_from_one_desk_is_not_mapped(model, building):
    building.aps = [*building.aps, *(building.new_ap(100 + number) for number in range(6))]
    assert followed(model.track(), building.scans(Spot(8, 4), 1000)).health().learned == []


def test_what_it_holds_is_bounded_whatever_passes_by(model, building, walk, monkeypatch):
    monkeypatch.setattr(tally, "MOST_APS", 64)
    monkeypatch.setattr(learner, "MOST_GLIMPSES", 200)
    fixed = building.new_ap(100)
    building.aps = [*building.aps, fixed]
    track, sizes = model.track(), []
    for number, scan in enumerate(walk(building, 900)):  # some are heard once, and some for a while
        scan.aps += [Reading(f"car {number} {one}", -80) for one in range(6)]
        scan.aps += [Reading(f"bus {number // 8} {one}", -75) for one in range(3)]
        track.update(scan)
        if number % 30 == 0:
            sizes.append(len(pickle.dumps(track.learning._learner)))
    assert max(sizes[20:]) < 1.02 * max(sizes[:20])
    assert len(saved(track).aps) <= 64
    assert track.health().learned == [fixed.bssid]


def test_an_ap_that_opts_out_is_never_learned_and_is_erased_if_it_was(model, building, walk):
    ap = building.new_ap(100)
    building.aps = [*building.aps, ap]
    track = followed(model.track(), walk(building, 100))
    assert track.health().learned == [ap.bssid]
    building.aps = [*building.aps[:-1], ap._replace(ssid="mine_nomap")]
    followed(track, walk(building, 20))
    building.aps = [*building.aps[:-1], ap._replace(ssid=None)]
    track = followed(model.with_learned(saved(track)).track(), walk(building, 100))
    assert ap.bssid.encode() not in msgspec.msgpack.encode(saved(track))


def test_what_was_learned_outlasts_retraining_but_not_a_new_survey(fit, flat):
    home = flat(4, seed=1)
    old = home.survey()
    router = home.router(20, x=10, y=6)
    learned = saved(followed(fit(old).track(), home.stays(DAY)))
    test = home.stays(40, 8)
    reordered = fit([scan for scan in old[::-1] if scan.cell != "room 1"]).with_learned(learned).track()
    assert set(reordered.health().learned) == set(router)
    assert right(reordered, [scan for scan in test if scan.cell != "room 1"]) > 0.9
    assert fit(home.survey()).with_learned(learned).track().health().learned == []
    assert fit(flat(4, seed=2).survey()).with_learned(learned).track().health().learned == []


def test_a_learned_ap_that_moves_is_learned_again(fit, flat):
    home = flat(6, seed=2)
    track = fit(home.survey()).track()
    for x, y in ((10, 6), (2, 7)):
        home.router(20, x=x, y=y)
        followed(track, home.stays(DAY))
    assert right(track, home.stays(40, 8)) > 0.9
    assert track.health().ignored.keys() == set(home.router(10))


def test_another_devices_gain_is_not_learned_into_the_map(model, building, walk, mean_error):
    building.aps = [*building.aps[5:], *(building.new_ap(100 + number) for number in range(8))]
    tracks = [followed(model.track(), walk(building, 400, Device("a", gain))) for gain in (0, 8)]
    test = walk(building, 150)
    same, louder = (mean_error(model.with_learned(saved(track)).locate, test) for track in tracks)
    assert louder < 1.15 * same


def test_with_too_few_other_aps_it_names_the_fix(fit, flat):
    home = flat(2)
    track = fit(home.survey()).track()
    home.router(20)
    assert "wifiloc aps replace" in followed(track, home.stays(20)).health().aged
    assert track.health().learned == []


def test_a_new_router_with_the_old_name_is_noticed_without_a_fix(fit, flat):
    home = flat(0)
    track = fit(home.survey()).track()
    home.router(20)
    assert followed(track, home.stays(2)).health().aged == NEW_ROUTER
    assert followed(track, Building(7).scans(Spot(3, 3), 10)).health().aged is None


def test_a_router_that_moved_among_too_few_aps_is_not_wrong_in_silence(fit, flat):
    home = flat(2, seed=0)
    home.neighbours = [ap._replace(x=x, y=y) for ap, (x, y) in zip(home.neighbours, [(-2, 7), (14, 0)], strict=True)]
    home.router(10)
    track = fit(home.survey()).track()
    assert followed(track, home.stays(20)).health().aged is None
    home.router(10, x=10, y=6)
    assert "survey again" in followed(track, home.stays(DAY)).health().aged
