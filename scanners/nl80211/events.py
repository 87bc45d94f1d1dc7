"""Follows the scans that a radio makes, whoever asked for them."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from typing import NamedTuple

from wifiloc.scanners.live import now
from wifiloc.scanners.nl80211.netlink import Attr, Command, Message, Netlink, nested, number

COLOCATED_6_GHZ = 1 << 14  # a scan flag
# Events carry no time, and a busy process reads them late. No scan ran in the gap, so it holds no stale reading.
LATE_EVENT_S = 1.0


class Ended(NamedTuple):
    """A scan that is over. Times are on the clock of `now`."""

    started: float | None  # None if it began before we listened, so that its readings cannot be told from old ones
    not_before: float  # the earliest that it can have begun
    ended: float
    aborted: bool
    channels: frozenset[int]
    skips_6_ghz: bool  # it listed every 6 GHz channel, but visited only some


class Watcher:
    """Run `follow` as a task. A radio makes one scan at a time, and all its interfaces share the results.

    Events and replies come in order on one socket, so when a request returns, all earlier events have been noted.
    """

    def __init__(self, events: Netlink, wiphy: int) -> None:
        self._events = events
        self._wiphy = wiphy
        self._started: float | None = None
        self._last: Ended | None = None
        self._failure: OSError | None = None
        self._changed = asyncio.Event()

    async def follow(self) -> None:
        try:
            async for event in self._events.events():
                if number(event.attributes.get(Attr.WIPHY, b"")) == self._wiphy:
                    self._note(event)
        except OSError as error:
            self._failure = error
            self._changed.set()

    async def end_of_latest(self, wait: float) -> Ended | None:
        """The end of the scan that began last."""
        return await self.end_after(self._started or 0.0, wait)

    async def end_after(self, moment: float, wait: float) -> Ended | None:
        """The latest scan that ended after `moment`, waiting at most `wait` seconds for one."""
        with suppress(TimeoutError):
            async with asyncio.timeout(wait):
                while not self._failure:
                    if self._last and self._last.ended > moment:
                        return self._last
                    self._changed.clear()
                    await self._changed.wait()
        if self._failure:
            raise self._failure
        return None

    def _note(self, event: Message) -> None:
        if event.command == Command.TRIGGER_SCAN:
            self._started = now()
        elif event.command in (Command.NEW_SCAN_RESULTS, Command.SCAN_ABORTED):
            self._last = Ended(
                self._started,
                max(self._last.ended if self._last else 0.0, (self._started or 0.0) - LATE_EVENT_S),
                now(),
                event.command == Command.SCAN_ABORTED,
                frozenset(map(number, nested(event.attributes.get(Attr.SCAN_FREQUENCIES, b"")).values())),
                bool(number(event.attributes.get(Attr.SCAN_FLAGS, b"")) & COLOCATED_6_GHZ),
            )
            self._started = None
            self._changed.set()
