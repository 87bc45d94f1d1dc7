"""Follows a radio's scans, whoever asked for them, and the changes of its connection."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from wifiloc.scanners.live import now
from wifiloc.scanners.nl80211.netlink import Attr, Command, Message, Netlink, nested, number
from wifiloc.scanners.nl80211.radio import Interface

COLOCATED_6_GHZ = 1 << 14  # a scan flag
# Events carry no time, and a busy process reads them late. No scan ran in the gap, so it holds no stale reading.
LATE_EVENT_S = 1.0
LEAST_CHANNEL_S, LEAST_PASSIVE_CHANNEL_S = 0.005, 0.02  # no radio visits a channel as quickly
# mac80211 announces a join with NEW_STATION, before it sends a frame. Other drivers say only CONNECT or ROAM.
LINK_CHANGES = (
    Command.NEW_STATION,
    Command.AUTHENTICATE,
    Command.ASSOCIATE,
    Command.CONNECT,
    Command.ROAM,
    Command.DISCONNECT,
)


class KernelScan(NamedTuple):
    """One request to the kernel, by any program. Times are on the clock of `now`."""

    started: float  # -inf if it began before we listened, so that its readings cannot be told from old ones
    not_before: float  # the earliest that it can have begun
    ended: float  # inf while it runs
    aborted: bool
    channels: frozenset[int]
    skips_6_ghz: bool  # it lists every 6 GHz channel, but visits only some
    directed: bool  # it probes for named networks only, as managers do to roam, so other APs are heard by luck

    def too_quick(self, channel_s: float = LEAST_CHANNEL_S) -> bool:
        """Realtek's own drivers answer from their cache when there is traffic. Events read late look the same."""
        return self.ended - self.started < len(self.channels) * channel_s


class Watcher:
    """Run `follow` as a task. A radio makes one scan at a time, and all its interfaces share the results.

    Events and replies come in order on one socket, so when a request returns, all earlier events have been noted.
    """

    def __init__(self, events: Netlink, station: Interface) -> None:
        self.running: KernelScan | None = None
        self.last: KernelScan | None = None  # of those that have ended
        self.link_changed = -math.inf  # when the station last left, joined or roamed, or began to
        self._events, self._station = events, station
        self._failure: OSError | None = None
        self._changed = asyncio.Event()
        events.subscribe("scan")
        events.subscribe("mlme")

    @property
    def last_ended(self) -> float:
        return self.last.ended if self.last else -math.inf

    async def follow(self) -> None:
        try:
            async for event in self._events.events():
                self._note(event)
                self._changed.set()
        except OSError as error:
            self._failure = error
            self._changed.set()

    async def until(self, condition: Callable[[], object], seconds: float) -> bool:
        """Wait at most this long for an event that makes the condition true."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not (self._failure or condition()):
                    self._changed.clear()
                    await self._changed.wait()
        if self._failure:
            raise self._failure
        return bool(condition())

    def _note(self, event: Message) -> None:
        if event.command in LINK_CHANGES:
            if number(event.attributes.get(Attr.IFINDEX, b"")) == self._station.ifindex:
                self.link_changed = now()
        elif number(event.attributes.get(Attr.WIPHY, b"")) == self._station.wiphy:
            if event.command == Command.TRIGGER_SCAN:
                self.running = self._scan(event, now(), math.inf)
            elif event.command in (Command.NEW_SCAN_RESULTS, Command.SCAN_ABORTED):
                self.last = self._scan(event, self.running.started if self.running else -math.inf, now())
                self.running = None

    def _scan(self, event: Message, started: float, ended: float) -> KernelScan:
        ssids = nested(event.attributes.get(Attr.SCAN_SSIDS, b"")).values()
        return KernelScan(
            started,
            max(self.last_ended, started - LATE_EVENT_S),
            ended,
            event.command == Command.SCAN_ABORTED,
            frozenset(map(number, nested(event.attributes.get(Attr.SCAN_FREQUENCIES, b"")).values())),
            bool(number(event.attributes.get(Attr.SCAN_FLAGS, b"")) & COLOCATED_6_GHZ),
            bool(ssids) and all(ssids),  # an empty one is the wildcard
        )
