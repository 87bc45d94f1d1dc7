from statistics import fmean

import numpy as np
import pytest
from msgspec.structs import replace

from wifiloc.positioning.health import MOVED, VANISHED
from wifiloc.positioning.methods.radiomap import travellers
from wifiloc.positioning.scan import Reading
from wifiloc.scanners.simulated import Building, Device, Spot

HOTSPOT = "02:aa:00:00:00:01"


def carrying_a_hotspot(scans):
    levels = np.random.default_rng(0).normal(-40, 2.5, 10_000).tolist()
    return [replace(scan, aps=[*scan.aps, Reading(HOTSPOT, levels.pop(), 2437)]) for scan in scans]


def followed(model, scans):
    track = model.track(learn=False)
    for scan in scans:
        track.update(scan)
    return track


@pytest.mark.parametrize("device", [Device(), Device("deaf", -10), Device("pi", 3, (2412, 2437, 2462))])
def test_an_unchanged_building_is_healthy(model, building, walk, device):
    health = followed(model, walk(building, 600, device)).health()
    assert (health.aged, health.ignored) == (None, {})


def test_a_vanished_ap_is_named_and_drags_nothing(model, building, walk, mean_error):
    before = mean_error(model.track().update, walk(building))
    gone, *building.aps = building.aps
    track = model.track()
    assert mean_error(track.update, walk(building)) < 1.15 * before
    assert track.health().ignored == {gone.bssid: VANISHED}
    assert track.health().aged is None

    building.aps = gone, *building.aps
    mean_error(track.update, walk(building, 5))
    assert track.health().ignored == {}


@pytest.mark.parametrize("seed", range(4))
def test_a_moved_ap_is_named_and_drags_nothing(fit, walk, mean_error, seed):
    building = Building(seed)
    model = fit(building.survey())
    before = mean_error(model.track().update, walk(building))
    moved, *others = sorted(building.aps, key=lambda ap: ap.x)
    building.aps = moved._replace(x=building.width - 1), *others
    track = followed(model, walk(building, 200))
    assert track.health().ignored == {moved.bssid: MOVED}
    assert mean_error(track.update, walk(building)) < 1.25 * before
    assert mean_error(model.locate, walk(building)) < 1.7 * before


def test_new_aps_change_no_answer_and_age_the_map_once_they_are_most(model, building, walk):
    building.aps = *building.aps, *(building.new_ap(number) for number in range(100, 130))
    scans = walk(building, 100)
    for scan in scans:
        known = replace(scan, aps=[ap for ap in scan.aps if ap.bssid in model.aps.numbers])
        assert model.locate(scan) == model.locate(known)
    assert "APs that the map does not have" in followed(model, scans).health().aged


def test_the_map_has_aged_when_half_its_aps_are_gone(model, building, walk):
    gone, building.aps = building.aps[::2], building.aps[1::2]
    health = followed(model, walk(building)).health()
    assert "vanished or moved" in health.aged
    assert health.ignored == {ap.bssid: VANISHED for ap in gone}


def test_a_stay_elsewhere_teaches_nothing(fit, in_room):
    building = Building(1, columns=8, rows=1, aps=30)
    model = fit(in_room(building, 0, 15) + in_room(building, 1, 15))
    assert followed(model, building.scans(Spot(45, 3), 300)).health().ignored == {}


@pytest.mark.parametrize("share", [1, 0.4])
def test_a_hotspot_that_came_along_on_the_survey_is_ignored(fit, building, anywhere, mean_error, share):
    survey, test = list(building.survey()), anywhere(building)
    carried = round(share * len(survey))
    model = fit(carrying_a_hotspot(survey[:carried]) + survey[carried:])
    assert model.track().health().ignored == {HOTSPOT: travellers.REASON}
    for scans in (test, carrying_a_hotspot(test)):
        assert mean_error(model.locate, scans) == pytest.approx(mean_error(fit(survey).locate, test), rel=0.02)


def test_a_hotspot_that_lay_in_one_room_during_the_survey_drags_little(fit, building, walk, mean_error):
    survey = list(building.survey())
    model = fit([carrying_a_hotspot([scan])[0] if scan.room == "lobby" else scan for scan in survey])
    scans = walk(building)
    track = followed(model, carrying_a_hotspot(scans))
    assert track.health().ignored == {HOTSPOT: travellers.REASON}
    assert mean_error(model.locate, carrying_a_hotspot(scans)) < 1.3 * mean_error(model.locate, scans)


def test_one_radio_with_many_bssids_counts_about_once(fit, building, anywhere, mean_error):
    radio, chance = building.aps[0].bssid, np.random.default_rng(0)

    def with_twins(scans, offset=0, twins=12):
        for scan in scans:
            aps = [ap for ap in scan.aps if ap.bssid != radio]
            for ap in (ap for ap in scan.aps if ap.bssid == radio):
                levels = ap.rssi + offset + chance.normal(0, 0.7, twins).round()
                aps += [replace(ap, bssid=f"twin {number}", rssi=level) for number, level in enumerate(levels.tolist())]
            yield replace(scan, aps=aps)

    survey, test = list(building.survey()), anywhere(building)
    alone, many = fit(with_twins(survey, twins=1)), fit(with_twins(survey))
    for offset in (0, -12):  # as surveyed, and behind a new cupboard
        error = mean_error(many.locate, list(with_twins(test, offset)))
        assert error < 1.15 * mean_error(alone.locate, list(with_twins(test, offset, twins=1)))


def test_losing_a_third_of_the_librarys_aps_costs_under_a_quarter(fit, real, mean_error):
    model, test = fit(real("library.survey")), real("library.test")
    errors = []
    for seed in range(5):
        gone = set(np.random.default_rng(seed).choice(model.aps.bssids, len(model.aps) // 3, replace=False))
        scans = [replace(scan, aps=[ap for ap in scan.aps if ap.bssid not in gone]) for scan in test]
        errors.append(mean_error(model.locate, [scan for scan in scans if len(model.aps.hear(scan).ap)]))
    assert fmean(errors) < 1.25 * mean_error(model.locate, test)
