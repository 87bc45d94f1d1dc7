"""The service through every fault of the radio, and beside the programs that share it."""

import json
import os
import signal
import time
from pathlib import Path

import pytest

pytestmark = [pytest.mark.lab, pytest.mark.usefixtures("service")]

ABORT = "timeout 60 sh -c 'until iw dev wlan0 scan abort 2>/dev/null; do sleep 0.1; done'"
FAULTS = {
    "rfkill": (
        "rfkill block $(cat /sys/class/net/wlan0/phy80211/rfkill*/index)",
        "rfkill",
        "rfkill unblock wifi",
    ),
    "link down": ("ip link set wlan0 down", "wlan0 is down", "ip link set wlan0 up"),
    "aborted scan": (ABORT, "aborted", "true"),
    "removed radio": ("modprobe -r mac80211_hwsim", "no Wi-Fi interface", "lab-wifi --leave-down"),
}
# How each is started, joins AP 2, scans, and lists what it found.
MANAGERS = {
    "NetworkManager": (
        "systemctl start NetworkManager && nmcli connection add con-name lab type wifi ssid lab-wpa2 autoconnect no "
        "wifi-sec.key-mgmt wpa-psk wifi-sec.psk labpassword ipv4.method link-local ipv6.method ignore",
        "nmcli connection up lab",
        "nmcli device wifi rescan",
        "nmcli device wifi list --rescan yes",
    ),
    "iwd": (
        "systemctl start iwd",
        "iwctl --passphrase labpassword station wlan0 connect lab-wpa2",
        "iwctl station wlan0 scan",
        "iwctl station wlan0 get-networks",
    ),
}


def descriptors(lab):
    """The fewest in 3 s, which leaves out a file that is being read and a client that has just left."""
    folder, counts = Path("/proc", lab.unit("MainPID"), "fd"), []
    for _ in range(6):
        time.sleep(0.5)
        counts.append(len(list(folder.iterdir())))
    return min(counts)


@pytest.mark.parametrize("during_a_sweep", [False, True], ids=["at rest", "during a sweep"])
@pytest.mark.parametrize("fault", FAULTS)
def test_the_daemon_names_the_fault_recovers_and_leaks_no_descriptor(lab, fault, during_a_sweep):
    cause, reason, cure = FAULTS[fault]
    with lab.positions() as wait_for:
        wait_for(state="fix", cell="kitchen")
        daemon, before = lab.unit("MainPID"), descriptors(lab)
        if during_a_sweep:
            lab.run("touch /var/lib/wifiloc/model.npz; sleep 5")  # a new model starts with one
        lab.run(cause)
        wait_for(state="no-radio", because=reason)
        lab.run(cure)
        lab.stand_in("office")
        wait_for(state="fix", cell="office")
        assert (lab.unit("MainPID"), descriptors(lab)) == (daemon, before)


def test_the_watchdog_is_fed_through_a_long_outage(lab):
    with lab.positions() as wait_for:
        wait_for(state="fix", cell="kitchen")
        daemon, before = lab.unit("MainPID"), descriptors(lab)
        lab.run("ip link set wlan0 down")
        time.sleep(150)
        assert lab.unit("StatusText").startswith("no-radio: wlan0 is down")
        lab.run("ip link set wlan0 up")
        lab.stand_in("office")
        wait_for(state="fix", cell="office")
        assert (lab.unit("MainPID"), descriptors(lab)) == (daemon, before)


def walk_beside(lab, asking):
    """The daemon sweeps and follows a walk while another program keeps scanning, and the link never drops."""
    changes = Path("/sys/class/net/wlan0/carrier_changes")
    before = changes.read_text()
    with lab.background(f"while sleep 10; do {asking} >/dev/null 2>&1; done"), lab.positions() as wait_for:
        for room in ("bedroom", "office", "kitchen"):
            lab.stand_in(room)
            wait_for(state="fix", cell=room, seconds=150)
        scan = json.loads(lab.run("wifiloc scan --json"))
    assert {ap["bssid"]: ap["rssi"] for ap in scan["aps"]} == lab.staged("kitchen")
    assert lab.joined()
    assert changes.read_text() == before


def test_the_daemon_lives_beside_wpa_supplicant(lab):
    with lab.supplicant():
        walk_beside(lab, "wpa_cli -i wlan0 scan")


@pytest.mark.parametrize("manager", MANAGERS)
def test_the_daemon_lives_beside_a_network_manager(lab, manager):
    start, join, asking, listing = MANAGERS[manager]
    try:
        lab.run(start)
        lab.until(lambda: "joined" in lab.run(f"sleep 5; {join} && echo joined", status=None), 300)
        walk_beside(lab, asking)
        assert "lab-5g-high" in lab.run(listing)
    finally:
        lab.run(f"systemctl stop {manager} wpa_supplicant; lab-wifi")


def test_the_service_comes_back_after_kill_9(lab):
    killed = lab.unit("MainPID")
    os.kill(int(killed), signal.SIGKILL)
    lab.stand_in("bedroom")
    lab.until(lambda: lab.unit("MainPID") not in (killed, "0"))
    with lab.positions() as wait_for:
        wait_for(state="fix", cell="bedroom")
