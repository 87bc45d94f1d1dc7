"""A device that walks through the simulated building."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Collection, Iterator
from itertools import cycle, pairwise

from wifiloc.positioning.scan import Scan
from wifiloc.scanners.base import Scanner, ScannerOptions
from wifiloc.scanners.simulated.building import Building, Device, Spot

STEP_S = 3.0  # between scans
STEPS_PER_ROOM = 3  # to the next room, at an amble
SCANS_AT_REST = 3
REMEMBERED_SPOTS = 256
WALKER = Device("simulated walker", gain=-4.0)  # not the device that surveyed


class SimulatedScanner(Scanner):
    live = False
    paced = True

    def __init__(self, options: ScannerOptions, building: Building | None = None) -> None:
        super().__init__(options)
        self.building = building or Building()
        self.offered = frozenset(WALKER.channels)
        self.spots: Iterator[Spot] = cycle(tour(self.building))
        self._visited: deque[tuple[float, Spot]] = deque(maxlen=REMEMBERED_SPOTS)  # each scan's end, and its spot

    async def scan(self, channels: Collection[int] | None = None) -> Scan:
        await asyncio.sleep(STEP_S / self.options.speed)
        spot, started = next(self.spots), self.building.time
        scan = self.building.scan(spot, WALKER, channels)
        self.building.time = scan.time = started + max(STEP_S, scan.duration or 0)
        self._visited.append((scan.time, spot))
        return scan

    def spot_at(self, time: float) -> Spot:
        """Where the device really was during the recent scan that spans this time."""
        return next(spot for ended, spot in self._visited.copy() if round(ended, 3) >= time)


def tour(building: Building) -> list[Spot]:
    """Round the ground floor's outer rooms, resting in each."""
    size, last_row = building.room_size, building.rows - 1
    rooms = [(column, 0) for column in range(building.columns)]
    rooms += [(column, last_row) for column in reversed(range(building.columns))]
    centres = [((column + 0.5) * size, (row + 0.5) * size) for column, row in rooms]
    spots = []
    for (x, y), (next_x, next_y) in pairwise([*centres, centres[0]]):
        shares = [0.0] * SCANS_AT_REST + [step / STEPS_PER_ROOM for step in range(1, STEPS_PER_ROOM)]
        spots += [Spot(x + share * (next_x - x), y + share * (next_y - y)) for share in shares]
    return spots
