"""The daemon keeps what it learns, on a clock that jumps over every wait."""

import asyncio
import logging
import stat
from itertools import cycle

import pytest

from wifiloc.positioning import load_model
from wifiloc.positioning.model.training import train
from wifiloc.positioning.site.editing import rename_place
from wifiloc.positioning.site.learned import forget_all_learned, forget_learned, learned_path, read_learned
from wifiloc.positioning.site.store import Store
from wifiloc.scanners.simulated import Spot

UNSURVEYED_CHANNEL = 5825


@pytest.fixture
def new_ap(surveyed, building):
    building.aps = [*building.aps, building.new_ap(100)._replace(x=9, y=5, freq=UNSURVEYED_CHANNEL)]
    return building.aps[-1].bssid


async def wander(world, minutes):
    spots = cycle(world.building.grid(6))
    for _ in range(2 * minutes):
        world.spot = next(spots)
        await asyncio.sleep(30)


def known(world):
    return world.daemon.status().health.learned


def test_a_new_ap_on_another_channel_is_learned_and_outlasts_a_restart_and_retraining(
    new_world, surveyed, building, new_ap
):
    survey, world = surveyed.survey_path.read_bytes(), new_world(building)

    async def story():
        await wander(world, 8)
        assert known(world) == [new_ap]
        assert new_ap in load_model(surveyed.folder).aps.numbers  # as after `kill -9`
        assert surveyed.survey_path.read_bytes() == survey
        train(surveyed)
        await asyncio.sleep(10)
        assert known(world) == [new_ap]

    world.run(story)
    assert stat.S_IMODE(learned_path(surveyed).stat().st_mode) == 0o600
    world = new_world(building)
    world.spot = Spot(9, 5)
    world.run(lambda: asyncio.sleep(20))
    assert known(world) == [new_ap]
    assert UNSURVEYED_CHANNEL in world.daemon.status().channels


def test_a_renaming_that_is_trained_later_costs_nothing_learned(new_world, surveyed, building, new_ap):
    world = new_world(building)

    async def story():
        await wander(world, 8)
        with Store.open(surveyed) as store:
            rename_place(store, "", "office")
        await asyncio.sleep(10)
        assert known(world) == [new_ap]
        train(surveyed)
        await asyncio.sleep(10)
        assert known(world) == [new_ap]

    world.run(story)
    assert {spot.place for spot in read_learned(surveyed).spots} == {"office"}


def test_it_writes_seldom(new_world, surveyed, building, new_ap):
    world, stamps = new_world(building), set()

    async def story():
        for _ in range(120):
            await wander(world, 1)
            stamps.add(learned_path(surveyed).stat().st_mtime_ns)

    world.run(story)
    assert 3 <= len(stamps) <= 10


@pytest.mark.parametrize("forget", [forget_all_learned, lambda site: forget_learned(site, ["02:51:00:00:00:64"])])
def test_a_running_daemon_forgets_when_a_command_does(new_world, surveyed, building, new_ap, forget):
    world = new_world(building)

    async def story():
        await wander(world, 5)
        assert known(world) == [new_ap]
        building.aps = building.aps[:-1]
        forget(surveyed)
        await asyncio.sleep(5)
        assert known(world) == []

    world.run(story)
    assert read_learned(surveyed).aps == []


@pytest.mark.parametrize("live", [True, False])
def test_nothing_is_written_by_a_simulation_or_with_learning_off(
    new_world, surveyed, building, new_ap, monkeypatch, live
):
    monkeypatch.setenv("WIFILOC_LEARN", str(not live).lower())
    world = new_world(building)
    world.live = live
    world.run(lambda: wander(world, 5))
    assert known(world) == ([] if live else [new_ap])
    assert not learned_path(surveyed).parent.exists()


def test_a_damaged_file_is_reported_and_replaced(new_world, surveyed, building, new_ap, caplog):
    forget_all_learned(surveyed)
    learned_path(surveyed).write_bytes(learned_path(surveyed).read_bytes()[:-9])
    world = new_world(building)
    world.run(lambda: wander(world, 5))
    assert "aps.bin is damaged" in caplog.text
    assert [ap.bssid for ap in read_learned(surveyed).aps] == [new_ap]


def test_a_site_that_cannot_be_written_is_named_and_learning_goes_on(new_world, surveyed, building, new_ap):
    learned_path(surveyed).parent.write_text("in the way")
    world = new_world(building)
    world.run(lambda: wander(world, 5))
    assert known(world) == [new_ap]
    assert "will not outlast a restart" in world.daemon.status().health.aged


def test_the_journal_says_when_the_map_has_aged(new_world, surveyed, building, caplog):
    building.aps = building.aps[::2]
    world = new_world(building)
    with caplog.at_level(logging.WARNING):
        world.run(lambda: wander(world, 10))
    assert caplog.text.count("the map has aged") == 1
    assert "survey again" in caplog.text
