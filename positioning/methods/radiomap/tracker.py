"""Following one device through a radio map."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from wifiloc.positioning.dataset.heard import ApIndex, Heard, time_heard
from wifiloc.positioning.dataset.levels import Floats
from wifiloc.positioning.health import MapHealth
from wifiloc.positioning.methods.base import nothing_surveyed_heard
from wifiloc.positioning.methods.radiomap.ap_monitor import Changes
from wifiloc.positioning.methods.radiomap.estimate import STRANGE, Estimate, Place
from wifiloc.positioning.methods.radiomap.motion import Motion
from wifiloc.positioning.methods.radiomap.places import Finding, find
from wifiloc.positioning.methods.radiomap.point import LEAST_REACH_M, Point
from wifiloc.positioning.methods.radiomap.room_filter import Steady
from wifiloc.positioning.position import Position

UNTIMED_STEP_S = 3.0  # taken to lie between scans that have no time
LEAST_STEP_S = 0.1  # a later scan may hold older readings
MOST_STRANGENESS = 1.5  # of one scan, so that it takes two to lose a clear fix
FOUND_STRANGENESS = 0.9  # under the 1 that loses it, so that the state does not flap
CLEARLY_FOUND_STRANGENESS = 0.45  # one such scan ends being lost
BRISK_M_S = 2.0  # a point that moves faster has leapt, which one stray scan can make it do
ON_THE_MOVE = 0.7  # the chance of walking above which the room follows at once
RECENT_SCANS = 4  # about how many a tracked position rests on

RADIUS_SDS = 2.15  # a circle of so many deviations holds 9 in 10 of a round Gaussian
# Most of a scan's error is the map's, and the next scan repeats it. So filtering never narrows the radius.
FRESH_ERROR_SHARE = 0.5  # of the variance
LASTING_VARIANCE_M2 = 3.0  # and half that share at this variance: small errors are the map's alone
NEAR_VARIANCES = 5.0  # spots count by a Gaussian around the track, so many times as wide as its doubt
FAR_WEIGHT = 0.02  # and never by less than this, since the track may be wrong
DETOUR_M = 1.5  # a track so much farther from every spot than the scan is has left the surveyed ground

NOTHING_HEARD = nothing_surveyed_heard().reason or ""


class _Track:
    """One unbroken stay in one place."""

    def __init__(self, finding: Finding) -> None:
        self.place = place = finding.place
        areas = place.area_weights(finding.match.spots, finding.weights)
        self.steady = Steady(place.likeliest_area(areas), areas)
        self._strangeness = min(finding.strangeness, MOST_STRANGENESS)
        self.lost = self._strangeness > 1
        self.scans = 1
        self.lead = 0.0  # seconds from the last scan's readings to the instant that the point refers to
        self._motion: Motion | None = None
        self._point: Point | None = None  # as last shown
        self._seconds = 0.0  # since then
        self._variance = 0.0  # of the last scan's point, along either axis

    @property
    def walking(self) -> float:
        return self._motion.walking if self._motion else 0.0

    def advance(self, finding: Finding, seconds: float) -> None:
        self._seconds = seconds
        self._strangeness = (self._strangeness + min(finding.strangeness, MOST_STRANGENESS)) / 2
        self.lost = self._strangeness > (FOUND_STRANGENESS if self.lost else 1)
        self.scans = min(self.scans + 1, RECENT_SCANS)
        if self._motion:
            self._motion.predict(seconds)

    def locate(self, finding: Finding, age: float) -> Estimate:
        place, match, best = self.place, finding.match, finding.best
        weights = self._near_the_track(finding)
        if point := place.plan.point(match, weights, best):
            point = self._filtered(finding, point, age)
        if self.scans > 1:
            point = self._with_the_room(finding, point)
        estimate = place.estimate(match.spots, weights, point, (self.steady.area, self.steady.recent))
        self._point = estimate.point
        if estimate.point is None:
            self._motion = None
        return estimate

    def _with_the_room(self, finding: Finding, point: Point | None) -> Point | None:
        """Update the room. If it stays although the point has leapt out of it, the point stays too."""
        place, last = self.place, self._point
        areas = place.area_weights(finding.match.spots, finding.weights)
        metres = math.hypot(point.x - last.x, point.y - last.y) if point and last else math.inf
        leapt = last is None or metres > BRISK_M_S * self._seconds + last.spread
        one_floor = place.on_one_floor(self.steady.area, int(areas.argmax()))
        self.steady.update(areas, on_the_move=self.walking > ON_THE_MOVE and one_floor and not leapt)
        return last if last and leapt and self.steady.doubts(areas) else point

    def _near_the_track(self, finding: Finding) -> Floats:
        if self._motion is None:
            return finding.weights
        at, variance = self._motion.at(), NEAR_VARIANCES * (self._motion.variance + self._variance)
        apart = self.place.plan.squared_distances(finding.match.spots, at.real, at.imag)
        weights: Floats = finding.weights * (FAR_WEIGHT + np.exp(apart / (-2 * variance)))
        weights /= weights.max()
        return weights

    def _filtered(self, finding: Finding, point: Point, age: float) -> Point:
        def off_the_map(at: complex) -> float:
            return self.place.plan.nearest_metres(finding.match.spots, at.real, at.imag)

        own = complex(point.x, point.y)
        self._variance = (self.place.calibration.radius * point.spread / RADIUS_SDS) ** 2
        fresh = FRESH_ERROR_SHARE * self._variance**2 / (self._variance + LASTING_VARIANCE_M2)
        self.lead = 0.0
        if self._motion:
            self._motion.correct(own, fresh)
            at = self._motion.at(age)
            if abs(at - own) < DETOUR_M or off_the_map(at) < max(off_the_map(own) + DETOUR_M, LEAST_REACH_M):
                self.lead = self._motion.lead(age)
                return Point(at.real, at.imag, point.spread, point.total)
        self._motion = Motion(own, fresh)
        return point


class MapTracker:
    def __init__(self, places: Sequence[Place], aps: ApIndex) -> None:
        self._places = places
        self._changes = Changes(aps)
        self.restart()

    def restart(self) -> None:
        self._track: _Track | None = None
        self._shown: tuple[Place, int] | None = None  # the likeliest spot of the area that is shown
        self._last: Position | None = None  # as a fix, even if it was doubted
        self._time: float | None = None
        self._age = 0.0  # of the last scan's readings, on average

    def update(self, heard: Heard) -> Position:
        seconds = UNTIMED_STEP_S if heard.time is None or self._time is None else heard.time - self._time
        if (finding := find(self._places, [self._changes.corrected(heard)], self._shown)) is None:
            if self._last and not heard.strangers:  # a scan may bring nothing fresh, which says nothing of a move
                return self._last.doubted(NOTHING_HEARD)
            return nothing_surveyed_heard()
        place, match, weights, best, strangeness = finding
        track, age = self._track, math.fsum(heard.age) / max(len(heard.age), 1)
        if track is None or track.place is not place or (track.lost and strangeness < CLEARLY_FOUND_STRANGENESS):
            track = self._track = _Track(finding)
        else:
            track.advance(finding, max(seconds - age + self._age, LEAST_STEP_S))
        self._time, self._age = heard.time, age

        spots = place.spots_of(match)
        self._shown = place, int(spots[np.where(place.area.take(spots) == track.steady.area, weights, -1).argmax()])
        if not track.lost and strangeness <= 1:
            self._changes.learn(heard, place.map.expected(int(spots[best])), match.gain.item(best), track.walking)
        self._last = place.fix(track.locate(finding, age))
        self._last.scans = track.scans
        self._last.time = time_heard([heard._replace(lag=max(heard.lag - track.lead, 0.0))])
        return self._last.doubted(STRANGE) if track.lost else self._last

    def health(self) -> MapHealth:
        return self._changes.health()
