import json
import os
import socket
import sys
import threading
from types import SimpleNamespace

import pytest

from wifiloc.agent.client.blocking import Client
from wifiloc.agent.daemon.supervisor import Supervisor
from wifiloc.agent.outputs.feed import Feed, News
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.position import Position


@pytest.fixture
def stand_in(monkeypatch):
    """Puts a function in the place of the NMEA output."""
    return lambda run: monkeypatch.setitem(sys.modules, "wifiloc.agent.outputs.nmea", SimpleNamespace(run=run))


def test_an_output_with_a_bug_is_shown_and_run_again(configure, run_outputs, stand_in, eventually):
    runs = []
    stand_in(lambda settings, feed: runs.append(1) or 1 / 0)
    running = run_outputs(configure("[nmea]"))
    eventually(lambda: len(runs) >= 3)
    assert running.state("nmea") == "failing: ZeroDivisionError: division by zero"


def test_a_hung_output_holds_up_neither_positions_nor_the_stop(configure, run_outputs, stand_in, eventually):
    release, entered = threading.Event(), threading.Event()
    stand_in(lambda settings, feed: entered.set() or release.wait())
    running = run_outputs(configure("[nmea]"))
    assert entered.wait(60)
    for number in range(2000):
        running.post(Position(state="fix", cell=str(number)))
    eventually(lambda: (shown := running.board.current()) and shown.cell == "1999")
    running.stop()
    assert running.board.listeners == []
    release.set()


def test_a_feed_withholds_a_position_that_ran_out_during_a_suspend(monkeypatch):
    feed = Feed("test", Supervisor())
    feed.post(News(Position(state="fix", cell="7", valid_for=15)))
    assert feed.latest().position.cell == "7"
    later = feed._clock.now() + 16
    monkeypatch.setattr(feed._clock, "now", lambda: later)
    assert feed.latest().position.state == "stale"


def test_replayed_positions_reach_no_output_unless_allowed(surveyed, configure, start_daemon, wifiloc):
    with socket.create_server(("127.0.0.1", 0)) as broker:
        configure(f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.getsockname()[1]}\n[nmea]')
        start_daemon("--scanner", "simulated")
        lines = wifiloc("status").stdout.splitlines()
        assert [line.split()[0] for line in lines if "allow_replay = true" in line] == ["MQTT", "NMEA"]
        broker.setblocking(False)
        with pytest.raises(BlockingIOError):
            broker.accept()


def test_the_daemon_serves_and_stops_while_its_broker_is_silent(surveyed, configure, start_daemon):
    with socket.create_server(("127.0.0.1", 0)) as broker:
        configure(f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.getsockname()[1]}\ntls = true\nallow_replay = true')
        daemon = start_daemon("--scanner", "simulated", "--speed", 50)
        with broker.accept()[0], Client() as client:
            assert next(position for position in client if position.state == "fix")
            daemon.terminate()
            assert daemon.wait(60) == 0
    assert "Traceback" not in daemon.stderr.read()


def test_outputs_that_are_off_are_never_imported(surveyed, wifiloc, building, write_trace):
    trace = write_trace([building.scan(building.grid(6)[0])])
    done = wifiloc("daemon", "--replay", trace, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "wifiloc.agent.outputs.feed" in loaded
    assert not loaded & {"paho", "wifiloc.agent.outputs.broker", "geographiclib"}


def test_a_missing_extra_is_named(configure, run_outputs, eventually, monkeypatch, free_port):
    monkeypatch.setitem(sys.modules, "paho.mqtt", None)
    running = run_outputs(configure(f'[mqtt]\nhost = "127.0.0.1"\nport = {free_port()}'))
    eventually(lambda: "needs the `mqtt` extra" in running.state("mqtt"))


@pytest.mark.parametrize("line", ['host = "mqtt://me:hunter2@localhost"', 'host = "localhost"\npassword = "hunter2"'])
def test_a_password_in_the_settings_is_refused_and_not_repeated(configure, line):
    with pytest.raises(WifilocError, match="password") as caught:
        configure(f"[mqtt]\n{line}")
    assert "hunter2" not in str(caught.value)


def test_config_shows_the_password_file_and_not_the_password(configure, wifiloc, tmp_path):
    (tmp_path / "secret").write_text("hunter2")
    configure('[mqtt]\nhost = "localhost"\nusername = "me"\npassword_file = "secret"')
    shown = wifiloc("config", "--json").stdout
    assert json.loads(shown)["settings"]["mqtt"]["password_file"] == str(tmp_path / "secret")
    assert "hunter2" not in shown + wifiloc("config").stdout
