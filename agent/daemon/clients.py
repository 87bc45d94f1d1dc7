"""The socket's clients. Nothing here ever waits for one."""

from __future__ import annotations

import asyncio
import select
from collections.abc import Callable
from typing import cast

import msgspec

from wifiloc.agent import protocol
from wifiloc.agent.daemon.board import Board
from wifiloc.agent.daemon.clock import Clock
from wifiloc.agent.protocol import Hello, Refusal, Status, Sweep
from wifiloc.positioning.position import Position
from wifiloc.positioning.scan import Scan

MAX_CLIENTS = 512  # half of the usual limit on open files
MAX_BACKLOG_BYTES = 32 << 10  # on top of the kernel's buffer, which holds some 250 positions
SHUTDOWN_WAIT_S = 1.0  # for clients to take their last positions


class Clients:
    def __init__(self, hello: Hello, board: Board, clock: Clock, status: Callable[[], Status]) -> None:
        self.hello, self.board, self.clock, self.status = hello, board, clock, status
        self.connections: set[Connection] = set()
        self.sweep_asked = asyncio.Event()
        board.listeners.append(self._send_position)

    @property
    def want_sweeps(self) -> bool:
        return any(client.wants_sweeps_since is not None for client in self.connections)

    def send_sweep(self, scan: Scan, began: float) -> None:
        """A sweep that began before a client asked may have been heard on the way to the cell."""
        asked = [c for c in self.connections if c.wants_sweeps_since is not None and c.wants_sweeps_since <= began]
        text = protocol.line(Sweep(scan)) if asked else b""
        for client in asked:
            client.send(text)

    def drop_closed(self) -> None:
        for client in list(self.connections):
            client.drop_if_closed()

    async def close(self) -> None:
        clients = list(self.connections)
        for client in clients:
            client.transport.close()
        if clients:
            await asyncio.wait([client.gone for client in clients], timeout=SHUTDOWN_WAIT_S)
        for client in list(self.connections):
            client.transport.abort()

    def _send_position(self, tracked: Position, untracked: Position) -> None:
        texts = protocol.line(tracked), protocol.line(untracked)
        for client in self.connections:
            client.send(texts[client.untracked])


class Connection(asyncio.Protocol):
    def __init__(self, clients: Clients) -> None:
        self.untracked = False
        self.wants_sweeps_since: float | None = None
        self.gone: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._clients = clients
        self._unread = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast("asyncio.Transport", transport)
        if len(self._clients.connections) >= MAX_CLIENTS:
            self._refuse(f"it has reached its limit of {MAX_CLIENTS} clients")
            return
        latest = self._clients.board.current()
        self._clients.connections.add(self)
        self.send(protocol.line(self._clients.hello) + (protocol.line(latest) if latest else b""))

    def connection_lost(self, error: Exception | None) -> None:
        self._clients.connections.discard(self)
        self.gone.set_result(None)

    def data_received(self, data: bytes) -> None:
        *requests, self._unread = (self._unread + data).split(b"\n")
        # Counting all that came at once also bounds the work that one client can cause between two scans.
        if len(data) > protocol.MAX_REQUEST_BYTES or len(self._unread) > protocol.MAX_REQUEST_BYTES:
            self._refuse(f"requests are limited to {protocol.MAX_REQUEST_BYTES} bytes")
            return
        for request in requests:
            self._answer(request)

    def eof_received(self) -> bool:
        self._answer(self._unread)
        self.drop_if_closed()
        return True  # it may have closed only its sending half

    def drop_if_closed(self) -> None:
        if self.transport.is_closing():
            return
        poll = select.poll()
        poll.register(self.transport.get_extra_info("socket"), select.POLLHUP)
        if poll.poll(0):
            self.transport.abort()

    def send(self, text: bytes) -> None:
        if self.transport.get_write_buffer_size() > MAX_BACKLOG_BYTES:
            self.transport.abort()
        elif not self.transport.is_closing():
            self.transport.write(text)

    def _answer(self, text: bytes) -> None:
        if not text.strip() or self.transport.is_closing():
            return
        try:
            kind = protocol.decode_request(text).type
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            self.send(protocol.line(Refusal('a request is {"type": T}, where T is "status", "scans" or "untracked"')))
            return
        if kind == "status":
            self.send(protocol.line(self._clients.status()))
        elif kind == "untracked":
            self.untracked = True
        else:
            self.wants_sweeps_since = self._clients.clock.now()
            self._clients.sweep_asked.set()

    def _refuse(self, reason: str) -> None:
        self.send(protocol.line(Refusal(reason)))
        self.transport.close()
