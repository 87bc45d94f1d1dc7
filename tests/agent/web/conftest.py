import asyncio
import http.client
import io
import json
import shutil
import threading
from contextlib import ExitStack, closing, suppress
from typing import NamedTuple
from urllib.parse import urlsplit

import pytest
from PIL import Image

from wifiloc.agent.daemon.main import Daemon
from wifiloc.agent.settings import Settings
from wifiloc.positioning.site.coverage import coverage
from wifiloc.positioning.site.store import Store
from wifiloc.scanners.base import Scanner, ScannerOptions
from wifiloc.scanners.simulated import Spot


class Carried(Scanner):
    """A device that a test carries through the simulated building, and can make silent or deaf."""

    live = False
    paced = True

    def __init__(self, building):
        super().__init__(ScannerOptions())
        self.building, self.spot = building, Spot(3, 3)
        self.silent = self.deaf = False

    async def scan(self, channels=None):
        await asyncio.sleep(0.04)
        if self.silent:
            return None
        scan = self.building.scan(self.spot)
        if self.deaf:
            scan.aps = []
        return scan


class Running:
    """A daemon in a thread, so that the test can reach its scanner."""

    def __init__(self, settings, scanner):
        self._ready = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=(self._run(settings, scanner),), daemon=True)
        self._thread.start()
        assert self._ready.wait(60)

    async def _run(self, settings, scanner):
        daemon = Daemon(settings, "simulated", lambda: scanner)
        self._task = asyncio.create_task(daemon.run())
        await daemon.listening.wait()
        self._ready.set()
        with suppress(asyncio.CancelledError):
            await self._task

    def stop(self):
        if self._thread.is_alive():
            self._task.get_loop().call_soon_threadsafe(self._task.cancel)
            self._thread.join()


class Answer(NamedTuple):
    status: int
    body: bytes
    headers: http.client.HTTPMessage


class Server:
    """A running `wifiloc web`, reached on loopback."""

    def __init__(self, process):
        self.process = process
        self.printed = process.stdout.readline().strip()
        assert self.printed, process.stderr.read()
        parts = urlsplit(self.printed)
        self.port, self.token = parts.port, parts.path.strip("/")
        self.url = f"http://127.0.0.1:{self.port}/{self.token}/"

    def connect(self):
        return closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60))

    def ask(self, path, body=None, **headers):
        """A POST if there is a body. A path that begins with a slash goes without the token."""
        with self.connect() as connection:
            data = json.dumps(body) if isinstance(body, dict) else body
            path = path if path.startswith("/") else f"/{self.token}/{path}"
            connection.request("GET" if body is None else "POST", path, data, headers)
            response = connection.getresponse()
            return Answer(response.status, response.read(), response.headers)

    def do(self, path, body=b""):
        answer = self.ask(path, body)
        assert answer.status < 300, answer.body

    def site(self):
        return json.loads(self.ask("site").body)

    def until(self, condition):
        """The first live state that meets the condition."""
        with self.connect() as connection:
            connection.request("GET", f"/{self.token}/live")
            states = (json.loads(line[5:]) for line in connection.getresponse() if line.strip())
            return next(state for state in states if condition(state))

    def survey(self, **cell):
        self.do("visit", cell)
        return self.until(lambda state: state["visit"]["state"] == "over")["visit"]

    def trained(self):
        return self.until(lambda state: not state["training"]["running"])["training"]


@pytest.fixture
def device(building):
    return Carried(building)


@pytest.fixture
def run_daemon(device, site, socket_path):
    with ExitStack() as stack:

        def run(folder=site.folder):
            stack.callback((running := Running(Settings(site=folder, socket=socket_path), device)).stop)
            return running

        yield run


@pytest.fixture
def start_web(spawn, socket_path, monkeypatch):
    """Starts `wifiloc web` on a free port. `before` are the flags in front of the command."""
    monkeypatch.setenv("TMPDIR", str(socket_path.parent))  # a killed server leaves its own daemon's folder behind
    return lambda *words, before=(): Server(spawn(*before, "web", "--port", 0, *words))


@pytest.fixture
def server(run_daemon, start_web, socket_path):
    run_daemon()
    return start_web(before=("--socket", socket_path))


@pytest.fixture
def stored(site):
    """The site's cells by name, each with its number of scans."""

    def read():
        with Store.open(site) as store:
            return {one.cell.name: one for one in coverage(store)}

    return read


@pytest.fixture
def picture():
    def make(size=(800, 400), kind="PNG", mode="RGB", colour="white", **options):
        Image.new(mode, size, colour).save(file := io.BytesIO(), kind, **options)
        return file.getvalue()

    return make


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def phone(browser):
    """A phone's browser tab. The test fails if a script throws, or the content security policy blocks something."""
    context = browser.new_context(viewport={"width": 390, "height": 780}, has_touch=True, is_mobile=True)
    context.set_default_timeout(60_000)
    page, faults = context.new_page(), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    yield page
    context.close()
    assert faults == []
