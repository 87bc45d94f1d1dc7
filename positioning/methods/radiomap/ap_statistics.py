"""One place's readings by AP and spot, and what they say about its devices and APs."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy import sparse

from wifiloc.positioning.dataset.levels import Floats, Ints
from wifiloc.positioning.dataset.subsets import even_rows, rank_in_group
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.methods.radiomap.spots import Spots
from wifiloc.positioning.methods.radiomap.tuning import Tuning

USUAL_LEVEL_M = 2.5  # a reading is compared with its AP's level at the spots about this far around
HALF_TRUSTED_WEIGHT = 0.3  # of those spots: one of them, 3 m away
LEAST_WEIGHT = 0.05  # with less, the spots around say nothing
GAIN_PRIOR_READINGS = 5.0  # a gain from fewer readings is mostly their noise
DEVICE_GAIN_ROUNDS = 4  # each device is compared with the others, whose gains change in turn

COMPARED_SCANS = 3  # the most of one spot in which APs are compared, so that a long stay does not decide
MOST_COMPARED_SCANS = 4000  # in all, which bounds the memory that a campus takes
LARGEST_SURPRISE_DB = 15.0  # so that one wild scan makes no twins
SURPRISE_PRIOR_READINGS = 3.0  # shrinks the part of a scan's surprises that they all share
LEVEL_PRIOR_DB2 = 50.0  # two APs that met in a scan or two are not yet twins
HEARING_PRIOR = 0.3  # the same for being heard together, in squared scans


class Readings:
    """A pair is an AP and a spot that heard it; pairs are sorted by AP. Levels are freed of each scan's gain."""

    def __init__(self, survey: Survey, spots: Spots, tuning: Tuning) -> None:
        self._survey, self._spots, self._tuning = survey, spots, tuning
        self._shape = len(survey.aps), len(spots)
        keys = survey.ap.astype(np.int64) * len(spots) + spots.of_scan[survey.reading_scan]
        pairs, self._pair, self.times = np.unique(keys, return_inverse=True, return_counts=True)
        self.ap, self.spot = np.divmod(pairs, len(spots))
        self._channel, self._tries = self._tries_by_channel()
        self.rate: Floats = self.times / np.maximum(self.tries(self.ap, self.spot), self.times)

        self._around = spots.blur(np.full(len(spots), USUAL_LEVEL_M), itself=False)
        self._witnesses = self._blurred(np.ones(len(pairs)))
        self._rssi = self._without_gains()
        self.level = self._mean(self._rssi)
        self.scatter = self._mean((self._rssi - self.level[self._pair]) ** 2)

    def tries(self, ap: Ints, spot: Ints) -> Floats:
        """How many of the spot's scans covered the AP's channel."""
        return self._tries[self._channel[ap], spot]

    def chance(self, ap: Ints, spot: Ints) -> Floats:
        """How often the AP is heard at and around the spot; NaN where its channel was not scanned."""
        blur = self._spots.blur(self._spots.spacing * self._tuning.chance_spacings, itself=True)
        heard, scanned = _at(self._matrix(self.rate) @ blur, ap, spot), (self._tries > 0) @ blur
        total = scanned[self._channel[ap], spot]
        chance: Floats = np.divide(heard, total, out=np.where(heard > 0, 1.0, np.nan), where=total > LEAST_WEIGHT)
        return chance.clip(max=1)

    def over_room(self, values: Floats, ap: Ints, spot: Ints) -> Floats:
        """A value of each pair, summed over the spots of the spot's room."""
        return _at(self._matrix(values) @ self._spots.same_room, ap, spot)

    def room_tries(self, ap: Ints, spot: Ints) -> Floats:
        """Like `tries`, over the spot's room."""
        tries: Floats = (self._tries @ self._spots.same_room)[self._channel[ap], spot]
        return tries

    @cached_property
    def weights(self) -> Floats:
        """By AP: 1 over how many APs say the same as it, such as the BSSIDs of one radio. 0 if it was not heard."""
        survey, spots = self._survey, self._spots
        own = np.flatnonzero(rank_in_group(spots.of_scan) < COMPARED_SCANS)
        own = own[even_rows(spots.of_scan[own], MOST_COMPARED_SCANS)]
        chosen = np.flatnonzero(np.isin(np.arange(len(survey)), own)[survey.reading_scan])
        ap, scan, pair = survey.ap[chosen], survey.reading_scan[chosen], self._pair[chosen]

        def by_scan(values: Floats) -> sparse.csr_array:
            return sparse.csr_array((values, (ap, scan)), shape=(len(survey.aps), len(survey)))

        heard, known = by_scan(np.ones(len(ap))), self._witnesses[pair] > LEAST_WEIGHT
        surprise = (self._rssi[chosen] - self._usual(self.level)[pair]).clip(-LARGEST_SURPRISE_DB, LARGEST_SURPRISE_DB)
        surprise *= known
        surprise -= (np.bincount(scan, surprise) / (np.bincount(scan, known) + SURPRISE_PRIOR_READINGS))[scan]
        louder = by_scan(surprise * known)
        blur = spots.blur(np.full(len(spots), USUAL_LEVEL_M), itself=True)
        usual = self._matrix(self.rate) @ blur @ sparse.diags_array(1 / blur.sum(axis=0).clip(1))
        shape = len(spots), len(survey)
        expected = (usual @ sparse.csr_array((np.ones(len(own)), (spots.of_scan[own], own)), shape)).tocoo()
        expected.data *= _covers(survey, expected.row, expected.col)
        oftener = heard - expected

        together = (heard @ heard.T).tocoo()
        one, other = together.row, together.col
        power = louder.power(2) @ by_scan(known.astype(float)).T
        norm = np.sqrt((_at(power, one, other) + LEVEL_PRIOR_DB2) * (_at(power, other, one) + LEVEL_PRIOR_DB2))
        by_level = _at(louder @ louder.T, one, other) / norm
        norms = np.sqrt(oftener.power(2).sum(axis=1) + HEARING_PRIOR)
        by_hearing = _at(oftener @ oftener.T, one, other) / norms[one] / norms[other]
        alike = np.maximum(by_level, by_hearing).clip(0, 1) ** self._tuning.twin_power * (one != other)
        twins = np.bincount(one, alike * together.data / heard.sum(axis=1)[one], len(survey.aps))
        return (np.bincount(self.ap, minlength=len(survey.aps)) > 0) / (1 + twins)

    def _without_gains(self) -> Floats:
        survey = self._survey
        rssi: Floats = survey.rssi.astype(np.float64)
        trust = (self._witnesses / (self._witnesses + HALF_TRUSTED_WEIGHT))[self._pair]

        def gains(group: Ints) -> Floats:
            excess = rssi - self._usual(self._mean(rssi))[self._pair]
            gain: Floats = (np.bincount(group, trust * excess) / (np.bincount(group, trust) + GAIN_PRIOR_READINGS))[
                group
            ]
            gain -= gain.mean()
            return gain

        device = survey.device[survey.reading_scan]
        for _ in range(DEVICE_GAIN_ROUNDS if np.ptp(device) else 0):
            rssi -= gains(device)
        if share := self._tuning.scan_gain_share:
            rssi -= share * gains(survey.reading_scan)
        return rssi

    def _usual(self, level: Floats) -> Floats:
        """For each pair, the AP's level at the spots around."""
        return self._blurred(level) / np.maximum(self._witnesses, 1e-30)

    def _blurred(self, values: Floats) -> Floats:
        return _at(self._matrix(values) @ self._around, self.ap, self.spot)

    def _mean(self, values: Floats) -> Floats:
        mean: Floats = np.bincount(self._pair, values) / self.times
        return mean

    def _matrix(self, values: Floats) -> sparse.csr_array:
        return sparse.csr_array((values, (self.ap, self.spot)), shape=self._shape)

    def _tries_by_channel(self) -> tuple[Ints, Floats]:
        survey = self._survey
        _, sample, channel = np.unique(survey.aps.freqs, return_index=True, return_inverse=True)
        rows = np.arange(len(survey))
        covered = (_covers(survey, np.full(len(survey), ap), rows) for ap in sample)
        return channel, np.array([np.bincount(self._spots.of_scan, one, len(self._spots)) for one in covered])


def _covers(survey: Survey, ap: Ints, scan: Ints) -> Floats:
    """1 where the scan covered the AP's channel, else 0."""
    freqs, channel = np.unique(survey.aps.freqs, return_inverse=True)
    covers = np.array([np.isin(freqs, (0, *one) if one else freqs) for one in survey.channel_sets], dtype=float)
    return covers[survey.channel_set[scan], channel[ap]]


def _at(matrix: sparse.csr_array, row: Ints, column: Ints) -> Floats:
    matrix.sort_indices()
    values: Floats = matrix[row, column]
    return values
