"""These tests run inside the guest that `make lab` boots, as root. They change the system, so nowhere else."""

import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

SOCKET = "/run/wifiloc/wifiloc.sock"
FREQS = (2412, 2437, 2462, 2462, 5180, 5745)
# How loud each of the six APs is.
ROOMS = {
    "kitchen": (-45, -58, -67, -74, -63, -85),
    "office": (-70, -42, -56, -60, -82, -66),
    "bedroom": (-84, -73, -48, -44, -72, -47),
}


class Lab:
    rooms = ROOMS
    bssids = tuple(f"02:00:00:00:0{ap}:00" for ap in range(1, 7))
    channels = tuple(sorted(set(FREQS)))

    def command(self, line, user=None):
        login = ["runuser", "--login", user, "--command"] if user else ["bash", "-c"]
        return [*login, line]

    def run(self, line, user=None, status=0):
        """A shell line's output and messages, as root or in a new login."""
        done = subprocess.run(
            self.command(line, user), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=600
        )
        assert status in (None, done.returncode), f"`{line}` gave {done.returncode}: {done.stdout}"
        return done.stdout

    def until(self, condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, f"not within {seconds} s"
            time.sleep(0.2)
        return result

    def stand_in(self, room):
        self.run("; ".join(f"lab-rssi {ap} {dbm}" for ap, dbm in enumerate(ROOMS[room], 1)))

    def staged(self, room):
        return dict(zip(self.bssids, ROOMS[room], strict=True))

    def trace(self, *rooms):
        """A file with a survey of these rooms, 10 m apart, to spare tests the sweeps."""
        path = Path(f"/tmp/{'-'.join(rooms)}.jsonl")
        with path.open("w") as file:
            for step, room in enumerate(rooms):
                for number, noise in enumerate((0, 1, -1, 2, -2, 0)):
                    levels = zip(self.bssids, ROOMS[room], FREQS, strict=True)
                    aps = [{"bssid": bssid, "rssi": dbm + noise, "freq": freq} for bssid, dbm, freq in levels]
                    print(
                        json.dumps({"time": 1.7e9 + number, "cell": room, "x": 10 * step, "y": 0, "aps": aps}),
                        file=file,
                    )
        return path

    @contextmanager
    def positions(self):
        """Yields a function that reads the service's socket until a message has the given fields."""
        with socket.socket(socket.AF_UNIX) as client, client.makefile("rb") as lines:
            client.settimeout(120)
            client.connect(SOCKET)

            def wait_for(seconds=90, because="", **fields):
                deadline, message = time.monotonic() + seconds, None
                while time.monotonic() < deadline:
                    message = json.loads(lines.readline())
                    if fields.items() <= message.items() and because in message.get("reason", ""):
                        return message
                pytest.fail(f"no {fields} {because} within {seconds} s; the last was {message}")

            yield wait_for

    def unit(self, name):
        return self.run(f"systemctl show wifiloc --value --property {name}").strip()

    def joined(self):
        return "Connected to" in self.run("iw dev wlan0 link")

    @contextmanager
    def supplicant(self):
        """wpa_supplicant, joined to AP 2. Yields the path of its log."""
        config, log = Path("/run/lab/supplicant.conf"), Path("/run/lab/supplicant.log")
        config.write_text('ctrl_interface=/run/wpa_supplicant\nnetwork={\nssid="lab-wpa2"\npsk="labpassword"\n}\n')
        log.unlink(missing_ok=True)
        with self.background(f"wpa_supplicant -i wlan0 -c {config} -f {log}"):
            self.until(lambda: log.exists() and "CTRL-EVENT-CONNECTED" in log.read_text())
            yield log
        self.run("ip link set wlan0 up")

    @contextmanager
    def background(self, line, user=None, **options):
        with subprocess.Popen(self.command(line, user), start_new_session=True, text=True, **options) as process:
            try:
                yield process
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, 15)


@pytest.fixture(scope="session")
def lab():
    if socket.gethostname() != "wifiloc-lab":
        pytest.skip("this runs in the lab's guest: use `make lab`")
    lab = Lab()
    for user in ("owner", "member", "outsider"):
        lab.run(f"useradd --create-home --shell /bin/bash {user}")
    Path("/etc/sudoers.d/owner").write_text("owner ALL=NOPASSWD: ALL\n")
    return lab


@pytest.fixture(autouse=True)
def _in_the_kitchen(lab):
    lab.run("rfkill unblock wifi; ip link set wlan0 up")  # whatever the last test left
    lab.stand_in("kitchen")


@pytest.fixture(scope="module")
def _clean_system(lab):
    yield
    lab.run("wifiloc service uninstall")
    lab.run("rm -rf /var/lib/wifiloc /run/wifiloc /etc/wifiloc.toml /etc/credstore /tmp/earlier")
    lab.run("userdel wifiloc; groupdel wifiloc", status=None)


@pytest.fixture(scope="module")
def service(lab, _clean_system):
    """The service, with a model of the three rooms."""
    lab.run(f"wifiloc --site /tmp/earlier import {lab.trace(*ROOMS)} && wifiloc --site /tmp/earlier service install")
