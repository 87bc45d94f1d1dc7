"""Both live scanners on the kernel's simulated radios."""

import asyncio
import json
import socket

import pytest

from wifiloc.scanners import RadioUnavailable, ScannerOptions, open_scanner
from wifiloc.scanners.monitor.capture import waiting_frames

pytestmark = pytest.mark.lab
both = pytest.mark.parametrize("name", ["nl80211", "monitor"])


def using(name, steps, **options):
    async def main():
        async with open_scanner(name, ScannerOptions(**options)) as scanner:
            return await steps(scanner)

    return asyncio.run(main())


def levels(scan):
    return {ap.bssid: ap.rssi for ap in scan.aps}


def links(lab):
    return {link["ifname"]: "UP" in link["flags"] for link in json.loads(lab.run("ip -json link"))}


@both
def test_a_sweep_reports_the_staged_dbm_of_all_six_aps(lab, name):
    scan = json.loads(lab.run(f"wifiloc scan --json --scanner {name}"))
    aps = sorted(scan["aps"], key=lambda ap: ap["bssid"])
    assert {ap["bssid"]: ap["rssi"] for ap in aps} == lab.staged("kitchen")
    assert [ap["freq"] for ap in aps] == [2412, 2437, 2462, 2462, 5180, 5745]
    assert [ap.get("ssid") for ap in aps] == ["lab-open", "lab-wpa2", None, r"caf\xe9\xff\xfe", "lab-5g", "lab-5g-high"]
    assert {2412, 5180, 5955, 7115} <= set(scan["channels"])


@pytest.mark.parametrize(("name", "active"), [("nl80211", False), ("nl80211", True), ("monitor", False)])
def test_the_very_next_scan_shows_an_ap_switched_off_and_a_move(lab, name, active):
    async def steps(scanner):
        assert lab.bssids[4] in levels(await scanner.scan(lab.channels))
        lab.stand_in("office")
        lab.run("lab-rssi 5 off")
        return await scanner.scan(lab.channels)

    scan = using(name, steps, active=active)
    assert lab.bssids[4] not in levels(scan)
    assert levels(scan).items() <= lab.staged("office").items()
    assert len(scan.aps) >= (4 if active else 5)  # the hidden AP answers no probe
    if name == "nl80211":
        assert lab.bssids[4] in lab.run("iw dev wlan0 scan dump"), "the kernel's cache should still have it"


@pytest.mark.parametrize("active", [False, True])
def test_the_radio_transmits_only_when_asked_to(lab, active):
    lab.run("ip link set hwsim0 up")  # hears all that any radio sends
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW | socket.SOCK_NONBLOCK) as air:
        air.bind(("hwsim0", 3))
        using("nl80211", lambda scanner: scanner.scan([2412]), active=active)
        lab.run("ip link set hwsim0 down")
        air.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
        senders = {frame[frame[2] + 10 : frame[2] + 16].hex(":") for frame in waiting_frames(air)}
    assert lab.bssids[0] in senders
    assert ("02:00:00:00:00:00" in senders) == active


def test_when_the_radio_is_busy_the_other_programs_scan_is_used(lab):
    async def steps(scanner):
        lab.run(f"iw dev wlan0 scan trigger freq {' '.join(map(str, range(2412, 2463, 5)))} passive")
        return await scanner.scan([5180])

    scan = using("nl80211", steps)
    assert scan.channels == tuple(range(2412, 2463, 5))
    assert levels(scan) == dict(list(lab.staged("kitchen").items())[:4])


def test_scanning_works_while_wpa_supplicant_is_joined_and_scanning(lab):
    async def beside(scanner):
        found = []
        for step in range(30):
            found.append(await scanner.scan(lab.channels))
            await asyncio.sleep(step / 30)  # with a fixed pause the two would fall into step, and never meet
        return found

    asking = "while sleep 0.7; do wpa_cli -i wlan0 scan freq=2412,2437 passive=1 >/dev/null; done"
    with lab.supplicant() as log:
        assert levels(using("nl80211", lambda scanner: scanner.scan())) == lab.staged("kitchen")
        with lab.background(asking):
            scans = using("nl80211", beside)
        assert lab.joined()
        assert "CTRL-EVENT-DISCONNECTED" not in log.read_text()
    assert {scan.channels for scan in scans} == {lab.channels, (2412, 2437)}
    for scan in scans:
        expected = list(lab.staged("kitchen").items())
        assert levels(scan) == dict(expected if scan.channels == lab.channels else expected[:2])


def test_without_privilege_it_listens_to_other_programs_and_says_so(lab):
    with lab.background("while true; do iw dev wlan0 scan passive >/dev/null; done"):
        *notices, scan = lab.run("wifiloc scan --json", "outsider").splitlines()
    lab.run("iw dev wlan0 scan abort", status=None)
    assert {ap["bssid"]: ap["rssi"] for ap in json.loads(scan)["aps"]} == lab.staged("kitchen")
    assert "sudo wifiloc service install" in notices[0]


def test_monitor_mode_refuses_a_radio_that_carries_a_connection(lab):
    with lab.supplicant():
        with pytest.raises(RadioUnavailable, match="wlan0 carries a connection"):
            using("monitor", lambda scanner: scanner.scan(), interface="wlan0")
        assert lab.joined()


def test_monitor_mode_names_the_privilege_that_it_lacks(lab):
    assert "CAP_NET_RAW" in lab.run("wifiloc scan --scanner monitor", "outsider", status=1)


@pytest.mark.parametrize("next_scanner", ["monitor", "nl80211"])
def test_monitor_mode_gives_the_radio_back_also_after_a_crash(lab, next_scanner):
    before = links(lab)
    with lab.background("exec wifiloc record /tmp/trace.jsonl --scanner monitor --interface wlan0") as recorder:
        lab.until(lambda: not links(lab)["wlan0"])
        with pytest.raises(RadioUnavailable, match="another wifiloc"):
            using("monitor", lambda scanner: scanner.scan(), interface="wlan0")
        recorder.kill()
    lab.run("rm -f /tmp/trace.jsonl")
    assert links(lab) != before
    scan = using(next_scanner, lambda scanner: scanner.scan(lab.channels), interface="wlan0")
    assert levels(scan) == lab.staged("kitchen")
    assert links(lab) == before


def test_monitor_mode_reports_rfkill_and_gives_the_radio_back_after_it(lab):
    async def steps(scanner):
        asyncio.get_running_loop().call_later(
            1, lab.run, "rfkill block $(cat /sys/class/net/wlan0/phy80211/rfkill*/index)"
        )
        await scanner.scan()

    before = links(lab)
    try:
        with pytest.raises(RadioUnavailable, match="rfkill"):
            using("monitor", steps, interface="wlan0")
    finally:
        lab.run("rfkill unblock wifi")
    assert using("monitor", lambda scanner: scanner.scan(lab.channels), interface="wlan0").aps
    assert links(lab) == before
