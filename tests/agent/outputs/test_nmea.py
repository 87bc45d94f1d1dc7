import json
import os
import socket
import stat
import subprocess
from types import SimpleNamespace

import pytest
from geographiclib.geodesic import Geodesic

from wifiloc.agent.client.blocking import Client
from wifiloc.agent.daemon.supervisor import Supervisor
from wifiloc.agent.outputs.feed import Surveyed
from wifiloc.agent.outputs.nmea import geoclue_hdop, gpsd_hdop, sentences
from wifiloc.positioning import load_model
from wifiloc.positioning.position import Guess, Position

NOON = 1798891200.257  # 2027-01-02


def fix(lat, lon, **more):
    return Position(state="fix", lat=lat, lon=lon, radius=2.5, **more)


def fields(position):
    return [
        line.partition("*")[0].split(",") for line in sentences(position, NOON, geoclue_hdop(None)).decode().split()
    ]


def test_a_fix_has_every_field_that_geoclue_counts():
    rmc, gga = fields(fix(-33.85, -70.6))
    assert ",".join(rmc) == "$GPRMC,120000.25,A,3351.00000,S,07036.00000,W,,,020127,,,A"
    assert ",".join(gga) == "$GPGGA,120000.25,3351.00000,S,07036.00000,W,1,03,5.00,,,,,,"
    assert (len(rmc), len(gga)) == (13, 15)


def test_minutes_that_round_to_sixty_carry_into_the_degrees():
    assert fields(fix(9.99999999, 0.00000001))[1][2:6] == ["1000.00000", "N", "00000.00000", "E"]


@pytest.mark.parametrize(
    "position",
    [Position(state="unknown", guess=Guess(x=1, y=2)), Position(state="stale"), Position(state="fix", x=1, y=2)],
)
def test_no_fix_is_sent_as_no_fix(position):
    rmc, gga = fields(position)
    assert (rmc[2:7], gga[2:7]) == (["V", "", "", "", ""], ["", "", "", "", "0"])
    assert (len(rmc), len(gga)) == (13, 15)


def test_geoclue_is_told_the_step_that_is_nearest_to_the_sites_accuracy():
    assert [geoclue_hdop(Surveyed(0, True, True, True, error)) for error in (None, 0.5, 12, 13)] == [5, 5, 5, 10]
    assert gpsd_hdop(Position(state="fix", radius=0)) > 0


def test_a_reader_is_kept_through_a_restart_and_one_that_left_is_dropped(
    configure, run_outputs, eventually, socket_path
):
    stored, path = [], socket_path.with_name("s-nmea.sock")
    first, second = Supervisor(), Supervisor()
    first._systemd = SimpleNamespace(notify=lambda state, fds: stored.extend(map(os.dup, fds)))
    running = run_outputs(configure("[nmea]"), supervisor=first)
    eventually(lambda: running.state("nmea") == f"serving {path}")
    with socket.socket(socket.AF_UNIX) as reader:
        reader.connect(str(path))
        reader.settimeout(60)
        eventually(lambda: stored)
        running.stop()
        eventually(lambda: not first.kept)
        second.kept.add(socket.socket(fileno=stored[0]))
        running = run_outputs(configure("[nmea]"), supervisor=second)
        running.post(fix(52.5, 13.25))
        with reader.makefile("rb") as lines:
            assert any(b",A,5230." in line for line in lines)
            running.post(Position(state="unknown"))
            assert any(b",V," in line for line in lines)
    eventually(lambda: not second.kept)


def test_a_deleted_socket_is_made_again(configure, run_outputs, eventually, socket_path):
    running, path = run_outputs(configure("[nmea]")), socket_path.with_name("s-nmea.sock")
    eventually(lambda: running.state("nmea") == f"serving {path}")
    path.unlink()
    running.post(fix(52.5, 13.25))
    eventually(path.is_socket)


def test_by_default_only_a_private_socket_is_served(configure, run_outputs, eventually, socket_path):
    running, path = run_outputs(configure("[nmea]")), socket_path.with_name("s-nmea.sock")
    eventually(lambda: running.state("nmea") == f"serving {path}")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    with socket.socket(socket.AF_UNIX) as reader, socket.socket(socket.AF_UNIX) as gone:
        gone.connect(str(path))
        gone.close()
        reader.connect(str(path))
        reader.settimeout(60)
        lines = reader.makefile("rb")
        assert b",V," in lines.readline()
        running.post(fix(52.5, 13.25, valid_for=600))
        assert b",A,5230.00000,N,01315.00000,E," in next(
            line for line in lines if b"RMC" in line and b",V," not in line
        )
        running.stop()
        assert b",V," in list(lines)[-2]
    eventually(lambda: not path.exists())


def test_a_site_with_no_anchor_and_a_taken_port_are_shown(surveyed, configure, run_outputs, eventually):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        running = run_outputs(configure(f"[nmea]\nport = {taken.getsockname()[1]}"), load_model(surveyed.folder))
        eventually(lambda: "already in use; choose another" in running.state("nmea"))
    running.post(Position(state="fix", x=1, y=2))
    eventually(lambda: "no fix until you run `wifiloc anchor`" in running.state("nmea"))


@pytest.fixture
def gpsd(program, background, free_port, listens, eventually):
    """Starts a gpsd that reads a port. Returns its reports of time, position and velocity, as gpspipe shows them."""
    daemon, pipe = program("gpsd", "gpsd"), program("gpspipe", "gpsd-clients")
    # gpsd writes the time to shared memory, where the machine's own NTP server may read it.
    apart = [program("unshare", "util-linux"), "--ipc", *(["--map-current-user"] if os.getuid() else [])]
    if subprocess.run([*apart, "true"], capture_output=True).returncode:
        pytest.skip("gpsd cannot be given an IPC namespace of its own here")

    def start(source):
        port = free_port()
        eventually(lambda: listens(source))
        background(*apart, daemon, "-N", "-n", "-b", "-S", port, f"tcp://127.0.0.1:{source}")
        eventually(lambda: listens(port))
        lines = background(pipe, "-w", "-x", 60, f"127.0.0.1:{port}", stdout=subprocess.PIPE).stdout
        return (report for line in lines if (report := json.loads(line))["class"] == "TPV")

    return start


def test_gpsd_shows_the_daemons_position_within_half_a_metre(
    gpsd, surveyed, building, write_trace, wifiloc, configure, start_daemon, free_port
):
    port = free_port()
    wifiloc("anchor", "--point", "0,0", "-33.448890,-70.669265", "--bearing", 40)
    configure(f"[nmea]\nport = {port}\nallow_replay = true")
    start_daemon("--replay", write_trace(building.scans(building.grid(6)[5], 2)), "--speed", 0.001)
    with Client() as client:
        ours = next(position for position in client if position.state == "fix")
    report = next(report for report in gpsd(port) if report["mode"] == 2)
    assert Geodesic.WGS84.Inverse(ours.lat, ours.lon, report["lat"], report["lon"])["s12"] < 0.5


def test_gpsd_keeps_a_fix_with_its_radius_and_drops_a_lost_one(gpsd, configure, run_outputs, free_port):
    port = free_port()
    running = run_outputs(configure(f"[nmea]\nport = {port}"))
    running.post(fix(52.5, 13.25))
    reports = gpsd(port)
    assert next(report for report in reports if "eph" in report)["eph"] == pytest.approx(2.5 * 1.14, abs=0.2)
    for _ in range(5):
        running.post(fix(52.5, 13.25))
        assert next(reports)["mode"] == 2
    running.post(Position(state="unknown"))
    assert "lat" not in next(report for report in reports if report["mode"] < 2)
