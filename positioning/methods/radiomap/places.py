"""Which of a site's places scans are from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from wifiloc.positioning.dataset.heard import Heard
from wifiloc.positioning.dataset.levels import NOT_HEARD_DBM, Floats
from wifiloc.positioning.methods.radiomap.estimate import Place
from wifiloc.positioning.methods.radiomap.score import Match

OVERLAP_SHARE = 0.5  # beside the cost per AP, about as in the outlier score


class Sighting(NamedTuple):
    """What scans say by themselves."""

    place: Place
    match: Match
    weights: Floats
    best: int  # into the match's spots
    outlier_score: float


def find(places: Sequence[Place], scans: Sequence[Heard], last: tuple[Place, int] | None = None) -> Sighting | None:
    """None if they heard no AP that counts. `last` is a spot that must be among those scored."""
    sightings = []
    for place in places:
        if match := place.map.match(scans, last[1] if last and last[0] is place else None):
            weights, best = place.weigh(match)
            sightings.append(Sighting(place, match, weights, best, place.outlier_score(match, best)))
    if len(sightings) > 1:
        return min(sightings, key=lambda sighting: _misfit(sighting, scans))
    return sightings[0] if sightings else None


def _misfit(sighting: Sighting, scans: Sequence[Heard]) -> float:
    """Like the outlier score, but on one scale for all places, and with the APs that only other places know."""
    place, match, _, best, _ = sighting
    known = total = 0.0
    for heard in scans:
        loud = (heard.rssi - NOT_HEARD_DBM).clip(1)
        known += loud.dot(place.map.weight.take(heard.ap) > 0)
        total += loud.sum()
    cost, overlap = match.fit_at(best)
    return float(cost - OVERLAP_SHARE * overlap - known / total)
