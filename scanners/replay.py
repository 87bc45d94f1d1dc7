"""Plays a file of scans at the pace it was recorded."""

from __future__ import annotations

import asyncio
from collections.abc import Collection, Iterator

from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.scan import Scan
from wifiloc.scanners.base import EndOfScans, Scanner, ScannerOptions
from wifiloc.scanners.formats import ReadOptions, ScanFile

UNTIMED_PAUSE_S = 1.0  # between scans that have no time, or whose time runs backwards
LONGEST_PAUSE_S = 10.0  # a recording's breaks, between cells or days, are not sat through


class ReplayScanner(Scanner):
    live = False
    paced = True

    def __init__(self, options: ScannerOptions) -> None:
        super().__init__(options)
        self._scans = self._play()
        self._last: Scan | None = None

    async def scan(self, channels: Collection[int] | None = None) -> Scan:
        scan = next(self._scans, None)
        if scan is None:
            raise EndOfScans
        await asyncio.sleep(self._pause_before(scan) / self.options.speed)
        self._last = scan
        return scan

    def _pause_before(self, scan: Scan) -> float:
        if self._last is None:
            return 0.0
        if scan.time is None or self._last.time is None or scan.time < self._last.time:
            return UNTIMED_PAUSE_S
        return min(scan.time - self._last.time, LONGEST_PAUSE_S)

    def _play(self) -> Iterator[Scan]:
        if self.options.path is None:
            raise WifilocError("the replay scanner needs a file: use --replay FILE")
        if str(self.options.path) == "-" or self.options.path.is_fifo():
            # Waiting for its next line would hold up every client.
            raise WifilocError("the daemon replays files, not pipes: save the scans first, or use `locate --track`")
        while True:
            file = ScanFile(self.options.path, ReadOptions(quality_scale=self.options.quality_scale))
            yield from file
            if not (self.options.loop and file.scans):
                return
