"""Noticing a radio that hears nothing, or that repeats itself."""

from __future__ import annotations

from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.scan import Scan

# Standing still, a level often repeats, so it takes many equal readings in a row to be suspect. After a move, few do.
FROZEN_READINGS = 20
FROZEN_READINGS_AFTER_MOVING = 8
PATIENCE_SCANS = 5  # useless scans in a row before a live visit is given up

DEAF = "the radio hears no access points"
STALE = "the radio seems frozen: it gives only readings from before the scan"
STUCK = "the radio seems frozen: it repeats exactly what it heard at the last spot"
FROZEN = "the radio seems frozen: it repeats exactly the same readings"
FIX = "`wifiloc doctor` may say why"


class RadioWatch:
    def __init__(self, *, live: bool) -> None:
        self._live = live
        self._last: dict[str, float] = {}
        self._elsewhere: dict[str, float] = {}
        self._repeated = 0
        self._useless = 0
        self._told: set[str] = set()

    def moved_since(self, scan: Scan) -> None:
        if self._live:  # in a recording, equal readings at different times are different scans
            self._elsewhere = fresh_levels(scan)

    def judge(self, scan: Scan) -> tuple[bool, str | None]:
        """Whether the scan is worth keeping, and any new warning."""
        fault = self._fault(scan)
        usable = fault in (None, FROZEN)  # repeats of what was heard here add nothing, but mislead nobody
        self._useless = 0 if usable else self._useless + 1
        if self._live and self._useless >= PATIENCE_SCANS:
            raise WifilocError(f"{fault}; {FIX}")
        if fault is None or fault in self._told:
            return usable, None
        self._told.add(fault)
        return usable, f"{fault.capitalize()}.{'' if usable else ' Such scans are not kept.'}"

    def _fault(self, scan: Scan) -> str | None:
        levels = fresh_levels(scan)
        self._repeated = self._repeated + len(levels) if levels == self._last else 0
        self._last = levels
        if not levels:
            return STALE if scan.aps else DEAF
        if levels == self._elsewhere and len(levels) >= FROZEN_READINGS_AFTER_MOVING:
            return STUCK
        return FROZEN if self._repeated >= FROZEN_READINGS else None


def fresh_levels(scan: Scan) -> dict[str, float]:
    return {ap.bssid: ap.rssi for ap in scan.fresh()}
