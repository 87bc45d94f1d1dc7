"""The daemon as a process, seen through its socket."""

import json
import re
import shutil
import signal
import socket
import stat
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from wifiloc.agent.daemon.clients import MAX_CLIENTS

SIMULATED = ("--scanner", "simulated", "--speed", 100)


@contextmanager
def connected(path):
    with socket.socket(socket.AF_UNIX) as client:
        client.settimeout(60)
        client.connect(str(path))
        with client.makefile("rb") as lines:
            yield client, map(json.loads, lines)


def first(messages, **wanted):
    return next(message for message in messages if wanted.items() <= message.items())


def status(path):
    with connected(path) as (client, messages):
        client.sendall(b'{"type": "status"}\n')
        return first(messages, type="status")


def test_a_silent_client_gets_a_greeting_then_positions(surveyed, start_daemon, socket_path):
    start_daemon(*SIMULATED)
    with connected(socket_path) as (client, messages):
        client.shutdown(socket.SHUT_WR)
        hello, *positions = islice(messages, 20)
    assert {
        "type": "hello",
        "protocol": 1,
        "scanner": "simulated",
        "site": str(surveyed.folder),
    }.items() <= hello.items()
    assert {position["type"] for position in positions} == {"position"}
    fields = {"time", "state", "cell", "room", "x", "y", "floor", "radius", "confidence", "scans", "aps", "valid_for"}
    assert fields <= first(positions, state="fix").keys()
    assert stat.S_IMODE(socket_path.stat().st_mode) == 0o600


def test_a_stalled_reader_is_dropped_and_the_others_miss_nothing(surveyed, start_daemon, socket_path, eventually):
    start_daemon("--scanner", "simulated", "--speed", 400)
    with connected(socket_path) as (stalled, _), connected(socket_path) as (client, messages):
        times = []
        for message in messages:
            if message["type"] == "position":
                times.append(message["time"])
                if len(times) % 50 == 0:
                    client.sendall(b'{"type": "status"}\n')
            elif message["type"] == "status" and message["clients"] == 1:
                break
        else:
            pytest.fail("the reader that kept up was dropped")
        assert {round(later - earlier, 3) for earlier, later in zip(times, times[1:], strict=False)} == {4.18}  # noqa: RUF007
        eventually(lambda: not stalled.recv(1 << 20))


def test_without_a_model_it_serves_sweeps_and_then_takes_up_the_first_model(start_daemon, socket_path, wifiloc):
    start_daemon(*SIMULATED)
    with connected(socket_path) as (client, messages):
        assert "wifiloc survey" in first(messages, state="no-model")["reason"]
        client.sendall(b'{"type": "scans"}\n')
        assert len(first(messages, type="scan")["scan"]["channels"]) == 38
    assert "not hearing real Wi-Fi" in wifiloc("survey", "--cell", 42, status=1).stderr
    wifiloc("--socket", socket_path, "survey", "--cell", 42, "--scans", 40)
    with connected(socket_path) as (_, messages):
        assert first(messages, state="fix")["cell"] == "42"


def test_untracked_fixes_are_those_of_single_scans(surveyed, building, write_trace, start_daemon, socket_path, wifiloc):
    trace = write_trace(building.scan(spot) for spot in building.grid(2)[:12])
    alone = {p["time"]: p for p in map(json.loads, wifiloc("locate", "--replay", trace, "--json").stdout.splitlines())}
    start_daemon("--replay", trace, "--speed", 200, "--loop")
    with connected(socket_path) as (client, messages):
        client.sendall(b'{"type": "untracked"}\n{"type": "status"}\n')
        first(messages, type="status")
        for position in islice(messages, 12):
            del position["valid_for"]
            assert position == alone[position["time"]]


def test_a_replay_ends_by_itself(surveyed, building, write_trace, wifiloc, socket_path):
    wifiloc("daemon", "--replay", write_trace(building.scans(building.grid(6)[0], 3)), "--speed", 100)
    assert not socket_path.exists()


def test_a_bad_replay_names_its_line(surveyed, write_trace, wifiloc):
    trace = write_trace([{"aps": []}, {"aps": 3}])
    assert f"{trace}, line 2" in wifiloc("daemon", "--replay", trace, status=1).stderr


def test_a_pipe_is_not_replayed(wifiloc):
    assert "not pipes" in wifiloc("daemon", "--replay", "-", input="", status=1).stderr


def test_a_live_socket_is_kept_and_a_leftover_one_replaced(start_daemon, socket_path, wifiloc):
    daemon = start_daemon(*SIMULATED)
    assert "already running" in wifiloc("daemon", *SIMULATED, status=1).stderr
    assert status(socket_path)["type"] == "status"
    daemon.kill()
    daemon.wait()
    assert socket_path.is_socket()
    daemon = start_daemon(*SIMULATED)
    with connected(socket_path) as (_, messages):
        next(messages)
        daemon.send_signal(signal.SIGTERM)
        list(messages)
    assert (daemon.wait(), daemon.stderr.read(), socket_path.exists()) == (0, "", False)


def test_a_deleted_socket_is_made_again_and_its_clients_stay(start_daemon, socket_path, eventually):
    daemon = start_daemon(*SIMULATED)
    with connected(socket_path) as (client, messages):
        next(messages)
        socket_path.unlink()
        assert next(line for line in daemon.stderr if str(socket_path) in line) == f"{socket_path} was deleted\n"
        assert next(daemon.stderr).startswith("listening on")
        assert status(socket_path)["type"] == "status"
        client.sendall(b'{"type": "status"}\n')
        assert first(messages, type="status")
    assert stat.S_IMODE(socket_path.stat().st_mode) == 0o600


def test_a_daemon_whose_path_was_taken_says_so_and_leaves_it_alone(start_daemon, socket_path):
    daemon = start_daemon(*SIMULATED)
    with socket.socket(socket.AF_UNIX) as other:
        other.bind(f"{socket_path}2")
        other.listen()
        socket_path.with_name(f"{socket_path.name}2").replace(socket_path)
        assert daemon.wait(60) == 1
        assert "already running" in daemon.stderr.read()
        assert socket_path.is_socket()


def test_another_file_is_never_replaced_by_the_socket(socket_path, wifiloc):
    socket_path.write_text("notes")
    assert "not a socket" in wifiloc("daemon", *SIMULATED, status=1).stderr
    assert socket_path.read_text() == "notes"


def test_clients_past_the_limit_are_told_and_closed_ones_free_their_slots(start_daemon, socket_path, eventually):
    start_daemon(*SIMULATED)
    with ExitStack() as stack:
        for _ in range(MAX_CLIENTS):
            assert next(stack.enter_context(connected(socket_path))[1])["type"] == "hello"
        with connected(socket_path) as (_, messages):
            assert [message["type"] for message in messages] == ["error"]

    def only_this_client():
        with suppress(StopIteration, ConnectionError):
            return status(socket_path)["clients"] == 1

    eventually(only_this_client)


def test_an_endless_request_is_cut_off(start_daemon, socket_path):
    start_daemon(*SIMULATED)
    with connected(socket_path) as (client, messages):
        client.sendall(b"x" * 5000)
        assert "4096 bytes" in first(messages, type="error")["reason"]
        assert list(messages) == []


def test_any_request_gets_an_answer_or_an_error(start_daemon, socket_path):
    daemon = start_daemon(*SIMULATED)
    values = st.recursive(st.none() | st.floats() | st.text(), lambda inner: st.dictionaries(st.just("type"), inner))

    valid = st.sampled_from([b'{"type": "untracked"}', b' {"type":"scans"} \r'])
    others = st.binary(max_size=200) | values.map(lambda value: json.dumps(value).encode()) | st.just(b"[" * 3000)
    others = others.filter(lambda request: not re.search(b"status|untracked|scans", request))

    @given(valid, others, st.integers(0, 60))
    @settings(suppress_health_check=[HealthCheck.too_slow])
    def ask(good, bad, cut):
        requests = b"\n".join([good, bad, b'{"type": "status"}\n'])
        with connected(socket_path) as (client, messages):
            client.sendall(requests[:cut])
            client.sendall(requests[cut:])
            errors = 0
            while (kind := next(messages)["type"]) != "status":
                errors += kind == "error"
        assert errors == sum(bool(line.strip()) for line in bad.split(b"\n"))

    ask()
    daemon.terminate()
    assert "Traceback" not in daemon.stderr.read()


@pytest.mark.skipif(not shutil.which("socat"), reason="socat is not installed")
def test_socat_prints_positions_of_a_real_trace(shared, wifiloc, start_daemon, socket_path):
    wifiloc("import", shared / "data/mannheim.survey.jsonl.xz")
    wifiloc("train")
    start_daemon("--replay", shared / "data/mannheim.test.jsonl.xz", "--speed", 50, "--loop")
    with subprocess.Popen(["socat", "-u", f"UNIX-CONNECT:{socket_path}", "-"], stdout=subprocess.PIPE) as socat:
        messages = [json.loads(line) for line in islice(socat.stdout, 30)]
        socat.terminate()
    assert sum(message.get("state") == "fix" for message in messages) > 20
