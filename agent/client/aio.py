"""The asyncio client of the daemon's socket. docs/python.md is its manual."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import nullcontext, suppress
from typing import Self

from wifiloc.agent.client.connection import (
    READ_BYTES,
    RECONNECT_S,
    Answer,
    Conversation,
    Interrupted,
    NoDaemon,
    seconds_until,
)
from wifiloc.agent.protocol import Message, Request, Status
from wifiloc.positioning.position import Position


class AsyncClient(Conversation):
    """`async for position in AsyncClient(reconnect=True): ...`, or `await AsyncClient().position()`."""

    async def __aenter__(self) -> Self:
        with suppress(Interrupted) if self.reconnect else nullcontext():
            await self._connect()
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.close()

    def __aiter__(self) -> AsyncIterator[Position]:
        return self.positions()

    async def positions(self) -> AsyncIterator[Position]:
        """As `Client.positions`; `asyncio.timeout` limits it."""
        borrowed = self._socket is not None
        if not self.reconnect:
            await self._connect()
        try:
            while True:
                try:
                    await self._connect()
                    if isinstance(message := await self._read(self._overdue), Position):
                        yield self._noted(message)
                except Interrupted as error:
                    if isinstance(error, NoDaemon) and not self.reconnect:
                        return
                    if notice := self._outage_notice(error):
                        yield notice
                    if self._socket is None:
                        await asyncio.sleep(RECONNECT_S)
        finally:
            if not borrowed:
                self.close()

    async def position(self) -> Position:
        """The position now. Like `status`, it asks on a connection of its own, so another task may be iterating."""
        async with AsyncClient(self.path, timeout=self.timeout) as client:
            return await client._answer(Position)

    async def status(self) -> Status:
        async with AsyncClient(self.path, timeout=self.timeout) as client:
            await client.send(Request("status"))
            return await client._answer(Status)

    async def send(self, request: Request) -> None:
        await self._connect()
        self._send(request)

    async def receive(self, deadline: float) -> Message:
        """The next message of any kind. It raises NoAnswer once `time.monotonic` passes the deadline."""
        return await self._read(deadline)

    async def _answer(self, kind: type[Answer]) -> Answer:
        deadline = time.monotonic() + self.timeout
        while not isinstance(message := await self._read(deadline), kind):
            pass
        return message

    async def _connect(self) -> None:
        if self._socket is None:
            with self._opening():
                self._greeted(await self._read(time.monotonic() + self.timeout))

    async def _read(self, deadline: float) -> Message:
        while (message := self._parsed()) is None:
            with self._talking() as connection:
                connection.setblocking(False)
                async with asyncio.timeout(seconds_until(deadline)):
                    self._received(await asyncio.get_running_loop().sock_recv(connection, READ_BYTES))
        return message
