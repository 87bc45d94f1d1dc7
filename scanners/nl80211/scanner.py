"""Asks the kernel to scan, or makes do with the scans of other programs."""

from __future__ import annotations

import asyncio
import errno
import math
import os
from collections.abc import Collection
from contextlib import AsyncExitStack
from typing import ClassVar, Self

from wifiloc.positioning.scan import Scan
from wifiloc.scanners import ieee80211
from wifiloc.scanners.base import RadioUnavailable
from wifiloc.scanners.live import LAST_PIECE_S, Piece, RadioScanner, joined, now
from wifiloc.scanners.nl80211 import monitor_interface, netlink, radio
from wifiloc.scanners.nl80211.events import LATE_EVENT_S, KernelScan, Watcher
from wifiloc.scanners.nl80211.link import read_link
from wifiloc.scanners.nl80211.netlink import Command
from wifiloc.scanners.nl80211.results import Cache
from wifiloc.scanners.nl80211.turns import (
    CHANNELS_AT_ONCE,
    FEW_CHANNELS,
    MOST_CHANNELS,
    ChannelsRefused,
    Turns,
    next_request,
)

CACHE_S = 30.0  # the kernel forgets an AP this long after hearing it, even while the scan goes on
LISTEN_WAIT_S = 5.0  # between looks at the radio's state, which sends no scan event
GLIMPSE_S = 2.0  # another program's scan that takes longer is read while it runs
RECENT_S = 6.0  # older readings of another program's scan are worth less than a wait for our own
CROWD_APS = 100  # brcmfmac drops the APs of a request past about 130, so in a crowd it is asked for fewer channels
GLIMPSE_CHANNELS = 2  # the APs of one channel may all be one box, which gives a distance but no position
NEWS_DB = 10.0  # unless a level has changed by this much: then even a distance is better than the old position

LISTENING = (
    "without CAP_NET_ADMIN wifiloc can only listen to other programs' scans, which may be minutes apart; "
    "for faster ones run `sudo wifiloc service install`"
)


class Nl80211Scanner(RadioScanner):
    _crowded = False
    _moved_during: KernelScan | None = None
    # Interfaces last seen blocked or unplugged. They come back down, and with no network manager would stay so.
    # It outlives a scanner, since the daemon makes a new one for each attempt.
    _cut_off: ClassVar[set[str]] = set()

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            with radio.explained():
                self._netlink = await stack.enter_async_context(netlink.connect())
                if await radio.is_privileged(self._netlink):
                    await monitor_interface.return_abandoned(self._netlink)
                else:
                    self.paced, self.notice = True, LISTENING
                self._station = _choose(await radio.interfaces(self._netlink), self.options.interface)
                if self._station.name in self._cut_off and not (self.paced or self._station.obstacle(must_be_up=False)):
                    await monitor_interface.set_link(self._station.ifindex, state="up")
                self._note_cut_off()
                if obstacle := self._station.obstacle():
                    raise obstacle
                abilities = await radio.abilities(self._netlink, self._station.wiphy)
            self.interface, self.driver, self.offered = self._station.name, self._station.driver, abilities.channels
            self.smooths_levels = radio.has_realtek_vendor_driver(self._station, abilities)
            self._watcher = Watcher(self._netlink, self._station)
            self._turns = Turns(
                self._netlink, self._station, self._watcher, active=self.options.active, sets_dwell=abilities.sets_dwell
            )
            self._used_until = now()
            self._levels: dict[str, float] = {}  # in the kernel's list at that time, by BSSID
            stack.callback(asyncio.create_task(self._watcher.follow()).cancel)
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._note_cut_off()
        await self._stack.aclose()

    async def scan(self, channels: Collection[int] | None = None) -> Scan | None:
        if not self.paced:
            return await super().scan(channels)
        if obstacle := self._station.obstacle():
            raise obstacle
        with radio.explained(self._station):
            after = max(self._used_until, now() - LATE_EVENT_S)
            if not await self._watcher.until(lambda: self._watcher.last_ended > after, LISTEN_WAIT_S):
                return None
            await self.learn_channels()
            piece = await self._others_scan(longest=CACHE_S)
        return joined([piece]) if piece else None

    async def link_signal(self) -> float | None:
        return (await read_link(self._netlink, self._station)).signal if self._station.connected else None

    async def learn_channels(self) -> None:
        with radio.explained(self._station):
            self.offered = (await radio.abilities(self._netlink, self._station.wiphy)).channels

    async def scan_channels(self, channels: list[int]) -> list[Piece]:
        """While another program has the radio, a position from its scan is worth more than our choice of channels."""
        pieces: list[Piece] = []
        deadline = now() + LAST_PIECE_S
        with radio.explained(self._station):
            while channels and now() < deadline:
                if self._must_insist() and (missing := self.missing()):
                    if await self._own_scan(missing):  # turns are rare, so the sweep gets them
                        break
                    if piece := await self._running_scan():
                        return [piece]
                elif piece := await self._own_scan(channels):
                    pieces.append(piece)
                    channels = [freq for freq in channels if freq in self.offered and freq not in piece.channels]
                elif pieces:
                    break
                elif piece := await self._others_scan(longest=RECENT_S) or await self._running_scan():
                    return [piece]
        return [piece for piece in pieces if piece.channels and now() - piece.started < LAST_PIECE_S]

    async def visit_some(self, channels: list[int]) -> None:
        with radio.explained(self._station):
            if not await self._own_scan(channels):
                await self._others_scan(longest=RECENT_S)

    def _note_cut_off(self) -> None:
        if self._station.obstacle(must_be_up=False):
            self._cut_off.add(self._station.name)
        else:
            self._cut_off.discard(self._station.name)

    def _must_insist(self) -> bool:
        return self.sweep_overdue and self._turns.starved

    async def _own_scan(self, channels: list[int]) -> Piece | None:
        """The first few of these channels. The kernel leaves out any that the regulatory domain has closed since."""
        insist, few = self._must_insist(), self._station.connected or self._crowded
        request = next_request(channels, MOST_CHANNELS if insist else FEW_CHANNELS if few else CHANNELS_AT_ONCE)
        try:
            scan = await self._turns.scan(request, insist=insist)
        except ChannelsRefused as refusal:
            self.offered = self.offered.difference(request)
            if not self.offered:
                raise self._cannot_scan(refusal.code) from None
            return Piece(now(), now(), frozenset(), [])
        if scan is None:
            return None
        self.offered -= set(request) - scan.channels
        cache = await self._read_cache()
        self._use(cache, scan.ended)
        if len(cache) >= CROWD_APS and not self._crowded and self.driver == "brcmfmac":
            self._crowded = True
            return await self._own_scan(channels)
        piece = Piece(scan.started, scan.ended, scan.channels, cache.readings(scan.channels, scan.started, scan.ended))
        self.record(piece)
        return piece

    async def _others_scan(self, longest: float) -> Piece | None:
        """Another program's scan that has just ended. Of one that took over `longest` seconds, only the end counts."""
        scan = self._watcher.last
        if scan is None or scan.aborted or scan.too_quick() or scan.ended <= max(self._used_until, now() - GLIMPSE_S):
            return None
        cache, covered = await self._read_cache(), scan.channels & self.offered
        if scan.skips_6_ghz:
            covered = frozenset(filter(ieee80211.is_always_scanned, covered)) | covered & cache.channels_in_use()
        whole = not scan.directed and now() - scan.started < CACHE_S
        if whole:
            # It may have listened too briefly, and hidden APs answer no probe. So a sweep visits busy channels itself.
            self.record(Piece(scan.started, scan.ended, covered - cache.channels_in_use(), []))
        piece: Piece | None
        if whole and now() - scan.started < longest and self._used_until <= scan.started:
            piece = Piece(scan.started, scan.ended, covered, cache.readings(covered, scan.not_before, scan.ended))
        else:
            piece = self._glimpse(scan, cache, scan.ended)
        self._use(cache, scan.ended)
        return piece

    async def _running_scan(self) -> Piece | None:
        scan = self._watcher.running
        if scan is None or now() - max(scan.started, self._used_until) < GLIMPSE_S:
            return None
        cache = await self._read_cache()
        return self._glimpse(scan, cache, now())

    def _glimpse(self, scan: KernelScan, cache: Cache, until: float) -> Piece | None:
        """The latest readings of a scan that is long, unfinished or directed."""
        if scan.started == -math.inf:
            return None
        since = max(scan.started, self._used_until, until - RECENT_S)
        heard, own = cache.readings(scan.channels & self.offered, since, until), cache.own_channels()
        change = {reading.bssid: abs(reading.rssi - self._levels.get(reading.bssid, math.inf)) for reading in heard}
        # An AP of 2.4 GHz whose level is just as before may only have been overheard, from a channel next to its own.
        readings = [ap for ap in heard if change[ap.bssid] or ap.freq in own or ieee80211.band(ap.freq or 0) != "2.4"]
        heard_on = frozenset(reading.freq or 0 for reading in readings)
        # A directed scan shows that an AP is absent only on the channel that the radio keeps returning to.
        covered = own if scan.directed else heard_on - {ap.freq for ap in heard if ap not in readings}
        if any(NEWS_DB <= change[reading.bssid] < math.inf for reading in readings):
            self._moved_during = scan  # for the rest of it, since a tracker takes several scans to believe a move
        if not covered or len(heard_on) < (1 if scan is self._moved_during else GLIMPSE_CHANNELS):
            return None
        self._use(cache, until)
        return Piece(since, until, covered, readings)

    def _use(self, cache: Cache, until: float) -> None:
        """No reading from before `until` is given out again."""
        self._used_until = until
        self._levels = {reading.bssid: reading.rssi for reading in cache.readings(self.offered, -math.inf, until)}

    async def _read_cache(self) -> Cache:
        return Cache(await self._netlink.dump(Command.GET_SCAN, ifindex=self._station.ifindex), now())

    def _cannot_scan(self, code: int) -> RadioUnavailable:
        if code == errno.EOPNOTSUPP and self._station.kind == radio.ACCESS_POINT:
            return RadioUnavailable(
                f"the driver of {self.interface} cannot scan while it serves a hotspot",
                "stop the hotspot, or add an adapter",
            )
        return RadioUnavailable(f"{self.interface} refuses every channel ({os.strerror(code)})", "see `sudo dmesg`")


def _choose(found: list[radio.Interface], name: str | None) -> radio.Interface:
    """The first that can scan. A hotspot is used only if named, since a scan interrupts its clients."""
    usable = [
        interface
        for interface in radio.candidates(found, name)
        if interface.kind == radio.STATION or (name and interface.kind != radio.MONITOR)
    ]
    if not usable:
        raise RadioUnavailable(
            f"{name} is in monitor mode" if name else "no Wi-Fi interface is in client (managed) mode",
            "use `--scanner monitor`" if name else "add an adapter, or name a hotspot's interface with --interface",
        )
    return min(usable, key=lambda interface: interface.obstacle() is not None)
