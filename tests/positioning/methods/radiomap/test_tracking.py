import math
import random
from collections import defaultdict
from itertools import pairwise
from statistics import fmean

import pytest
from msgspec.structs import replace

from wifiloc.positioning.scan import Reading, Scan
from wifiloc.scanners.simulated import Building, Device, Spot

STAY_SCANS = 50
GAP_S = 45
MOVE_SCANS = 3


def stay_and_move(model, scans_by_room, stays):
    """False changes of room in 1,000 scans at rest, and the share of moves that showed within three scans."""
    chance, track, time, room = random.Random(0), model.track(), 0, None
    flaps = quick = 0
    for _ in range(stays):
        room = chance.choice([other for other in scans_by_room if other != room])
        shown = []
        for scan in chance.choices(scans_by_room[room], k=STAY_SCANS):
            position = track.update(replace(scan, time=(time := time + 3)))
            shown.append((position.guess or position).room)
        quick += shown[MOVE_SCANS - 1] == room
        flaps += sum(one == room != other for one, other in pairwise(shown))
    return 1000 * flaps / (stays * STAY_SCANS), quick / stays


@pytest.mark.parametrize("name", ["rooms-uci", "rooms-find3"])
def test_real_rooms_do_not_flap_and_a_move_shows_quickly(fit, real, name):
    by_room = defaultdict(list)
    for scan in real(f"{name}.test"):
        by_room[scan.cell].append(scan)
    flaps, quick = stay_and_move(fit(real(f"{name}.survey")), by_room, 200)
    assert flaps < 5  # each scan is from another spot of the room, so some sound like a clear move
    assert quick >= 0.95


def test_simulated_rooms_and_floors_do_not_flap_and_a_move_shows_quickly(fit):
    building = Building(floors=2, aps=24)
    model, by_room = fit(building.survey()), defaultdict(list)
    for spot in building.grid(1):
        if max(abs(spot.x % 6 - 3), abs(spot.y % 6 - 3)) < 2:  # a metre from any wall
            by_room[building.room_at(spot)] += building.scans(spot, 10, Device("other", -4))
    flaps, quick = stay_and_move(model, by_room, 150)
    assert flaps < 1
    assert quick >= 0.95


@pytest.mark.parametrize("seconds", [1, 4])
def test_a_track_beats_single_scans_on_a_walk(model, building, walk, mean_error, seconds):
    scans = walk(building, 500, Device("other", -4), seconds)
    assert mean_error(model.track().update, scans) < mean_error(model.locate, scans)


def test_a_track_beats_single_scans_at_rest(model, building, mean_error):
    to_and_fro = sorted(building.grid(3.7), key=lambda spot: (spot.y, spot.x * (-1) ** int(spot.y / 3.7)))
    scans = [replace(scan, x=spot.x, y=spot.y) for spot in to_and_fro for scan in building.scans(spot, 30)]
    assert mean_error(model.track().update, scans) < 0.95 * mean_error(model.locate, scans)


def test_a_track_beats_single_scans_in_the_mall_and_its_radius_holds(fit, real, mean_error):
    model = fit(real("mall.survey"))
    scans = [scan for scan in real("mall.test") if len(model.aps.hear(scan).ap)]
    assert mean_error(model.track().update, scans) < mean_error(model.locate, scans)
    track = model.track()
    fixes = [(position, scan) for scan in scans if (position := track.update(scan)).state == "fix"]
    assert 0.8 < fmean(math.dist((fix.x, fix.y), (scan.x, scan.y)) <= fix.radius for fix, scan in fixes) < 0.97


@pytest.mark.parametrize("gap", [GAP_S + 1, -3600])
def test_a_track_starts_afresh_after_a_gap_or_a_step_of_the_clock(model, building, gap):
    track = model.track()
    for scan in building.scans(Spot(3, 3), 10):
        last = track.update(scan)
    assert (last.room, last.scans) == ("lobby", 4)
    position = track.update(replace(building.scan(Spot(21, 9)), time=scan.time + gap))
    assert (position.room, position.scans) == ("store", 1)
    assert math.dist((position.x, position.y), (21, 9)) < 3


def test_overwhelming_evidence_switches_the_room_at_once(model, building):
    track = model.track()
    scans = [*building.scans(Spot(3, 3), 30), *building.scans(Spot(21, 9), 3)]
    assert [track.update(scan).room for scan in scans] == ["lobby"] * 30 + ["store"] * 3


def test_a_device_that_creeps_into_another_room_is_not_held_for_ever(fit, in_room):
    home = Building(2, columns=2, rows=1, room_size=4, aps=4)
    rooms = in_room(home, 0, 15), in_room(home, 1, 15)
    model = fit(rooms[0] + rooms[1])

    def between(share):
        means = [
            [fmean(ap.rssi for scan in room for ap in scan.aps if ap.bssid == bssid) for room in rooms]
            for bssid in model.aps.bssids
        ]
        return Scan(
            aps=[Reading(bssid, a + share * (b - a)) for bssid, (a, b) in zip(model.aps.bssids, means, strict=True)]
        )

    shown = [
        position.room for position in map(model.track().update, (between(min(step / 50, 0.8)) for step in range(80)))
    ]
    assert (shown[0], shown[-1]) == ("lobby", "kitchen")


@pytest.mark.parametrize("aps", [1, 2])
def test_with_one_router_a_track_is_right_as_often_as_single_scans(fit, in_room, aps):
    shares = []
    for seed in range(8):
        home = Building(seed, columns=4, rows=1, room_size=4, aps=aps)
        model = fit(scan for room in range(4) for scan in in_room(home, room, 12))
        stays = [scan for room in (0, 2, 1, 3) * 5 for scan in in_room(home, room, 10, reach=0.1)]
        shares.append(
            [fmean(way(scan).room == scan.cell for scan in stays) for way in (model.locate, model.track().update)]
        )
    single, tracked = map(fmean, zip(*shares, strict=True))
    assert tracked > single - 0.03


def test_weak_evidence_holds_the_room(fit, in_room):
    home = Building(2, columns=2, rows=1, room_size=4, aps=4)
    survey = in_room(home, 0, 15) + in_room(home, 1, 15)
    model, chance = fit(survey), random.Random(0)
    middle = [
        Reading(bssid, fmean(ap.rssi for scan in survey for ap in scan.aps if ap.bssid == bssid))
        for bssid in model.aps.bssids
    ]
    doorstep = [Scan(aps=[replace(ap, rssi=ap.rssi + chance.gauss(0, 1.5)) for ap in middle]) for _ in range(300)]

    def changes(locate):
        return sum(one != other for one, other in pairwise(locate(scan).room for scan in doorstep))

    assert changes(model.locate) > 30
    assert changes(model.track().update) <= 3


def test_the_room_keeps_up_with_a_walk(model, building):
    track, spots = model.track(), [Spot(3 + 4.5 * step, 3) for step in (0, 1, 2, 3, 4, 3, 2, 1) * 10]
    assert fmean(track.update(building.scan(spot)).room == building.room_at(spot) for spot in spots) > 0.9


def test_a_scan_that_hears_nothing_is_unknown_and_guesses_the_last_position_until_a_gap(model, building):
    track = model.track()
    fix = track.update(building.scan(Spot(3, 3)))
    silent = track.update(Scan(time=building.time + 2, aps=[]))
    assert (silent.state, silent.guess.x, silent.guess.room) == ("unknown", fix.x, fix.room)
    assert track.update(Scan(time=building.time + 4, aps=[Reading("elsewhere", -50)])).guess is None
    assert track.update(Scan(time=building.time + GAP_S + 1, aps=[])).guess is None


@pytest.mark.parametrize("difference", [0, 1.5, 4], ids=["equal", "alike", "less alike"])
def test_a_position_is_never_in_the_courtyard_between_two_wings_that_sound_alike(fit, difference):
    wing, across = Building(columns=1, rows=3), 30

    def in_far_wing(scan):
        aps = [replace(ap, rssi=ap.rssi + difference * (int(ap.bssid[-2:], 16) % 3 - 1)) for ap in scan.aps]
        return replace(scan, aps=aps, x=scan.x and scan.x + across)

    near, far = ([replace(scan, cell=None, room=None) for scan in wing.survey(2, 4)] for _ in range(2))
    model = fit(near + [in_far_wing(scan) for scan in far])
    scans = [scan for spot in wing.grid(3) for scan in wing.scans(spot, 30)]
    scans = [in_far_wing(scan) if number % 20 < 10 else scan for number, scan in enumerate(scans)]
    for locate in (model.locate, model.track().update):
        xs = [locate(scan).x for scan in scans]
        assert [x for x in xs if wing.width + 3.5 < x < across - 3.5] == []
        assert min(xs) < wing.width and max(xs) > across


def test_a_track_is_lost_in_an_unsurveyed_wing_and_found_on_return(fit):
    building = Building(1, columns=10, rows=1, aps=30)
    track = fit(scan for scan in building.survey() if scan.x < 18).track()
    for x, state in [(9, "fix"), (55, "unknown"), (9, "fix")]:
        states = [track.update(scan).state for scan in building.scans(Spot(x, 3), 30)]
        assert set(states[2:]) == {state}
