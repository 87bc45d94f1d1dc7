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
from wifiloc.agent.daemon.supervisor import Supervisor
from wifiloc.agent.outputs.presence import UNKNOWN, Arrival
from wifiloc.agent.protocol import Status
from wifiloc.agent.text import plain
from wifiloc.positioning.position import Position

log = logging.getLogger(__name__)

LATE_ARRIVAL_S = 300.0  # an arrival that could not be announced within this is no longer news


class Surveyed(NamedTuple):
    """What the model in use can tell."""

    trained: float  # tells one model from the next
    coordinates: bool
    floors: bool
    anchored: bool
    p90_error: float | None = None  # metres, as training expects


class News(NamedTuple):
    position: Position
    place: str | None = None  # as `Presence` gives it
    arrival: Arrival | None = None
    surveyed: Surveyed | None = None  # None without a model
    status: Status | None = None


class Feed:
    """It holds only the newest position, so an output that falls behind costs nothing and never gets an old one."""

    def __init__(self, name: str, supervisor: Supervisor) -> None:
        self.name = name
        self.supervisor = supervisor
        self.state = "starting"
        self.failing = False
        self.closed = False
        self._clock = Clock()
        self._latest = News(Position.lacking("stale", "waiting for the first scan")), math.inf
        self._announced: Arrival | None = None
        self._wakeup = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)
        weakref.finalize(self, os.close, self._wakeup).atexit = False  # a hung thread may outlive the daemon

    def post(self, news: News) -> None:
        self._latest = news, self._clock.now() + (news.position.valid_for or math.inf)
        os.eventfd_write(self._wakeup, 1)

    def close(self) -> None:
        self._latest = News(Position.lacking("stale", "the daemon stopped")), math.inf
        self.closed = True
        os.eventfd_write(self._wakeup, 1)

    def latest(self) -> News:
        """Never an expired position: after a suspend, this thread may wake before the daemon does."""
        news, expires = self._latest
        if self._clock.now() <= expires:
            return news
        return news._replace(position=Position.lacking("stale", "the last position has expired"), place=UNKNOWN)

    def take_arrival(self, news: News) -> str | None:
        """The place that the device has just come to, once, also if the output was failing at that moment."""
        if news.arrival is None or news.arrival is self._announced:
            return None
        self._announced = news.arrival
        return news.arrival.place if self._clock.now() - news.arrival.time <= LATE_ARRIVAL_S else None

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
