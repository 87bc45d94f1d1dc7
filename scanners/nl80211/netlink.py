"""Requests to nl80211 and its events. pyroute2 carries them; the numbers are those of linux/nl80211.h.

Replies are taken apart here, because pyroute2's decoder loses the SSID of an AP with an odd information element.
"""

from __future__ import annotations

import asyncio
import errno
import os
import struct
import sys
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from enum import IntEnum
from typing import Any, NamedTuple

from pyroute2.netlink import NLM_F_ACK, NLM_F_DUMP, NLM_F_DUMP_INTR, NLM_F_REQUEST, genlmsg
from pyroute2.netlink.exceptions import NetlinkError
from pyroute2.netlink.nl80211 import AsyncNL80211, nl80211cmd

from wifiloc.scanners.base import RadioUnavailable

REPLY_DEADLINE_S = 4.0  # the kernel answers at once unless a driver is stuck
DUMP_ATTEMPTS = 3  # a list that changes while it is read may lack an entry; in a crowd it may never hold still
HEADERS = struct.Struct("I2xH8xB3x")  # of netlink and generic netlink: length, flags, command
ATTRIBUTE = struct.Struct("HH")  # length, type
TYPE_BITS = 0x3FFF

Attributes = dict[int, bytes]


class Command(IntEnum):
    GET_WIPHY = 1
    SET_WIPHY = 2
    GET_INTERFACE = 5
    NEW_INTERFACE = 7
    DEL_INTERFACE = 8
    GET_STATION = 17
    NEW_STATION = 19
    GET_SCAN = 32
    TRIGGER_SCAN = 33
    NEW_SCAN_RESULTS = 34
    SCAN_ABORTED = 35
    AUTHENTICATE = 37
    ASSOCIATE = 38
    CONNECT = 46
    ROAM = 47
    DISCONNECT = 48
    ABORT_SCAN = 114


class Attr(IntEnum):
    WIPHY = 1
    IFINDEX = 3
    IFNAME = 4
    IFTYPE = 5
    STA_INFO = 21
    WIPHY_BANDS = 22
    SUPPORTED_IFTYPES = 32
    SCAN_FREQUENCIES = 44
    SCAN_SSIDS = 45
    BSS = 47
    SOFTWARE_IFTYPES = 121
    SCAN_FLAGS = 158
    EXT_FEATURES = 217


class Message(NamedTuple):
    command: int
    attributes: Attributes
    inconsistent: bool = False  # part of a list that changed while it was read

    @staticmethod
    def parse(data: bytes, offset: int = 0) -> Message:
        length, flags, command = HEADERS.unpack_from(data, offset)
        return Message(command, nested(data[offset + HEADERS.size : offset + length]), bool(flags & NLM_F_DUMP_INTR))


def nested(data: bytes) -> Attributes:
    found, at = {}, 0
    while at + ATTRIBUTE.size <= len(data):
        length, kind = ATTRIBUTE.unpack_from(data, at)
        if length < ATTRIBUTE.size:
            break
        found[kind & TYPE_BITS] = data[at + ATTRIBUTE.size : at + length]
        at += (length + 3) & ~3
    return found


def number(data: bytes, *, signed: bool = False) -> int:
    return int.from_bytes(data[:8], sys.byteorder, signed=signed)


def number_list(numbers: Iterable[int]) -> bytes:
    return b"".join(struct.pack("HHI", 8, index, value) for index, value in enumerate(numbers))


class _Undecoded(genlmsg):  # type: ignore[misc]
    def decode(self) -> None:
        super().decode()
        # On this flag pyroute2 would abandon the list half read, and the socket with it.
        self["header"]["flags"] &= ~NLM_F_DUMP_INTR


class Netlink:
    """One socket, from `connect`. Failures are OSErrors."""

    def __init__(self, socket: Any) -> None:
        self._socket = socket
        self._one_at_a_time = asyncio.Lock()  # the kernel refuses a second dump on one socket

    async def request(self, command: Command, **attributes: object) -> list[Message]:
        """Attributes go by their names in nl80211.h, without the prefix."""
        return await self._exchange(command, NLM_F_ACK, attributes)

    async def dump(self, command: Command, **attributes: object) -> list[Attributes]:
        for _ in range(DUMP_ATTEMPTS):
            replies = await self._exchange(command, NLM_F_DUMP, attributes)
            if not any(reply.inconsistent for reply in replies):
                break
        return [reply.attributes for reply in replies]

    def subscribe(self, group: str) -> None:
        self._socket.add_membership(group)

    async def events(self) -> AsyncIterator[Message]:
        while True:
            with os_errors():
                async for event in self._socket.get():
                    yield Message.parse(event.data, event.offset)

    async def _exchange(self, command: Command, flags: int, attributes: dict[str, object]) -> list[Message]:
        message = nl80211cmd()
        message["cmd"] = command
        message["attrs"] = [[f"NL80211_ATTR_{name.upper()}", value] for name, value in attributes.items()]
        with os_errors():
            async with self._one_at_a_time, asyncio.timeout(REPLY_DEADLINE_S):
                replies = await self._socket.nlm_request(message, self._socket.prid, NLM_F_REQUEST | flags)
                kept = [reply async for reply in replies if reply["header"]["type"] == self._socket.prid]
        return [Message.parse(reply.data, reply.offset) for reply in kept]


@asynccontextmanager
async def connect() -> AsyncIterator[Netlink]:
    with closing(AsyncNL80211()) as socket:
        socket.module_err_level = "debug"  # pyroute2 would log what is raised below
        try:
            with os_errors():
                async with asyncio.timeout(REPLY_DEADLINE_S):
                    await socket.bind()
        except FileNotFoundError:
            raise RadioUnavailable(
                "this system has no Wi-Fi (the kernel offers no nl80211)",
                "plug in an adapter, or try wifiloc without one with `wifiloc demo`",
            ) from None
        socket.register_policy(socket.prid, _Undecoded)
        yield Netlink(socket)


@contextmanager
def os_errors() -> Iterator[None]:
    """pyroute2's errors are no OSErrors, and a timeout has no number."""
    try:
        yield
    except NetlinkError as error:
        raise OSError(error.code, os.strerror(error.code)) from None
    except TimeoutError:
        raise OSError(errno.ETIMEDOUT, "the driver does not answer") from None
