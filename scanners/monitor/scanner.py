"""Borrows a radio that carries no connection, and listens on each channel in turn."""

from __future__ import annotations

import asyncio
import errno
from contextlib import AsyncExitStack
from typing import Self

from wifiloc.scanners import ieee80211
from wifiloc.scanners.base import RadioUnavailable
from wifiloc.scanners.beacons import NO_DBM, Beacons, tuning
from wifiloc.scanners.live import LAST_PIECE_S, Piece, RadioScanner, now
from wifiloc.scanners.monitor import capture
from wifiloc.scanners.nl80211 import monitor_interface, netlink, radio
from wifiloc.scanners.nl80211.netlink import Command

CHANNELS_AT_ONCE = 10  # of a sweep: between two pieces, the daemon can scan for a position

NEEDS_PRIVILEGE = (
    "monitor mode needs CAP_NET_ADMIN and CAP_NET_RAW",
    'use sudo, or set scanner = "monitor" in /etc/wifiloc.toml and run `sudo wifiloc service install`',
)


class MonitorScanner(RadioScanner):
    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            with radio.explained():
                self._netlink = await stack.enter_async_context(netlink.connect())
                if not await radio.is_privileged(self._netlink):
                    raise RadioUnavailable(*NEEDS_PRIVILEGE)
                await monitor_interface.return_abandoned(self._netlink)
                self._lender = await choose(self._netlink, self.options.interface)
            await self.learn_channels()
            with radio.explained(self._lender, must_be_up=False):
                self._monitor = await stack.enter_async_context(
                    monitor_interface.borrowed(self._netlink, self._lender.wiphy)
                )
                try:
                    self._receiver = stack.enter_context(capture.open_capture(self._monitor.name))
                except OSError as error:
                    if error.errno in (errno.EPERM, errno.EAFNOSUPPORT):  # the second is systemd's refusal
                        raise RadioUnavailable(*NEEDS_PRIVILEGE) from None
                    raise
            self.interface, self.driver = self._lender.name, self._lender.driver
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._stack.aclose()

    async def learn_channels(self) -> None:
        with radio.explained(self._lender, must_be_up=False):
            self.offered = (await radio.abilities(self._netlink, self._lender.wiphy)).channels

    async def visit_some(self, channels: list[int]) -> None:
        await self.scan_channels(channels[:CHANNELS_AT_ONCE])

    async def scan_channels(self, channels: list[int]) -> list[Piece]:
        beacons, faults, started = Beacons(), set(), now()
        with radio.explained(self._lender, must_be_up=False):
            for _ in capture.waiting_frames(self._receiver):
                pass  # heard before this scan
            for freq in channels:
                if not await self._tune(freq):
                    continue
                await asyncio.sleep(ieee80211.DWELL_MS / 1000)
                if (moment := now()) - started > LAST_PIECE_S:
                    return []  # the device was suspended, and may have moved
                for frame in capture.waiting_frames(self._receiver):
                    if found := tuning(frame):
                        layout, start, tuned = found
                        faults.add(beacons.add(frame, layout, start, tuned or freq, moment))
        ended = now()
        readings = beacons.readings(ended)
        if not self.offered:
            raise RadioUnavailable(f"{self.interface} cannot be tuned in monitor mode", "use `--scanner nl80211`")
        if NO_DBM in faults and not readings:
            raise RadioUnavailable(f"{self.interface} does not report signal strength in dBm", "use another adapter")
        piece = Piece(started, ended, self.offered, readings).only(channels)
        self.record(piece)
        return [piece] if piece.channels else []

    async def _tune(self, freq: int) -> bool:
        try:
            await self._netlink.request(Command.SET_WIPHY, ifindex=self._monitor.ifindex, wiphy_freq=freq)
        except OSError as error:
            if error.errno == errno.EINVAL:  # some drivers list channels that they cannot monitor
                self.offered -= {freq}
                return False
            if error.errno == errno.EBUSY:
                raise self._lender.obstacle(must_be_up=False) or RadioUnavailable(
                    f"another program took {self.interface} back",
                    f"if it is NetworkManager, run `sudo nmcli device set {self.interface} managed no`",
                ) from None
            raise
        return True


async def choose(requests: netlink.Netlink, name: str | None) -> radio.Interface:
    """An interface whose radio can be borrowed; if there are several, one that nothing uses."""
    found = await radio.interfaces(requests)

    def siblings(interface: radio.Interface) -> list[radio.Interface]:
        return [other for other in found if other.wiphy == interface.wiphy]

    refusals = []
    for interface in sorted(radio.candidates(found, name), key=lambda each: any(other.up for other in siblings(each))):
        abilities = await radio.abilities(requests, interface.wiphy)
        if not abilities.monitor:
            refusal = RadioUnavailable(f"{interface.name} has no monitor mode", "use `--scanner nl80211`")
        elif radio.has_realtek_vendor_driver(interface, abilities):
            refusal = RadioUnavailable(
                f"the driver of {interface.name}, {interface.driver}, hears nothing on an added monitor interface",
                "use the kernel's own driver (rtw88, rtw89 or rtl8xxxu), or `--scanner nl80211`",
            )
        elif busy := [other.name for other in siblings(interface) if other.connected]:
            refusal = RadioUnavailable(
                f"{busy[0]} carries a connection, which monitor mode would cut",
                "use `--scanner nl80211`, or a second adapter",
            )
        elif obstacle := interface.obstacle(must_be_up=False):
            refusal = obstacle
        else:
            return interface
        refusals.append(refusal)
    raise refusals[0]
