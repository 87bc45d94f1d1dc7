"""Following one device through a radio map."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from wifiloc.positioning.dataset.heard import ApIndex, Heard, time_heard
from wifiloc.positioning.dataset.levels import Floats
from wifiloc.positioning.health import MapHealth
from wifiloc.positioning.methods.base import nothing_surveyed_heard
from wifiloc.positioning.methods.radiomap.ap_monitor import ApMonitor
from wifiloc.positioning.methods.radiomap.batch import sum_by
from wifiloc.positioning.methods.radiomap.estimate import OUTLIER, Estimate, Place
from wifiloc.positioning.methods.radiomap.motion import Motion
from wifiloc.positioning.methods.radiomap.places import Sighting, find
from wifiloc.positioning.methods.radiomap.point import LEAST_REACH_M, Point
from wifiloc.positioning.methods.radiomap.room_filter import RoomFilter
from wifiloc.positioning.position import RADIUS_SDS, Position

UNTIMED_STEP_S = 3.0  # taken to lie between scans that have no time
LEAST_STEP_S = 0.1  # a later scan may hold older readings
MOST_OUTLIER_SCORE = 1.5  # of one scan, so that it takes two to lose a clear fix
FOUND_OUTLIER_SCORE = 0.9  # under the 1 that loses it, so that the state does not flap
CLEARLY_FOUND_OUTLIER_SCORE = 0.45  # one such scan ends being lost
STAY_RADII = 0.75  # the point of a device at rest seldom wanders farther
RECENT_SCANS = 4  # about how many a tracked position rests on

# Most of a scan's error is the map's, and the next scan repeats it. So filtering never narrows the radius.
FRESH_ERROR_SHARE = 0.5  # of the variance
LASTING_VARIANCE_M2 = 3.0  # and half that share at this variance: small errors are the map's alone
NEAR_VARIANCES = 5.0  # spots count by a Gaussian around the track, with so many times its variance
FAR_WEIGHT = 0.02  # and never by less than this, since the track may be wrong
DETOUR_M = 1.5  # a track so much farther from every spot than the scan is has left the surveyed ground

NOTHING_HEARD = nothing_surveyed_heard().reason or ""


class _Stay:
    """One unbroken stay in one place."""

    def __init__(self, sighting: Sighting) -> None:
        self.place = sighting.place
        self.rooms = RoomFilter(self.place.areas, self.place.tuning)
        self._outlier_score = min(sighting.outlier_score, MOST_OUTLIER_SCORE)
        self.lost = self._outlier_score > 1
        self.scans = 1
        self.lead = 0.0  # seconds from the last scan's readings to the instant that the point refers to
        self._motion: Motion | None = None
        self._variance = 0.0  # of the last scan's point, along either axis

    def advance(self, sighting: Sighting, seconds: float) -> None:
        self._outlier_score = (self._outlier_score + min(sighting.outlier_score, MOST_OUTLIER_SCORE)) / 2
        self.lost = self._outlier_score > (FOUND_OUTLIER_SCORE if self.lost else 1)
        self.scans = min(self.scans + 1, RECENT_SCANS)
        if self._motion:
            self._motion.predict(seconds)

    def locate(self, sighting: Sighting, heard: Heard, age: float) -> Estimate:
        place, match, best = self.place, sighting.match, sighting.best
        weights = self._near_the_track(sighting)
        if point := place.ground.point(match, weights, best):
            point = self._filtered(sighting, point, age)
        if place.areas > 1:
            area = place.area.take(place.spots_of(match))
            walking = self._motion.walking if self._motion else 0.0
            self.rooms.update(heard, place.map.weight, sum_by(area, sighting.weights, place.areas), walking)
        estimate = place.estimate(match.spots, weights, point, self.rooms.area)
        if estimate.point is None:
            self._motion = None
        if place.areas > 1 and place.has_room(estimate.cell):
            return estimate._replace(confidence=self.rooms.probability)
        return estimate

    def _near_the_track(self, sighting: Sighting) -> Floats:
        if self._motion is None:
            return sighting.weights
        at, variance = self._motion.at(), NEAR_VARIANCES * (self._motion.variance + self._variance)
        apart = self.place.ground.squared_distances(sighting.match.spots, at.real, at.imag)
        weights: Floats = sighting.weights * (FAR_WEIGHT + np.exp(apart / (-2 * variance)))
        weights /= weights.max()
        return weights

    def _filtered(self, sighting: Sighting, point: Point, age: float) -> Point:
        def off_the_map(at: complex) -> float:
            return self.place.ground.nearest_metres(sighting.match.spots, at.real, at.imag)

        own = complex(point.x, point.y)
        self._variance = (self.place.calibration.radius * point.spread / RADIUS_SDS) ** 2
        fresh = FRESH_ERROR_SHARE * self._variance**2 / (self._variance + LASTING_VARIANCE_M2)
        self.lead = 0.0
        if self._motion:
            self._motion.correct(own, fresh)
            at = self._motion.at(age)
            if abs(at - own) < DETOUR_M or off_the_map(at) < max(off_the_map(own) + DETOUR_M, LEAST_REACH_M):
                self.lead = self._motion.lead(age)
                return replace(point, x=at.real, y=at.imag)
        self._motion = Motion(own, fresh)
        return point


class Placed(NamedTuple):
    """Where the track had a scan."""

    sighting: Sighting
    spot: int  # the likeliest of the area that is shown
    fix: Position
    stayed: int  # how many scans before it were placed here too

    def nearest_spot(self) -> int:
        """The spot of that area that is nearest to the point, if there is one."""
        place, match, x, y = self.sighting.place, self.sighting.match, self.fix.x, self.fix.y
        if x is None or y is None:
            return self.spot
        spots = place.spots_of(match)
        inside = (place.area.take(spots) == place.area[self.spot]) & (self.sighting.weights > 0)
        return int(spots[np.where(inside, place.ground.squared_distances(match.spots, x, y), np.inf).argmin()])


class MapTracker:
    def __init__(self, places: Sequence[Place], aps: ApIndex) -> None:
        self._places = places
        self.monitor = ApMonitor(aps)
        self._arrival: Position | None = None
        self._stayed = 0
        self.restart()

    def restart(self) -> None:
        self.placed: Placed | None = None  # the last scan, unless it was in doubt
        self._track: _Stay | None = None
        self._shown: tuple[Place, int] | None = None  # the likeliest spot of the area that is shown
        self._last: Position | None = None  # as a fix, even if it was doubted
        self._time: float | None = None
        self._age = 0.0  # of the last scan's readings, on average

    def update(self, heard: Heard) -> Position:
        self.placed = None
        seconds = UNTIMED_STEP_S if heard.time is None or self._time is None else heard.time - self._time
        if (sighting := find(self._places, [self.monitor.corrected(heard)], self._shown)) is None:
            if self._last and not heard.strangers:  # a scan may bring nothing fresh, which says nothing of a move
                return self._last.doubted(NOTHING_HEARD)
            return nothing_surveyed_heard()
        place, match, weights, _, outlier_score = sighting
        track, age = self._track, math.fsum(heard.age) / max(len(heard.age), 1)
        if track is None or track.place is not place or (track.lost and outlier_score < CLEARLY_FOUND_OUTLIER_SCORE):
            track = self._track = _Stay(sighting)
        else:
            track.advance(sighting, max(seconds - age + self._age, LEAST_STEP_S))
        self._time, self._age = heard.time, age

        self._last, spots = place.fix(track.locate(sighting, heard, age)), place.spots_of(match)
        self._shown = place, int(spots[np.where(place.area.take(spots) == track.rooms.area, weights, -1).argmax()])
        if not track.lost and outlier_score <= 1:
            stayed = self._count_stay(self._last)
            self.monitor.note(heard, sighting, stayed, in_room=self._last.x is None)
            self.placed = Placed(sighting, self._shown[1], self._last, stayed)
        self._last.scans = track.scans
        self._last.time = time_heard([heard._replace(lag=max(heard.lag - track.lead, 0.0))])
        return self._last.doubted(OUTLIER) if track.lost else self._last

    def health(self) -> MapHealth:
        return self.monitor.health()

    def _count_stay(self, fix: Position) -> int:
        """A stay lasts through gaps, while the fixes are in the first one's room or near its point."""
        first = self._arrival
        if first is None or (first.place, first.floor) != (fix.place, fix.floor):
            same = False
        elif first.x is None or first.y is None or fix.x is None or fix.y is None:
            same = first.cell == fix.cell
        else:
            same = math.hypot(fix.x - first.x, fix.y - first.y) < STAY_RADII * (fix.radius or 0)
        self._arrival, self._stayed = (first, self._stayed + 1) if same else (fix, 0)
        return self._stayed
