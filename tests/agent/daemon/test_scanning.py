"""The scan loop in the simulated building, on a clock that jumps over every wait."""

import asyncio
from itertools import dropwhile, pairwise

import pytest

from wifiloc.positioning.model.recipe import Recipe
from wifiloc.positioning.model.training import train
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.store import Store
from wifiloc.scanners.simulated import Building, Device, Spot
from wifiloc.scanners.simulated.building import BAND_2G, DWELL_S

LOBBY, STORE = Spot(3, 3), Spot(21, 9)


def test_at_rest_it_slows_down_and_scans_few_channels(world):
    world.run(lambda: asyncio.sleep(3600))
    sweeps = world.requests.count(None)
    assert world.requests.index(None) == 1  # a quick position comes first
    assert 10 <= sweeps <= 30
    assert max(len(channels) for channels in world.requests if channels) <= 8
    busy = sum(len(channels or world.device.channels) for channels in world.requests) * DWELL_S
    assert busy < 0.15 * 3600
    settled = dropwhile(lambda position: position.state == "stale", world.positions)
    assert {(position.state, position.room) for position in settled} == {("fix", "lobby")}


@pytest.mark.parametrize(("method", "max_interval"), [("radiomap", 60), ("radiomap", 600), ("knn", 30), ("knn", 60)])
def test_a_long_pause_does_not_break_the_track(world, surveyed, monkeypatch, method, max_interval):
    monkeypatch.setenv("WIFILOC_MAX_INTERVAL", str(max_interval))
    train(surveyed, Recipe(method, {}, None if method == "radiomap" else "averaging"))
    world.run(lambda: asyncio.sleep(30 * max_interval))
    fixes = [position for position in world.positions if position.state == "fix"]
    assert max(later.time - one.time for one, later in pairwise(fixes)) > 0.7 * max_interval
    assert min(position.scans for position in fixes[4:]) >= 4


@pytest.mark.parametrize("rest", [400, 403, 406, 409, 1000])
def test_a_move_after_a_long_rest_shows_within_20_seconds(world, rest):
    async def story():
        await asyncio.sleep(rest)
        world.spot = STORE
        assert await world.seconds_until(lambda: world.shown.room == "store") < 20

    world.run(story)


@pytest.mark.parametrize("during_a_scan", [False, True])
def test_no_old_fix_is_served_after_a_night_suspended(world, during_a_scan):
    async def story():
        await asyncio.sleep(100)
        scans = len(world.requests)
        await world.seconds_until(lambda: len(world.requests) > scans)
        await asyncio.sleep(0.1 if during_a_scan else 1.5)
        assert world.shown.room == "lobby"
        world.positions.clear()
        world.requests.clear()
        world.suspended += 8 * 3600
        world.spot = STORE
        assert world.shown.state == "stale"
        assert await world.seconds_until(lambda: world.shown.state == "fix") < 10
        await asyncio.sleep(1)
        assert world.requests.index(None) == 1
        assert {position.room for position in world.positions if position.state == "fix"} == {"store"}

    world.run(story)


@pytest.mark.parametrize("jump", [-1e8, 1e8])
def test_a_wall_clock_that_jumps_changes_no_answer(world, jump):
    async def story():
        await asyncio.sleep(100)
        world.positions.clear()
        world.wall_clock = jump
        await asyncio.sleep(100)
        assert {position.room for position in world.positions} == {"lobby"}
        world.spot = STORE
        assert await world.seconds_until(lambda: world.shown.room == "store") < 20

    world.run(story)


def test_a_2g_device_locates_on_a_dual_band_survey(world):
    world.device = Device("pi", gain=-3, channels=BAND_2G)

    async def story():
        for spot in world.building.grid(6):
            world.spot = spot
            await asyncio.sleep(40)
            assert (world.shown.state, world.shown.room) == ("fix", world.building.room_at(spot))

    world.run(story)
    assert {freq for channels in world.requests if channels for freq in channels} <= set(BAND_2G)


def test_the_plan_follows_a_loud_ap_to_its_new_channel(world):
    async def story():
        await asyncio.sleep(100)
        loudest = max(world.building.scan(LOBBY).aps, key=lambda ap: ap.rssi).bssid
        world.building.aps = [ap._replace(freq=2422) if ap.bssid == loudest else ap for ap in world.building.aps]
        assert await world.seconds_until(lambda: 2422 in (world.requests[-1] or ())) < 60
        assert world.shown.room == "lobby"

    world.run(story)


def test_away_from_the_site_it_sweeps_ever_less_and_finds_its_way_back(world):
    async def story():
        await asyncio.sleep(100)
        home, world.building = world.building, Building(seed=9)
        await world.seconds_until(lambda: world.shown.state == "unknown")
        assert world.requests[-1] is None
        world.requests.clear()
        await asyncio.sleep(3600)
        assert world.requests.count(None) < 20
        world.building = home
        assert await world.seconds_until(lambda: world.shown.room == "lobby") < 20

    world.run(story)


@pytest.mark.parametrize("fault", ["the radio is blocked", "hang"])
def test_it_reports_a_failing_radio_keeps_the_watchdog_fed_and_recovers(world, fault):
    async def story():
        await asyncio.sleep(30)
        world.fault = fault
        await asyncio.sleep(600)
        assert world.shown.state == "no-radio"
        assert world.shown.reason.startswith("the scanner gave no answer" if fault == "hang" else fault)
        assert [position.state for position in world.positions[-50:]] == ["no-radio"] * 50
        world.fault = None
        assert await world.seconds_until(lambda: world.shown.state == "fix") < (75 if fault == "hang" else 25)

    world.run(story)
    assert max(later - earlier for earlier, later in pairwise(world.signs_of_life)) < 60


def test_without_a_model_it_leaves_the_radio_alone_until_one_is_trained(new_world, site, building):
    world = new_world(building)

    async def story():
        await asyncio.sleep(300)
        assert (world.shown.state, world.requests) == ("no-model", [])
        with Store.open(site, create=True) as store:
            add_scans(store, building.survey())
        train(site)
        assert await world.seconds_until(lambda: world.shown.room == "lobby") < 10
        site.model_path.unlink()
        await world.seconds_until(lambda: world.shown.state == "no-model")
        assert "wifiloc train" in world.shown.reason

    world.run(story)


def test_a_good_model_stays_in_use_while_another_is_copied_over_it(new_world, surveyed, building):
    world = new_world(building)
    train(surveyed)
    second = surveyed.model_path.read_bytes()
    in_use = train(surveyed).model.summary.trained

    async def story():
        await world.seconds_until(lambda: world.shown and world.shown.room == "lobby")
        world.positions.clear()
        half = len(second) // 2
        for content in (b"", second[:half], second[:half] + bytes(200) + second[half + 200 :]):
            surveyed.model_path.write_bytes(content)
            await asyncio.sleep(30)
            assert world.daemon.status().model_trained == in_use
        assert {position.state for position in world.positions} == {"fix"}
        surveyed.model_path.write_bytes(second)
        await world.seconds_until(lambda: world.daemon.status().model_trained < in_use)

    world.run(story)
