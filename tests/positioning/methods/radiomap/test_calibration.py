import math
from statistics import fmean

import numpy as np
import pytest
from msgspec.structs import replace

from wifiloc.scanners.simulated import Building, Device, Spot


@pytest.mark.parametrize(("spacing", "scans"), [(1.2, 1), (3, 1), (3, 100), (6, 10)])
def test_dense_and_sparse_surveys_know_their_error(fit, anywhere, mean_error, spacing, scans):
    building = Building(2, rows=3, aps=18)
    model, test = fit(replace(scan, room=None) for scan in building.survey(spacing, scans)), anywhere(building, 300)
    error = mean_error(model.locate, test)
    assert error < 1 + spacing / 4
    # A held-out cell leaves a hole, so a sparse survey promises less than it gives, but no survey promises much more.
    assert 0.8 * error < model.summary.expected.mean_error < max(2 * error, spacing)
    fixes = [(position, scan) for scan in test if (position := model.locate(scan)).state == "fix"]
    assert len(fixes) >= 0.97 * len(test)
    assert fmean(math.dist((fix.x, fix.y), (scan.x, scan.y)) <= fix.radius for fix, scan in fixes) >= 0.85
    assert fmean(fix.radius for fix, _ in fixes) < 4 * error


def test_a_position_can_lie_between_the_spots_of_a_sparse_survey(fit, anywhere, mean_error):
    building = Building(2, columns=1, rows=1, room_size=24, aps=40)
    model, test = fit(building.survey(6, 10)), anywhere(building)
    nearest_spot = fmean(min(math.dist((scan.x, scan.y), spot[:2]) for spot in building.grid(6)) for scan in test)
    assert mean_error(model.locate, test) < nearest_spot


def test_a_cell_surveyed_for_longer_is_not_favoured(fit):
    long, shares = Spot(10.5, 4.5), []
    for building in map(Building, range(8)):
        even = list(building.survey(3, 5))
        label = next(scan for scan in even if (scan.x, scan.y) == long[:2])
        more = [replace(label, aps=scan.aps, time=scan.time) for scan in building.scans(long, 300)]
        test = [scan for spot in building.grid(1) if math.dist(spot, long) < 4.5 for scan in building.scans(spot, 4)]
        models = fit(even), fit(even + more)
        shares.append([fmean(model.locate(scan).cell == label.cell for scan in test) for model in models])
    even_share, longer_share = np.mean(shares, axis=0)
    assert longer_share == pytest.approx(even_share, abs=0.02)


def test_a_room_surveyed_for_longer_is_not_favoured(fit, in_room):
    shares = []
    for seed in range(8):
        building = Building(seed, columns=2, rows=1, room_size=4, aps=6)
        model = fit(in_room(building, 0, 300) + in_room(building, 1, 15))
        test = in_room(building, 0, 150, reach=0.5) + in_room(building, 1, 150, reach=0.5)
        shares.append(fmean(((position := model.locate(scan)).guess or position).cell == "lobby" for scan in test))
    assert fmean(shares) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("gain", [-10, 8])
def test_another_device_needs_no_calibration(model, building, anywhere, mean_error, gain):
    same, other = anywhere(building), anywhere(building, device=Device("other", gain))
    assert mean_error(model.locate, other) < 1.5 * mean_error(model.locate, same)
    assert fmean(model.locate(scan).state == "fix" for scan in other) >= 0.97


def test_a_track_learns_the_devices_gain(model, building, walk):
    """Once it has, the same scans made louder give the same points."""
    scans = walk(building, 150)
    louder = [replace(scan, aps=[replace(ap, rssi=ap.rssi + 10) for ap in scan.aps]) for scan in scans]

    def apart(locate, locate_louder):
        pairs = zip(map(locate, scans), map(locate_louder, louder), strict=True)
        return fmean([math.dist((one.x, one.y), (other.x, other.y)) for one, other in pairs][100:])

    assert apart(model.track().update, model.track().update) < 0.1 < 0.3 < apart(model.locate, model.locate)


def test_twenty_devices_make_nearly_as_good_a_survey_as_one(fit, model, building, anywhere, mean_error):
    devices = [Device(f"phone {number}", gain=number * 7 % 20 * 0.8 - 8) for number in range(20)]
    crowd = [
        replace(scan, x=spot.x, y=spot.y)
        for number, spot in enumerate(building.grid(3))
        for turn in range(2)
        for scan in building.scans(spot, 4, devices[(3 * number + 7 * turn) % 20])
    ]
    test = anywhere(building)
    assert mean_error(fit(crowd).locate, test) < 1.15 * mean_error(model.locate, test)


def test_channels_that_were_not_scanned_are_no_evidence(model, building, anywhere, mean_error):
    scans = anywhere(building, device=Device("pi", channels=(2412, 2437, 2462)))
    assert mean_error(model.locate, scans) < mean_error(model.locate, [replace(scan, channels=None) for scan in scans])
    assert all(model.locate(scan).state == "fix" for scan in scans)


@pytest.mark.parametrize(("spacing", "most"), [(1.2, 0.8), (2, 0.9), (3, 1.05)])
def test_several_scans_gain_as_far_as_the_map_is_fine_enough(fit, anywhere, spacing, most):
    errors = []
    for building in map(Building, range(3)):
        model = fit(building.survey(spacing))
        for true in anywhere(building, 150):
            scans = list(building.scans(Spot(true.x, true.y), 8))
            errors.append([math.dist((fix.x, fix.y), (true.x, true.y)) for fix in map(model.locate, (scans[0], scans))])
    one, eight = np.mean(errors, axis=0)
    assert eight < most * one


def test_the_radius_holds_when_one_ap_is_heard(model, building, anywhere):
    scans = [
        replace(scan, aps=[scan.aps[number % len(scan.aps)]]) for number, scan in enumerate(anywhere(building, 400))
    ]
    fixes = [(position, scan) for scan in scans if (position := model.locate(scan)).state == "fix"]
    assert len(fixes) > 100
    assert fmean(math.dist((fix.x, fix.y), (scan.x, scan.y)) <= fix.radius for fix, scan in fixes) >= 0.85


def test_in_a_corridor_the_covariance_lies_along_it_and_its_ellipse_holds(fit):
    building, chance = Building(1, columns=10, rows=1, room_size=6, aps=16), np.random.default_rng(0)

    def at(along, count):  # the corridor runs from south-west to north-east
        scans = building.scans(Spot(along, 3), count)
        return [replace(scan, x=along / math.sqrt(2), y=along / math.sqrt(2)) for scan in scans]

    model, distances = fit(scan for along in range(1, 60, 2) for scan in at(along, 5)), []
    for scan in (scan for along in chance.uniform(1, 59, 300).tolist() for scan in at(along, 1)):
        fix = model.locate(scan)
        xx, xy, yy = fix.covariance
        assert xy > 0.4 * math.sqrt(xx * yy)
        assert 4.605 * math.sqrt(xx * yy - xy**2) < fix.radius**2
        error = np.array([fix.x - scan.x, fix.y - scan.y])
        distances.append(error @ np.linalg.solve([[xx, xy], [xy, yy]], error))
    assert fmean(distance <= 4.605 for distance in distances) > 0.85


def test_one_cell_a_room_promises_no_more_than_it_gives(fit, anywhere, mean_error):
    building = Building(columns=6, rows=4, aps=42)
    model = fit(building.survey(6, 4))
    assert model.summary.expected.mean_error > mean_error(model.locate, anywhere(building))
    assert model.summary.expected.right_room is None


def test_a_dense_survey_of_single_scans_promises_about_what_it_gives(fit, real, mean_error):
    model = fit(real("cetc331.survey"))
    assert model.summary.expected.mean_error > 0.75 * mean_error(model.locate, real("cetc331.test"))
