"""What scans without a fix say about the map. Nothing is learned from them, so only the user can mend it."""

from __future__ import annotations

from collections.abc import Iterable

from wifiloc.positioning.dataset.heard import Heard
from wifiloc.positioning.health import NEW_ROUTER, NO_MATCH
from wifiloc.positioning.position import Position

ROUTER_SHARE = 0.1  # of the survey's signal; a network with no such AP, as on a campus, is in other buildings too
NAMESAKE_SCANS = 5  # in a row; a walk past another branch of a network is over sooner
RECENT_SCANS = 200  # the share of scans that match no spot is taken over about this many
UNMATCHED_SHARE = 0.25  # an unchanged building has a tenth of this


class LostScans:
    def __init__(self, ssids: Iterable[str | None], shares: Iterable[float]) -> None:
        self._ssids = {ssid for ssid, share in zip(ssids, shares, strict=False) if ssid and share >= ROUTER_SHARE}
        self._namesakes = 0
        self._unmatched = 0.0

    def note(self, heard: Heard, position: Position) -> None:
        if position.state == "fix":
            self._namesakes = 0
            self._unmatched -= self._unmatched / RECENT_SCANS
        elif heard.strangers or len(heard.ap):
            namesake = any(one.ssid in self._ssids for one in heard.strangers)
            self._namesakes = (self._namesakes + 1) * namesake
            self._unmatched += ((len(heard.ap) > len(heard.strangers)) - self._unmatched) / RECENT_SCANS

    def warning(self) -> str | None:
        if self._namesakes >= NAMESAKE_SCANS:
            return NEW_ROUTER
        return NO_MATCH if self._unmatched > UNMATCHED_SHARE else None
