"""One place's map in memory, and how well a scan matches each of its spots. The package's docstring has the formula.

A fix costs about half a microsecond for each numpy call, so the arithmetic is done in place, on planes made once.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from wifiloc.positioning.dataset.heard import Heard
from wifiloc.positioning.dataset.levels import NOT_HEARD_DBM, Ints, Mask, scanned_by_any, tries
from wifiloc.positioning.methods.base import Arrays
from wifiloc.positioning.methods.radiomap import table
from wifiloc.positioning.methods.radiomap.batch import Figure, column, pick
from wifiloc.positioning.methods.radiomap.table import CHANCE, DEVIATION, LEVEL, OWN, VALUES, WINDOW_TILES
from wifiloc.positioning.methods.radiomap.tuning import Tuning

Singles = NDArray[np.float32]

LEAST_CHANCE = 0.02  # of hearing an AP and of missing it: echoes carry far, and beacons collide however loud
MISMATCH_FLOOR = 0.1  # two scans at one spot differ by about this much
USUAL_COST = 0.1  # of a level at the right spot, which an AP is charged where its channel was never scanned
REMEMBERED_CHANNEL_SETS = 8  # a daemon uses two or three
SUMMED_ENTRIES = 4096  # at a time, which keeps the work on a campus within the processor's cache


def _single(value: float) -> Singles:
    """numpy takes twice as long over a Python number as over this."""
    return np.array(value, dtype=np.float32)


_ONE, _MOST_MISMATCH, _NOT_HEARD_DBM = _single(1), _single((1 + MISMATCH_FLOOR) / 2), _single(NOT_HEARD_DBM)


class Match(Struct, gc=False):
    """Scans against the spots that they could be from."""

    spots: Ints | None  # None for all
    score: Singles  # the log-likelihood, but for a constant
    cost: Singles  # of the levels
    mismatch: Singles  # falls as the overlap rises; see `fit_at`
    gain: Singles  # dB by which the scans are louder than the map
    evidence: Figure  # how many independent APs were heard
    weight: Singles  # by heard AP
    # By heard AP and spot:
    error: Singles  # dB above the map, without the gain
    loud: Singles  # dB above "not heard"
    own: Singles  # the same for the spot's own mean scan

    def fit_at(self, at: Figure) -> tuple[Figure, Figure]:
        """At a spot: the levels' cost per AP, and Sørensen's overlap with its own mean scan, from 0 to 1."""
        return pick(self.cost, at) / self.evidence, 1 + MISMATCH_FLOOR - 2 * pick(self.mismatch, at)


class MappedAps(NamedTuple):
    """The APs that are mapped at one spot."""

    ap: Ints
    level: Singles
    chance: Singles


class _Silence(NamedTuple):
    """Sums over the APs that a scan could have heard."""

    cost: Singles  # by spot, of hearing none of them
    loudness: Singles  # by spot, of its own mean levels
    tile_loudness: Singles


class PlaceMap:
    """An entry is an AP and a tile of spots; an AP's entries lie together. Costs and rewards count in level costs."""

    def __init__(self, arrays: Arrays, tuning: Tuning) -> None:
        self._tuning = tuning
        self._fade_share = _single(tuning.fade_share)
        self._gain_precision = _single(1 / (tuning.tail_variances * tuning.gain_sd_db**2))
        self._costs = _ByteCosts(tuning)
        self.weight: Singles = arrays["weight"]
        self._starts, self._tile = arrays["starts"].astype(np.intp), arrays["tile"].astype(np.intp)
        self._counts = np.diff(self._starts)
        self._ap = np.repeat(np.arange(len(self.weight)), self._counts)
        self._width: int = arrays["table"].shape[2]
        self._spots = np.arange(len(arrays["cell"])).reshape(-1, self._width)  # by tile
        self.is_tiled = len(self._spots) > 1
        self._only_entry = np.where(self._counts > 0, self._starts[:-1], len(self._tile))

        # A last entry stands for every AP and tile that have none.
        faint = table.pack(*np.array([[tuning.faint_dbm], [tuning.faint_sd_db], [0], [0]]))
        self._saved = saved = np.concatenate([arrays["table"], faint[:, None].repeat(self._width, axis=2)], axis=1)
        self._real = (arrays["spacing"] > 0).reshape(-1, self._width)  # by tile: the spots that do not pad it
        self._has_gaps = bool(self._gaps(slice(0, len(self._tile))).any())

        # A campus's planes would take most of the time and memory of loading, and a device hears few of its APs.
        self._planes = np.empty(saved.shape, dtype=np.float32)
        self._unpacked = np.zeros(len(self.weight), dtype=np.bool_)
        self._unpack(slice(len(self._tile) if self.is_tiled else 0, None))

        self._tile_level = saved[OWN, :-1].mean(axis=1, dtype=np.float32) / table.STEPS[OWN]
        self._all_silent = self._sum_silence(self.weight)
        self._silences: dict[bytes, _Silence] = {}
        self._last_silence = np.ones(len(self.weight), dtype=np.bool_), self._all_silent

    def match(self, scans: Sequence[Heard], also: int | None = None) -> Match | None:
        """None if they heard no AP of this place. The tile of the spot `also` is scored in any case."""
        heard, share = (scans[0], None) if len(scans) == 1 else _merged(scans)
        weight = self.weight[heard.ap] if share is None else self.weight[heard.ap] * share
        if not (evidence := sum(weight.tolist())):
            return None
        loud = np.maximum(heard.rssi - _NOT_HEARD_DBM, _ONE)
        silence = self._all_silent if heard.scanned is None else self._silence(heard.scanned, heard.ap)
        if self.is_tiled:
            spots, block = self._window(heard.ap, weight, loud, silence.tile_loudness + weight.dot(loud), also)
            silence = _Silence(silence.cost.take(spots), silence.loudness.take(spots), silence.tile_loudness)
        else:
            spots, block = None, self._planes.take(self._only_entry[heard.ap], axis=1)
        if share is not None:
            block[2] /= share[:, None]
        match = self._score(spots, block, loud, weight, weight.dot, evidence, silence)
        if share is not None:
            match.score *= len(scans) ** self._tuning.repeat_power
        return match

    def match_each(self, ap: Ints, rssi: Singles) -> Match:
        """A batch of sweeps that each heard as many of this place's APs, a row each. The map must not be tiled."""
        weight = self.weight[ap]
        block, loud = self._planes.take(self._only_entry[ap], axis=1), np.maximum(rssi - _NOT_HEARD_DBM, _ONE)

        def total(planes: Singles) -> Singles:
            return np.matmul(weight[:, None], planes)[:, 0]  # type: ignore[no-any-return]

        return self._score(None, block, loud, weight, total, weight.sum(axis=1), self._all_silent)

    def _score(
        self,
        spots: Ints | None,
        block: Singles,
        loud: Singles,
        weight: Singles,
        total: Callable[[Singles], Any],
        evidence: Figure,
        silence: _Silence,
    ) -> Match:
        """`block` has the heard APs' planes, and is overwritten. `total` is the weighted sum over those APs."""
        tuning = self._tuning
        error, precision, own, reward = block[0], block[1], block[2], block[3]
        loud = loud[..., None].repeat(block.shape[-1], -1)  # quicker than broadcasting it twice
        loudness = total(loud * (precision > 0)) + 1 if self._has_gaps else total(loud)
        score = total(reward) - silence.cost
        spare = reward
        mismatch = _MOST_MISMATCH - total(np.minimum(own, loud, out=spare)) / (silence.loudness + loudness)

        np.subtract(loud, error, error)
        gain = total(np.multiply(error, precision, spare)) / (total(precision) + self._gain_precision)
        error -= gain if gain.ndim == 1 else gain[:, None]
        costs = np.maximum(error, np.multiply(error, self._fade_share, spare), out=spare)
        costs *= costs
        costs *= precision
        costs += _ONE
        cost = total(np.log(costs, costs))  # log1p takes five times as long

        # Readings are correlated, so their plain sum would be far too sure.
        aps = column(evidence)
        trust = aps / (aps + tuning.few_aps)
        score -= cost
        score *= trust * tuning.level_weight / aps**0.5
        score -= trust * tuning.overlap_weight * np.log(mismatch)
        return Match(spots, score, cost, mismatch, gain, evidence, weight, error, loud, own)

    def expected(self, spot: int) -> MappedAps:
        tile, at = divmod(spot, self._width)
        rows = (self._tile == tile).nonzero()[0]
        level, chance = (VALUES[plane].take(self._saved[plane, rows, at]) for plane in (LEVEL, CHANCE))
        return MappedAps(self._ap[rows], level, chance)

    def _unpack(self, entries: slice) -> None:
        saved, (level, precision, own, reward), costs = self._saved[:, entries], self._planes[:, entries], self._costs
        level[:] = VALUES[LEVEL].take(saved[LEVEL]) - NOT_HEARD_DBM
        precision[:] = costs.precision.take(saved[DEVIATION])
        own[:] = VALUES[OWN].take(saved[OWN])
        reward[:] = costs.hit_reward.take(saved[CHANCE]) - costs.variance.take(saved[DEVIATION])
        if self._has_gaps:
            gaps = self._gaps(entries).nonzero()
            precision[gaps], reward[gaps] = 0, costs.gap_reward

    def _gaps(self, entries: slice) -> Mask:
        """Where a spot was never scanned on the AP's channel."""
        gaps: Mask = (self._saved[CHANCE, :-1][entries] == table.UNSCANNED) & self._real[self._tile[entries]]
        return gaps

    def _window(
        self, aps: Ints, weight: Singles, loud: Singles, total: Singles, also: int | None
    ) -> tuple[Ints, Singles]:
        """The spots of the tiles whose mean scans overlap most with this one, and the planes of these APs there."""
        for ap in aps[~self._unpacked[aps]].tolist():
            self._unpack(slice(self._starts[ap], self._starts[ap + 1]))
            self._unpacked[ap] = True
        counts = self._counts.take(aps)
        reading = np.arange(len(aps)).repeat(counts)
        entries = (self._starts.take(aps) - counts.cumsum() + counts).take(reading) + np.arange(len(reading))
        tile = self._tile.take(entries)
        shared = np.minimum(self._tile_level.take(entries), loud.take(reading)) * weight.take(reading)
        overlap = np.bincount(tile, shared, len(total)) / total
        if also is not None:
            overlap[also // self._width] = np.inf
        tiles = overlap.argpartition(-WINDOW_TILES)[-WINDOW_TILES:]
        slot = np.full(len(total), WINDOW_TILES)  # other tiles land in a spare slot
        slot[tiles] = np.arange(WINDOW_TILES)
        rows = np.full((len(aps), WINDOW_TILES + 1), len(self._tile))
        rows[reading, slot.take(tile)] = entries
        block = self._planes.take(rows[:, :-1], axis=1)
        return self._spots.take(tiles, axis=0).ravel(), block.reshape(len(block), len(aps), -1)

    def _silence(self, scanned: Mask, heard: Ints) -> _Silence:
        scanned = scanned.copy()
        scanned[heard] = True  # it may have changed channel since the survey
        key = scanned.tobytes()
        if (silence := self._silences.get(key)) is None:
            if len(self._silences) >= REMEMBERED_CHANNEL_SETS:
                self._silences.clear()
            # Few APs differ from one scan to the next, so only theirs are summed.
            before, summed = self._last_silence
            change = self._sum_silence(self.weight * scanned - self.weight * before)
            silence = self._silences[key] = _Silence(*map(np.add, summed, change))
            self._last_silence = scanned, silence
        return silence

    def _sum_silence(self, weights: Singles) -> _Silence:
        counted = weights[self._ap].nonzero()[0]
        cost, loudness = sums = np.zeros((2, self._spots.size), dtype=np.float32)
        for start in range(0, len(counted), SUMMED_ENTRIES):
            rows = counted[start : start + SUMMED_ENTRIES]
            weight, spots = weights[self._ap[rows], None], self._spots.take(self._tile[rows], axis=0).ravel()
            chance, own = (self._saved[plane].take(rows, axis=0) for plane in (CHANCE, OWN))
            for total, plane in zip(sums, (self._costs.miss.take(chance), own / table.STEPS[OWN]), strict=True):
                total += np.bincount(spots, (plane * weight).ravel(), len(total))
        return _Silence(cost, loudness, loudness.reshape(self._spots.shape).mean(axis=1))


class _ByteCosts:
    """What each saved byte stands for in the score."""

    def __init__(self, tuning: Tuning) -> None:
        variance, chance = np.maximum(VALUES[DEVIATION], 1) ** 2, VALUES[CHANCE].clip(LEAST_CHANCE, 1 - LEAST_CHANCE)
        variance_weight = tuning.variance_weight / tuning.level_weight
        self.precision = 1 / (tuning.tail_variances * variance)
        self.variance = variance_weight * np.log(variance)
        self.miss = -tuning.miss_weight / tuning.level_weight * np.log1p(-np.minimum(VALUES[CHANCE], chance))
        # Hearing an AP takes back the cost of missing it, which `_Silence` has charged.
        self.hit_reward = self.miss + tuning.hit_weight / tuning.level_weight * np.log(chance)
        self.gap_reward = -variance_weight * math.log(tuning.reading_sd_db**2) - USUAL_COST


def _merged(scans: Sequence[Heard]) -> tuple[Heard, Singles]:
    """One scan of each AP's mean level, and the share of the scans that heard it."""
    aps, number, times = np.unique(np.concatenate([one.ap for one in scans]), return_inverse=True, return_counts=True)
    rssi = np.bincount(number, np.concatenate([one.rssi for one in scans])) / times
    share = times / np.maximum(tries(scans, aps), times)
    return Heard(aps, rssi.astype(np.float32), (), scanned_by_any(scans)), share.astype(np.float32)
