"""How often to scan, and when to sweep every channel."""

from __future__ import annotations

import math

from wifiloc.positioning.position import Position

STILL_SCANS = 3  # this many that agree mean that the device is at rest
SLOWING = 1.5  # each further one lengthens the pause by this factor
LEAST_STEP_S = 0.5  # so that an interval of 0 slows down too
LEAST_MOVE_M = 2.0  # below this, one scan's noise and a step cannot be told apart
SWEEP_PERIOD_S = 300.0  # finds APs that changed channel, for about 2% of the radio's time
FIRST_LOST_SWEEP_S = 10.0  # doubled while lost: sweeps stall the user's connection, and a train ride is long
EXTRA_SWEEP_GAP_S = 30.0  # a doubtful spot or a flaky AP must not turn every scan into a sweep
LEAST_SWEEP_S = 5.0  # assumed until one has been timed
SLACK_S = 3.0  # for a busy machine, and a scan that waits for another program's


class Pace:
    """Times are seconds on the daemon's clock."""

    def __init__(self, interval: float, max_interval: float) -> None:
        self._interval, self._max_interval = interval, max(interval, max_interval)
        self._sweep_s = LEAST_SWEEP_S
        self.restart()

    def restart(self) -> None:
        """Nothing is known: sweep at once, and scan quickly."""
        self.pause = self._interval
        self._next_sweep = self._last_sweep = -math.inf
        self._lost_sweep_s = FIRST_LOST_SWEEP_S
        self._rest: Position | None = None
        self._agreeing = 0

    @property
    def valid_for(self) -> float:
        """How long until the next position is overdue."""
        return float(math.ceil(self.pause + self._sweep_s + SLACK_S))

    def sweep_due(self, now: float) -> bool:
        return now >= self._next_sweep

    def doubt(self) -> None:
        """Sweep as soon as the last sweep allows."""
        self._next_sweep = min(self._next_sweep, self._last_sweep + EXTRA_SWEEP_GAP_S)

    def just_lost(self, position: Position) -> bool:
        return position.state != "fix" and self._rest is not None and self._rest.state == "fix"

    def note(self, now: float, tracked: Position, alone: Position, sweep_s: float | None) -> None:
        """Take in a position, that of its scan alone, and how long the scan took if it was a sweep."""
        if tracked.state == "fix":
            self._lost_sweep_s = FIRST_LOST_SWEEP_S
        if sweep_s is not None:
            self._sweep_s, self._last_sweep = max(sweep_s, LEAST_SWEEP_S), now
            self._next_sweep = now + (SWEEP_PERIOD_S if tracked.state == "fix" else self._lost_sweep_s)
            self._lost_sweep_s = min(2 * self._lost_sweep_s, SWEEP_PERIOD_S)
        if self._rest is None or _differ(self._rest, tracked):
            self._rest, self._agreeing = tracked, 0
        # The tracker takes a few scans to believe a move; the scan alone shows it at once.
        self._agreeing = 0 if _differ(tracked, alone) else self._agreeing + 1
        if self._agreeing <= STILL_SCANS:
            self.pause = self._interval
        else:
            self.pause = min(max(self.pause * SLOWING, LEAST_STEP_S), self._max_interval)


def _differ(one: Position, other: Position) -> bool:
    if (one.state, one.place, one.floor) != (other.state, other.place, other.floor):
        return True
    if one.x is None or one.y is None or other.x is None or other.y is None:
        return one.where != other.where
    metres = math.hypot(one.x - other.x, one.y - other.y)
    return metres > (LEAST_MOVE_M if one.room != other.room else max(LEAST_MOVE_M, other.radius or 0))
