"""From one AP's counts in a place to its row of the table.

A new AP seldom hangs far from the old ones, and its signal meets the same walls. So it is regressed on the surveyed
APs that it resembles, its guides. That carries the survey's detail to spots where the device has hardly been.

    level    a Gaussian process: k(s, t) = Σ_g share_g level_g(s) level_g(t) + field_sd² exp(−|s − t| / field_m)
    chance   a ridge regression on the guides' chances, plus what it leaves unexplained, smoothed over nearby spots
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from wifiloc.positioning.dataset.levels import NOT_HEARD_DBM, Ints
from wifiloc.positioning.methods.radiomap.learning.table import ApRow, SurveyedTable, Values
from wifiloc.positioning.methods.radiomap.learning.tuning import LearningTuning
from wifiloc.positioning.methods.radiomap.table import CHANCE, LEVEL, OWN

REACH_M = 20.0  # an AP is mapped this far beyond the spots that heard it, and says nothing farther from any scan
MOST_INPUTS = 160  # more spots are pooled with their neighbours, since the cost grows with their square
SPOT_NOISE_DB2 = 9.0  # fading that stays with a spot however long the device does
LEAST_MISFIT_DB2 = 4.0  # even one radio's two BSSIDs differ by this
HALF_SURE_CHANCE = 0.1  # where an AP is heard this often, its level is half as well known as where it always is


class ApCounts(NamedTuple):
    """One AP at each spot of a place."""

    tries: Values
    heard: Values
    level: Values  # the mean in dBm, where it was heard


class _Inputs:
    """The spots that were tried, in runs of neighbours. A table keeps a floor's neighbours together."""

    def __init__(self, table: SurveyedTable, spots: Ints, counts: ApCounts) -> None:
        self.tried = tried = spots[counts.tries[spots] > 0]
        run = np.arange(len(tried)) // -(-len(tried) // MOST_INPUTS)
        self._starts = np.flatnonzero(np.diff(run, prepend=-1) | np.diff(table.zone[tried], prepend=-1))
        self.spot = tried[(self._starts + np.append(self._starts[1:], len(tried))) // 2]
        self._tries, self._heard = counts.tries[tried], counts.heard[tried]
        self.tries, self.heard = (np.add.reduceat(one, self._starts) for one in (self._tries, self._heard))
        self.level = self.mean_heard(counts.level[tried])

    def mean_tried(self, values: Values) -> Values:
        """Of values by tried spot, for each run."""
        means: Values = np.add.reduceat(values * self._tries, self._starts, axis=-1) / self.tries
        return means

    def mean_heard(self, values: Values) -> Values:
        means: Values = np.add.reduceat(values * self._heard, self._starts, axis=-1) / np.maximum(self.heard, 1)
        return means


def fit_row(table: SurveyedTable, counts: ApCounts, tuning: LearningTuning) -> ApRow:
    survey = table.tuning
    tiles = table.tiles_near(np.flatnonzero(counts.heard), REACH_M)
    spots = table.spots_of(tiles)
    inputs = _Inputs(table, spots, counts)
    tried, heard = np.searchsorted(spots, inputs.tried), np.flatnonzero(inputs.heard)
    rate, rate_weight = inputs.heard / inputs.tries, inputs.tries / (inputs.tries + 1)
    excess = inputs.level[heard] - survey.faint_dbm
    noise = SPOT_NOISE_DB2 + tuning.reading_noise_db2 / inputs.heard[heard]

    # The guides: the surveyed APs of the most alike loudness, each with a share by how well its levels fit.
    aps = table.aps_at(int(inputs.spot[heard[(excess / noise).argmax()]]))
    theirs, own = (
        inputs.mean_tried(table.values(OWN, aps, inputs.tried)),
        np.sqrt(rate) * (inputs.level - NOT_HEARD_DBM),
    )
    alike = theirs @ (own * rate_weight) / np.sqrt(theirs**2 @ rate_weight + 1)
    best = np.argsort(-alike)[: tuning.guides]
    levels = table.values(LEVEL, aps[best], spots) - survey.faint_dbm
    at_inputs = inputs.mean_heard(levels[:, tried])[:, heard]
    misfit, weight = excess - at_inputs, 1 / noise / (1 / noise).sum()
    share = (alike[best] + 1e-3) ** 2 / (misfit**2 @ weight - (misfit @ weight) ** 2 + LEAST_MISFIT_DB2)
    share = (share / share.max()) ** tuning.guide_power
    share = (share / share.sum())[:, None]

    near = np.exp(table.metres(spots, inputs.spot, tuning.room_m) * (-1 / tuning.field_m))
    field = tuning.field_sd_db**2 * near[:, heard]
    covariance = (at_inputs * share).T @ at_inputs + field[np.searchsorted(spots, inputs.spot[heard])] + np.diag(noise)
    pull = np.linalg.solve(covariance, excess)
    level = (at_inputs * share) @ pull @ levels + field @ pull

    chances = table.values(CHANCE, aps[best], spots) * np.sqrt(share)
    at_inputs = inputs.mean_tried(chances[:, tried])
    normal = (at_inputs * rate_weight) @ at_inputs.T + tuning.chance_ridge * np.eye(len(best), dtype=np.float32)
    chance = (np.linalg.solve(normal, at_inputs @ (rate_weight * rate)) @ chances).clip(0, 1)
    nearer = near * near * near  # hearing changes over a third of the distance that the level does
    left = rate_weight * (rate - inputs.mean_tried(chance[tried]))
    chance = (chance + nearer @ left / (nearer @ rate_weight + tuning.chance_prior)).clip(0, 1)

    unsure = HALF_SURE_CHANCE / (HALF_SURE_CHANCE + chance + nearer @ (inputs.heard / (inputs.heard + 1)))
    usual = max(survey.reading_sd_db, tuning.least_sd_db) ** 2
    deviation = np.sqrt(usual + (survey.faint_sd_db**2 - usual) * unsure)
    chance[near.max(axis=1) < np.exp(-REACH_M / tuning.field_m)] = np.nan
    # An AP has about as many twins, and tells rooms apart about as well, as those that it resembles.
    return table.row(tiles, survey.faint_dbm + level, deviation, chance, float(table.weight[aps[best]] @ share[:, 0]))
