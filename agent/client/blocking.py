"""The blocking client of the daemon's socket. docs/python.md is its manual."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from typing import Self

from wifiloc.agent.client.connection import (
    READ_BYTES,
    RECONNECT_S,
    Answer,
    Conversation,
    Interrupted,
    NoAnswer,
    NoDaemon,
    seconds_until,
)
from wifiloc.agent.protocol import Message, Request, Status
from wifiloc.positioning.position import Position

__all__ = ["Client", "NoAnswer", "NoDaemon"]


class Client(Conversation):
    """`for position in Client(reconnect=True): ...`, or `Client().position()`. For one thread at a time."""

    def __enter__(self) -> Self:
        with suppress(Interrupted) if self.reconnect else nullcontext():
            self._connect()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Position]:
        return self.positions()

    def positions(self, seconds: float = math.inf) -> Iterator[Position]:
        """The latest position, then every new one, for so many seconds.

        It ends when the daemon stops, unless the client reconnects: then a `stale` position marks the gap. One also
        comes when the daemon lets a position run out in silence.
        """
        end = time.monotonic() + seconds
        borrowed = self._socket is not None
        if not self.reconnect:
            self._connect()
        try:
            while True:
                try:
                    self._connect(end)
                    if isinstance(message := self._read(min(self._overdue, end)), Position):
                        yield self._noted(message)
                except Interrupted as error:
                    if isinstance(error, NoAnswer) and time.monotonic() >= end:
                        return
                    if isinstance(error, NoDaemon) and not self.reconnect:
                        return
                    if notice := self._outage_notice(error):
                        yield notice
                    if self._socket is None:
                        time.sleep(min(RECONNECT_S, max(end - time.monotonic(), 0)))
                if time.monotonic() >= end:
                    return
        finally:
            if not borrowed:
                self.close()

    def position(self) -> Position:
        """The position now. It asks on a connection of its own, so it never returns one that lay unread."""
        with Client(self.path, timeout=self.timeout) as client:
            return client._answer(Position)

    def status(self) -> Status:
        """Messages that come before the answer are skipped."""
        if self._socket is None:
            with Client(self.path, timeout=self.timeout) as client:
                return client.status()
        self.send(Request("status"))
        return self._answer(Status)

    def send(self, request: Request) -> None:
        self._connect()
        self._send(request)

    def messages(self, silence: float = math.inf) -> Iterator[Message]:
        """Every message after the greeting, until the daemon stops. It never reconnects.

        It raises NoAnswer after so many seconds of silence, counted from when the last position runs out.
        """
        self._connect()
        valid_for = 0.0
        with suppress(NoDaemon):
            while True:
                yield (message := self._read(time.monotonic() + valid_for + silence))
                valid_for = (message.valid_for or 0) if isinstance(message, Position) else valid_for

    def _answer(self, kind: type[Answer]) -> Answer:
        deadline = time.monotonic() + self.timeout
        while not isinstance(message := self._read(deadline), kind):
            pass
        return message

    def _connect(self, end: float = math.inf) -> None:
        if self._socket is None:
            with self._opening():
                self._greeted(self._read(min(time.monotonic() + self.timeout, end)))

    def _read(self, deadline: float) -> Message:
        while (message := self._parsed()) is None:
            with self._talking() as connection:
                connection.settimeout(seconds_until(deadline))
                self._received(connection.recv(READ_BYTES))
        return message
