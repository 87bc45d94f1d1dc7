"""What the blocking and the asyncio client share: everything but the waiting."""

from __future__ import annotations

import math
import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar, get_args

import msgspec

from wifiloc.agent import protocol
from wifiloc.agent.protocol import Hello, Message, Refusal, Request, Status
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.position import Position

ANSWER_WAIT_S = 30.0  # socket activation starts the daemon first, which is slow on a Pi
RECONNECT_S = 0.5  # an attempt costs one system call, so there is no need to back off
OVERDUE_S = 3.0  # a working daemon says `stale` itself within 2 s of a position's end
READ_BYTES = 1 << 16
MAX_LINE_BYTES = 4 << 20  # four times the largest scan
KNOWN_TYPES = {kind.__struct_config__.tag for kind in get_args(Message)}

Answer = TypeVar("Answer", Position, Status)


class Interrupted(WifilocError):
    """A failure that trying again may cure."""


class NoDaemon(Interrupted):
    """Nothing listens on the socket, or it stopped."""


class NoAnswer(Interrupted):
    """A daemon holds the socket, but is silent."""


class _Typed(msgspec.Struct):
    type: str


class Conversation:
    hello: Hello  # of the latest connection

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        reconnect: bool = False,
        untracked: bool = False,
        timeout: float = ANSWER_WAIT_S,
    ) -> None:
        """`path` defaults to the socket in the settings. `timeout` is how many seconds an answer may take."""
        if not path:
            from wifiloc.agent.settings import load_settings

            path = load_settings().socket
        self.path = Path(path)
        self.reconnect = reconnect
        self.untracked = untracked
        self.timeout = timeout
        self._socket: socket.socket | None = None
        self._unread = bytearray()
        self._overdue = math.inf  # when the last position must have been replaced
        self._outage_reported = False

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None
        self._unread.clear()

    @contextmanager
    def _opening(self) -> Iterator[None]:
        """Connect, which on a Unix socket takes no waiting. The block reads the greeting."""
        self._socket = socket.socket(socket.AF_UNIX)
        try:
            with self._talking() as connection:
                connection.setblocking(False)
                connection.connect(str(self.path))
            yield
            if self.untracked:
                self._send(Request("untracked"))
        except BaseException:
            self.close()
            raise

    def _send(self, request: Request) -> None:
        with self._talking() as connection:
            connection.setblocking(False)  # the kernel has room for hundreds of requests
            connection.sendall(protocol.line(request), socket.MSG_NOSIGNAL)

    def _received(self, chunk: bytes) -> None:
        if not chunk:
            raise ConnectionResetError
        self._unread += chunk

    def _parsed(self) -> Message | None:
        """The next message among the bytes read so far."""
        while (end := self._unread.find(b"\n")) >= 0:
            text = self._unread[:end]
            del self._unread[: end + 1]
            message = self._decoded(text)
            if isinstance(message, Refusal):
                raise Interrupted(f"the daemon at {self.path} refused: {message.reason}")
            if message is not None:
                return message
        if len(self._unread) > MAX_LINE_BYTES:
            raise self._foreign("a line has no end")
        return None

    def _decoded(self, text: bytearray) -> Message | None:
        try:
            try:
                message: Message = protocol.decode_message(text)
            except msgspec.ValidationError:
                if msgspec.json.decode(text, type=_Typed).type in KNOWN_TYPES:
                    raise
                return None  # a newer daemon's
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise self._foreign(str(error)) from None
        return message

    def _greeted(self, message: Message) -> None:
        if not isinstance(message, Hello):
            raise self._foreign("it sent no greeting")
        if message.protocol != protocol.PROTOCOL:
            raise WifilocError(f"the daemon at {self.path} is wifiloc {message.version}: run the same version of both")
        self.hello = message

    def _noted(self, position: Position) -> Position:
        lasts = math.inf if position.valid_for is None else position.valid_for + OVERDUE_S
        self._overdue, self._outage_reported = time.monotonic() + lasts, False
        return position

    def _outage_notice(self, error: Interrupted) -> Position | None:
        """A `stale` position to replace the last one, once for each outage."""
        if not (self.reconnect or isinstance(error, NoAnswer)):
            raise error
        reported, self._outage_reported, self._overdue = self._outage_reported, True, math.inf
        return None if reported else Position.lacking("stale", str(error))

    @contextmanager
    def _talking(self) -> Iterator[socket.socket]:
        if self._socket is None:
            raise self._stopped()
        try:
            yield self._socket
        except (FileNotFoundError, ConnectionRefusedError):
            raise NoDaemon(f"no daemon listens on {self.path}: start one with `wifiloc daemon`") from None
        except ConnectionError:
            self.close()
            raise self._stopped() from None
        except (TimeoutError, BlockingIOError):
            raise NoAnswer(f"the daemon at {self.path} does not answer: it is still starting, or frozen") from None
        except PermissionError:
            raise WifilocError(f"{self.path}: permission denied; `wifiloc doctor` says how to get it") from None
        except OSError as error:
            raise WifilocError(f"{self.path}: {error.strerror or error}") from None

    def _stopped(self) -> NoDaemon:
        return NoDaemon(f"the daemon at {self.path} stopped")

    def _foreign(self, evidence: str) -> WifilocError:
        return WifilocError(f"{self.path} does not speak wifiloc's protocol: {evidence}")


def seconds_until(deadline: float) -> float | None:
    return None if deadline == math.inf else max(deadline - time.monotonic(), 0)
