"""Which of a site's places scans are from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from wifiloc.positioning.dataset.heard import Heard
from wifiloc.positioning.dataset.levels import NOT_HEARD_DBM, Floats
from wifiloc.positioning.methods.radiomap.estimate import Place
from wifiloc.positioning.methods.radiomap.score import Match

OVERLAP_SHARE = 0.5  # beside the cost per AP, about as in strangeness


class Finding(NamedTuple):
    """What scans say by themselves."""

    place: Place
    match: Match
    weights: Floats
    best: int  # into the match's spots
    strangeness: float


def find(places: Sequence[Place], scans: Sequence[Heard], last: tuple[Place, int] | None = None) -> Finding | None:
    """None if they heard no AP that counts. `last` is a spot that must be among those scored."""
    findings = []
    for place in places:
        if match := place.map.match(scans, last[1] if last and last[0] is place else None):
            weights, best = place.weigh(match)
            findings.append(Finding(place, match, weights, best, place.strangeness(match, best)))
    if len(findings) > 1:
        return min(findings, key=lambda finding: _misfit(finding, scans))
    return findings[0] if findings else None


def _misfit(finding: Finding, scans: Sequence[Heard]) -> float:
    """Like strangeness, but on one scale for all places, and with the APs that only other places know."""
    place, match, _, best, _ = finding
    known = total = 0.0
    for heard in scans:
        loud = (heard.rssi - NOT_HEARD_DBM).clip(1)
        known += loud.dot(place.map.weight.take(heard.ap) > 0)
        total += loud.sum()
    return float(match.cost_per_ap(best) - OVERLAP_SHARE * match.overlap(best) - known / total)
