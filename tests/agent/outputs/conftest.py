import asyncio
import os
import shutil
import socket
import threading
from contextlib import suppress

import pytest

from wifiloc.agent.daemon.board import Board
from wifiloc.agent.daemon.clock import Clock
from wifiloc.agent.outputs import base
from wifiloc.agent.settings import load_settings


@pytest.fixture(scope="session")
def program():
    """The path of a program; the test is skipped without it."""

    def find(name, package):
        path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
        return path or pytest.skip(f"{name} is not installed (Debian's package: {package})")

    return find


@pytest.fixture
def free_port():
    """Gives loopback ports that nothing listens on. Each stays bound, so that no other test is given it."""
    held = []

    def take():
        held.append(socket.socket())
        held[-1].setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held[-1].bind(("127.0.0.1", 0))
        return held[-1].getsockname()[1]

    yield take
    for one in held:
        one.close()


@pytest.fixture
def listens():
    def check(port):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    return check


@pytest.fixture
def configure(tmp_path, monkeypatch):
    """Makes this text the settings file, and returns the settings."""

    def write(text):
        (tmp_path / "wifiloc.toml").write_text(text)
        monkeypatch.setenv("WIFILOC_CONFIG", str(tmp_path / "wifiloc.toml"))
        return load_settings()

    return write


class Running:
    """The outputs as the daemon runs them, with positions that the test posts."""

    def __init__(self, settings, model, live):
        self.board, self.model = Board(Clock()), model
        self.outputs = base.Outputs(settings, self.board, live=live, model=lambda: self.model)
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(self.outputs.run())
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def _run(self):
        with suppress(asyncio.CancelledError):
            self._loop.run_until_complete(self._task)

    def post(self, position):
        self._loop.call_soon_threadsafe(self.board.post, position)

    def state(self, name):
        return self.outputs.states[name]

    def stop(self):
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._task.cancel)
            self._thread.join()
            self._loop.close()


@pytest.fixture
def run_outputs(monkeypatch):
    monkeypatch.setattr(base, "FIRST_RETRY_S", 0.05)
    monkeypatch.setattr(base, "LONGEST_RETRY_S", 0.2)
    started = []

    def start(settings, model=None, live=True):
        started.append(Running(settings, model, live))
        return started[-1]

    yield start
    for running in started:
        running.stop()
