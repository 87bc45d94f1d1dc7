"""Which cells a model takes for each other, and whether their APs could tell them apart at all."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import numpy as np

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.dataset.levels import Floats
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.methods.base import HeldOut
from wifiloc.positioning.site.names import known_to_differ

FAR_M = 8.0  # Wi-Fi cannot be expected to tell closer cells apart
FAR_MEDIANS = 3.0  # nor, in a sparse survey, cells within this many times its median error
LEAST_MISSES = 2  # one wrong answer is chance
LEAST_SHARE = 0.15  # of a cell's held-out scans

FAINTEST_DBM = -92.0  # the level that stands for an AP that a cell seldom hears
DRIFT_DB = 2.0  # how much a level changes between days, which no survey averages out


class Confusion(NamedTuple):
    cell: Cell  # where the scans were taken
    taken_for: Cell
    scans: int  # held-out scans that went that way
    share: float  # of the cell's held-out scans


def confusions(survey: Survey, held_out: HeldOut | None) -> list[Confusion]:
    """Each pair of cells once, the worst first."""
    if held_out is None:
        return []
    errors = held_out.errors(survey)[1]
    far = max(FAR_M, FAR_MEDIANS * float(np.median(errors))) if len(errors) else FAR_M
    truths = survey.cell[held_out.rows].tolist()
    tried, cells = Counter(truths), survey.cells
    found = [
        Confusion(cells[true], cells[answer], scans, scans / tried[true])
        for (true, answer), scans in Counter(zip(truths, held_out.cell.tolist(), strict=True)).items()
        if scans >= max(LEAST_MISSES, LEAST_SHARE * tried[true]) and are_apart(cells[true], cells[answer], far)
    ]
    pairs: dict[frozenset[Cell], Confusion] = {}
    for one in sorted(found, key=lambda one: (-one.share, -one.scans)):
        pairs.setdefault(frozenset((one.cell, one.taken_for)), one)
    return list(pairs.values())


def are_apart(cell: Cell, other: Cell, far: float) -> bool:
    """Whether taking one for the other is a mistake, rather than Wi-Fi's usual blur."""
    if cell.place != other.place or known_to_differ(cell.floor, other.floor):
        return True
    if (metres := cell.distance(other)) is not None:
        return metres >= far
    # A spot with no room may well lie inside a room that has no coordinates.
    return known_to_differ(cell.effective_room, other.effective_room)


def separation(survey: Survey, cell: Cell, other: Cell) -> float:
    """The distance between two cells' mean levels, in standard deviations (d'), less the part due to chance."""
    (mean, variance, scans), (other_mean, other_variance, other_scans) = (_levels(survey, one) for one in (cell, other))
    squares = (mean - other_mean) ** 2 - variance / scans - other_variance / other_scans
    return float(np.sqrt(max((squares / ((variance + other_variance) / 2 + DRIFT_DB**2)).sum(), 0)))


def _levels(survey: Survey, cell: Cell) -> tuple[Floats, Floats, int]:
    """The mean and the variance of each AP that at least half of the cell's scans hear, and the number of scans."""
    own = survey.take(survey.cell == survey.cells.index(cell))
    rssi = own.rssi.astype(np.float64)
    heard, total, squares = (np.bincount(own.ap, rssi**power, len(survey.aps)) for power in range(3))
    mean, usual = total / np.maximum(heard, 1), 2 * heard >= len(own)
    # An AP that comes and goes is left near its level, so that the edge of its range does not pass for a difference.
    level = np.where(usual, mean, FAINTEST_DBM + (mean - FAINTEST_DBM) * 2 * heard / len(own))
    return np.maximum(level, FAINTEST_DBM), np.where(usual, squares / np.maximum(heard, 1) - mean**2, 0), len(own)
