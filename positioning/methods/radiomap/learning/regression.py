"""From one AP's counts in a place to its row of the table.

A new AP seldom hangs far from the old ones, and its signal meets the same walls. So its level, and its chance of being
heard, are each a ridge regression on those of the surveyed APs that it resembles, its guides. This carries the survey's
detail to spots where the device has hardly been. What the guides leave unexplained is smoothed over the nearby spots.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from wifiloc.positioning.dataset.levels import NOT_HEARD_DBM, Ints
from wifiloc.positioning.methods.radiomap.learning.table import ApRow, SurveyedTable
from wifiloc.positioning.methods.radiomap.learning.tuning import LearningTuning
from wifiloc.positioning.methods.radiomap.score import Singles
from wifiloc.positioning.methods.radiomap.table import CHANCE, LEVEL, OWN

REACH_M = 20.0  # an AP is mapped this far beyond the spots that heard it, as in the survey
KNOWN_M = 20.0  # and says nothing about spots that are farther from any scan
MOST_SPOTS = 256  # of those counted, since the cost grows with them
LEAST_MISFIT_DB2 = 4.0  # even one radio's two BSSIDs differ by this


class ApCounts(NamedTuple):
    """One AP at each spot of a place."""

    tries: Singles
    heard: Singles
    level: Singles  # the mean in dBm, where it was heard


def fit_row(table: SurveyedTable, counts: ApCounts, tuning: LearningTuning) -> ApRow:
    faint = table.tuning.faint_dbm
    heard = _some(np.flatnonzero(counts.heard))
    middles = np.arange(0, len(table.cell), table.width)
    near = table.metres(middles, heard, 0).min(axis=1) < REACH_M if len(middles) > 1 else np.ones(1, dtype=np.bool_)
    near[np.flatnonzero(counts.heard) // table.width] = True
    spots = table.spots_of(np.flatnonzero(near))
    tried = _some(spots[counts.tries[spots] > 0])
    rate = counts.heard[tried] / counts.tries[tried]
    tried_weight, heard_weight = (one / (one + 1) for one in (counts.tries[tried], counts.heard[heard]))
    excess = counts.level[heard] - faint

    aps = table.aps_at(int(heard[(excess * heard_weight).argmax()]))
    own = np.sqrt(rate) * (counts.level[tried] - NOT_HEARD_DBM)
    theirs = table.values(OWN, aps, tried)
    alike = theirs @ (own * tried_weight) / np.sqrt(theirs**2 @ tried_weight + 1)
    best = np.argsort(-alike)[: tuning.guides]
    aps, alike = aps[best], alike[best] + 1e-6
    levels = table.values(LEVEL, aps, spots) - faint
    at_heard, at_tried = np.searchsorted(spots, heard), np.searchsorted(spots, tried)
    misfit = excess - levels[:, at_heard]
    misfit -= (misfit @ heard_weight / heard_weight.sum())[:, None]
    share = (alike**2 / (misfit**2 @ heard_weight / heard_weight.sum() + LEAST_MISFIT_DB2)).astype(np.float64)
    share = (share / share.max()) ** tuning.guide_power
    scale = np.sqrt(share / share.sum()).astype(np.float32)[:, None]

    metres = table.metres(spots, tried, tuning.room_m)
    kernel = np.exp(metres * (-1 / tuning.smoothing_m))
    guides = np.vstack([levels * scale / table.tuning.faint_sd_db, np.ones(len(spots), dtype=np.float32)])
    level = _ridge(guides, at_heard, excess, heard_weight, tuning.ridge)
    weight = counts.heard[tried] / (counts.heard[tried] + 1)
    witnesses = kernel @ weight
    level += kernel @ (weight * (counts.level[tried] - faint - level[at_tried])) / (witnesses + tuning.smoothing_prior)
    chance = _ridge(table.values(CHANCE, aps, spots) * scale, at_tried, rate, tried_weight, tuning.ridge).clip(0, 1)
    chance += kernel @ (tried_weight * (rate - chance[at_tried])) / (kernel @ tried_weight + tuning.smoothing_prior)
    chance = chance.clip(0, 1)

    # Where it is seldom heard, the level is as little known as in the survey.
    unsure = 1 / (1 + (witnesses + chance) * 10)
    level *= 1 - unsure
    usual = max(table.tuning.reading_sd_db, tuning.least_sd_db) ** 2
    deviation = np.sqrt(usual + (table.tuning.faint_sd_db**2 - usual) * unsure)
    known = np.maximum(KNOWN_M, table.spacing[spots] * 1.5)
    chance[metres.min(axis=1) > known] = np.nan
    weight = float(share @ table.weight[aps] / share.sum())
    return table.row(np.flatnonzero(near), faint + level, deviation, chance, weight)


def _ridge(guides: Singles, at: Ints, values: Singles, weight: Singles, ridge: float) -> Singles:
    """The fit at every spot, from values at some."""
    inputs = guides[:, at]
    normal = (inputs * weight) @ inputs.T + ridge * np.eye(len(guides), dtype=np.float32)
    fitted: Singles = np.linalg.solve(normal, inputs @ (weight * values)) @ guides
    return fitted


def _some(spots: Ints) -> Ints:
    return spots[:: -(-len(spots) // MOST_SPOTS)]
