"""Noticing a radio that hears nothing, or that repeats itself."""

from __future__ import annotations

from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.scan import Scan, oldest_fresh_age

# A real level repeats in the next scan about half the time at most, so this many in a row are no coincidence.
FROZEN_READINGS = 20
PATIENCE_SCANS = 5  # useless scans in a row before a live visit is given up

DEAF = "the radio hears no access points"
STALE = "the radio seems frozen: it gives only readings from before the scan"
FROZEN = "the radio seems frozen: it repeats exactly the same readings"
FIX = "`wifiloc doctor` may say why"


class RadioWatch:
    def __init__(self, *, live: bool, last: Scan | None = None) -> None:
        self._live = live
        self._levels = fresh_levels(last) if last else {}
        self._repeated = 0
        self._useless = 0
        self._told: set[str] = set()

    def judge(self, scan: Scan) -> tuple[bool, str | None]:
        """Whether the scan is worth keeping, and any new warning."""
        levels = fresh_levels(scan)
        self._repeated = self._repeated + len(levels) if levels == self._levels else 0
        self._levels = levels
        fault = FROZEN if self._repeated >= FROZEN_READINGS else None if levels else STALE if scan.aps else DEAF
        # In a recording, equal readings at different times are different scans.
        usable = fault is None or (fault == FROZEN and not self._live)
        self._useless = 0 if usable else self._useless + 1
        if self._live and self._useless >= PATIENCE_SCANS:
            raise WifilocError(f"{fault}; {FIX}")
        if fault is None or fault in self._told:
            return usable, None
        self._told.add(fault)
        return usable, f"{fault.capitalize()}.{'' if usable else ' Such scans are not kept.'}"


def fresh_levels(scan: Scan) -> dict[str, float]:
    oldest = oldest_fresh_age(scan.duration)
    return {ap.bssid: ap.rssi for ap in scan.aps if (ap.age or 0) <= oldest}
