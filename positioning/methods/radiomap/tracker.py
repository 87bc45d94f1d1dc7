"""Following one device through a radio map."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from wifiloc.positioning.health import MapHealth
from wifiloc.positioning.heard import ApIndex, Heard
from wifiloc.positioning.methods.base import nothing_surveyed_heard
from wifiloc.positioning.methods.radiomap.changes import Changes
from wifiloc.positioning.methods.radiomap.motion import Motion
from wifiloc.positioning.methods.radiomap.place import Place
from wifiloc.positioning.methods.radiomap.places import Finding, find
from wifiloc.positioning.methods.radiomap.steady import Steady
from wifiloc.positioning.position import Position

GAP_S = 45.0  # the daemon's longest pause and a slow sweep fit; after more, the device may be anywhere
UNTIMED_STEP_S = 3.0  # taken to lie between scans that have no time
LEAST_STEP_S = 0.1
MOST_STRANGENESS = 1.5  # of one scan, so that it takes two to lose a good fix
FOUND_STRANGENESS = 0.9  # under the 1 that loses it, so that the state does not flap
RECENT_SCANS = 4  # about how many a tracked position rests on


class _Track:
    """One unbroken stay in one place."""

    def __init__(self, finding: Finding) -> None:
        self.place = place = finding.place
        areas = place.area_weights(finding.match.spots, finding.weights)
        self.motion = Motion(place, place.spots_of(finding.match), finding.weights)
        self.steady = Steady(place.likeliest_area(areas), len(areas))
        self.strangeness = min(finding.strangeness, MOST_STRANGENESS)
        self.lost = self.strangeness > 1
        self.scans = 1

    def update(self, finding: Finding, seconds: float) -> None:
        self.motion.update(self.place.spots_of(finding.match), finding.weights, seconds)
        self.steady.update(self.place.area_weights(finding.match.spots, finding.weights))
        self.strangeness = (self.strangeness + min(finding.strangeness, MOST_STRANGENESS)) / 2
        self.lost = self.strangeness > (FOUND_STRANGENESS if self.lost else 1)
        self.scans = min(self.scans + 1, RECENT_SCANS)


class MapTracker:
    def __init__(self, places: Sequence[Place], aps: ApIndex) -> None:
        self._places = places
        self._changes = Changes(aps)
        self.restart()

    def restart(self) -> None:
        self._track: _Track | None = None
        self._shown: tuple[Place, int] | None = None  # the likeliest spot of the area that is shown
        self._time: float | None = None
        self._age = 0.0

    def update(self, heard: Heard) -> Position:
        seconds = UNTIMED_STEP_S if heard.time is None or self._time is None else heard.time - self._time
        if not 0 <= seconds <= GAP_S:
            self.restart()
        if (finding := find(self._places, [self._changes.corrected(heard)], self._shown)) is None:
            return nothing_surveyed_heard()
        place, track, age = finding.place, self._track, sum(heard.age) / max(len(heard.age), 1)
        if track is None or track.place is not place or (track.lost and finding.strangeness < FOUND_STRANGENESS / 2):
            track = self._track = _Track(finding)
        else:
            track.update(finding, max(seconds - age + self._age, LEAST_STEP_S))
        self._time, self._age = heard.time, age

        spots, weights, area = track.motion.spots, track.motion.weights, track.steady.area
        inside = np.where(place.area.take(spots) == area, weights, -1)
        at = int(inside.argmax())
        self._shown = place, int(spots[at])
        if not track.lost and finding.strangeness <= 1:
            best = int(weights.argmax())
            self._changes.learn(heard, place.map.expected(int(spots[best])), finding.match.gain.item(best))
        estimate = place.estimate(spots, weights + 1e-200, area)
        east, north = track.motion.drift(age).tolist()
        position = place.position(estimate._replace(x=estimate.x + east, y=estimate.y + north), strange=track.lost)
        position.scans = track.scans
        return position

    def health(self) -> MapHealth:
        return self._changes.health()
