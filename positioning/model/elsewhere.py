"""Whether a scan is from another building, although it hears a surveyed AP: a phone's hotspot, or a router that moved.

This comes before any method. It weighs the surveyed APs that were heard against the strangers beside them, and
against the surveyed APs that should have been there too.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from wifiloc.positioning.dataset.heard import ApIndex, Heard
from wifiloc.positioning.position import Position

if TYPE_CHECKING:
    from wifiloc.positioning.dataset.survey import Survey

COMPANY_ARRAY = "site.company"
REASON = "the few surveyed access points that were heard are in other company, so this is somewhere else"

AUDIBLE_DBM = -80.0  # any card hears this much, so only such APs can be missed
OUTNUMBERED = 4  # strange and missing APs for each known one; replacing two thirds of a building's stays under it
# Either alone is ordinary: neighbours come, and a poor scan loses APs. So each counts only up to twice the other...
BACKED_RATIO = 2
UNBACKED_STRANGERS = 8  # ...but for enough strangers to outnumber one dual-band router
LONE_APS = 2  # so few need no strangers, if they are loud and most of their company is missing
LOUD_DBM = -60.0  # a faint AP is alone at the edge of any survey
LONE_MISSING = 2.5  # missing APs for each of those


def company_of(survey: Survey) -> NDArray[np.float32]:
    """By AP, how many audible ones the scans that heard it have on average."""
    audible = np.bincount(survey.reading_scan, survey.rssi >= AUDIBLE_DBM, len(survey))
    total, times = (np.bincount(survey.ap, one, len(survey.aps)) for one in (audible[survey.reading_scan], None))
    return (total / np.maximum(times, 1)).astype(np.float32)


def somewhere_else() -> Position:
    return Position(state="unknown", reason=REASON)


class Surroundings:
    def __init__(self, company: NDArray[np.float32], aps: ApIndex) -> None:
        self._company = company
        self._aps = aps

    def rule_out(self, heard: Heard) -> bool:
        known = len(heard.ap)
        if not known or (known > LONE_APS and (1 + BACKED_RATIO) * len(heard.strangers) < OUTNUMBERED * known):
            return False
        strangers = sum(self._aps.covers_band(one.freq) for one in heard.strangers)
        company = self._company.take(heard.ap, mode="clip").mean()
        scanned = 1 if heard.scanned is None else heard.scanned.mean()
        return bool(_outnumbered(known, strangers, company * scanned, heard.rssi.max()))

    def rule_out_rows(self, levels: NDArray[np.float32], strangers: NDArray[np.intp]) -> NDArray[np.bool_]:
        """The same for a table of sweeps by surveyed APs."""
        heard = ~np.isnan(levels)
        known = heard.sum(axis=1)
        company = heard @ self._company / np.maximum(known, 1)
        rows: NDArray[np.bool_] = _outnumbered(known, strangers, company, np.fmax.reduce(levels, axis=1))
        return rows


def _outnumbered(known: Any, strangers: Any, company: Any, loudest: Any) -> Any:
    missing = np.maximum(company - known, 0)
    against = np.minimum(strangers, BACKED_RATIO * missing + UNBACKED_STRANGERS)
    against += np.minimum(missing, BACKED_RATIO * strangers)
    lone = (known <= LONE_APS) & (loudest >= LOUD_DBM) & (missing >= LONE_MISSING * known)
    return lone | (against >= OUTNUMBERED * known)
