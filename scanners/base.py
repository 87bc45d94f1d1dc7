"""The Scanner seam: an async context manager that yields scans."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Collection
from pathlib import Path
from typing import NamedTuple, Self

from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.scan import Scan

SCAN_DEADLINE_S = 45.0  # `scan` returns or raises within this; a connected radio may take 30 s to sweep three bands


class RadioUnavailable(WifilocError):
    """The radio cannot scan now. The daemon leaves the scanner, waits, and enters a new one."""

    def __init__(self, reason: str, fix: str | None = None) -> None:
        super().__init__(f"{reason}: {fix}" if fix else reason)
        self.reason = reason
        self.fix = fix


class EndOfScans(Exception):
    """A recording is over."""


class ScannerOptions(NamedTuple):
    interface: str | None = None  # None lets the scanner find one
    active: bool = False  # send probe requests: quicker, but it broadcasts the device's address
    path: Path | None = None  # the file to replay
    quality_scale: str | None = None  # of a replayed whereami folder
    speed: float = 1.0  # of a replay or simulation, as a multiple of real time
    loop: bool = False


class Scanner(ABC):
    live = True  # it hears the real surroundings, now
    paced = False  # scans come when they come (a recording, other programs' scans), so callers do not wait between them
    interface: str | None = None
    driver: str | None = None  # the kernel's name for it, once entered and if known
    smooths_levels = False  # the driver passes off old readings as new
    offered: frozenset[int] | None = None  # the channels that this radio can scan, in MHz, once entered and if known
    notice: str | None = None  # what the user should know of how it is working, with the way to improve it

    def __init__(self, options: ScannerOptions) -> None:
        self.options = options

    async def __aenter__(self) -> Self:
        """Take the radio, or raise RadioUnavailable."""
        return self

    async def __aexit__(self, *exception: object) -> None:
        """Leave the radio as it was found."""
        return

    @abstractmethod
    async def scan(self, channels: Collection[int] | None = None) -> Scan | None:
        """Scan these channels (MHz), or all. The result's `channels` says which were really covered.

        A live scan has `time`, `duration` and `channels`, and only readings heard during it. None means that nothing
        came within the deadline and nothing is wrong. Raises RadioUnavailable or EndOfScans.
        """

    async def start_sweep(self) -> None:
        """The daemon calls this, and then `continue_sweep` until the sweep is whole, with other scans in between."""
        return

    async def continue_sweep(self) -> Scan | None:
        """The sweep, or None if it is not whole yet. By default, all of it is scanned at once."""
        return await self.scan()

    async def link_signal(self) -> float | None:
        """The signal of the radio's connection in dBm, if it has one. The daemon asks each second, also in a scan."""
        return None

    def is_sweep(self, scan: Scan) -> bool:
        """Whether this scan covered all that the radio can."""
        return self.offered is None or scan.channels is None or self.offered.issubset(scan.channels)

    async def __aiter__(self) -> AsyncIterator[Scan]:
        try:
            while True:
                if (scan := await self.scan()) is not None:
                    yield scan
        except EndOfScans:
            return
