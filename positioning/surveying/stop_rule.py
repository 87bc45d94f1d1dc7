"""When more scans of a cell would add little. benchmarks/surveying.py measures the rule."""

from __future__ import annotations

import math
from statistics import fmean, median, variance

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.scan import Scan
from wifiloc.positioning.site.coverage import least_scans
from wifiloc.positioning.surveying.scan_faults import fresh_levels

SETTLED_DB = 1.0  # a typical AP's mean level is known this well; the next step, or the next day, changes it more
MORE_SCANS = 4  # the most that an unsteady cell gets above the least
ROOM_TOUR_S = 20.0  # however quick the radio, walking round a room takes this long
MOST_SCANS = 30


class StopRule:
    def __init__(self, cell: Cell) -> None:
        self._least = least_scans(cell)
        self._is_room = cell.x is None
        self._levels: dict[str, list[float]] = {}
        self._durations: list[float] = []

    def add(self, scan: Scan) -> None:
        for bssid, level in fresh_levels(scan).items():
            self._levels.setdefault(bssid, []).append(level)
        if scan.duration:
            self._durations.append(scan.duration)

    @property
    def target(self) -> int:
        """How many scans the cell needs, by those so far."""
        variances = [variance(levels) for levels in self._levels.values() if len(levels) > 1]
        needed = math.ceil(median(variances) / SETTLED_DB**2) if variances else 0
        target = min(max(needed, self._least), self._least + MORE_SCANS)
        if self._is_room and self._durations:
            return max(target, math.ceil(min(ROOM_TOUR_S / fmean(self._durations), MOST_SCANS)))
        return target
