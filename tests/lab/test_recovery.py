"""The service through every fault of the radio, and beside the programs that share it."""

import json
import os
import signal
import time
from pathlib import Path

import pytest

pytestmark = [pytest.mark.lab, pytest.mark.usefixtures("service")]

ABORT = "systemd-run --quiet --unit lab-abort sh -c 'while sleep 0.1; do iw dev wlan0 scan abort 2>&-; done'"
FAULTS = {
    "rfkill": (
        "rfkill block $(cat /sys/class/net/wlan0/phy80211/rfkill*/index)",
        "rfkill",
        "rfkill unblock wifi",
    ),
    "link down": ("ip link set wlan0 down", "wlan0 is down", "ip link set wlan0 up"),
    "aborted scans": (ABORT, "aborted", "systemctl stop lab-abort"),
    "removed radio": ("modprobe -r mac80211_hwsim", "no Wi-Fi interface", "lab-wifi --leave-down"),
}
MANAGERS = ["wpa_supplicant", "NetworkManager", "iwd"]
CARRIER_CHANGES = Path("/sys/class/net/wlan0/carrier_changes")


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


@pytest.fixture(params=MANAGERS)
def manager(lab, request):
    """The command that drives a network manager, which has joined AP 2."""
    command = f"lab-manager {request.param}"
    try:
        lab.run(f"{command} start")
        lab.until(lambda: "lab-wpa2" in lab.run(f"{command} scan; sleep 15; {command} list", status=None), 120)
        lab.run(f"{command} join")
        yield command
    finally:
        lab.run(f"{command} stop")


def test_the_daemon_lives_beside_a_network_manager(lab, manager):
    """It sweeps and follows a walk while the manager keeps scanning, and the link never drops."""
    before = CARRIER_CHANGES.read_text()
    with lab.background(f"while sleep 10; do {manager} scan >/dev/null 2>&1; done"), lab.positions() as wait_for:
        for room in ("bedroom", "office", "kitchen"):
            lab.stand_in(room)
            wait_for(state="fix", cell=room, seconds=60)
        scan = json.loads(lab.run("wifiloc scan --json").splitlines()[-1])  # it may first say that it is waiting
    assert {ap["bssid"]: ap["rssi"] for ap in scan["aps"]} == lab.staged("kitchen")
    assert lab.joined()
    assert CARRIER_CHANGES.read_text() == before
    assert "lab-5g-high" in lab.run(f"{manager} list")


def test_joins_hold_while_the_daemon_sweeps(lab, manager):
    """benchmarks/radio.py makes 30 of each kind, and times them."""
    with lab.background("exec wifiloc record /tmp/sweeps.jsonl") as recording:
        for offline in (1, 2.3, 4.6):
            lab.run(f"{manager} leave; sleep {offline}; {manager} join")
            before = CARRIER_CHANGES.read_text()
            time.sleep(10)  # an AP gives up on a handshake within this
            assert lab.joined()
            assert CARRIER_CHANGES.read_text() == before
        assert recording.poll() is None
    lab.run("rm /tmp/sweeps.jsonl")


def test_the_service_comes_back_after_kill_9(lab):
    killed = lab.unit("MainPID")
    os.kill(int(killed), signal.SIGKILL)
    lab.stand_in("bedroom")
    lab.until(lambda: lab.unit("MainPID") not in (killed, "0"))
    with lab.positions() as wait_for:
        wait_for(state="fix", cell="bedroom")
