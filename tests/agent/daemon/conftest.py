"""A daemon in the simulated building, on a clock that jumps over every wait."""

import asyncio
import selectors

import pytest

from wifiloc.agent.daemon.main import Daemon
from wifiloc.agent.daemon.supervisor import Supervisor
from wifiloc.agent.settings import load_settings
from wifiloc.scanners import RadioUnavailable, Scanner, ScannerOptions
from wifiloc.scanners.simulated import Device, Spot
from wifiloc.scanners.simulated.building import START_TIME

LOBBY = Spot(3, 3)


class SkippingSelector(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        ready = super().select(0)
        self.now += 0 if ready else timeout
        return ready


class World(Supervisor):
    """A radio, a clock and systemd, all under the test's control."""

    def __init__(self, building):
        super().__init__()
        self.building, self.spot, self.device = building, LOBBY, Device()
        self.fault, self.live = None, True
        self.suspended = self.wall_clock = 0.0
        self.requests, self.positions, self.signs_of_life = [], [], []
        self.selector = SkippingSelector()

    def now(self):
        return self.selector.now + self.suspended

    def slept(self):
        return self.suspended

    def alive(self):
        self.signs_of_life.append(self.selector.now)

    def run(self, story):
        async def main():
            self.daemon = Daemon(load_settings(), "test", lambda: Radio(self), self, self)
            self.daemon.board.listeners.append(lambda position, _: self.positions.append(position))
            running = asyncio.create_task(self.daemon.run())
            await story()
            assert not running.done(), running.exception()

        loop = asyncio.SelectorEventLoop(self.selector)
        loop.time = lambda: self.selector.now
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(main())

    @property
    def shown(self):
        return self.daemon.board.current()

    async def seconds_until(self, condition):
        start = self.now()
        while not condition():
            assert self.now() - start < 3600
            await asyncio.sleep(0.1)
        return self.now() - start


class Radio(Scanner):
    def __init__(self, world):
        super().__init__(ScannerOptions())
        self.world, self.live = world, world.live
        self.offered = frozenset(world.device.channels)

    async def scan(self, channels=None):
        world = self.world
        if world.fault == "hang":
            await asyncio.sleep(1e9)
        if world.fault:
            raise RadioUnavailable(world.fault, "switch it on")
        world.requests.append(channels)
        scan = world.building.scan(world.spot, world.device, channels)
        await asyncio.sleep(scan.duration)
        scan.time = START_TIME + world.now() + world.wall_clock
        return scan


@pytest.fixture
def world(surveyed, building):
    return World(building)


@pytest.fixture
def new_world():
    return World
