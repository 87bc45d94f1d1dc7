"""One place's map in memory, and how well a scan matches each of its spots.

A fix costs about half a microsecond for each numpy call, so the arithmetic is done in place, on planes made once.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from wifiloc.positioning.dataset.heard import Heard
from wifiloc.positioning.dataset.levels import NOT_HEARD_DBM, Ints, Mask, scanned_by_any, tries
from wifiloc.positioning.methods.base import Arrays
from wifiloc.positioning.methods.radiomap import table
from wifiloc.positioning.methods.radiomap.table import CHANCE, DEVIATION, LEVEL, OWN, VALUES, WINDOW_TILES

Singles = NDArray[np.float32]

MOST_CHANCE = 0.98  # beacons collide, however loud
GAIN_SD_DB = 3.5  # how far cards differ on the same signal
TAIL_VARIANCES = 3.2  # the level's cost is log(1 + error² / (this × variance)), so one moved AP cannot decide
FADE_SHARE = 0.55  # of a shortfall that counts: a body or a door takes decibels away, and nothing adds them

# The weights of the score's terms; docs/radiomap.md says how they were chosen.
LEVEL_WEIGHT = 13.0
DOUBT_WEIGHT = 2.8
MISS_WEIGHT = 0.6
OVERLAP_WEIGHT = 6.5
MISMATCH_FLOOR = 0.1  # two scans at one spot differ by about this much
REPEAT_POWER = 0.3  # scans at one spot share most of their error, so k of them count k to this power

# Where a spot was never scanned on an AP's channel, the AP scores as it usually does at the right spot.
USUAL_SD_DB = 6.0
USUAL_COST = 0.1
REMEMBERED_CHANNEL_SETS = 8  # a daemon uses two or three
SUMMED_ENTRIES = 4096  # at a time, which keeps the work on a campus within the processor's cache

# numpy takes twice as long over a Python number as over these.
_ONE, _FADE_SHARE, _MOST_UNLIKE, _NOT_HEARD_DBM, _GAIN_PRECISION = (
    np.array(value, dtype=np.float32)
    for value in (
        1,
        FADE_SHARE,
        (1 + MISMATCH_FLOOR) / 2,
        NOT_HEARD_DBM,
        1 / (TAIL_VARIANCES * GAIN_SD_DB**2),
    )
)

# What each saved byte stands for in the planes.
_VARIANCE = np.maximum(VALUES[DEVIATION], 1) ** 2
_LOUDNESS = VALUES[LEVEL] - NOT_HEARD_DBM
_PRECISION = 1 / (TAIL_VARIANCES * _VARIANCE)
_DOUBT_COST = DOUBT_WEIGHT / LEVEL_WEIGHT * np.log(_VARIANCE)
_MISS_COST = -MISS_WEIGHT / LEVEL_WEIGHT * np.log1p(-np.minimum(VALUES[CHANCE], MOST_CHANCE))


class Match(Struct, gc=False):
    """Scans against the spots that they could be from."""

    spots: Ints | None  # None for all
    score: Singles  # the log-likelihood, but for a constant
    cost: Singles  # of the levels
    unlike: Singles  # see `overlap`
    gain: Singles  # dB by which the scans are louder than the map
    evidence: float  # how many independent APs were heard
    weight: Singles  # by heard AP
    # By heard AP and spot:
    loud: Singles  # dB above "not heard"
    own: Singles  # the same for the spot's own mean scan
    error: Singles  # dB above the map, without the gain

    def overlap(self, at: int) -> float:
        """Sørensen's likeness of the scans to a spot's own mean scan, from 0 to 1."""
        return 1 + MISMATCH_FLOOR - 2 * self.unlike.item(at)

    def cost_per_ap(self, at: int) -> float:
        return self.cost.item(at) / self.evidence


class Expected(NamedTuple):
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

    def __init__(self, arrays: Arrays, sharpness: float) -> None:
        """`sharpness` multiplies the scores."""
        self._level_weight = sharpness * LEVEL_WEIGHT
        self._overlap_weight = np.array(sharpness * OVERLAP_WEIGHT, dtype=np.float32)
        self.weight: Singles = arrays["weight"]
        self._starts, self._tile = arrays["starts"].astype(np.intp), arrays["tile"].astype(np.intp)
        self._counts = np.diff(self._starts)
        self._ap = np.repeat(np.arange(len(self.weight)), self._counts)
        self._width: int = arrays["table"].shape[2]
        self._spots = np.arange(len(arrays["cell"])).reshape(-1, self._width)  # by tile
        self._only_entry = np.where(self._counts > 0, self._starts[:-1], len(self._tile))

        # A last entry stands for every AP and tile that have none.
        faint = table.pack(*np.array([[table.FAINT_DBM], [table.FAINT_SD_DB], [0], [0]]))
        self._saved = saved = np.concatenate([arrays["table"], faint[:, None].repeat(self._width, axis=2)], axis=1)
        self._real = (arrays["spacing"] > 0).reshape(-1, self._width)  # by tile: the spots that do not pad it
        self._has_gaps = bool(self._gaps(slice(0, len(self._tile))).any())

        # A campus's planes would take most of the time and memory of loading, and a device hears few of its APs.
        self._planes = np.empty(saved.shape, dtype=np.float32)
        self._unpacked = np.zeros(len(self.weight), dtype=np.bool_)
        self._unpack(slice(0 if len(self._spots) == 1 else len(self._tile), None))

        self._tile_level = saved[OWN, :-1].mean(axis=1, dtype=np.float32) / table.STEPS[OWN]
        self._all_silent = self._sum_silence(self.weight)
        self._silences: dict[bytes, _Silence] = {}

    def match(self, scans: Sequence[Heard], also: int | None = None) -> Match | None:
        """None if they heard no AP of this place. The tile of the spot `also` is scored in any case."""
        heard, share = (scans[0], None) if len(scans) == 1 else _merged(scans)
        weight = self.weight[heard.ap] if share is None else self.weight[heard.ap] * share
        if not (evidence := sum(weight.tolist())):
            return None
        loud = np.maximum(heard.rssi - _NOT_HEARD_DBM, _ONE)
        loudness: Any = weight.dot(loud)
        silence = self._all_silent if heard.scanned is None else self._silence(heard.scanned, heard.ap)
        if len(self._spots) == 1:
            spots, block = None, self._planes.take(self._only_entry[heard.ap], axis=1)
            missed, spot_loudness, _ = silence
        else:
            spots, block = self._window(heard.ap, weight, loud, silence.tile_loudness + loudness, also)
            missed, spot_loudness = silence.cost.take(spots), silence.loudness.take(spots)
        error, precision, own, reward = block[0], block[1], block[2], block[3]
        if self._has_gaps:
            loudness = (weight * loud).dot(precision > 0) + 1
        if share is not None:
            own /= share[:, None]

        loud = loud[:, None].repeat(len(missed), 1)  # quicker than broadcasting it twice
        np.subtract(loud, error, error)
        gain = weight.dot(error * precision) / (weight.dot(precision) + _GAIN_PRECISION)
        error -= gain
        costs = np.maximum(error, error * _FADE_SHARE)
        costs *= costs
        costs *= precision
        cost = weight.dot(np.log1p(costs, costs))
        unlike = _MOST_UNLIKE - weight.dot(np.minimum(own, loud)) / (spot_loudness + loudness)

        # Readings are correlated, so their plain sum would be far too sure.
        score = (weight.dot(reward) - missed - cost) * (self._level_weight / math.sqrt(max(evidence, 1)))
        score -= self._overlap_weight * np.log(unlike)
        if share is not None:
            score *= len(scans) ** REPEAT_POWER
        return Match(spots, score, cost, unlike, gain, evidence, weight, loud, own, error)

    def expected(self, spot: int) -> Expected:
        tile, column = divmod(spot, self._width)
        rows = (self._tile == tile).nonzero()[0]
        level, chance = (VALUES[plane].take(self._saved[plane, rows, column]) for plane in (LEVEL, CHANCE))
        return Expected(self._ap[rows], level, chance)

    def _unpack(self, entries: slice) -> None:
        saved, (level, precision, own, reward) = self._saved[:, entries], self._planes[:, entries]
        level[:] = _LOUDNESS.take(saved[LEVEL])
        precision[:] = _PRECISION.take(saved[DEVIATION])
        own[:] = VALUES[OWN].take(saved[OWN])
        # Hearing an AP takes back the cost of missing it, which `_Silence` has charged.
        reward[:] = _MISS_COST.take(saved[CHANCE]) - _DOUBT_COST.take(saved[DEVIATION])
        if self._has_gaps:
            gaps = self._gaps(entries).nonzero()
            precision[gaps], reward[gaps] = 0, -DOUBT_WEIGHT / LEVEL_WEIGHT * math.log(USUAL_SD_DB**2) - USUAL_COST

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
        column = np.full(len(total), WINDOW_TILES)  # other tiles land in a spare column
        column[tiles] = np.arange(WINDOW_TILES)
        rows = np.full((len(aps), WINDOW_TILES + 1), len(self._tile))
        rows[reading, column.take(tile)] = entries
        block = self._planes.take(rows[:, :-1], axis=1)
        return self._spots.take(tiles, axis=0).ravel(), block.reshape(len(block), len(aps), -1)

    def _silence(self, scanned: Mask, heard: Ints) -> _Silence:
        scanned = scanned.copy()
        scanned[heard] = True  # it may have changed channel since the survey
        key = scanned.tobytes()
        if (silence := self._silences.get(key)) is None:
            if len(self._silences) >= REMEMBERED_CHANNEL_SETS:
                self._silences.clear()
            silence = self._silences[key] = self._sum_silence(self.weight * scanned)
        return silence

    def _sum_silence(self, weights: Singles) -> _Silence:
        counted = weights[self._ap].nonzero()[0]
        cost, loudness = sums = np.zeros((2, self._spots.size), dtype=np.float32)
        for start in range(0, len(counted), SUMMED_ENTRIES):
            rows = counted[start : start + SUMMED_ENTRIES]
            weight, spots = weights[self._ap[rows], None], self._spots.take(self._tile[rows], axis=0).ravel()
            chance, own = (self._saved[plane].take(rows, axis=0) for plane in (CHANCE, OWN))
            for total, plane in zip(sums, (_MISS_COST.take(chance), own / table.STEPS[OWN]), strict=True):
                total += np.bincount(spots, (plane * weight).ravel(), len(total))
        return _Silence(cost, loudness, loudness.reshape(self._spots.shape).mean(axis=1))


def _merged(scans: Sequence[Heard]) -> tuple[Heard, Singles]:
    """One scan of each AP's mean level, and the share of the scans that heard it."""
    aps, number, times = np.unique(np.concatenate([one.ap for one in scans]), return_inverse=True, return_counts=True)
    rssi = np.bincount(number, np.concatenate([one.rssi for one in scans])) / times
    share = times / np.maximum(tries(scans, aps), times)
    return Heard(aps, rssi.astype(np.float32), (), scanned_by_any(scans)), share.astype(np.float32)
