"""The scanner and the daemon on each family of drivers."""

import asyncio
import random
from itertools import pairwise

import pytest
from msgspec.structs import replace

from wifiloc.agent.daemon.main import Daemon
from wifiloc.agent.settings import load_settings
from wifiloc.positioning.model.training import train
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.store import Store
from wifiloc.scanners import RadioUnavailable, ScannerOptions, open_scanner
from wifiloc.scanners.nl80211 import radio

from .drivers import DRIVERS, TRI_BAND

FREQS = (2412, 2437, 2422, 2462, 5180, 5745)
ROOMS = {
    "kitchen": (-45, -58, -67, -74, -63, -85),
    "office": (-70, -42, -56, -60, -82, -66),
    "bedroom": (-84, -73, -48, -44, -72, -47),
}
FADING_DB = 2


@pytest.mark.parametrize("active", [False, True], ids=["passive", "active"])
@pytest.mark.parametrize("connected", [False, True], ids=["alone", "connected"])
def test_a_scan_hears_95_percent_of_the_loud_aps_at_their_true_levels(using, kernel, driver, active, connected):
    async def steps(scanner):
        if connected:
            await kernel.join(1)
        return [await scanner.scan() for _ in range(2)] + [await scanner.scan(plan) for _ in range(6)]

    plan = sorted({*FREQS, 2417, 5975, 5995} & set(driver.channels))
    crowded = [*plan, *driver.channels[::3]]
    kernel.air = {ap: (-40 - ap % 30, crowded[ap % len(crowded)]) for ap in range(1, 201)}
    kernel.lost_beacons = 0.01
    scans = using("nl80211", steps, active=active)
    assert [scan.channels for scan in scans] == [driver.channels] * 2 + [tuple(plan)] * 6
    for kind in (scans[:2], scans[2:]):
        loud = sum(freq in scan.channels for scan in kind for _, freq in kernel.air.values())
        true = sum(kernel.air[int(ap.bssid[-2:], 16)] == (ap.rssi, ap.freq) for scan in kind for ap in scan.aps)
        assert sum(len(scan.aps) for scan in kind) >= 0.95 * loud
        assert true >= 0.95 * loud or driver.keeps_aps_s  # Realtek's own drivers mix in levels from nearby channels
    assert max(len(channels) for _, _, channels in kernel.scans) <= 16


def test_a_scan_that_the_driver_only_pretends_is_made_again(using, kernel):
    async def steps(scanner):
        return [(await scanner.scan(FREQS[:2])).duration for _ in range(10)]

    kernel.load(DRIVERS["realtek-vendor"])
    assert min(using("nl80211", steps)) >= 0.2
    assert len(kernel.scans) == 11


def test_a_hotspot_scans_or_is_named_as_the_cause(using, kernel, driver):
    kernel.add_link("ap0", radio.ACCESS_POINT, flags="0x1")
    if driver.scans_as_hotspot:
        assert using("nl80211", interface="ap0").aps
    else:
        with pytest.raises(RadioUnavailable, match="while it serves a hotspot"):
            using("nl80211", interface="ap0")


class Home:
    """Three rooms, surveyed through the kernel's driver, and a daemon."""

    def __init__(self, kernel, using, site):
        self.kernel, self.positions, fading = kernel, [], random.Random(1)
        kernel.level = lambda ap: kernel.air[ap][0] + fading.gauss(0, FADING_DB)
        kernel.lost_beacons = 0.01
        with Store.open(site, create=True) as store:
            add_scans(store, using("nl80211", self._survey))
        train(site)

    def stand_in(self, room):
        self.kernel.air = dict(enumerate(zip(ROOMS[room], FREQS, strict=True), 1))

    async def _survey(self, scanner):
        scans = []
        for step, room in enumerate(ROOMS):
            self.stand_in(room)
            await asyncio.sleep(30)
            scans += [replace(await scanner.scan(), cell=room, x=10.0 * step, y=0.0) for _ in range(6)]
        return scans

    def run(self, story):
        async def main():
            self.stand_in("kitchen")
            self.daemon = Daemon(load_settings(), "nl80211", lambda: open_scanner("nl80211", ScannerOptions()))
            self.daemon.board.listeners.append(lambda shown, _: self.positions.append((self.kernel.now(), shown)))
            running = asyncio.create_task(self.daemon.run())
            await story()
            assert not running.done(), running.exception()

        self.kernel.run(main())

    async def seconds_to_show(self, room):
        self.stand_in(room)
        began = self.kernel.now()
        while not ((shown := self.daemon.board.current()) and shown.cell == room):
            assert self.kernel.now() - began < 60
            await asyncio.sleep(0.1)
        return self.kernel.now() - began

    def states(self, since):
        return {position.state for moment, position in self.positions if moment > since}

    def share_scanning(self, since):
        busy = sum(end - start for start, end, _ in self.kernel.scans if start > since)
        return busy / (self.kernel.now() - since)


@pytest.fixture
def new_home(kernel, using, site):
    return lambda: Home(kernel, using, site)


def test_after_a_survey_the_daemon_follows_a_walk(new_home, kernel, driver):
    async def story():
        await home.seconds_to_show("kitchen")
        began = kernel.now()
        await kernel.join(2)
        for room in ("office", "bedroom", "kitchen"):
            await asyncio.sleep(70)
            # Realtek's own drivers give no signal of the link, and levels that take some ten scans to follow.
            assert await home.seconds_to_show(room) < (60 if driver.keeps_aps_s else 6)
        assert home.states(began) <= ({"fix", "unknown"} if driver.keeps_aps_s else {"fix"})

    home = new_home()
    home.run(story)


@pytest.fixture
def slow_home(new_home, kernel):
    """With mac80211's own scans, which take 30 s for three bands while connected."""
    kernel.channels = sorted({*FREQS})
    home = new_home()
    kernel.channels = list(TRI_BAND)
    return home


def test_positions_keep_coming_and_a_move_shows_during_a_sweep(slow_home, kernel):
    async def story():
        await kernel.join(2)
        assert await slow_home.seconds_to_show("kitchen") < 6
        began = kernel.now()
        await asyncio.sleep(15)
        assert await slow_home.seconds_to_show("bedroom") < 8
        assert not any(7115 in channels for _, _, channels in kernel.scans)
        await asyncio.sleep(60)
        assert any(7115 in channels for _, _, channels in kernel.scans)
        times = [position.time for moment, position in slow_home.positions if began < moment < began + 20]
        assert max(later - earlier for earlier, later in pairwise(times)) < 8
        assert slow_home.states(began) == {"fix"}

    slow_home.run(story)


def test_a_noisy_link_adds_next_to_no_scans_at_rest(slow_home, kernel, monkeypatch):
    async def story():
        await kernel.join(2)
        await asyncio.sleep(100)
        began = kernel.now()
        await asyncio.sleep(720)
        shares.append(slow_home.share_scanning(began))

    shares = []
    slow_home.run(story)
    monkeypatch.setattr(kernel, "_stations", list)
    kernel.abort_scan()
    slow_home.run(story)
    assert shares[0] < 1.1 * shares[1]


@pytest.mark.parametrize("moves", [False, True])
def test_while_the_radio_is_anothers_a_steady_link_keeps_the_position_for_a_minute(slow_home, kernel, moves):
    async def story():
        await kernel.join(2)
        await asyncio.sleep(100)
        await kernel.idle()
        kernel.load(kernel.driver._replace(hears_at_home=False))
        kernel.start_scan([7115] * 180)
        if moves:
            slow_home.stand_in("bedroom")
        await asyncio.sleep(45)
        assert slow_home.daemon.board.current().state == ("stale" if moves else "fix")

    kernel.level = lambda ap: kernel.air[ap][0]
    slow_home.run(story)


def test_the_plan_takes_in_a_channel_that_opens_after_the_start(slow_home, kernel):
    async def story():
        await asyncio.sleep(30)
        assert 5745 not in slow_home.daemon.status().channels
        kernel.channels.append(5745)
        await asyncio.sleep(400)
        assert 5745 in slow_home.daemon.status().channels

    kernel.channels = [2412, 2422, 2437, 2462, 5180]
    slow_home.run(story)


@pytest.mark.parametrize(("late_s", "room"), [(0, "bedroom"), (15, "office")])
def test_a_move_shows_while_the_manager_scans_for_a_better_ap(slow_home, kernel, late_s, room):
    async def story():
        await kernel.join(2)
        await asyncio.sleep(100)
        await kernel.idle()
        kernel.start_scan(TRI_BAND, ssids=[b"home"], dwell_ms=70)
        await asyncio.sleep(late_s)
        assert await slow_home.seconds_to_show(room) < 6
        assert kernel.busy

    slow_home.run(story)
