"""Following one device from scan to scan."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec.structs import replace

from wifiloc.positioning.health import MapHealth
from wifiloc.positioning.model.elsewhere import somewhere_else
from wifiloc.positioning.model.learning import learning_for
from wifiloc.positioning.model.lost_scans import LostScans
from wifiloc.positioning.position import Position
from wifiloc.positioning.scan import Scan
from wifiloc.positioning.site.learned import Learned

if TYPE_CHECKING:
    from wifiloc.positioning.model.model import Model

USUAL_PAUSE_S = 10.0  # the daemon's default `max_interval`
SLOWEST_SCAN_S = 35.0  # a slow sweep that has to wait for another program's


class Track:
    """One device on the move. After a silence longer than its pause and a scan, it may be anywhere."""

    def __init__(self, model: Model, longest_pause: float, learned: Learned | None) -> None:
        """`model` is the survey's own. The track goes on from what was `learned`; with None it learns nothing."""
        self.learning = None if learned is None else learning_for(model, learned)
        self._given = model
        self._tracker = self.learning.tracker if self.learning else model.method.tracker()
        self._lost = LostScans(model.catalogue.ssids, model.catalogue.ap_worth.share)
        self._gap = longest_pause + SLOWEST_SCAN_S
        self._time: float | None = None  # of the last scan that heard a known AP

    @property
    def model(self) -> Model:
        """With all that has been learned. It is valid until the next `update`, which may make a new one."""
        return self.learning.model if self.learning else self._given

    def update(self, scan: Scan) -> Position:
        model = self.model
        heard = model.aps.hear(scan)
        if self._time is not None and heard.time is not None and not 0 <= heard.time - self._time <= self._gap:
            self.restart()
        if model.surroundings.rule_out(heard):
            self.restart()
            position = somewhere_else()
        else:
            self._time = heard.time if len(heard.ap) else self._time
            position = self._tracker.update(heard)
        self._lost.note(heard, position)
        if self.learning:
            self.learning.take(scan, heard)
        return model.completed(position, [heard])

    def restart(self) -> None:
        """Forget where the device was, as after a suspend."""
        self._time = None
        self._tracker.restart()

    def health(self) -> MapHealth:
        live = self._tracker.health()
        trained = {bssid: why for bssid, why in self.model.summary.ignored.items() if bssid not in live.learned}
        return replace(live, aged=self._lost.warning() or live.aged, ignored=trained | live.ignored)
