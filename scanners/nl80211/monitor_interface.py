"""Borrowing a whole radio for monitor mode, and giving it back, also after a crash.

A radio can be tuned only while its other interfaces are down. The monitor interface's alias lists those that were
taken down, so the record lasts exactly as long as there is something to undo.
"""

from __future__ import annotations

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager, suppress

from pyroute2 import AsyncIPRoute

from wifiloc.scanners.base import RadioUnavailable
from wifiloc.scanners.nl80211 import radio
from wifiloc.scanners.nl80211.netlink import REPLY_DEADLINE_S, Command, Netlink, os_errors
from wifiloc.scanners.nl80211.radio import Interface

PREFIX = "wifiloc"  # of a monitor interface's name; the radio's number follows


@asynccontextmanager
async def borrowed(netlink: Netlink, wiphy: int) -> AsyncIterator[Interface]:
    """A monitor interface that is up and has the radio to itself."""
    with _claim(wiphy):
        displaced = [other for other in await radio.interfaces(netlink) if other.wiphy == wiphy and other.up]
        await netlink.request(Command.NEW_INTERFACE, wiphy=wiphy, ifname=f"{PREFIX}{wiphy}", iftype=radio.MONITOR)
        (monitor,) = (found for found in await _ours(netlink) if found.wiphy == wiphy)
        try:
            await set_link(monitor.ifindex, ifalias=" ".join([PREFIX, *(str(other.ifindex) for other in displaced)]))
            for other in displaced:
                await set_link(other.ifindex, state="down")
            await set_link(monitor.ifindex, state="up")
            yield monitor
        finally:
            await _give_back(netlink, monitor)


async def return_abandoned(netlink: Netlink) -> None:
    """Undo what a killed monitor scanner left."""
    for monitor in await _ours(netlink):
        with suppress(RadioUnavailable), _claim(monitor.wiphy):
            await _give_back(netlink, monitor)


async def set_link(ifindex: int, **settings: str) -> None:
    with closing(AsyncIPRoute()) as routing, os_errors():
        async with asyncio.timeout(REPLY_DEADLINE_S):
            await routing.link("set", index=ifindex, **settings)


async def _ours(netlink: Netlink) -> list[Interface]:
    found = await radio.interfaces(netlink)
    return [each for each in found if each.kind == radio.MONITOR and each.name == f"{PREFIX}{each.wiphy}"]


async def _give_back(netlink: Netlink, monitor: Interface) -> None:
    displaced = [int(word) for word in monitor.read("ifalias").split() if word.isdecimal()]
    # A radio that is switched off cannot be brought up. The record then stays, for the next start.
    with suppress(OSError):
        await set_link(monitor.ifindex, state="down")
        for other in await radio.interfaces(netlink):
            if other.ifindex in displaced:
                await set_link(other.ifindex, state="up")
        await netlink.request(Command.DEL_INTERFACE, ifindex=monitor.ifindex)


@contextmanager
def _claim(wiphy: int) -> Iterator[None]:
    """An abstract socket is a lock that every user shares, needs no file, and dies with its process."""
    with socket.socket(socket.AF_UNIX) as lock:
        try:
            lock.bind(f"\0wifiloc-radio-{wiphy}")
        except OSError:
            raise RadioUnavailable(f"another wifiloc has radio phy{wiphy} in monitor mode", "stop it first") from None
        yield
