"""Keeping the room and the floor from flapping."""

from __future__ import annotations

import numpy as np

from wifiloc.positioning.dataset.levels import Floats

# In natural logarithms of the odds of another area against the shown one.
MOST_PER_SCAN = 5.0  # under the threshold, so that no single scan changes the room of a device at rest
THRESHOLD = 6.0  # two clear scans pass it
TOLL = 0.5  # taken from each scan's evidence, so that a device on a doorstep stays on one side
CLEAR = 1.5  # enough for a device that is on the move, which is expected to change rooms


class Steady:
    """Page's cumulative sum: another area is shown once its evidence has added up past a threshold."""

    def __init__(self, area: int, weights: Floats) -> None:
        self.area = area
        self.recent = weights / weights.sum()  # by area, the mean probability over the last few scans
        self._lead = np.zeros(len(weights))

    def doubts(self, weights: Floats) -> bool:
        """Whether one scan's weights, by area, are as far against the shown one as counts."""
        return bool(weights[self.area] < weights.max() * np.exp(-MOST_PER_SCAN))

    def update(self, weights: Floats, *, on_the_move: bool) -> None:
        """`weights` are one scan's own, by area."""
        self.recent = (self.recent + weights / weights.sum()) / 2
        floor = weights.max() * np.exp(-2 * MOST_PER_SCAN)
        odds = np.log(np.maximum(weights, floor) / weights.max())
        # An area gains at most so much on the shown one, and less by as much as it is behind the scan's best.
        self._lead = np.maximum(self._lead + odds + min(-odds[self.area], MOST_PER_SCAN) - TOLL, 0)
        if on_the_move and odds[self.area] < -CLEAR:
            self._show(int(odds.argmax()), weights)
        elif self._lead.max() > THRESHOLD:
            self._show(int(self._lead.argmax()), weights)

    def _show(self, area: int, weights: Floats) -> None:
        self.area, self.recent = area, weights / weights.sum()
        self._lead[:] = 0
