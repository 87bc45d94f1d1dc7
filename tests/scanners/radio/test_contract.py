"""What every scanner promises."""

import asyncio
import math
import time

import pytest

from wifiloc.positioning.scan import Scan, oldest_fresh_age
from wifiloc.scanners import SCANNERS, RadioUnavailable

every = pytest.mark.parametrize("name", SCANNERS)
live = pytest.mark.parametrize("name", ["nl80211", "monitor"])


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
def test_a_live_scan_has_the_levels_on_the_air_and_the_time(using, name):
    before = time.time()
    scan = using(name)
    assert [(ap.bssid, ap.rssi, ap.freq) for ap in scan.aps] == [
        ("02:00:00:00:00:01", -45, 2412),
        ("02:00:00:00:00:02", -58, 2437),
        ("02:00:00:00:00:03", -63, 5180),
    ]
    assert scan.channels == (2412, 2437, 2462, 5180)
    assert before - 0.01 <= scan.time - scan.duration < scan.time <= time.time() + 0.01


@live
def test_an_ap_switched_off_is_gone_from_the_very_next_scan(using, kernel, name):
    async def steps(scanner):
        await scanner.scan()
        del kernel.air[2]
        return await scanner.scan()

    assert [ap.rssi for ap in using(name, steps).aps] == [-45, -63]


@live
@pytest.mark.parametrize(("asked", "scanned"), [([2412, 2484, 5745], (2412,)), ([5745], (2412, 2437, 2462, 5180))])
def test_channels_are_cut_to_what_the_radio_has(using, name, asked, scanned):
    assert using(name, lambda scanner: scanner.scan(asked)).channels == scanned


@live
def test_a_sweep_takes_in_channels_that_opened_since_the_last(using, kernel, name):
    async def steps(scanner):
        kernel.channels.append(5745)
        return await scanner.scan()

    assert 5745 in using(name, steps).channels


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
