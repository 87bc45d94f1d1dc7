"""Telling latitude and longitude from metres."""

from __future__ import annotations

from wifiloc.positioning.errors import BadInput

MAX_DEGREES = 360.0  # some programs count longitude from 0 to 360
MAX_LATITUDE = 90.0
SITE_SPAN_DEGREES = 0.02  # 2 km holds a campus; as metres, it would put a whole survey within 2 cm
FIX = "convert them to metres from any fixed point"


def could_be_degrees(x: float, y: float) -> bool:
    return max(abs(x), abs(y)) <= MAX_DEGREES and min(abs(x), abs(y)) <= MAX_LATITUDE


class Extent:
    """The ground that a file's positions cover, which gives degrees away whatever their columns are called."""

    def __init__(self) -> None:
        self._first: tuple[float, float] | None = None
        self._span = 0.0

    def add(self, x: float | None, y: float | None) -> None:
        if self._span < SITE_SPAN_DEGREES and x is not None and y is not None:
            self._first = self._first or (x, y)
            self._span = max(self._span, abs(x - self._first[0]), abs(y - self._first[1]))

    def check(self) -> None:
        if self._first is None or not 0 < self._span < SITE_SPAN_DEGREES:
            return
        x, y = self._first
        # Around the origin it is a robot that has not moved yet.
        if could_be_degrees(x, y) and max(abs(x), abs(y)) > 1:
            raise BadInput(
                f"x and y all lie within {SITE_SPAN_DEGREES} of {x:g}, {y:g}, so they look like degrees; {FIX}, "
                "or if this is one spot give it one position"
            )
