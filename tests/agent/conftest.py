"""Fixtures for the outputs and their readers."""

import asyncio
import getpass
import json
import os
import shutil
import socket
import subprocess
import threading
from contextlib import suppress

import pytest

from wifiloc.agent.daemon.board import Board
from wifiloc.agent.daemon.clock import Clock
from wifiloc.agent.daemon.supervisor import Supervisor
from wifiloc.agent.outputs import base
from wifiloc.agent.protocol import Status
from wifiloc.agent.settings import load_settings

PASSWORD = "correct horse"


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

    def __init__(self, settings, model, live, supervisor):
        self.board, self.model, self.status = Board(Clock()), model, Status(uptime=0, scans=0, clients=0)
        self.outputs = base.Outputs(
            settings, self.board, supervisor, live=live, model=lambda: self.model, status=lambda: self.status
        )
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

    def start(settings, model=None, live=True, supervisor=None):
        started.append(Running(settings, model, live, supervisor or Supervisor()))
        return started[-1]

    yield start
    for running in started:
        running.stop()


@pytest.fixture(scope="session")
def keys(program, tmp_path_factory):
    """An authority, the broker's and a device's certificates from it, and the broker's users."""
    openssl, passwd = program("openssl", "openssl"), program("mosquitto_passwd", "mosquitto")
    folder = tmp_path_factory.mktemp("keys")

    def make(name, *more):
        new = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN={name}"
        files = f"-keyout {name}.key -out {name}.crt"
        subprocess.run([openssl, *new.split(), *files.split(), *more], cwd=folder, check=True, capture_output=True)

    make("ca")
    for name in ("broker", "device"):
        make(name, "-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "subjectAltName=IP:127.0.0.1")
    (folder / "device.pem").write_text((folder / "device.crt").read_text() + (folder / "device.key").read_text())
    (folder / "users").touch(0o600)
    for user in ("pi", "reader"):
        subprocess.run([passwd, "-b", folder / "users", user, PASSWORD], check=True)
    (folder / "acl").write_text("user pi\ntopic readwrite #\nuser reader\ntopic read #\n")
    (folder / "password").write_text(f"{PASSWORD}\n")
    return folder


class Mosquitto:
    password = PASSWORD

    def __init__(self, request):
        for name in ("program", "keys", "background", "free_port", "listens", "eventually", "configure", "tmp_path"):
            setattr(self, name, request.getfixturevalue(name))
        self.plain, self.tls, self.mutual = self.free_port(), self.free_port(), self.free_port()
        certificates = f"cafile {self.keys}/ca.crt\ncertfile {self.keys}/broker.crt\nkeyfile {self.keys}/broker.key"
        (self.tmp_path / "mosquitto.conf").write_text(
            f"user {getpass.getuser()}\npassword_file {self.keys}/users\nacl_file {self.keys}/acl\n"
            f"listener {self.plain} 127.0.0.1\nlistener {self.tls} 127.0.0.1\n{certificates}\n"
            f"listener {self.mutual} 127.0.0.1\n{certificates}\nrequire_certificate true\n"
        )
        self.login = ["-h", "127.0.0.1", "-p", str(self.plain), "-u", "pi", "-P", PASSWORD]
        self.start()

    def stop(self):
        self.process.kill()
        self.process.wait()

    def reconfigure(self, lines):
        """The lines come after the plain listener's."""
        self.stop()
        conf, listener = self.tmp_path / "mosquitto.conf", f"listener {self.plain} 127.0.0.1\n"
        conf.write_text(conf.read_text().replace(listener, f"{listener}{lines}\n"))
        self.start()

    def retained(self, topic):
        """Its payload, or None."""
        until = self.listen()
        self.publish("end", "of what is retained", "--retain")
        seen = dict(until("end"))
        self.publish("end", "again")
        return (seen | dict(until("end", "again"))).get(topic)

    def start(self):
        conf = self.tmp_path / "mosquitto.conf"
        self.process = self.background(self.program("mosquitto", "mosquitto"), "-c", conf, stderr=subprocess.DEVNULL)
        self.eventually(lambda: self.listens(self.mutual))

    def settings(self, **changes):
        table = {
            "host": "127.0.0.1",
            "port": self.tls,
            "ca_file": str(self.keys / "ca.crt"),
            "username": "pi",
            "password_file": str(self.keys / "password"),
        } | changes
        lines = [f"{key} = {json.dumps(value)}" for key, value in table.items() if value is not None]
        return self.configure("\n".join(['device = "pi"', "[mqtt]", *lines]))

    def publish(self, topic, payload, *more):
        publisher = self.program("mosquitto_pub", "mosquitto-clients")
        subprocess.run([publisher, *self.login, "-q", "1", "-t", topic, "-m", payload, *more], check=True)

    def listen(self, seconds=60):
        """Subscribes to everything. Returns a function that gives the messages up to a wanted one, as pairs."""
        subscriber = self.program("mosquitto_sub", "mosquitto-clients")
        lines = self.background(subscriber, *self.login, "-t", "#", "-v", "-W", seconds, stdout=subprocess.PIPE).stdout

        def until(topic, payload=None):
            seen = []
            for line in lines:
                seen.append(tuple(line.rstrip("\n").split(" ", 1)))
                if seen[-1][0] == topic and payload in (None, seen[-1][1]):
                    return seen
            pytest.fail(f"no {topic} among {seen}")

        return until


@pytest.fixture
def mosquitto(request):
    return Mosquitto(request)
