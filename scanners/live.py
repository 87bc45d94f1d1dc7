"""What the live scanners share: their clock, and the making of a scan."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable

from wifiloc.positioning import limits
from wifiloc.positioning.scan import Reading, Scan


def now() -> float:
    """Seconds on the clock that the kernel stamps readings with. It never jumps, and it runs on through a suspend."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def to_visit(wanted: Collection[int] | None, offered: frozenset[int]) -> list[int]:
    """The wanted channels that the radio has, or all of its channels if that leaves none."""
    return sorted(offered.intersection(wanted or ()) or offered)


def finished_scan(started: float, ended: float, channels: Iterable[int], readings: Iterable[Reading]) -> Scan:
    """`started` and `ended` are on the clock of `now`. Of too many readings, as in a beacon flood, the loudest stay."""
    possible = (reading for reading in readings if limits.WEAKEST_RSSI_DBM <= reading.rssi < 0)
    return Scan(
        time=round(time.time() - (now() - ended), 3),
        duration=round(ended - started, 3),
        channels=tuple(sorted(channels)),
        aps=sorted(possible, key=lambda reading: -reading.rssi)[: limits.MAX_APS_PER_SCAN],
    )
