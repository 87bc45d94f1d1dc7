"""What the scanners of a real radio share: their clock, and sweeps that are made piece by piece."""

from __future__ import annotations

import time
from abc import abstractmethod
from collections.abc import Collection, Iterable
from typing import NamedTuple

from msgspec.structs import replace

from wifiloc.positioning import limits
from wifiloc.positioning.scan import Reading, Scan
from wifiloc.scanners import ieee80211
from wifiloc.scanners.base import SCAN_DEADLINE_S, RadioUnavailable, Scanner

SUSPEND_S = 2.0  # the two clocks part only in a suspend; less than this is the time between reading them
LONGEST_PIECE_S = 8.0  # a piece takes under 2 s, unless the radio has other work or its driver is stuck
LAST_PIECE_S = SCAN_DEADLINE_S - LONGEST_PIECE_S - 1  # into a scan; no piece begins later
SWEEP_PATIENCE_S = 60.0  # then a sweep is overdue, and does without the 6 GHz channels that few APs use
LONGEST_SWEEP_S = 600.0  # a sweep visits a channel again if its visit is older


def now() -> float:
    """Seconds on the clock that the kernel stamps readings with. It never jumps, and it runs on through a suspend."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def slept() -> float:
    """Seconds spent suspended since boot."""
    return now() - time.monotonic()


class Piece(NamedTuple):
    """What the radio heard on some channels in one go. Times are on the clock of `now`."""

    started: float
    ended: float
    channels: frozenset[int]
    readings: list[Reading]  # their ages count back from `ended`

    def only(self, channels: Iterable[int]) -> Piece:
        kept = self.channels.intersection(channels)
        return self._replace(channels=kept, readings=[reading for reading in self.readings if reading.freq in kept])


def joined(pieces: Collection[Piece]) -> Scan:
    """Pieces as one scan. An AP that was heard twice keeps its later reading. In a beacon flood, the loudest stay."""
    ended = max(piece.ended for piece in pieces)
    latest = {
        reading.bssid: replace(reading, age=round((reading.age or 0.0) + ended - piece.ended, 3))
        for piece in sorted(pieces, key=lambda piece: piece.ended)
        for reading in piece.readings
        if limits.WEAKEST_RSSI_DBM <= reading.rssi < 0
    }
    spans = [ended - piece.started for piece in pieces] + [reading.age or 0.0 for reading in latest.values()]
    return Scan(
        time=round(time.time() - (now() - ended), 3),
        duration=round(max(spans), 3),
        channels=tuple(sorted({freq for piece in pieces for freq in piece.channels})),
        aps=sorted(latest.values(), key=lambda reading: -reading.rssi)[: limits.MAX_APS_PER_SCAN],
    )


class RadioScanner(Scanner):
    """Subclasses visit channels. Every visit that they `record` counts towards the sweep that is under way."""

    offered: frozenset[int]
    _visits: dict[int, Piece] | None = None  # the sweep so far: the latest visit to each channel

    @abstractmethod
    async def learn_channels(self) -> None:
        """Set `offered`. The regulatory domain opens and closes channels as the device travels or joins a network."""

    @abstractmethod
    async def scan_channels(self, channels: list[int]) -> list[Piece]:
        """Enough for a position, as a rule from these channels."""

    @abstractmethod
    async def visit_some(self, channels: list[int]) -> None:
        """Visit the first few of these channels, if the radio is free. Drop from `offered` any that it refuses."""

    async def scan(self, channels: Collection[int] | None = None) -> Scan | None:
        if wanted := self.offered.intersection(channels or ()):
            pieces = await self.scan_channels(sorted(wanted))
            return joined(pieces) if pieces else None
        deadline = now() + LAST_PIECE_S
        if self._visits is None:  # otherwise the last call ran out of time, and this one goes on
            await self.start_sweep()
        while (scan := await self.continue_sweep()) is None and now() < deadline:
            pass
        return scan

    async def start_sweep(self) -> None:
        await self.learn_channels()
        if not self.offered:
            raise RadioUnavailable(f"{self.interface} may use no channel", "check the country in `iw reg get`")
        self._visits, self._sweep_began, self._slept = {}, now(), slept()

    async def continue_sweep(self) -> Scan | None:
        if missing := self.missing():
            await self.visit_some(missing)
        if self._visits is None or slept() - self._slept > SUSPEND_S:  # the device may have moved
            await self.start_sweep()
            return None
        if self.missing():
            return None
        visits, self._visits = self._visits, None
        return joined([piece.only([freq]) for freq, piece in visits.items()]) if visits else None

    def is_sweep(self, scan: Scan) -> bool:
        return set(filter(ieee80211.is_always_scanned, self.offered)).issubset(scan.channels or ())

    def record(self, piece: Piece) -> None:
        if self._visits is not None and piece.started >= self._sweep_began:
            self._visits |= dict.fromkeys(piece.channels, piece)

    @property
    def sweep_overdue(self) -> bool:
        return self._visits is not None and now() - self._sweep_began > SWEEP_PATIENCE_S

    def missing(self) -> list[int]:
        """The channels that the sweep still needs, those that most APs use first."""
        if self._visits is None:
            return []
        oldest = now() - LONGEST_SWEEP_S
        self._visits = {freq: piece for freq, piece in self._visits.items() if piece.started > oldest}
        left = sorted(self.offered - self._visits.keys())
        rare = [] if self.sweep_overdue else [freq for freq in left if not ieee80211.is_always_scanned(freq)]
        return [*filter(ieee80211.is_always_scanned, left), *rare]
