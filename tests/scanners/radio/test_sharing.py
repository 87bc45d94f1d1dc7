"""The nl80211 scanner beside a network manager."""

import asyncio

import pytest

from .drivers import DUAL_BAND, TRI_BAND

PLAN = [2412, 2437, 2462, 5180]


@pytest.fixture
def beside_sweeps(using, kernel):
    """Runs a manager's story while the scanner sweeps without a pause, as in a survey."""

    def run(story):
        async def sweep(scanner):
            async for _ in scanner:
                pass

        async def steps(scanner):
            sweeping = asyncio.create_task(sweep(scanner))
            await story()
            scans = len(kernel.scans)
            await asyncio.sleep(5)
            assert not sweeping.done(), sweeping.exception()
            assert len(kernel.scans) > scans
            sweeping.cancel()

        using("nl80211", steps)

    return run


def test_every_join_and_roam_holds_and_waits_for_one_short_request_at_most(beside_sweeps, kernel, driver):
    async def story():
        for step in range(16):
            if step % 2:
                kernel.leave()
            await asyncio.sleep(3 + step * 0.13)
            began = kernel.now()
            assert await kernel.join(2, handshake_s=1)
            assert kernel.now() - began < 1 + 2

    beside_sweeps(story)


def test_a_join_that_follows_the_managers_scan_holds(beside_sweeps, kernel):
    async def story():
        for step in range(8):
            await asyncio.sleep(3 + step * 0.2)
            await kernel.idle()
            kernel.start_scan(DUAL_BAND, ssids=[b""])
            await kernel.idle()
            await asyncio.sleep(step * 0.03)  # a slow machine may miss the gap, and begin while we scan
            assert await kernel.join(2, waits=False)
            kernel.leave()

    beside_sweeps(story)


def test_a_slow_handshake_is_waited_for_but_not_for_ever(beside_sweeps, kernel):
    async def story():
        assert await kernel.join(2, handshake_s=15)
        assert not await kernel.join(2, handshake_s=30)

    beside_sweeps(story)


def test_a_command_that_starts_in_the_middle_of_a_join_waits_for_it(using, kernel):
    async def steps(scanner):
        asyncio.get_running_loop().call_later(3, setattr, kernel, "keyed", True)
        began = kernel.now()
        assert (await scanner.scan(PLAN)).aps
        assert kernel.scans[0][0] > began + 3

    kernel.peer, kernel.keyed = 2, False
    using("nl80211", steps)


def test_a_link_that_is_down_for_a_moment_is_no_fault(beside_sweeps, kernel):
    async def story():
        await asyncio.sleep(0.3)
        kernel.write("wlan0", flags="0x0")
        kernel.abort_scan()
        await asyncio.sleep(0.8)
        kernel.write("wlan0", flags="0x1")

    beside_sweeps(story)


def test_after_a_resume_the_manager_goes_first(using, kernel):
    async def steps(scanner):
        kernel.clock.suspended += 3600
        resumed = kernel.now()
        await scanner.scan(PLAN)
        assert kernel.scans[0][0] >= resumed + 2

    using("nl80211", steps)


def test_a_busy_radios_scan_is_used_with_the_channels_that_it_covered(using, kernel):
    async def steps(scanner):
        kernel.start_scan([2437, 2462])
        return await scanner.scan([2412])

    scan = using("nl80211", steps)
    assert (scan.channels, [ap.rssi for ap in scan.aps]) == ((2437, 2462), [-58])


def test_a_sweep_takes_only_the_empty_channels_from_another_programs_scan(using, kernel):
    async def steps(scanner):
        await scanner.start_sweep()
        kernel.start_scan([2437, 2462], ssids=[b""])
        return await scanner.scan()

    kernel.air |= dict.fromkeys(range(10, 20), (-70, 2437))
    kernel.hidden = set(range(10, 20))
    scan = using("nl80211", steps)
    assert (scan.channels, len(scan.aps)) == ((2412, 2437, 2462, 5180), 13)
    assert kernel.scans[-1][2] == [2412, 2437, 5180]


@pytest.mark.parametrize("privileged", [True, False])
def test_a_scan_for_one_network_does_not_make_the_other_aps_look_absent(using, kernel, privileged):
    async def steps(scanner):
        kernel.start_scan(kernel.channels, ssids=[b"home"])
        scan = await scanner.scan()
        return scan, scanner.is_sweep(scan)

    kernel.air |= {ap: (-70, PLAN[ap % 4]) for ap in range(10, 30)}
    kernel.privileged, kernel.peer, kernel.keyed = privileged, 2, True
    scan, is_sweep = using("nl80211", steps)
    if privileged:
        assert (is_sweep, len(scan.aps)) == (True, 23)
    else:
        assert (is_sweep, scan.channels) == (False, (2437,))


def test_a_long_scan_of_another_program_gives_readings_while_it_runs_and_none_twice(using, kernel):
    async def steps(scanner):
        kernel.start_scan(TRI_BAND)
        began = kernel.now()
        first = await scanner.scan(PLAN)
        assert (kernel.now() - began < 3, [ap.freq for ap in first.aps]) == (True, [2412, 2437])
        while (scan := await scanner.scan(PLAN)).channels != tuple(PLAN):
            assert 2412 not in scan.channels
        assert max(ap.age for ap in scan.aps) < 2

    kernel.channels, kernel.peer, kernel.keyed = list(TRI_BAND), 2, True
    using("nl80211", steps)


def test_a_sweep_ends_though_a_manager_never_leaves_a_gap(using, kernel):
    async def manager():
        """As wpa_supplicant on a slow radio: it cuts each scan short at 30 s, and has the next one waiting."""
        while True:
            await kernel.idle()
            await asyncio.sleep(0.015)
            if not kernel.busy:
                kernel.start_scan(TRI_BAND, ssids=[b""], dwell_ms=120)
                await asyncio.sleep(30)
                kernel.abort_scan()

    async def steps(scanner):
        scanning, began = asyncio.create_task(manager()), kernel.now()
        await asyncio.sleep(1)
        await scanner.start_sweep()
        while not (sweep := await scanner.continue_sweep()):
            assert kernel.now() - began < 400
            await scanner.scan(PLAN)
        scanning.cancel()
        assert scanner.is_sweep(sweep)
        return sweep

    kernel.channels, kernel.peer, kernel.keyed = list(TRI_BAND), 2, True
    kernel.write("wlan0", carrier=1)
    assert len(using("nl80211", steps).aps) == 3


def test_a_radio_that_is_busy_before_and_after_a_long_pause_is_not_taken_for_stuck(using, kernel):
    async def steps(scanner):
        for _ in range(2):
            kernel.start_scan(PLAN * 3)
            assert await scanner.scan(PLAN)
            await asyncio.sleep(120)

    using("nl80211", steps)


def test_an_ap_that_a_running_scan_has_only_overheard_does_not_give_its_old_level(using, kernel):
    async def steps(scanner):
        await scanner.scan(PLAN)
        kernel.air = {1: (-70, 2412), 2: (-58, 2437), 3: (-50, 5180)}
        kernel.start_scan([2417, 5180, *[2462] * 30])
        return await scanner.scan(PLAN)

    assert [ap.rssi for ap in using("nl80211", steps).aps] == [-50]
    assert kernel.cache[1][0] == -45
