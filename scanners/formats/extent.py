"""Telling metres from degrees and from centimetres, by the ground that a file's positions cover."""

from __future__ import annotations

import math
from collections import defaultdict

from wifiloc.positioning.errors import BadInput
from wifiloc.positioning.scan import Scan

MAX_DEGREES = 360.0  # some programs count longitude from 0 to 360
MAX_LATITUDE = 90.0
SITE_SPAN_DEGREES = 0.02  # 2 km holds a campus; as metres, it would put a whole survey within 2 cm
IN_METRES = "convert them to metres from any fixed point"

LOUD_DBM = -60.0  # in free space, an AP of 100 mW on 2.4 GHz is this loud at 100 m; indoors, at 30 m or less
LOUD_SPAN_M = 250.0  # so the spots where one is that loud cannot lie this far apart
FEWEST_LOUD_SPOTS = 3
FEWEST_LOUD_APS = 2  # one may be a hotspot that travelled with the surveyor


def refuse_degrees(x: float, y: float) -> None:
    """For columns that are called longitude and latitude, which some surveys give in metres."""
    if _could_be_degrees(x, y):
        raise BadInput(f"{x} and {y} look like degrees; {IN_METRES}, or if they are metres call them x and y")


def _could_be_degrees(x: float, y: float) -> bool:
    return max(abs(x), abs(y)) <= MAX_DEGREES and min(abs(x), abs(y)) <= MAX_LATITUDE


class Extent:
    def __init__(self) -> None:
        self._first: tuple[float, float] | None = None
        self._span = 0.0
        self._last: tuple[float, float] | None = None
        self._loud_at: dict[tuple[str | None, str], list[tuple[float, float]]] = defaultdict(list)  # by place and AP

    def add(self, x: float | None, y: float | None) -> None:
        if self._span < SITE_SPAN_DEGREES and x is not None and y is not None:
            self._first = self._first or (x, y)
            self._span = max(self._span, abs(x - self._first[0]), abs(y - self._first[1]))

    def hear(self, scan: Scan) -> None:
        if scan.x is None or scan.y is None or (spot := (scan.x, scan.y)) == self._last:
            return
        self._last = spot
        self.add(*spot)
        if not (scan.id and scan.visit):  # an export is taken back as it is
            for ap in scan.aps:
                if ap.rssi >= LOUD_DBM:
                    self._loud_at[scan.place, ap.bssid].append(spot)

    def check(self) -> None:
        x, y = self._first or (0, 0)
        # Around the origin it is a robot that has not moved yet.
        if 0 < self._span < SITE_SPAN_DEGREES and _could_be_degrees(x, y) and max(abs(x), abs(y)) > 1:
            raise BadInput(
                f"x and y all lie within {SITE_SPAN_DEGREES} of {x:g}, {y:g}, so they look like degrees; {IN_METRES}, "
                "or if this is one spot give it one position"
            )
        spans = [_diagonal(spots) for spots in self._loud_at.values() if len(set(spots)) >= FEWEST_LOUD_SPOTS]
        far = [span for span in spans if span > LOUD_SPAN_M]
        if len(far) >= FEWEST_LOUD_APS and 2 * len(far) > len(spans):
            raise BadInput(
                f"x and y cannot be metres: no AP is louder than {LOUD_DBM:.0f} dBm at spots {min(far):,.0f} m apart. "
                "Give their unit in a table's header, as in `x (cm)` and `y (cm)`, or convert them"
            )


def _diagonal(spots: list[tuple[float, float]]) -> float:
    return math.hypot(*(max(axis) - min(axis) for axis in zip(*spots, strict=True)))
