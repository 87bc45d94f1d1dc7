"""What every scanner promises."""

import asyncio
import math

import pytest

from wifiloc.positioning.scan import Scan, oldest_fresh_age
from wifiloc.scanners import SCANNERS, RadioUnavailable

from .drivers import DRIVERS

LIVE = ["nl80211", "monitor", *DRIVERS]
every = pytest.mark.parametrize("name", [*SCANNERS, *DRIVERS], indirect=True)
live = pytest.mark.parametrize("name", LIVE, indirect=True)


@pytest.fixture
def name(request, kernel):
    """A scanner's name. A driver's stands for nl80211 with that driver."""
    if request.param not in DRIVERS:
        return request.param
    kernel.load(DRIVERS[request.param])
    return "nl80211"


@pytest.fixture
def options(building, write_trace):
    return {"path": write_trace(building.scans(building.grid(6)[0], 3)), "speed": math.inf}


@every
def test_it_yields_sweeps_that_a_trace_can_hold_with_only_fresh_readings(using, name, options):
    async def steps(scanner):
        scans = aiter(scanner)
        taken = [await anext(scans) for _ in range(3)]
        assert all(map(scanner.is_sweep, taken))
        return taken

    scans = using(name, steps, **options)
    assert [scan.time for scan in scans] == sorted(scan.time for scan in scans)
    for scan in scans:
        assert scan.aps
        assert Scan.from_dict(scan.to_dict()) == scan
        assert {ap.freq for ap in scan.aps} <= set(scan.channels)
        assert all((ap.age or 0) <= oldest_fresh_age(scan.duration) for ap in scan.aps)


@every
def test_it_scans_the_channels_asked_for_unless_its_scans_come_ready_made(using, name, options):
    scan = using(name, lambda scanner: scanner.scan([2412, 2437]), **options)
    assert (scan.channels == (2412, 2437)) == (name != "replay")


@every
def test_cancelled_in_mid_scan_it_leaves_nothing_behind(using, kernel, name, options):
    async def steps(scanner):
        scanning = asyncio.create_task(scanner.scan())
        await asyncio.sleep(0)
        scanning.cancel()
        await scanning

    with pytest.raises(asyncio.CancelledError):
        using(name, steps, **options)
    assert (kernel.open, kernel.up()) == (0, {"wlan0": True})


@live
def test_a_live_scan_has_the_levels_on_the_air_and_the_time(using, kernel, name):
    before = kernel.clock.time()
    scan = using(name)
    assert [(ap.bssid, ap.rssi, ap.freq) for ap in scan.aps] == [
        ("02:00:00:00:00:01", -45, 2412),
        ("02:00:00:00:00:02", -58, 2437),
        ("02:00:00:00:00:03", -63, 5180),
    ]
    assert scan.channels == kernel.driver.channels
    assert before - 0.01 <= scan.time - scan.duration < scan.time <= kernel.clock.time() + 0.01


@live
def test_an_ap_switched_off_is_gone_from_the_very_next_scan(using, kernel, name):
    async def steps(scanner):
        await scanner.scan()
        del kernel.air[2]
        await asyncio.sleep(kernel.driver.keeps_aps_s)  # Realtek's own drivers give no way to tell sooner
        return await scanner.scan()

    assert [ap.rssi for ap in using(name, steps).aps] == [-45, -63]


@live
def test_channels_are_cut_to_what_the_radio_has(using, kernel, name):
    assert using(name, lambda scanner: scanner.scan([2412, 2484, 5865])).channels == (2412,)
    assert using(name, lambda scanner: scanner.scan([5865])).channels == kernel.driver.channels


@live
def test_a_sweep_takes_in_channels_that_opened_since_the_last(using, kernel, name):
    async def steps(scanner):
        kernel.channels.append(5865)
        return await scanner.scan()

    assert 5865 in using(name, steps).channels


@live
def test_a_sweep_comes_in_short_pieces_and_takes_in_the_scans_between_them(using, kernel, name):
    async def steps(scanner):
        await scanner.start_sweep()
        while True:
            began = kernel.now()
            if sweep := await scanner.continue_sweep():
                return sweep
            assert kernel.now() - began < 2.1
            kernel.air[1] = (-70, 2412)
            latest[:] = (await scanner.scan([2412])).aps

    latest = []
    kernel.channels += range(5845, 5886, 20)
    kernel.channels += [freq for freq in range(5500, 5721, 20) if freq not in kernel.channels]
    sweep = using(name, steps)
    assert set(sweep.channels) == set(kernel.channels)
    assert {ap.freq: ap.rssi for ap in sweep.aps} == {2412: latest[0].rssi, 2437: -58, 5180: -63}
    assert all(ap.age <= sweep.duration for ap in sweep.aps)


@live
def test_a_sweep_keeps_nothing_from_before_a_suspend(using, kernel, name):
    async def steps(scanner):
        await scanner.start_sweep()
        assert await scanner.continue_sweep() is None
        kernel.clock.suspended += 30
        del kernel.air[1]
        return await scanner.scan()

    kernel.channels += [freq for freq in range(5500, 5721, 20) if freq not in kernel.channels]
    assert [ap.freq for ap in using(name, steps).aps] == [2437, 5180]


@live
def test_each_network_of_one_beacon_is_listed_once_with_its_name(using, kernel, name):
    kernel.air, kernel.more_networks = {14: (-50, 5180)}, {14: [b"guest", b"shop_nomap"]}
    assert sorted((ap.bssid[-2:], ap.ssid, ap.rssi) for ap in using(name).aps) == [
        ("08", "shop_nomap", -50),
        ("0e", "net", -50),
        ("0f", "guest", -50),
    ]


@live
@pytest.mark.parametrize(("switch", "fix"), [("soft", "rfkill unblock"), ("hard", "switch")])
def test_a_blocked_radio_is_named_with_its_fix(using, kernel, name, switch, fix):
    kernel.write("wlan0", **{f"phy80211/rfkill3/{switch}": 1})
    with pytest.raises(RadioUnavailable, match=f"wlan0 is switched off.*{fix}"):
        using(name)
    assert kernel.open == 0


@live
def test_an_unknown_interface_is_answered_with_those_there_are(using, name):
    with pytest.raises(RadioUnavailable, match=r"no Wi-Fi interface eth0.*wlan0"):
        using(name, interface="eth0")


@live
def test_a_radio_with_every_channel_closed_is_named(using, kernel, name):
    kernel.channels = []
    with pytest.raises(RadioUnavailable, match="may use no channel"):
        using(name)
