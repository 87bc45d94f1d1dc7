"""The daemon's current position, for everyone who reads it."""

from __future__ import annotations

import math
from collections.abc import Callable

from wifiloc.agent.daemon.clock import Clock
from wifiloc.positioning.position import Position, State

Listener = Callable[[Position, Position], None]  # given the tracked position, and that of the last scan alone


class Board:
    def __init__(self, clock: Clock) -> None:
        self.listeners: list[Listener] = []  # they must neither block nor raise
        self._clock = clock
        self._position: Position | None = None
        self._expires = math.inf

    def current(self) -> Position | None:
        """Never an expired position: timers stand still during a suspend, so each read looks at the clock."""
        if self._clock.now() > self._expires:
            self.post_state("stale", "the last position has expired, and no scan has come since")
        return self._position

    def post(self, position: Position, untracked: Position | None = None) -> None:
        self._position = position
        self._expires = math.inf if position.valid_for is None else self._clock.now() + position.valid_for
        for listener in self.listeners:
            listener(position, untracked or position)

    def post_state(self, state: State, reason: str | None) -> None:
        self.post(Position.lacking(state, reason))
