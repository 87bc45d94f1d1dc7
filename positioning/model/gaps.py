"""The widest gaps between the surveyed spots of a floor. The error grows with the distance to the nearest scan."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from wifiloc.positioning.dataset.levels import Floats

SECTORS = 8  # directions in which each spot looks for its nearest neighbour
WIDEST_GAP_M = 25.0  # between spots further apart there may well be no building
MOST_SPOTS = 600  # of a floor; more are thinned, since the work grows with the square


def widest_gaps(spots: Floats, planned: Floats, least_m: float) -> Iterator[tuple[float, Floats, int | None]]:
    """Points to visit, widest gap first: the distance to the nearest scan, the point, and its row if `planned`.

    Each point counts as surveyed for those after it. Planned points all come; others need `least_m` from any spot.
    """
    spots = _thinned(spots)
    gaps = _midpoints(spots, least_m)
    points = np.vstack([planned, gaps[_nearest(gaps, planned) >= least_m]])
    metres = np.minimum(_nearest(points, spots), WIDEST_GAP_M)
    left = np.ones(len(points), dtype=np.bool_)
    while True:
        left[len(planned) :] &= metres[len(planned) :] >= least_m
        if not left.any():
            return
        best = int(np.where(left, metres, -1).argmax())
        yield float(metres[best]), points[best], best if best < len(planned) else None
        left[best] = False
        metres = np.minimum(metres, np.hypot(*(points - points[best]).T))


def _thinned(spots: Floats) -> Floats:
    step = 0.25
    while len(kept := np.unique(np.round(spots / step) @ (1, 1j), return_index=True)[1]) > MOST_SPOTS:
        step *= 1.5
    return spots[kept]


def _midpoints(spots: Floats, least_m: float) -> Floats:
    """Halfway between neighbouring spots, where there is most likely floor to stand on."""
    points = spots @ (1, 1j)
    offsets = points - points[:, None]
    lengths, sectors = np.abs(offsets), np.round(np.angle(offsets) / math.tau * SECTORS) % SECTORS
    found = [np.empty(0, dtype=np.complex128)]
    for sector in range(SECTORS if len(points) else 0):
        along = np.where((sectors == sector) & (lengths > 0), lengths, np.inf)
        wide = (along.min(axis=1) >= 2 * least_m) & (along.min(axis=1) <= WIDEST_GAP_M)
        found.append(((points + points[along.argmin(axis=1)]) / 2)[wide])
    middles = np.unique(np.concatenate(found).round(1))
    return np.column_stack((middles.real, middles.imag))


def _nearest(points: Floats, others: Floats) -> Floats:
    metres: Floats = np.abs((points @ (1, 1j))[:, None] - others @ (1, 1j)).min(axis=1, initial=np.inf)
    return metres
