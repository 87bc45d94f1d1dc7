"""Asks the kernel to scan, or makes do with the scans of other programs."""

from __future__ import annotations

import asyncio
import errno
import time
from collections.abc import Collection
from contextlib import AsyncExitStack, suppress
from typing import ClassVar, Self

from wifiloc.positioning.scan import Scan
from wifiloc.scanners import ieee80211
from wifiloc.scanners.base import SCAN_DEADLINE_S, RadioUnavailable, Scanner
from wifiloc.scanners.live import now, to_visit
from wifiloc.scanners.nl80211 import monitor_interface, netlink, radio
from wifiloc.scanners.nl80211.events import LATE_EVENT_S, Ended, Watcher
from wifiloc.scanners.nl80211.netlink import Command
from wifiloc.scanners.nl80211.results import Part, fresh_readings, joined

SCAN_WAIT_S = SCAN_DEADLINE_S - netlink.REPLY_DEADLINE_S  # for a scan to end, with any time spent busy
# The kernel forgets an AP 30 s after hearing it, even while the scan goes on. A connected radio keeps returning to
# its own channel and takes 0.3 s for each other one, so a sweep of three bands at once would lose its first APs.
CACHE_S = 30.0
CHANNELS_AT_ONCE = 64
SLOWEST_CHANNEL_S = 0.4  # no scan is asked for unless each of its channels has this long before the deadline
STUCK_S = 60.0  # no scan, and no joining of a network, takes this long
BUSY_RETRY_S = 1.0
SETTLE_S = 0.2  # the kernel aborts a scan before it marks the radio as blocked, down or gone
LISTEN_WAIT_S = 5.0  # between looks at the radio's state, which sends no scan event
SCAN_WHILE_AP = 1 << 2  # a scan flag
BUSY = (errno.EBUSY, errno.EAGAIN)  # the Raspberry Pi's driver says the second

LISTENING = (
    "without CAP_NET_ADMIN wifiloc can only listen to other programs' scans, which may be minutes apart; "
    "for faster ones run `sudo wifiloc service install`"
)


class Nl80211Scanner(Scanner):
    offered: frozenset[int]
    _busy_since: float | None = None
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
                await self._learn_channels()
            self.interface = self._station.name
            self._netlink.subscribe("scan")
            self._watcher = Watcher(self._netlink, self._station.wiphy)
            self._used_until = now()
            stack.callback(asyncio.create_task(self._watcher.follow()).cancel)
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._note_cut_off()
        await self._stack.aclose()

    async def scan(self, channels: Collection[int] | None = None) -> Scan | None:
        if obstacle := self._station.obstacle():
            raise obstacle
        with radio.explained(self._station):
            parts = await (self._overhear() if self.paced else self._ask(channels))
        return joined(parts) if parts else None

    def is_sweep(self, scan: Scan) -> bool:
        return set(filter(ieee80211.is_always_scanned, self.offered)).issubset(scan.channels or ())

    def _note_cut_off(self) -> None:
        if self._station.obstacle(must_be_up=False):
            self._cut_off.add(self._station.name)
        else:
            self._cut_off.discard(self._station.name)

    async def _learn_channels(self) -> None:
        """The regulatory domain opens and closes channels as the device travels or joins a network."""
        self.offered = (await radio.abilities(self._netlink, self._station.wiphy)).channels

    async def _overhear(self) -> list[Part]:
        ended = await self._watcher.end_after(max(self._used_until, now() - LATE_EVENT_S), LISTEN_WAIT_S)
        if ended is None:
            return []
        self._used_until = ended.ended
        await self._learn_channels()
        return await self._collect(ended)

    async def _ask(self, channels: Collection[int] | None) -> list[Part]:
        """Our own scans and, while the radio is busy, those that keep it so."""
        if channels is None:
            await self._learn_channels()
        began, wanted = now(), to_visit(channels, self.offered)
        parts: list[Part] = []
        while piece := _next_piece(wanted):
            if (asked := now()) + len(piece) * SLOWEST_CHANNEL_S > began + SCAN_WAIT_S:
                break
            if await self._trigger(piece):
                self._busy_since = None
                parts += await self._collect(await self._await_own(asked, began + SCAN_WAIT_S - asked))
                wanted = [freq for freq in wanted if freq not in piece]
            elif others := await self._await_other(asked):
                parts += others
                if channels is not None:
                    break  # a position now is worth more than our choice of channels
                wanted = [freq for freq in wanted if freq not in others[0].channels]
        return parts

    async def _await_other(self, asked: float) -> list[Part]:
        # The wait is short, because a radio that is joining a network is busy too, and no event ends that.
        if other := await self._watcher.end_after(asked, BUSY_RETRY_S):
            self._busy_since = None
            return await self._collect(other)
        self._busy_since = self._busy_since or time.monotonic()
        if time.monotonic() - self._busy_since > STUCK_S:
            raise self._stuck(f"{self.interface} has been busy for {STUCK_S:.0f} s")
        return []

    async def _trigger(self, channels: list[int]) -> bool:
        request: dict[str, object] = {"scan_frequencies": netlink.number_list(channels)}
        if self.options.active:
            request["scan_ssids"] = [""]  # the wildcard; with no list the radio sends nothing
        if self._station.kind == radio.ACCESS_POINT:
            request["scan_flags"] = SCAN_WHILE_AP
        try:
            await self._netlink.request(Command.TRIGGER_SCAN, ifindex=self._station.ifindex, **request)
        except OSError as error:
            if error.errno in BUSY:
                return False
            raise
        return True

    async def _await_own(self, asked: float, wait: float) -> Ended:
        ended = None
        try:
            ended = await self._watcher.end_of_latest(wait)
        finally:
            if ended is None:  # timed out or cancelled: free the radio for others
                with suppress(OSError):
                    await self._netlink.request(Command.ABORT_SCAN, ifindex=self._station.ifindex)
        if ended is None:
            raise self._stuck(f"a scan on {self.interface} did not end within {wait:.0f} s")
        if ended.aborted:
            await asyncio.sleep(SETTLE_S)
            raise self._station.obstacle() or RadioUnavailable(f"the scan on {self.interface} was aborted")
        return ended._replace(started=asked, not_before=asked)

    async def _collect(self, scan: Ended) -> list[Part]:
        """Its results, if they can be trusted."""
        if scan.started is None or scan.aborted or now() - scan.started > CACHE_S:
            return []
        networks = await self._netlink.dump(Command.GET_SCAN, ifindex=self._station.ifindex)
        readings = fresh_readings(networks, scan.not_before, scan.ended, now())
        covered = scan.channels & self.offered
        if scan.skips_6_ghz:
            heard_on = {reading.freq for reading in readings}
            covered = frozenset(freq for freq in covered if ieee80211.is_always_scanned(freq) or freq in heard_on)
        return [Part(scan.started, scan.ended, covered, readings)]

    def _stuck(self, reason: str) -> RadioUnavailable:
        fix = "if this goes on, its firmware is stuck; reload the driver or reboot"
        return self._station.obstacle() or RadioUnavailable(reason, fix)


def _next_piece(wanted: list[int]) -> list[int]:
    """Another program may take the radio between two pieces, and keep it. So the first is a sweep by itself."""
    if len(wanted) <= CHANNELS_AT_ONCE:
        return wanted
    return (list(filter(ieee80211.is_always_scanned, wanted)) or wanted)[:CHANNELS_AT_ONCE]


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
