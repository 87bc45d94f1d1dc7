"""Following one device from scan to scan."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec.structs import replace

from wifiloc.positioning.health import MapHealth
from wifiloc.positioning.model.elsewhere import somewhere_else
from wifiloc.positioning.position import Position
from wifiloc.positioning.scan import Scan

if TYPE_CHECKING:
    from wifiloc.positioning.model.model import Model

USUAL_PAUSE_S = 10.0  # the daemon's default `max_interval`
SLOWEST_SCAN_S = 35.0  # a slow sweep that has to wait for another program's


class Track:
    """One device on the move. After a silence longer than its pause and a scan, it may be anywhere."""

    def __init__(self, model: Model, longest_pause: float) -> None:
        self.model = model
        self._tracker = model.method.tracker()
        self._gap = longest_pause + SLOWEST_SCAN_S
        self._time: float | None = None  # of the last scan that heard a known AP

    def update(self, scan: Scan) -> Position:
        heard = self.model.aps.hear(scan)
        if self._time is not None and heard.time is not None and not 0 <= heard.time - self._time <= self._gap:
            self.restart()
        if self.model.surroundings.rule_out(heard):
            self.restart()
            return self.model.completed(somewhere_else(), [heard])
        if len(heard.ap):
            self._time = heard.time
        position = self._tracker.update(heard)
        return self.model.completed(position, [heard])

    def restart(self) -> None:
        """Forget where the device was, as after a suspend."""
        self._time = None
        self._tracker.restart()

    def health(self) -> MapHealth:
        live = self._tracker.health()
        return replace(live, ignored=self.model.summary.ignored | live.ignored)
