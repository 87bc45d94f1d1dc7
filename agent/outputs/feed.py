"""All that an output's thread shares with the daemon."""

from __future__ import annotations

import logging
import math
import os
import select
import socket
import weakref
from collections.abc import Collection
from typing import NamedTuple

from wifiloc.agent.daemon.clock import Clock
from wifiloc.agent.text import plain
from wifiloc.positioning.position import Position

log = logging.getLogger(__name__)


class Surveyed(NamedTuple):
    """What the model in use can tell."""

    trained: float  # tells one model from the next
    coordinates: bool
    floors: bool
    anchored: bool
    aps: int


class Feed:
    """It holds only the newest position, so an output that falls behind costs nothing and never gets an old one."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.state = "starting"
        self.failing = False
        self.surveyed: Surveyed | None = None  # None without a model
        self.closed = False
        self._clock = Clock()
        self._expired = Position.lacking("stale", "the last position has expired")
        self._latest = Position.lacking("stale", "waiting for the first scan"), math.inf
        self._wakeup = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)
        weakref.finalize(self, os.close, self._wakeup).atexit = False  # a hung thread may outlive the daemon

    def post(self, position: Position) -> None:
        self._latest = position, math.inf if position.valid_for is None else self._clock.now() + position.valid_for
        os.eventfd_write(self._wakeup, 1)

    def close(self) -> None:
        self._latest = Position.lacking("stale", "the daemon stopped"), math.inf
        self.closed = True
        os.eventfd_write(self._wakeup, 1)

    def latest(self) -> Position:
        """The same object until there is news. After a suspend, this thread may wake before the daemon does."""
        position, expires = self._latest
        return position if self._clock.now() <= expires else self._expired

    def wait(
        self, seconds: float, read: Collection[socket.socket] = (), write: Collection[socket.socket] = ()
    ) -> list[socket.socket]:
        """Until there is news, a socket is ready or the time is up. Returns those of `read` that are ready."""
        poll = select.poll()
        poll.register(self._wakeup, select.POLLIN)
        for one in {*read, *write}:
            poll.register(one, (select.POLLIN if one in read else 0) | (select.POLLOUT if one in write else 0))
        ready = {number for number, events in poll.poll(max(seconds, 0) * 1000) if events != select.POLLOUT}
        if self._wakeup in ready:
            os.eventfd_read(self._wakeup)
        return [one for one in read if one.fileno() in ready]

    def report(self, state: str, *, failing: bool = False) -> None:
        """One line for `status`, logged when it changes. It must not say where the device is."""
        state = f"failing: {state}" if failing else state
        if state != self.state:
            self.state, self.failing = state, failing
            log.log(logging.WARNING if failing else logging.INFO, "%s: %s", self.name, plain(state))
