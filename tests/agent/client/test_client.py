"""Both clients, against a scripted daemon and a real one."""

import asyncio
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from itertools import islice

import pytest

from wifiloc.agent import AsyncClient, Client, NoAnswer, NoDaemon
from wifiloc.agent.client import connection
from wifiloc.agent.protocol import Hello, line
from wifiloc.positioning import Position, WifilocError

HELLO = line(Hello(version="0", scanner="nl80211", site="/nowhere"))


def fix(room, valid_for=600.0):
    return line(Position(state="fix", room=room, valid_for=valid_for))


@pytest.fixture
def scripted(socket_path):
    """Serves each text to one connection and hangs up. With `hold`, the last one stays open and silent."""

    @contextmanager
    def serve(*texts, hold=False):
        def talk():
            for number, text in enumerate(texts, 1):
                with listener.accept()[0] as peer:
                    peer.sendall(text)
                    if hold and number == len(texts):
                        done.wait()

        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(socket_path))
            listener.listen()
            done, thread = threading.Event(), threading.Thread(target=talk, daemon=True)
            thread.start()
            yield
            done.set()

    return serve


@pytest.fixture(params=["blocking", "asyncio"])
def follow(request):
    """Iterates either client, and gives each position's room or state."""

    def blocking(**options):
        return (position.where or position.state for position in Client(**options))

    def in_asyncio(**options):
        async def step():
            return await anext(positions, None)

        with asyncio.Runner() as runner:
            positions = aiter(AsyncClient(**options))
            while position := runner.run(step()):
                yield position.where or position.state

    return blocking if request.param == "blocking" else in_asyncio


def test_positions_end_with_the_daemon_and_half_a_line_is_dropped(scripted, follow):
    with scripted(HELLO + fix("hall") + fix("den") + fix("attic")[:20]):
        assert list(follow()) == ["hall", "den"]


def test_no_daemon_is_an_error_unless_reconnecting(follow):
    with pytest.raises(NoDaemon, match="start one with"):
        next(follow())


def test_a_reconnecting_client_marks_each_gap_once(scripted, follow):
    rooms = follow(reconnect=True)
    assert next(rooms) == "stale"
    with scripted(HELLO + fix("hall"), b"", HELLO + fix("den")):
        assert list(islice(rooms, 4)) == ["hall", "stale", "den", "stale"]
    rooms.close()


def test_a_fix_that_runs_out_in_silence_turns_stale(scripted, follow, monkeypatch):
    monkeypatch.setattr(connection, "OVERDUE_S", 0)
    with scripted(HELLO + fix("hall", valid_for=0.05), hold=True):
        assert list(islice(follow(), 2)) == ["hall", "stale"]


def test_a_newer_daemons_additions_are_ignored(scripted, follow):
    with scripted(HELLO + b'{"type":"news"}\n{"type":"position","state":"fix","room":"den","height":2}\n'):
        assert list(follow()) == ["den"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"SSH-2.0\n", "does not speak"),
        (b'"\xff"\n', "does not speak"),
        (fix("hall"), "no greeting"),
        (HELLO + b'{"type":"position","state":7}\n', "does not speak"),
        (HELLO.replace(b'"protocol":1', b'"protocol":2'), "same version"),
    ],
)
def test_what_retrying_cannot_cure_is_raised_even_when_reconnecting(scripted, follow, text, message):
    with scripted(text, hold=True), pytest.raises(WifilocError, match=message):
        next(follow(reconnect=True))


def test_a_daemon_that_greets_and_freezes_gives_no_answer(scripted):
    with scripted(HELLO + fix("hall"), hold=True), Client() as client, pytest.raises(NoAnswer, match="frozen"):
        client.timeout = 0.05
        client.status()


def test_status_says_so_when_the_daemon_is_frozen(start_daemon, wifiloc):
    start_daemon("--scanner", "simulated").send_signal(signal.SIGSTOP)
    assert "frozen" in wifiloc("status").stdout
    with pytest.raises(NoAnswer):
        asyncio.run(AsyncClient(timeout=0.05).position())


def test_both_clients_ask_a_real_daemon(surveyed, start_daemon, follow):
    daemon = start_daemon("--scanner", "simulated", "--speed", 50)
    assert any(position.scans == 4 for position in Client())
    assert any(position.scans == 1 for position in islice(Client(untracked=True), 50))
    assert asyncio.run(AsyncClient().status()).scans >= 1
    assert Client().status().model_trained
    rooms = follow()
    assert next(rooms)
    daemon.terminate()
    list(rooms)
    with pytest.raises(NoDaemon):
        Client().position()


def test_the_blocking_client_imports_neither_asyncio_nor_numpy(scripted):
    program = "from wifiloc.agent import Client; import sys; print(Client().position().room, *sys.modules)"
    with scripted(HELLO + fix("hall")):
        room, *loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert room == "hall"
    assert not {"asyncio", "numpy"} & set(loaded)


def test_watch_and_wait_outlast_a_restart_of_a_live_daemon(scripted, spawn, wifiloc, socket_path):
    with scripted(HELLO + fix("hall") + fix("hall"), HELLO + fix("hall") + fix("den"), hold=True):
        watch = spawn("watch", "--changes")
        assert [watch.stdout.readline() for _ in range(4)] == ["hall\n", "stale\n", "hall\n", "den\n"]
        watch.kill()
    socket_path.unlink()
    with scripted(HELLO + fix("hall"), HELLO + fix("den"), hold=True):
        wifiloc("wait", "--room", "den")


def test_waiting_for_sweeps_ends_when_the_daemon_freezes(start_daemon):
    daemon = start_daemon("--scanner", "simulated")
    with Client() as client, pytest.raises(NoAnswer):
        daemon.send_signal(signal.SIGSTOP)
        list(client.messages(silence=0.1))
