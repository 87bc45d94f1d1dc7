"""A client of the daemon's socket."""

from __future__ import annotations

import os
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import msgspec

from wifiloc.agent import protocol
from wifiloc.agent.protocol import Hello, Message, Refusal, Request, Status
from wifiloc.agent.settings import load_settings
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.position import Position

GREETING_WAIT_S = 60.0  # socket activation starts the daemon first, which is slow on a Pi


class NoDaemon(WifilocError):
    """Nothing listens on the socket, or it stopped."""


class Client:
    """`with Client() as client: for position in client: ...`"""

    hello: Hello

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = Path(path) if path else load_settings().socket

    def __enter__(self) -> Self:
        self._socket = socket.socket(socket.AF_UNIX)
        self._lines = self._socket.makefile("rb")
        try:
            self._connect()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._lines.close()
        self._socket.close()

    def __iter__(self) -> Iterator[Position]:
        """The latest position, then every new one, until the daemon stops."""
        return (message for message in self.messages() if isinstance(message, Position))

    def status(self) -> Status:
        self.send(Request("status"))
        for message in self.messages():
            if isinstance(message, Status):
                return message
        raise NoDaemon(f"the daemon at {self.path} stopped")

    def send(self, request: Request) -> None:
        try:
            self._socket.sendall(protocol.line(request))
        except ConnectionError:
            raise NoDaemon(f"the daemon at {self.path} stopped") from None

    def messages(self) -> Iterator[Message]:
        try:
            for text in self._lines:
                message: Message = protocol.decode_message(text)
                if isinstance(message, Refusal):
                    raise WifilocError(f"the daemon at {self.path} refused: {message.reason}")
                yield message
        except ConnectionError:
            return
        except msgspec.DecodeError as error:
            raise WifilocError(f"{self.path} does not speak wifiloc's protocol: {error}") from None

    def _connect(self) -> None:
        self._socket.settimeout(GREETING_WAIT_S)
        try:
            self._socket.connect(str(self.path))
            hello = next(self.messages(), None)
        except (FileNotFoundError, ConnectionRefusedError):
            raise NoDaemon(f"no daemon listens on {self.path}: start one with `wifiloc daemon`") from None
        except PermissionError:
            raise WifilocError(f"{self.path}: permission denied; `wifiloc doctor` says how to get it") from None
        except OSError as error:
            raise WifilocError(f"{self.path}: {error}") from None
        if not isinstance(hello, Hello):
            raise NoDaemon(f"the daemon at {self.path} stopped")
        self.hello = hello
        self._socket.settimeout(None)
