"""Which scans teach something: not the thousandth from one desk, nor those of the desk that were placed elsewhere."""

from __future__ import annotations

import numpy as np

from wifiloc.positioning.methods.radiomap.tracker import Placed

STAY_SCANS = 8  # of one stay are counted; its later ones mostly repeat them
LATER_SCANS = 32  # and then one in so many, which notices an AP that comes meanwhile
HABIT_SCANS = 100.0  # so many scans at a spot double its prior
HABIT_ODDS = 3.0  # a scan is not counted if, by that prior, it is from a spot that is so much more usual
MEMORY_SCANS = 20_000  # two days at rest; then the prior is halved


class Usage:
    """Kept in memory only, since it tells where the device spends its time."""

    def __init__(self, spots: int) -> None:
        self._prior, self._most = np.ones(spots), 1.0
        self._scans = 0

    def is_news(self, placed: Placed, first: int) -> bool:
        """`first` is the number of the first spot of the scan's place."""
        sighting, spot = placed.sighting, first + placed.spot
        self._prior[spot] = own = self._prior.item(spot) + 1 / HABIT_SCANS
        self._most, self._scans = max(self._most, own), self._scans + 1
        if self._scans % MEMORY_SCANS == 0:
            self._prior = (self._prior + 1) / 2

        if placed.stayed >= STAY_SCANS and placed.stayed % LATER_SCANS:
            return False
        if self._most <= HABIT_ODDS * own:
            return True
        prior = self._prior.take(first + sighting.place.spots_of(sighting.match))
        return bool(prior[(prior * sighting.weights).argmax()] <= HABIT_ODDS * own)
