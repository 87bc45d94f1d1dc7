import os

import pytest

from wifiloc.scanners import RadioUnavailable
from wifiloc.scanners.monitor import capture
from wifiloc.scanners.nl80211 import radio

from .drivers import DRIVERS


def test_it_takes_the_radio_and_gives_it_back(using, kernel):
    async def steps(scanner):
        return kernel.up()

    assert using("monitor", steps) == {"wlan0": False, f"wifiloc{os.getpid()}": True}
    assert kernel.up() == {"wlan0": True}


def test_an_interface_that_was_down_stays_down(using, kernel):
    kernel.write("wlan0", flags="0x0")
    assert using("monitor").aps
    assert kernel.up() == {"wlan0": False}


@pytest.mark.parametrize("name", ["monitor", "nl80211"])
def test_what_a_crash_left_is_undone_at_the_next_start(using, kernel, name):
    kernel.write("wlan0", flags="0x0")
    kernel.add_link(f"wifiloc{os.getpid()}", radio.MONITOR, flags="0x1", ifalias="wifiloc 1")
    assert using(name).aps
    assert kernel.up() == {"wlan0": True}


def test_a_second_scanner_does_not_take_the_first_for_a_crash(using):
    async def steps(scanner):
        with pytest.raises(RadioUnavailable, match="another wifiloc"):
            await type(scanner)(scanner.options).__aenter__()
        return await scanner.scan()

    assert using("monitor", steps).aps


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda kernel: kernel.load(DRIVERS["brcmfmac"]), "wlan0 has no monitor mode"),
        (lambda kernel: kernel.load(DRIVERS["realtek-vendor"]), "rtl88x2bu, hears nothing.*rtw88"),
        (lambda kernel: setattr(kernel, "privileged", False), "CAP_NET_RAW"),
        (lambda kernel: kernel.write("wlan0", carrier=1), "wlan0 carries a connection"),
        (lambda kernel: kernel.add_link("ap0", radio.ACCESS_POINT, carrier=1), "ap0 carries a connection"),
    ],
)
def test_it_refuses_with_the_reason_and_touches_nothing(using, kernel, spoil, reason):
    spoil(kernel)
    with pytest.raises(RadioUnavailable, match=reason):
        using("monitor", interface="wlan0")
    assert kernel.requests == []


def test_a_manager_that_takes_the_radio_back_is_named(using, kernel):
    async def steps(scanner):
        kernel.write("wlan0", flags="0x1")
        await scanner.scan()

    with pytest.raises(RadioUnavailable, match="nmcli device set wlan0 managed no"):
        using("monitor", steps)


def test_only_beacons_leave_the_kernel(kernel, beacon):
    long_header = b"\0\0\x08\x01" + bytes(260) + b"\x80"
    with kernel.open_capture("any") as receiver:
        for frame in (beacon(first_byte=0x40), beacon(), beacon(first_byte=0x08), long_header, b"\0"):
            kernel._air.send(frame)
        assert list(capture.waiting_frames(receiver)) == [beacon(), long_header]
