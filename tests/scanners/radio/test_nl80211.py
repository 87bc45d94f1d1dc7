import asyncio
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wifiloc.scanners import RadioUnavailable, ieee80211
from wifiloc.scanners.nl80211 import events, radio
from wifiloc.scanners.nl80211.netlink import Attr, Command, Message, nested
from wifiloc.scanners.nl80211.results import Cache

from .drivers import TRI_BAND

NOT_UTF8 = r"caf\xe9\xff\xfe"


def fresh_readings(replies, since, ended, read_at):
    return Cache(replies, read_at).readings(range(2400, 7200), since, ended)


def triggers(kernel):
    return [attributes for command, attributes in kernel.requests if command == Command.TRIGGER_SCAN]


def test_scans_are_passive_unless_asked_and_never_flush_the_cache(using, kernel):
    using("nl80211")
    using("nl80211", active=True)
    assert [set(request) - {"ifindex", "scan_frequencies"} for request in triggers(kernel)] == [set(), {"scan_ssids"}]


def test_an_ap_whose_bssid_is_all_zeros_is_left_out(using, kernel):
    kernel.air[0] = (-40, 2412)
    assert [ap.rssi for ap in using("nl80211").aps] == [-45, -58, -63]


def test_an_ap_overheard_from_another_channel_does_not_pass_off_its_old_level_as_new(using, kernel):
    async def steps(scanner):
        await scanner.scan()
        kernel.air[4] = (-70, 2417)
        return await scanner.scan([2412])

    kernel.air[4] = (-40, 2417)
    assert [ap.rssi for ap in using("nl80211", steps).aps] == [-45]
    assert kernel.now() - kernel.cache[4][2] < 0.1


def test_channels_that_close_or_are_refused_are_left_out_and_the_rest_is_kept(using, kernel):
    async def steps(scanner):
        await scanner.start_sweep()
        kernel.channels = [2412, 2437]
        scan = await scanner.scan()
        assert scanner.is_sweep(scan)
        return scan

    kernel.channels += [5955, 5975]
    assert using("nl80211", steps).channels == (2412, 2437)


def test_a_sweep_does_without_the_rare_6_ghz_channels_if_another_program_keeps_the_radio(using, kernel):
    async def steps(scanner):
        while len(kernel.scans) < 7:
            await scanner.continue_sweep()
        while True:
            if not kernel.busy:
                kernel.start_scan([2412] * 10)
            if scan := await scanner.continue_sweep():
                assert scanner.is_sweep(scan)
                return scan

    kernel.channels = list(TRI_BAND)
    assert 53 <= len(using("nl80211", steps).channels) < len(TRI_BAND)


def test_without_privilege_it_listens_and_says_how_to_do_better(using, kernel):
    async def steps(scanner):
        assert scanner.paced
        assert "service install" in scanner.notice
        kernel.start_scan(kernel.channels)
        return await scanner.scan()

    kernel.privileged = False
    assert len(using("nl80211", steps).aps) == 3


def test_listening_in_vain_is_no_fault(using, kernel):
    kernel.privileged = False
    assert using("nl80211") is None


def test_6_ghz_channels_that_another_program_skipped_do_not_count_as_scanned(using, kernel):
    async def steps(scanner):
        kernel.start_scan(kernel.channels, events.COLOCATED_6_GHZ)
        scan = await scanner.scan()
        assert scanner.is_sweep(scan)
        return scan

    kernel.privileged, kernel.channels, kernel.air = False, [5955, 5975, 5995], {1: (-60, 5995)}
    assert using("nl80211", steps).channels == (5975, 5995)


def test_scans_that_keep_being_aborted_are_reported(using, kernel):
    kernel.outcome = Command.SCAN_ABORTED
    with pytest.raises(RadioUnavailable, match="aborted"):
        using("nl80211")


def test_one_aborted_scan_is_made_again(using, kernel):
    async def steps(scanner):
        asyncio.get_running_loop().call_later(0.2, kernel.abort_scan)
        return await scanner.scan(kernel.channels)

    assert len(using("nl80211", steps).aps) == 3
    assert len(kernel.scans) == 2


def test_a_scan_that_never_ends_is_aborted_and_reported(using, kernel):
    kernel.outcome = None
    with pytest.raises(RadioUnavailable, match=r"did not end.*firmware"):
        using("nl80211")
    assert kernel.requests[-1][0] == Command.ABORT_SCAN


def test_a_radio_that_stays_busy_is_reported(using, kernel):
    async def steps(scanner):
        assert await scanner.scan() is None
        await scanner.scan()

    kernel.busy = True
    with pytest.raises(RadioUnavailable, match="has been busy"):
        using("nl80211", steps)


def test_a_scan_that_spans_a_suspend_is_dropped(using, kernel):
    async def steps(scanner):
        asyncio.get_running_loop().call_later(0.2, setattr, kernel.clock, "suspended", 8 * 3600)
        return await scanner.scan(kernel.channels)

    assert using("nl80211", steps) is None


def test_it_picks_a_client_interface_that_is_up_and_leaves_a_hotspot_alone(using, kernel):
    async def name(scanner):
        return scanner.interface

    kernel.write("wlan0", flags="0x0")
    kernel.add_link("ap0", radio.ACCESS_POINT, flags="0x1")
    with pytest.raises(RadioUnavailable, match="sudo ip link set wlan0 up"):
        using("nl80211")
    assert using("nl80211", name, interface="ap0") == "ap0"
    kernel.add_link("wlan1", radio.STATION, flags="0x1")
    assert using("nl80211", name) == "wlan1"


def test_a_link_that_rfkill_took_down_is_raised_again_but_not_one_that_the_user_did(using, kernel):
    kernel.write("wlan0", flags="0x0", **{"phy80211/rfkill3/soft": 1})
    with pytest.raises(RadioUnavailable, match="rfkill"):
        using("nl80211")
    kernel.write("wlan0", **{"phy80211/rfkill3/soft": 0})
    assert using("nl80211").aps
    kernel.write("wlan0", flags="0x0")
    for _ in range(2):
        with pytest.raises(RadioUnavailable, match="is down"):
            using("nl80211")


def dump_in(path):
    data, at = path.read_bytes(), 0
    while at < len(data):
        length, family = struct.unpack_from("IH", data, at)
        if family == 32:
            yield Message.parse(data, at).attributes
        at += length


@pytest.mark.parametrize(
    ("sample", "names"),
    [
        ("", ["lab-open", "lab-wpa2", NOT_UTF8, "lab-5g", "lab-5g-high"]),
        ("-hidden-probed", ["lab-wpa2", "lab-hidden", NOT_UTF8, "lab-5g-high"]),
        ("-odd-ie", ["lab-open", "lab-wpa2", None, NOT_UTF8, "lab-5g", "lab-5g-high"]),
    ],
)
def test_real_dumps_give_each_ap_once_with_its_name(shared, sample, names):
    replies = dump_in(shared / f"samples/nl80211-scan-dump{sample}.bin")
    readings = sorted(fresh_readings(replies, 0, 1e6, 1e6), key=lambda reading: reading.bssid)
    assert [reading.ssid for reading in readings] == names
    assert (readings[-1].rssi, readings[-1].freq) == (-20, 5745)


def test_freshness_goes_by_boot_time_and_else_by_age(packed):
    networks = [
        {1: b"stale!", 2: 2412, 7: -5000, 15: 90 * 10**9, 10: 0},
        {1: b"fresh!", 2: 2412, 7: -5100, 15: 101 * 10**9, 10: 20_000},
        {1: b"old!!!", 2: 2412, 7: -5200, 10: 5000},
        {1: b"young!", 2: 2412, 7: -5300, 10: 1500},
        {1: b"laptop", 2: 2412, 7: -5400, 10: 0, 5: ieee80211.AD_HOC_CAPABILITY},
    ]
    readings = fresh_readings([{Attr.BSS: packed(network)} for network in networks], 100, 102, 102)
    assert [(reading.rssi, reading.age) for reading in readings] == [(-51, 1), (-53, 1.5)]


def test_a_hidden_ap_keeps_the_name_that_opts_it_out(packed):
    named = {1: b"hidden", 2: 2412, 7: -7000, 10: 20_000, 6: b"\0\7a_nomap"}
    replies = [{Attr.BSS: packed(network)} for network in (named, named | {7: -5000, 10: 0, 6: b"\0\2\0\0"})]
    assert [(reading.rssi, reading.ssid) for reading in fresh_readings(replies, 100, 102, 102)] == [(-50, "a_nomap")]


def test_a_driver_without_dbm_is_named(packed):
    with pytest.raises(RadioUnavailable, match="dBm"):
        fresh_readings([{Attr.BSS: packed({1: b"123456", 2: 2412, 8: 70})}], 0, 1, 1)


@given(st.binary(max_size=300))
def test_whatever_an_ap_sends_its_reading_survives(packed, elements):
    replies = [{Attr.BSS: packed({1: b"123456", 2: 2412, 7: -5000, 6: elements})}]
    assert [reading.rssi for reading in fresh_readings(replies, 0, 1, 1)] == [-50]
    assert all(len(body) < len(elements) for body in nested(elements).values())
