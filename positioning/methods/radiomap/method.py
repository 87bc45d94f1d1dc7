"""The radio map behind the Method seam: a map and a calibration for each place."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.dataset.heard import ApIndex, Heard
from wifiloc.positioning.methods.base import Arrays, Fit, Method, Params, Tracker, nothing_surveyed_heard
from wifiloc.positioning.methods.radiomap.estimate import STRANGE, Place
from wifiloc.positioning.methods.radiomap.places import find
from wifiloc.positioning.position import Position

if TYPE_CHECKING:
    from wifiloc.positioning.dataset.survey import Survey


class RadioMap(Method[Params]):
    params_type = Params
    needs_sweeps = False
    trains_with = ("wifiloc.positioning.methods.radiomap.fit",)

    def __init__(self, arrays: Arrays, params: Params, cells: Sequence[Cell], aps: ApIndex) -> None:
        super().__init__(arrays, params, cells, aps)
        by_place: dict[str, dict[str, Any]] = defaultdict(dict)
        for key, array in arrays.items():
            place, _, name = key.partition(".")
            if place.isdigit():
                by_place[place][name] = array
        self.places = [Place(own, cells) for own in by_place.values()]

    @classmethod
    def fit(cls, survey: Survey, params: Params) -> Fit:
        from wifiloc.positioning.methods.radiomap.fit import fit_site  # it needs scipy, and locating must not

        return fit_site(survey)

    def locate(self, scans: Sequence[Heard]) -> Position:
        if (finding := find(self.places, scans)) is None:
            return nothing_surveyed_heard()
        place, match, weights, best, strangeness = finding
        fix = place.fix(place.estimate(match.spots, weights, place.plan.point(match, weights, best)))
        return fix.doubted(STRANGE) if strangeness > 1 else fix

    def tracker(self) -> Tracker:
        from wifiloc.positioning.methods.radiomap.tracker import MapTracker

        return MapTracker(self.places, self.aps)
