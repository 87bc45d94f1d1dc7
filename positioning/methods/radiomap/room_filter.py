"""Which room and floor to show: it follows a move at once, and does not flap at rest."""

from __future__ import annotations

import numpy as np

from wifiloc.positioning.dataset.heard import Heard
from wifiloc.positioning.dataset.levels import Floats
from wifiloc.positioning.methods.radiomap.score import Singles
from wifiloc.positioning.methods.radiomap.tuning import Tuning

MOVE_POWER = 6  # how sharply the odds of a move rise with the change in the levels
LEAST_WEIGHT = 1e-13  # against the likeliest area; no one scan can say more
MOST_SCANS = 16  # of a stay that count, so that a change which creeps up still shows within a minute


class RoomFilter:
    """A hidden Markov model over areas, whose chance of a move comes from how far the levels have changed.

    The log-odds of each area add up over a stay. A move forgets them, so that one clear scan is enough to switch.
    """

    def __init__(self, areas: int, tuning: Tuning) -> None:
        self._tuning = tuning
        self.area = 0  # the one shown
        self.scans = 0.0  # since the last move
        self._log_odds = np.zeros(areas)  # against the likeliest
        self._mean_log_weight = np.zeros(areas)  # over the stay
        self._last: Heard | None = None

    def update(self, heard: Heard, ap_weight: Singles, weights: Floats) -> None:
        """`weights` are by area, from this scan alone."""
        tuning, log_weight = self._tuning, np.log(weights + LEAST_WEIGHT)
        still = 1 / (1 + (self._change_db(heard, ap_weight) / tuning.move_db) ** MOVE_POWER) if self._last else 0.0
        self.scans = min(self.scans * still + 1, MOST_SCANS)
        self._mean_log_weight += (log_weight - self._mean_log_weight) / self.scans
        log_odds = np.maximum(self._log_odds, -tuning.move_log_odds - tuning.rest_log_odds * still) + log_weight
        best = int(log_odds.argmax())
        self._log_odds = log_odds - log_odds[best]
        # The scans of a stay repeat each other's error, so the lead that a switch takes grows with their number.
        if self._last is None or -self._log_odds[self.area] > tuning.switch_log_odds * self.scans:
            self.area = best
        self._last = heard

    @property
    def probability(self) -> float:
        """Of the area that is shown."""
        power = self._tuning.certainty * self.scans**self._tuning.repeat_power
        odds = np.exp((self._mean_log_weight - self._mean_log_weight.max()) * power)
        return float(odds[self.area] / odds.sum())

    def _change_db(self, heard: Heard, ap_weight: Singles) -> float:
        """The root mean square change of the levels since the last scan."""
        assert self._last
        before, tuning = dict(zip(self._last.ap.tolist(), self._last.rssi.tolist(), strict=True)), self._tuning
        scanned, squares, total = self._last.scanned, 0.0, 0.0
        for ap, rssi, weight in zip(heard.ap.tolist(), heard.rssi.tolist(), ap_weight[heard.ap].tolist(), strict=True):
            if ap in before:
                change = rssi - before[ap]
            elif scanned is None or ap >= len(scanned) or scanned[ap]:
                change = min(max(rssi - tuning.faint_dbm, 0), tuning.newly_heard_db)
            else:
                continue
            squares, total = squares + weight * change * change, total + weight
        return float((squares / total) ** 0.5) if total else tuning.move_db
