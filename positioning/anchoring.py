"""An anchor from known points, and the usual mistakes in them."""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from geographiclib.geodesic import Geodesic

from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.geo import Anchor

LEAST_SPAN_M = 3.0  # a point read off a map is a metre out, which over less than this says little of direction
SLACK_M = 1.5  # how far a distance on the map may be from the site's, for that metre
SLACK_SHARE = 0.05  # and for a site that was paced out
FOOT_M = 0.3048


class KnownPoint(NamedTuple):
    x: float
    y: float
    lat: float
    lon: float


def fit_anchor(points: Sequence[KnownPoint], *, mirrored: bool = False) -> tuple[Anchor, float]:
    """The turn and shift that suit two or more points best, and by how many metres the worst is then off."""
    pairs = list(combinations(points, 2))
    span = max(_site_metres(*pair) for pair in pairs)
    if span < LEAST_SPAN_M:
        raise WifilocError(
            f"the points are {span:.1f} m apart on the site, too close to give a direction: "
            "choose far corners, or give one point and --bearing"
        )
    if wrong := next((pair for pair in pairs if not _agree(*pair)), None):
        raise WifilocError(
            f"{_name(wrong[0])} and {_name(wrong[1])} are {_site_metres(*wrong):,.1f} m apart on the site, "
            f"but {_map_metres(*wrong):,.1f} m on the map: {_likely_mistake(points)}"
        )
    anchor, miss = _least_squares(points, mirrored)
    # The distances agree, so the shape is right; a mirror image has the same ones.
    other_miss = _least_squares(points, not mirrored)[1]
    if miss > SLACK_M and miss > 2 * other_miss:
        fix = "leave out --mirrored" if mirrored else "if y runs down your plan while x runs right, add --mirrored"
        raise WifilocError(f"the points are a mirror image of the site: check that latitude comes first; {fix}")
    return anchor, miss


def _least_squares(points: Sequence[KnownPoint], mirrored: bool) -> tuple[Anchor, float]:
    """In the plane around the first point. As complex numbers, north is real and turns are clockwise."""
    first = points[0]
    lines = [Geodesic.WGS84.Inverse(first.lat, first.lon, point.lat, point.lon) for point in points]
    on_map = [cmath.rect(line["s12"], math.radians(line["azi1"])) for line in lines]
    on_site = [complex(point.y - first.y, (point.x - first.x) * (-1 if mirrored else 1)) for point in points]
    map_centre, site_centre = sum(on_map) / len(points), sum(on_site) / len(points)
    pairs = [(there - map_centre, here - site_centre) for there, here in zip(on_map, on_site, strict=True)]
    angle = cmath.phase(sum(there * here.conjugate() for there, here in pairs))
    turn = cmath.rect(1, angle)
    metres, azimuth = cmath.polar(map_centre - turn * site_centre)
    origin = Geodesic.WGS84.Direct(first.lat, first.lon, math.degrees(azimuth), metres)
    bearing = math.degrees(angle) % 360
    anchor = Anchor(x=first.x, y=first.y, lat=origin["lat2"], lon=origin["lon2"], bearing=bearing, mirrored=mirrored)
    return anchor, max(abs(there - turn * here) for there, here in pairs)


def _likely_mistake(points: Sequence[KnownPoint]) -> str:
    def all_agree(changed: Sequence[KnownPoint]) -> bool:
        return all(_agree(*pair) for pair in combinations(changed, 2))

    def swapped(point: KnownPoint) -> KnownPoint:
        return point._replace(lat=point.lon, lon=point.lat)

    if all_agree([swapped(point) for point in points]):
        return "latitude and longitude look swapped; latitude comes first"
    for number, point in enumerate(points):
        others = [*points[:number], *points[number + 1 :]]
        if all_agree([*others, swapped(point)]):
            return "one of them has latitude and longitude swapped; latitude comes first"
        if any(all_agree([*others, one]) for one in (point._replace(lat=-point.lat), point._replace(lon=-point.lon))):
            return "one of them has a wrong sign; south and west are negative"
    if all_agree([point._replace(x=point.x * FOOT_M, y=point.y * FOOT_M) for point in points]):
        return "the site's coordinates look like feet, but must be metres"
    return "check both, with six decimals of a degree"


def _agree(one: KnownPoint, other: KnownPoint) -> bool:
    """False too for a latitude past the pole, which gives NaN."""
    metres = _site_metres(one, other)
    return abs(_map_metres(one, other) - metres) <= SLACK_M + SLACK_SHARE * metres


def _site_metres(one: KnownPoint, other: KnownPoint) -> float:
    return math.hypot(one.x - other.x, one.y - other.y)


def _map_metres(one: KnownPoint, other: KnownPoint) -> float:
    metres: float = Geodesic.WGS84.Inverse(one.lat, one.lon, other.lat, other.lon)["s12"]
    return metres


def _name(point: KnownPoint) -> str:
    return f"{point.x:.10g},{point.y:.10g}"
