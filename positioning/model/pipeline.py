"""A method behind a cleaning rule, with its radius and confidence from held-out scans."""

from __future__ import annotations

from collections.abc import Sequence

import msgspec

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.cleaning import rule_class
from wifiloc.positioning.dataset.heard import ApIndex, Heard, time_heard
from wifiloc.positioning.health import MapHealth
from wifiloc.positioning.methods import method_class
from wifiloc.positioning.methods.base import Arrays, Tracker, Window
from wifiloc.positioning.model.summary import Summary
from wifiloc.positioning.position import RADIUS_SDS, Position

CLEANING_PREFIX = "cleaning."  # of the rule's arrays, among the method's


class Pipeline:
    """Stands in for its method. One that calibrates itself, and has no cleaning, runs without it."""

    def __init__(self, summary: Summary, arrays: Arrays, cells: Sequence[Cell], aps: ApIndex) -> None:
        rule, kind = rule_class(summary.cleaning), method_class(summary.method)
        own = {name.removeprefix(CLEANING_PREFIX): arrays[name] for name in arrays if name.startswith(CLEANING_PREFIX)}
        rest = {name: arrays[name] for name in arrays if not name.startswith(CLEANING_PREFIX)}
        self.rule = rule(own, msgspec.convert(summary.cleaning_params, rule.params_type), aps)
        self.inner = kind(rest, msgspec.convert(summary.params, kind.params_type), cells, self.rule.aps)
        self.k = max(self.rule.k, self.inner.k)
        self.needs_sweeps = self.inner.needs_sweeps or not rule.keeps_aps
        self._radius: float | None = None
        self._confidence: float | None = None
        if (expected := summary.expected) and not expected.optimistic:
            self._radius = None if expected.p90_error is None else round(expected.p90_error, 2)
            if expected.right_room is not None:  # by the rule of succession, since no misses in a few tries is not 1
                self._confidence = round((expected.right_room * expected.scans + 1) / (expected.scans + 2), 3)

    def locate(self, scans: Sequence[Heard]) -> Position:
        return self.calibrated(self.inner.locate(self.rule.clean(scans)))

    def tracker(self) -> Tracker:
        return _CleaningTracker(self)

    def calibrated(self, position: Position) -> Position:
        """A method's own figures would come from cleaned scans, which agree with each other too well."""
        if position.guess and not self.rule.keeps_aps:  # so would its doubts: features are fitted to those very scans
            position = Position(state="fix", scans=position.scans, **msgspec.structs.asdict(position.guess))
        if position.state == "fix":
            position.radius = None if position.x is None else self._radius
            variance = round(((position.radius or 0) / RADIUS_SDS) ** 2, 3)
            position.covariance = None if position.radius is None else (variance, 0.0, variance)
            position.confidence = None if position.room is None else self._confidence
        return position


class _CleaningTracker:
    """Gives the method's tracker the last k scans, cleaned into one."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._window = Window(pipeline.rule.k)
        self._inner = pipeline.inner.tracker()

    def update(self, heard: Heard) -> Position:
        scans = self._window.add(heard)
        position = self._inner.update(self._pipeline.rule.clean(scans)[-1] if scans else heard._replace(scanned=None))
        position.scans = max(position.scans or 1, len(scans))
        if len(scans) > 1:
            position.time = time_heard(scans)
        return self._pipeline.calibrated(position) if scans else position

    def restart(self) -> None:
        self._window.clear()
        self._inner.restart()

    def health(self) -> MapHealth:
        health = self._inner.health()
        return health if self._pipeline.rule.keeps_aps else MapHealth(health.aged)
