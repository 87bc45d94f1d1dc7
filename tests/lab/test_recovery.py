"""The service through every fault of the radio."""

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


def descriptors(lab):
    return len(list(Path("/proc", lab.unit("MainPID"), "fd").iterdir()))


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


def test_the_daemon_follows_a_walk_beside_a_scanning_wpa_supplicant(lab):
    asking = "while sleep 3; do wpa_cli -i wlan0 scan freq=2412,2437,2462,5180,5745 >/dev/null; done"
    with lab.supplicant() as log, lab.background(asking), lab.positions() as wait_for:
        for room in ("bedroom", "office", "kitchen"):
            lab.stand_in(room)
            wait_for(state="fix", cell=room)
        assert "CTRL-EVENT-DISCONNECTED" not in log.read_text()


def test_the_service_comes_back_after_kill_9(lab):
    killed = lab.unit("MainPID")
    os.kill(int(killed), signal.SIGKILL)
    lab.stand_in("bedroom")
    lab.until(lambda: lab.unit("MainPID") not in (killed, "0"))
    with lab.positions() as wait_for:
        wait_for(state="fix", cell="bedroom")
