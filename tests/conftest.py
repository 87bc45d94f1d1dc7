import math
import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
import pytest
from hypothesis import settings
from msgspec.structs import replace

from wifiloc.positioning.model.training import train
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.store import Store
from wifiloc.scanners.simulated import Building, Spot

ROOT = Path(__file__).parent.parent
COMMAND = Path(sys.executable).with_name("wifiloc")

# A run in the background ignores Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val, argname):
    """Packed bytes hold the time, so two workers would give one test two names."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session")
def shared():
    """The folder of public surveys (data/) and sample files (samples/), which the repository does not carry."""
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the public data is not beside the checkout")
    return folder


@pytest.fixture(autouse=True)
def private_environment(tmp_path_factory, monkeypatch):
    """No test, nor a command that it starts, can reach the user's own settings, site or daemon."""
    home = tmp_path_factory.mktemp("h")
    for name in [name for name in os.environ if name.startswith("WIFILOC_")] + ["NOTIFY_SOCKET"]:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("WIFILOC_CONFIG", os.devnull)
    monkeypatch.setenv("WIFILOC_SITE", str(home / "site"))
    monkeypatch.setenv("WIFILOC_SOCKET", str(home / "s"))
    for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(home))


@pytest.fixture
def site(private_environment):
    """The site that commands use by default; it does not exist yet."""
    return Site(Path(os.environ["WIFILOC_SITE"]))


@pytest.fixture
def socket_path(private_environment):
    """The socket that commands use by default."""
    return Path(os.environ["WIFILOC_SOCKET"])


@pytest.fixture
def building():
    return Building()


@pytest.fixture
def surveyed(site, building):
    """The default site, with the simulated building surveyed and trained."""
    with Store.open(site, create=True) as store:
        add_scans(store, building.survey())
    train(site)
    return site


@pytest.fixture
def write_trace(tmp_path):
    """Writes scans, or dicts, to a trace and returns its path."""

    def write(scans, name="trace.jsonl"):
        path = tmp_path / name
        path.write_bytes(b"".join(msgspec.json.encode(scan) + b"\n" for scan in scans))
        return path

    return write


@pytest.fixture
def wifiloc():
    """Runs the installed command, and checks its exit status (`status=None`: any) and that it shows no traceback."""

    def run(*words, status=0, **options):
        done = subprocess.run([COMMAND, *map(str, words)], capture_output=True, text=True, timeout=240, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert status in (None, done.returncode), done.stderr
        return done

    return run


@pytest.fixture
def background():
    """Starts a program. It is killed when the test ends."""
    started = []

    def start(*words, **options):
        started.append(subprocess.Popen(list(map(str, words)), **{"text": True} | options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        with process:
            process.wait()


@pytest.fixture
def spawn(background):
    """Starts the command in the background, with pipes."""
    return partial(background, COMMAND, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


@pytest.fixture
def start_daemon(spawn):
    """Starts `wifiloc daemon` on the default socket, and returns once it listens."""

    def start(*words, **options):
        process = spawn("daemon", *words, **options)
        lines = []
        for line in process.stderr:
            if line.startswith("listening on"):
                return process
            lines.append(line)
        pytest.fail(f"the daemon did not start: {''.join(lines)}")

    return start


@pytest.fixture
def eventually():
    """Waits until a function returns something true, and returns that."""

    def wait(condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, "waited in vain"
            time.sleep(0.02)
        return result

    return wait


class Flat:
    """Six rooms without coordinates, a router with two bands, and some neighbours' APs through the walls."""

    def __init__(self, neighbours, seed=3):
        self.building = building = Building(seed, columns=3, rows=2, room_size=4, aps=0)
        self.chance = np.random.default_rng(seed)
        around = enumerate(self.chance.uniform(0, math.tau, neighbours).tolist())
        self.neighbours = [
            building.new_ap(n)._replace(x=6 + 11 * math.cos(a), y=4 + 9 * math.sin(a)) for n, a in around
        ]
        self.router(10)

    def router(self, number, x=2, y=2):
        """Puts this router in place of the last one, and returns its BSSIDs."""
        low, high = (self.building.new_ap(number + n)._replace(x=x, y=y + n / 10, ssid="home") for n in (0, 1))
        self.building.aps = [low._replace(freq=2412), high._replace(freq=5180), *self.neighbours]
        return [low.bssid, high.bssid]

    def spot_in(self, room):
        return Spot(*((np.array(divmod(room, 3))[::-1] + self.chance.uniform(0.15, 0.85, 2)) * 4).tolist())

    def survey(self, rooms=range(6), scans=15):
        """Labelled scans from all over each room."""
        self.building.time += 600
        spots = [(room, self.spot_in(room)) for room in rooms for _ in range(scans)]
        return [replace(self.building.scan(spot), cell=f"room {room}") for room, spot in spots]

    def stays(self, count, scans=15):
        """Scans at rest in one room after another, each with its true cell."""
        rooms = self.chance.integers(6, size=count).tolist()
        stays = [(room, self.building.scans(self.spot_in(room), scans)) for room in rooms]
        return [replace(scan, cell=f"room {room}") for room, stay in stays for scan in stay]


@pytest.fixture(scope="session")
def flat():
    return Flat
