"""The likeliest cells, with each AP's level at a cell normal and independent of the others'."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import numpy as np
from msgspec import Meta

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.dataset.heard import ApIndex, Heard
from wifiloc.positioning.dataset.levels import Floats, Ints, Mask, level_of
from wifiloc.positioning.methods.base import Arrays, Fit, Method, Params
from wifiloc.positioning.methods.fingerprints import PerChannels, Postings, smallest
from wifiloc.positioning.methods.nearest import Neighbours
from wifiloc.positioning.methods.zones import RowLocations
from wifiloc.positioning.position import Position

if TYPE_CHECKING:
    from wifiloc.positioning.dataset.survey import Survey

# The outlier model: an AP that a cell's survey never heard is seldom heard there, and then faintly.
STRAY_CHANCE = 0.02
STRAY_LEVEL_DB = 10.0
STRAY_SD_DB = 10.0


class ProbabilisticParams(Params):
    neighbours: Neighbours = 5  # cells to average, by their posterior probability
    noise: Annotated[float, Meta(ge=0.1, le=100)] = 4.0  # dB of spread that a cell's own scans do not show


class Probabilistic(Method[ProbabilisticParams]):
    params_type = ProbabilisticParams
    self_calibrated = False

    def __init__(self, arrays: Arrays, params: ProbabilisticParams, cells: Sequence[Cell], aps: ApIndex) -> None:
        super().__init__(arrays, params, cells, aps)
        self._where = RowLocations(arrays, cells)
        self._postings = Postings(arrays["ap"], len(aps))
        self._row = arrays["row"].astype(np.intp)
        chance, variance = arrays["chance"].astype(np.float64), arrays["variance"] + params.noise**2
        # Each term is the gain over a cell that never heard the AP, so such cells need no entry.
        self._missed = np.log((1 - chance) / (1 - STRAY_CHANCE))
        self._peak = np.log(chance / STRAY_CHANCE) - 0.5 * np.log(variance / STRAY_SD_DB**2) - self._missed
        self._half_precision = 0.5 / variance
        self._all_missed = PerChannels(self._log_all_missed)

    @classmethod
    def fit(cls, survey: Survey, params: ProbabilisticParams) -> Fit:
        cells, row, scans = np.unique(survey.cell, return_inverse=True, return_counts=True)
        keys = survey.ap.astype(np.int64) * len(cells) + row[survey.reading_scan]
        pairs, pair, heard = np.unique(keys, return_inverse=True, return_counts=True)
        pair_ap, pair_row = np.divmod(pairs, len(cells))
        levels = level_of(survey.rssi)
        mean = np.bincount(pair, levels) / heard
        tries = np.zeros(len(pairs))
        for number in np.unique(survey.channel_set):
            scanned = survey.aps.scanned(survey.channel_sets[number])
            counts = np.bincount(row[survey.channel_set == number], minlength=len(cells))[pair_row]
            tries += counts if scanned is None else counts * scanned[pair_ap]
        return Fit(
            {
                "ap": pair_ap.astype(np.int32),  # sorted, as `Postings.pick` needs
                "row": pair_row.astype(np.int32),
                "mean": mean.astype(np.float32),
                "variance": (np.bincount(pair, (levels - mean[pair]) ** 2) / heard).astype(np.float32),
                "chance": ((heard + 1) / (np.maximum(tries, heard) + 2)).astype(np.float32),
                "cell": cells,
                "xy": np.column_stack([np.bincount(row, axis) / scans for axis in survey.xy.T]),
            }
        )

    def locate(self, scans: Sequence[Heard]) -> Position:
        # Scans of one spot are far from independent: the product of their likelihoods would pick a single cell.
        return self._where.average([self._likeliest(heard) for heard in scans])

    def _likeliest(self, heard: Heard) -> tuple[Ints, Floats]:
        scores = self.log_likelihoods(heard)
        rows = smallest(-scores, self.params.neighbours)
        return rows, np.exp(scores[rows] - scores.max())

    def log_likelihoods(self, heard: Heard) -> Floats:
        """The log-likelihood of each surveyed cell, up to a constant."""
        columns = self._row, self.arrays["mean"], self._half_precision, self._peak
        rows, mean, half_precision, peak = self._postings.pick(heard.ap, *columns)
        levels = level_of(heard.rssi).repeat(self._postings.lengths[heard.ap])
        gains = peak - half_precision * (levels - mean) ** 2 + 0.5 * ((levels - STRAY_LEVEL_DB) / STRAY_SD_DB) ** 2
        scores: Floats = self._all_missed(heard.scanned) + np.bincount(rows, gains, len(self._where.xy))
        return scores

    def _log_all_missed(self, scanned: Mask | None) -> Floats:
        missed = self._missed if scanned is None else self._missed * scanned[self.arrays["ap"]]
        return np.bincount(self._row, missed, len(self._where.xy)).astype(np.float64)
