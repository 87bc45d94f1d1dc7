from statistics import fmean

import pytest

from wifiloc.scanners.simulated import AccessPoint, Building, Device, Spot


def level(building, spot, device=None):
    return fmean(ap.rssi for scan in building.scans(spot, 200, device) for ap in scan.aps)


@pytest.fixture
def one_ap():
    building = Building(floors=2, aps=0)
    building.aps = [AccessPoint("a", "net", 2412, 3, 3, 0)]
    return building


def test_a_seed_gives_the_same_scans():
    assert list(Building(3).survey(6)) == list(Building(3).survey(6)) != list(Building(4).survey(6))


def test_walls_floors_and_gain_change_the_level(one_ap):
    inside = level(one_ap, Spot(5.99, 3))
    assert inside - level(one_ap, Spot(6.01, 3)) == pytest.approx(4, abs=1)
    assert inside - level(one_ap, Spot(5.99, 3, 1)) > 8
    assert level(one_ap, Spot(5.99, 3), Device(gain=-7)) - inside == pytest.approx(-7, abs=1)


def test_some_beacons_are_lost_and_other_channels_not_heard(one_ap):
    assert 0.9 < fmean(len(scan.aps) for scan in one_ap.scans(Spot(3, 3), 1000)) < 0.98
    assert not any(scan.aps for scan in one_ap.scans(Spot(3, 3), 20, channels=[2437]))
