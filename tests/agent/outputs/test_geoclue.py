"""The NMEA output as a real geoclue sees it. That runs on a bus of its own, and with no network."""

import os
import re
import subprocess
import time
from pathlib import Path

import pytest

from wifiloc.positioning.position import Position

GEOCLUE, CLIENT = Path("/usr/libexec/geoclue"), Path("/usr/libexec/geoclue-2.0/demos/where-am-i")
OTHER_SOURCES = "3g", "cdma", "modem-gps", "wifi", "compass"


@pytest.fixture
def geoclue(program, background, tmp_path, eventually):
    """Starts geoclue on a socket. Returns the latitudes that a client of it gets, and geoclue's log."""
    if not (GEOCLUE.exists() and CLIENT.exists()):
        pytest.skip("geoclue is not installed (Debian's packages: geoclue-2.0, geoclue-2-demo)")
    apart = [program("unshare", "util-linux"), "--net", "--mount"]
    if subprocess.run([*apart, "true"], capture_output=True).returncode:
        pytest.skip("giving geoclue its own settings file takes root")

    def start(path):
        conf, log = tmp_path / "geoclue.conf", tmp_path / "geoclue.log"
        off = "".join(f"[{source}]\nenable=false\n" for source in OTHER_SOURCES)
        conf.write_text(
            f"[agent]\nwhitelist=geoclue-demo-agent\n[network-nmea]\nenable=true\nnmea-socket={path}\n{off}"
        )
        bus = program("dbus-daemon", "dbus-daemon"), "--session", "--print-address", f"--address=unix:path={path}-bus"
        address = background(*bus, stdout=subprocess.PIPE).stdout.readline().strip()
        env = os.environ | {"G_MESSAGES_DEBUG": "Geoclue", "LC_ALL": "C.UTF-8"}
        env |= {"DBUS_SYSTEM_BUS_ADDRESS": address, "DBUS_SESSION_BUS_ADDRESS": address}
        with log.open("w") as file:
            script = f"mount --bind {conf} /etc/geoclue/geoclue.conf && exec {GEOCLUE}"
            background(*apart, "sh", "-c", script, env=env, stdout=file, stderr=file)
        eventually(lambda: "Available accuracy level" in log.read_text())
        background(CLIENT.with_name("agent"), env=env)
        eventually(lambda: "New agent" in log.read_text())
        lines = background("stdbuf", "-oL", CLIENT, "-a", 8, "-t", 60, env=env, stdout=subprocess.PIPE).stdout
        return (float(found[1]) for line in lines if (found := re.match(r"Latitude: +([\d.]+)", line))), log

    return start


def test_geoclue_follows_every_position_and_is_quiet_without_one(
    geoclue, configure, run_outputs, socket_path, eventually
):
    running, path = run_outputs(configure("[nmea]")), socket_path.with_name("s-nmea.sock")
    eventually(path.exists)
    running.post(Position(state="fix", lat=52.5, lon=13.25, radius=2.0))
    latitudes, log = geoclue(path)
    assert 52.5 in latitudes
    for step, radius in enumerate([0.8, 6.0, 2.5, 20.0, None], 1):
        running.post(Position(state="fix", lat=(lat := round(52.5 + step * 3e-5, 6)), lon=13.25, radius=radius))
        assert lat in latitudes
    before = log.read_text().count("WARNING")
    running.post(Position(state="unknown"))
    time.sleep(3.5)
    assert log.read_text().count("WARNING") <= before + 1
    running.post(Position(state="fix", lat=52.4999, lon=13.25))
    assert 52.4999 in latitudes
