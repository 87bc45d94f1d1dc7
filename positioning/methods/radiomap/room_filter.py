"""Which room and floor to show: it follows a move at once, and does not flap at rest."""

from __future__ import annotations

import math

import numpy as np

from wifiloc.positioning.dataset.heard import Heard
from wifiloc.positioning.dataset.levels import Floats
from wifiloc.positioning.methods.radiomap.score import Singles
from wifiloc.positioning.methods.radiomap.tuning import Tuning

MOVE_POWER = 4  # how sharply the odds of a move rise with the change between two scans
MOST_MOVE_ODDS = 100.0  # for scans with no AP in common
# Some cards repeat their readings, and others lose a third of the faint APs in each scan. A move must stand out.
USUAL_DB_SHARE = 0.5
USUAL_TURNOVER_SHARE = 2.0
MEDIAN_STEP = 0.07  # of a threshold, so that the usual change is known after a dozen scans
LEAST_WEIGHT = 1e-13  # against the likeliest area; no one scan can say more
MOST_SCANS = 20  # of a stay that count, which is about a minute
FULL_HOLD_APS = 3.0  # fewer never give strong evidence, so a room must give way to less
CLEAR_STAY_LOG_ODDS = 35.0  # over those scans; so much switches the room even if the device crept there unnoticed


class RoomFilter:
    """A hidden Markov model over areas: each one's log-odds add up from scan to scan, and a move forgets them.

    Another area is shown once it leads by a margin. That grows while the scans stay alike, as they then repeat each
    other's error, and shrinks when they leap, as the device has then moved.
    """

    def __init__(self, areas: int, tuning: Tuning) -> None:
        self._tuning = tuning
        self.area = 0  # the one shown
        self.scans = 0.0  # since the last move
        self._log_odds = np.zeros(areas)  # against the likeliest
        self._mean_log_weight = np.zeros(areas)  # over the stay
        self._last: Heard | None = None
        self._usual_db, self._usual_turnover = tuning.move_db / 2, tuning.move_turnover / 2  # between two scans

    def update(self, heard: Heard, ap_weight: Singles, weights: Floats, walking: float) -> None:
        """`weights` are by area, from this scan alone. `walking` is the chance of that, where a point is tracked."""
        tuning, log_weight = self._tuning, np.log(weights + LEAST_WEIGHT)
        still = (1 - walking) / (1 + self._move_odds(self._last, heard, ap_weight)) if self._last else 0.0
        self.scans = min(self.scans * still + 1, MOST_SCANS)
        self._mean_log_weight += (log_weight - self._mean_log_weight) / self.scans
        hold = min(float(ap_weight[heard.ap].sum()) / FULL_HOLD_APS, 1) ** 2
        behind = hold * (tuning.move_log_odds + tuning.rest_log_odds * still)
        log_odds = np.maximum(self._log_odds, -behind) + log_weight
        best = int(log_odds.argmax())
        self._log_odds = log_odds - log_odds[best]
        if self._last is None or -self._log_odds[self.area] > hold * tuning.switch_log_odds * self.scans:
            self.area = best
        elif (self._mean_log_weight.max() - self._mean_log_weight[self.area]) * self.scans > CLEAR_STAY_LOG_ODDS:
            self.area = int(self._mean_log_weight.argmax())
        self._last = heard

    @property
    def probability(self) -> float:
        """Of the area that is shown."""
        power = self._tuning.certainty * self.scans**self._tuning.repeat_power
        odds = np.exp((self._mean_log_weight - self._mean_log_weight.max()) * power)
        return float(odds[self.area] / odds.sum())

    def _move_odds(self, before: Heard, now: Heard, ap_weight: Singles) -> float:
        """From how far the levels changed and how many APs came or went, against what is usual for this card."""
        # The map may have dropped a learned AP since the last scan.
        old = {ap: rssi for ap, rssi in _levels(before, now).items() if ap < len(ap_weight)}
        new = _levels(now, before)
        weight = dict(zip(either := list(old | new), ap_weight[either].tolist(), strict=True))
        both = sum(weight[ap] for ap in new if ap in old)
        if not both:
            return MOST_MOVE_ODDS if either else 1.0
        change_db = (sum(weight[ap] * (new[ap] - old[ap]) ** 2 for ap in new if ap in old) / both) ** 0.5
        turnover, tuning = 1 - both / sum(weight.values()), self._tuning
        by_level = change_db / (tuning.move_db + USUAL_DB_SHARE * self._usual_db)
        by_turnover = turnover / (tuning.move_turnover + USUAL_TURNOVER_SHARE * self._usual_turnover)
        # Each follows the median, which moves cannot drag far.
        self._usual_db += math.copysign(MEDIAN_STEP * tuning.move_db, change_db - self._usual_db)
        self._usual_turnover += math.copysign(MEDIAN_STEP * tuning.move_turnover, turnover - self._usual_turnover)
        return float(by_level**MOVE_POWER + by_turnover**MOVE_POWER)


def _levels(heard: Heard, other: Heard) -> dict[int, float]:
    """By AP, on the channels that the other scan covered too."""
    keep = slice(None) if other.scanned is None else other.scanned.take(heard.ap, mode="clip")
    return dict(zip(heard.ap[keep].tolist(), heard.rssi[keep].tolist(), strict=True))
