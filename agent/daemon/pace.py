"""How often to scan, and when to sweep every channel."""

from __future__ import annotations

import math

from wifiloc.positioning.position import Position

STILL_SCANS = 3  # this many that agree mean that the device is at rest
SLOWING = 1.5  # each further one lengthens the pause by this factor
LEAST_STEP_S = 0.5  # so that an interval of 0 slows down too
LEAST_MOVE_M = 2.0  # below this, one scan's noise and a step cannot be told apart
SWEEP_PERIOD_S = 360.0  # finds new APs and those that changed channel, for about 2% of the radio's time
FIRST_LOST_SWEEP_S = 10.0  # doubled while lost: sweeps stall the user's connection, and a train ride is long
EXTRA_SWEEP_GAP_S = 30.0  # a doubtful spot or a flaky AP must not turn every scan into a sweep
LEAST_SCAN_S = 5.0  # allowed for a scan, or for a piece of a sweep, unless one took longer
SLACK_S = 3.0  # for a busy machine, and a scan that waits for another program's
HURRIED_SCANS = 3  # without a pause, after the link shows a move: the tracker believes a move by then


class Pace:
    """Times are seconds on the daemon's clock."""

    def __init__(self, interval: float, max_interval: float) -> None:
        self._interval, self._max_interval = interval, max(interval, max_interval)
        self.longest_scan = 0.0  # of the last sweep's pieces; a scanner may sweep in one
        self.restart()

    def restart(self) -> None:
        """Nothing is known: scan and sweep at once."""
        self.pause = self._interval
        self._next_sweep = self._last_sweep = self._last_scan = self._moved = -math.inf
        self._lost_sweep_s = FIRST_LOST_SWEEP_S
        self._rest: Position | None = None
        self._agreeing = self._hurried = 0

    @property
    def valid_for(self) -> float:
        """How long until the next position is overdue."""
        return float(math.ceil(self.pause + max(self.longest_scan, LEAST_SCAN_S) + SLACK_S))

    @property
    def has_fix(self) -> bool:
        return self._rest is not None and self._rest.state == "fix"

    @property
    def hurried(self) -> bool:
        return self._hurried > 0

    def next_scan(self, *, sweep_first: bool = False) -> float:
        """When a position is due. A sweep that someone waits for is interrupted only to keep the position valid."""
        if sweep_first:
            return self._last_scan + self.pause + SLACK_S
        return self._last_scan + (0 if self.hurried else self.pause)

    def sweep_due(self, now: float) -> bool:
        return now >= self._next_sweep

    def doubt(self) -> None:
        """Sweep as soon as the last sweep allows."""
        self._next_sweep = min(self._next_sweep, self._last_sweep + EXTRA_SWEEP_GAP_S)

    def just_lost(self, position: Position) -> bool:
        return position.state != "fix" and (self._rest is None or self.has_fix)

    def moved(self, now: float) -> None:
        """The link's signal has changed. A device that is already on the move keeps its pace."""
        if self.pause > self._interval or self.hurried:
            self._moved, self._hurried = now, HURRIED_SCANS

    def scanned(self, now: float) -> None:
        self._last_scan, self._hurried = now, max(self._hurried - 1, 0)

    def swept(self, now: float) -> None:
        self._last_sweep = now
        self._next_sweep = now + (SWEEP_PERIOD_S if self.has_fix else self._lost_sweep_s)
        self._lost_sweep_s = min(2 * self._lost_sweep_s, SWEEP_PERIOD_S)

    def note(self, began: float, tracked: Position, alone: Position) -> None:
        """Take in a position, and that of its scan alone. The scan began at `began`."""
        if tracked.state == "fix":
            self._lost_sweep_s = FIRST_LOST_SWEEP_S
        if self._rest is None or _differ(self._rest, tracked):
            self._rest, self._agreeing = tracked, 0
        # The tracker takes a few scans to believe a move; the scan alone shows it at once.
        self._agreeing = 0 if _differ(tracked, alone) else self._agreeing + 1
        # A scan of few APs has so wide a radius that it agrees with anything, so the hurry also needs the same cell.
        if self._agreeing and tracked.cell == alone.cell and began >= self._moved:
            self._hurried = 0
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
