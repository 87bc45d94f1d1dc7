"""Whether scans sound like another, distant cell than the one that they are said to be from.

It compares them with the survey itself, since the model may be missing or many visits old.
"""

from __future__ import annotations

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.dataset.subsets import group_ap_pairs
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.errors import NoSurvey
from wifiloc.positioning.model.confusions import are_apart
from wifiloc.positioning.scan import Scan
from wifiloc.positioning.site.store import Store
from wifiloc.positioning.surveying.second_building import NEIGHBOUR_M

# Fingerprints are compared by Sørensen distance, from 0 to 1. Levels are raised to a power, so loud APs count most.
FLOOR_DBM, POWER = -105.0, 2.7
# benchmarks/surveying.py measures what these give.
DISTANT_M = 12.0
TIMES_CLOSER = 1.75  # the distant cell must be this much more alike than any cell nearby,
LEAST_LEAD = 0.1  # and by this much
SAME_SPOT_DISTANCE = 0.12  # with no neighbour to go by, only a near copy of a distant cell is suspect

COMPARED_SCANS = 30_000  # shared between the cells, so that a visit on a campus starts as quickly as one in a house
FEWEST_CELL_SCANS = 3


def latest_scans(store: Store) -> Survey:
    """As much of the survey as comparing needs."""
    return Survey.load(store, max(COMPARED_SCANS // max(len(store.cells()), 1), FEWEST_CELL_SCANS))


class Doubt:
    """Whether the user is where they say. Give `about` each scan of one visit."""

    def __init__(self, store: Store, cell: Cell) -> None:
        self._cell, self.raised = cell, False
        self._lookalikes = None
        with suppress(NoSurvey):
            self._lookalikes = Lookalikes(latest_scans(store), cell)

    def about(self, scan: Scan) -> str | None:
        """A warning, at most once."""
        if self.raised or self._lookalikes is None:
            return None
        cell, warning = self._cell, None
        if other := self._lookalikes.add(scan):
            away = f", {metres:.0f} m away" if (metres := cell.distance(other)) else ""
            where = away if other.floor in (None, cell.floor) else f" on floor {other.floor}"
            warning = f"This sounds like cell {other.label}{where}, not like {cell.label}."
        elif self._lookalikes.nothing_in_common:
            warning = f"None of the APs that cell {cell.label} had before is heard here. Is this another place?"
        self.raised = warning is not None
        return warning


class Lookalikes:
    """Compares the running mean of a visit's scans with each cell's mean."""

    def __init__(self, survey: Survey, cell: Cell) -> None:
        self._survey = survey
        # One mean fingerprint for each cell and set of channels, so that what was not scanned is never compared.
        sets = len(survey.channel_sets)
        groups, group, scans = np.unique(
            survey.cell.astype(np.int64) * sets + survey.channel_set, return_inverse=True, return_counts=True
        )
        self._cell, self._channel_set = np.divmod(groups, sets)
        pair, self._group, self._ap = group_ap_pairs(survey, group)
        self._mean = np.bincount(pair, _loudness(survey.rssi)) / scans[self._group]

        others = [survey.cells[number] for number in self._cell.tolist()]
        own = np.array([(other.place, other.name) == (cell.place, cell.name) for other in others])
        self._distant = np.array([are_apart(cell, other, DISTANT_M) for other in others]) & ~own
        near = np.array(
            [cell.distance(other) is not None and not are_apart(cell, other, NEIGHBOUR_M) for other in others]
        )
        self._known = bool((own | near).any())
        if not self._known:  # a new room may sound like the next one, and a new floor like the one below
            self._distant &= np.array([(cell.distance(other) or 0) >= DISTANT_M for other in others])
        self._own = own
        self._sum = np.zeros(len(survey.aps))
        self._scans = 0

    def add(self, scan: Scan) -> Cell | None:
        """The distant cell that the visit sounds like so far, if any."""
        survey = self._survey
        heard = survey.aps.hear(scan)
        self._sum[heard.ap] += _loudness(heard.rssi)
        self._scans += 1
        if not self._distant.any():
            return None
        distance = self._distances(self._sum / self._scans, heard.scanned)
        best = np.flatnonzero(self._distant)[distance[self._distant].argmin()]
        nearby = distance[~self._distant].min(initial=1.0)
        suspect = nearby > max(TIMES_CLOSER * distance[best], distance[best] + LEAST_LEAD)
        if suspect and (self._known or distance[best] < SAME_SPOT_DISTANCE):
            return survey.cells[int(self._cell[best])]
        return None

    @property
    def nothing_in_common(self) -> bool:
        """Whether the cell was surveyed before, and none of the APs heard then is in two scans or more now."""
        return self._scans > 1 and bool(self._own.any()) and not self._sum[self._ap[self._own[self._group]]].any()

    def _distances(self, ours: NDArray[np.float64], scanned: NDArray[np.bool_] | None) -> NDArray[np.float64]:
        aps, groups = self._survey.aps, len(self._cell)
        theirs = self._mean if scanned is None else self._mean * scanned[self._ap]
        masks = [aps.scanned(channels) for channels in self._survey.channel_sets]
        our_totals = np.array([(ours if mask is None else ours[mask]).sum() for mask in masks])
        totals = np.bincount(self._group, theirs, groups) + our_totals[self._channel_set]
        common = np.bincount(self._group, np.minimum(theirs, ours[self._ap]), groups)
        return np.asarray(1 - 2 * common / np.maximum(totals, 1), dtype=np.float64)


def _loudness(rssi: NDArray[np.float32]) -> NDArray[np.float64]:
    return np.maximum(rssi.astype(np.float64) - FLOOR_DBM, 0) ** POWER
