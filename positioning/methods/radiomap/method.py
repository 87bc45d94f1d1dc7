"""The radio map behind the Method seam: a map and a calibration for each place."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.dataset.heard import ApIndex, Heard
from wifiloc.positioning.methods.base import Arrays, Fit, Method, Params, Tracker, nothing_surveyed_heard
from wifiloc.positioning.methods.radiomap.estimate import OUTLIER, Place
from wifiloc.positioning.methods.radiomap.places import find
from wifiloc.positioning.methods.radiomap.tuning import Tunings
from wifiloc.positioning.position import Position

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from wifiloc.positioning.dataset.survey import Survey
    from wifiloc.positioning.methods.predictions import Predictions
    from wifiloc.positioning.methods.radiomap.ap_monitor import ApMonitor


class RadioMap(Method[Params]):
    params_type = Params
    needs_sweeps = False
    trains_with = ("wifiloc.positioning.methods.radiomap.fit",)
    tunings = Tunings()

    def __init__(self, arrays: Arrays, params: Params, cells: Sequence[Cell], aps: ApIndex) -> None:
        super().__init__(arrays, params, cells, aps)
        by_place: dict[str, dict[str, Any]] = defaultdict(dict)
        for key, array in arrays.items():
            place, _, name = key.partition(".")
            if place.isdigit():
                by_place[place][name] = array
        self.monitor: ApMonitor | None = None  # a learner's copy has one
        self.place_arrays = list(by_place.values())
        self.places = [Place(own, cells, self.tunings.of(own["xy"])) for own in self.place_arrays]

    @classmethod
    def fit(cls, survey: Survey, params: Params) -> Fit:
        from wifiloc.positioning.methods.radiomap.fit import fit_site  # it needs scipy, and locating must not

        return fit_site(survey, cls.tunings)

    def locate(self, scans: Sequence[Heard]) -> Position:
        if self.monitor:
            scans = list(map(self.monitor.without_changed, scans))
        if (finding := find(self.places, scans)) is None:
            return nothing_surveyed_heard()
        place, match, weights, best, outlier_score = finding
        fix = place.fix(place.estimate(match.spots, weights, place.ground.point(match, weights, best)))
        return fix.doubted(OUTLIER) if outlier_score > 1 else fix

    def predict(self, levels: NDArray[np.float32]) -> Predictions | None:
        from wifiloc.positioning.methods.radiomap.predict import predict

        place, *others = self.places
        return None if others or place.map.is_tiled or place.is_mixed else predict(place, levels)

    def tracker(self) -> Tracker:
        from wifiloc.positioning.methods.radiomap.tracker import MapTracker

        return MapTracker(self.places, self.aps)
