import asyncio
import http.client
import io
import json
import re
import shutil
import threading
from contextlib import ExitStack, closing, suppress
from typing import NamedTuple
from urllib.parse import urlsplit

import msgspec
import pytest
from PIL import Image, ImageDraw

from wifiloc.agent.daemon.main import Daemon
from wifiloc.agent.settings import Settings
from wifiloc.positioning.site.coverage import coverage
from wifiloc.positioning.site.editing import save_cells
from wifiloc.positioning.site.store import Store
from wifiloc.scanners.base import Scanner, ScannerOptions
from wifiloc.scanners.simulated import Spot

# The centres of the patches of one colour on the map's canvases, from left to right. It takes a landmark's colour, or
# the name of one of the page's own.
FIND_BLOBS = """async (name) => {
    await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
    const own = getComputedStyle(document.body).getPropertyValue(`--${name}`);
    const wanted = (own || { red: "#ff0000", green: "#00ff00", blue: "#0000ff" }[name]).match(/\\w\\w/g);
    const canvas = document.querySelector(own ? ".overlay" : ".ground");
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const blobs = [];
    for (let at = 0; at < data.length; at += 4) {
        if (data[at + 3] < 200 || wanted.some((hex, i) => Math.abs(data[at + i] - parseInt(hex, 16)) > 24)) continue;
        const [x, y] = [(at / 4) % canvas.width + 0.5, Math.floor(at / 4 / canvas.width) + 0.5];
        const blob = blobs.find((one) => Math.hypot(one.x / one.n - x, one.y / one.n - y) < 50);
        if (blob) Object.assign(blob, { x: blob.x + x, y: blob.y + y, n: blob.n + 1 });
        else blobs.push({ x, y, n: 1 });
    }
    const { left, top } = canvas.getBoundingClientRect();
    return blobs.map(({ x, y, n }) => [left + x / n, top + y / n]).sort((a, b) => a[0] - b[0]);
}"""
LANDMARKS = {"#f00": (6, 3), "#0f0": (18, 3), "#00f": (18, 9)}  # on a drawn plan of 24 by 12 m
PIXELS_A_METRE = 40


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
            data = msgspec.json.encode(body) if isinstance(body, dict) else body
            path = path if path.startswith("/") else f"/{self.token}/{path}"
            connection.request("GET" if body is None else "POST", path, data, headers)
            response = connection.getresponse()
            return Answer(response.status, response.read(), response.headers)

    def do(self, path, body=b""):
        answer = self.ask(path, body)
        assert answer.status < 300, answer.body
        return json.loads(answer.body)

    def place(self, picture, **how):
        self.do("plan", {"picture": self.do("upload", picture)["picture"], **how})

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
        return self.until(lambda state: not state["visit"]["scanning"])["visit"]

    def trained(self):
        return self.until(lambda state: not state["training"]["running"])["training"]


class Screen:
    """The page in a browser, used as a person would. Calling it with a selector gives that element."""

    def __init__(self, page):
        from playwright.sync_api import expect

        self.page, self._expect = page, expect

    def __call__(self, selector):
        return self.page.locator(selector)

    def open(self, server):
        self.page.goto(server.url)
        self._expect(self("#hint")).to_be_visible()

    def says(self, selector, text):
        """Whatever the marks that keep a name's direction to itself."""
        loose = "[\u2068\u2069]?".join(r"\s" if char == " " else re.escape(char) for char in text)
        self._expect(self(selector)).to_contain_text(re.compile(loose))
        self._expect(self(selector)).to_be_visible()

    def press(self, name):
        """The button of an open dialog, or else of the page."""
        front = self("dialog[open], body:not(:has(dialog[open]))")
        front.get_by_role("button", name=name, exact=True).tap()

    def menu(self, item):
        self.press("Menu")
        self.press(item)

    def touch(self, point):
        self.page.wait_for_timeout(500)  # sooner, it might be the second half of a double tap
        self.page.touchscreen.tap(*point)

    def centre(self, selector):
        box = self(selector).bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def blobs(self, colour):
        for _ in range(200):
            if found := self.page.evaluate(FIND_BLOBS, colour):
                return found
            self.page.wait_for_timeout(100)
        pytest.fail(f"the map shows nothing {colour}")

    def colour_at(self, point):
        return Image.open(io.BytesIO(self.page.screenshot())).convert("RGB").getpixel(tuple(map(int, point)))

    def on_plan(self, spot):
        """The screen's point for a spot of `drawn_plan`."""
        (left, bottom), (right, top) = self.blobs("red")[0], self.blobs("blue")[0]
        return left + (spot[0] - 6) / 12 * (right - left), bottom + (spot[1] - 3) / 6 * (top - bottom)

    def spot_at(self, point):
        """The coordinates that the page reads off a tap."""
        self.touch(point)
        self.says("#picked-detail", "at ")
        text = self("#picked-detail").inner_text()
        self.press("Cancel")
        return [float(part) for part in text.partition("at ")[2].partition(" m")[0].split(", ")]

    def load(self, file):
        self.page.set_input_files("#picture", {"name": "plan", "mimeType": "image/png", "buffer": file})

    def measure(self, metres):
        """From the red landmark to the green one."""
        self._expect(self("#measuring")).to_be_visible()
        for colour in ("red", "green"):
            self.touch(self.blobs(colour)[0])
        self("#metres").fill(metres)
        self.press("Set scale")

    def survey(self, name):
        self.press("Survey here")
        self.says("#outcome-text", f"scans in {name}")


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


@pytest.fixture
def drawn_plan():
    """A floor with `LANDMARKS`, inside a margin of so many metres."""

    def draw(kind="PNG", margin=0):
        image = Image.new("RGB", [(side + 2 * margin) * PIXELS_A_METRE for side in (24, 12)], "white")
        for colour, (x, y) in LANDMARKS.items():
            ImageDraw.Draw(image).circle([(at + margin) * PIXELS_A_METRE for at in (x, 12 - y)], 24, colour)
        image.save(file := io.BytesIO(), kind)
        return file.getvalue()

    return draw


@pytest.fixture
def find_blobs():
    return FIND_BLOBS


@pytest.fixture
def plan_cells(site):
    def plan(*cells):
        with Store.open(site, create=True) as store:
            save_cells(store, cells, "a plan")

    return plan


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


def open_tab(browser, **device):
    """The test fails if a script throws, or the content security policy blocks something."""
    context = browser.new_context(**device)
    context.set_default_timeout(60_000)
    page, faults = context.new_page(), []
    # Planned cells are grey like their labels, from which `FIND_BLOBS` could not tell them.
    page.add_init_script("onload = () => document.body.style.setProperty('--unsurveyed', '#806000')")
    page.on("pageerror", faults.append)
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    yield Screen(page)
    context.close()
    assert faults == []


@pytest.fixture
def phone(browser):
    yield from open_tab(browser, viewport={"width": 390, "height": 780}, has_touch=True, is_mobile=True)


@pytest.fixture
def laptop(browser):
    yield from open_tab(browser, viewport={"width": 1100, "height": 700})
