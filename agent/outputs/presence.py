"""Which place the device counts as being in. Automations act on this, so it is slower to change than a position."""

from __future__ import annotations

from typing import NamedTuple

from wifiloc.positioning.position import Position

HOME, NOT_HOME, UNKNOWN = "home", "not_home", "unknown"
NEAR_APS = 3  # fewer surveyed APs may be a phone's hotspot, which travels along
RESTART_S = 20  # systemd's pause, a Pi's start and one sweep: a daemon that is back within this was never offline


class Arrival(NamedTuple):
    place: str
    time: float


class Presence:
    """Given every position, in order. Times are seconds on the daemon's clock."""

    def __init__(self, now: float) -> None:
        self.arrival: Arrival | None = None  # the last one, until the device leaves again
        self._starting_until = now + RESTART_S
        self._place: str | None = None
        self._was_far = False

    def update(self, position: Position, surveyed_aps: int, now: float) -> str | None:
        """A place's name, HOME, NOT_HOME or UNKNOWN; or None while it is too early to say."""
        if position.state == "stale" and now < self._starting_until:
            return None
        self._starting_until = now
        if position.state == "unknown":
            return self._lost(position, surveyed_aps)
        self._was_far = False
        if position.state != "fix":
            return UNKNOWN
        place = _place_name(position.place)
        if self._place not in (None, place):
            self.arrival = Arrival(place, now)
        self._place = place
        return place

    def _lost(self, position: Position, surveyed_aps: int) -> str | None:
        """The garden or an unsurveyed room is `unknown` too, but has a guess, and must not turn the heating off."""
        far = position.guess is None or (position.aps or 0) < min(NEAR_APS, surveyed_aps / 2)
        # One empty scan must not lock the doors.
        if far and self._was_far:
            self._place, self.arrival = NOT_HOME, None
        elif position.guess and not far and self._place is None:
            self._place = _place_name(position.guess.place)
        self._was_far = far
        return None if far and self._place != NOT_HOME else self._place


def _place_name(place: str | None) -> str:
    return HOME if place is None or place.casefold() == HOME else place
