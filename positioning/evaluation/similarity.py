"""The SSAP paper's test of whether devices agree on which APs are loud, middling and faint (its equations 1 to 3)."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from itertools import combinations
from statistics import fmean, median
from typing import Any, NamedTuple

import numpy as np

from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.errors import WifilocError

BINS = 3  # as in the paper's tables
ALIKE = 0.2  # the paper counts distances below this
MOST_PAIRS = 2000  # of each kind
SCANS_PER_DEVICE = 2  # at each spot

Histogram = Sequence[frozenset[str]]  # the BSSIDs in each bin, loudest bin first


class HistogramMatch(NamedTuple):
    overlap: float  # W, equation 3: 1 if every bin has the same APs
    distance: float  # equation 2, which is 0 for equal scans, but also for scans with nothing in common


class PairKind(NamedTuple):
    label: str
    pairs: list[HistogramMatch]

    def figures(self) -> dict[str, Any]:
        return {
            "label": self.label,
            "pairs": len(self.pairs),
            "alike": round(fmean(pair.distance < ALIKE for pair in self.pairs), 4),
            "median_distance": round(median(pair.distance for pair in self.pairs), 4),
            "mean_overlap": round(fmean(pair.overlap for pair in self.pairs), 4),
        }


def histogram(readings: dict[str, float]) -> Histogram | None:
    """Three bins by k-means on the levels, solved exactly by trying both cuts. None with fewer than three levels."""
    bssids = sorted(readings, key=readings.__getitem__, reverse=True)
    levels = np.array([readings[bssid] for bssid in bssids])
    cuts = np.flatnonzero(np.diff(levels)) + 1
    if len(cuts) < BINS - 1:
        return None
    first, second = (cuts[side] for side in np.triu_indices(len(cuts), 1))
    sums, end = np.concatenate(([0], levels.cumsum())), len(levels)
    explained = sum((sums[b] - sums[a]) ** 2 / (b - a) for a, b in ((0, first), (first, second), (second, end)))
    low, high = first[np.argmax(explained)], second[np.argmax(explained)]
    return frozenset(bssids[:low]), frozenset(bssids[low:high]), frozenset(bssids[high:])


def match_histograms(one: Histogram, other: Histogram) -> HistogramMatch:
    bins = list(zip(one, other, strict=True))
    overlap = fmean(len(a & b) / len(a | b) for a, b in bins)
    agreement = sum(math.sqrt(len(a) * len(b)) for a, b in bins) / math.sqrt(sum(map(len, one)) * sum(map(len, other)))
    return HistogramMatch(overlap, overlap * math.sqrt(max(1 - agreement, 0)))


def device_similarity(surveys: Sequence[Survey]) -> list[PairKind]:
    """Two devices at one spot, as in the paper, beside two controls that it lacks."""
    spots: dict[object, list[tuple[str | None, Histogram]]] = {}
    for survey in surveys:
        for row in range(len(survey)):
            cell, device = survey.cells[survey.cell[row]], survey.devices[survey.device[row]]
            key = cell.place, cell.floor, cell.name if cell.x is None else tuple(survey.xy[row].tolist())
            scans = spots.setdefault(key, [])
            if sum(taker == device for taker, _ in scans) < SCANS_PER_DEVICE:
                heard = survey.heard(row)
                bssids = (survey.aps.bssids[ap] for ap in heard.ap.tolist())
                if bins := histogram(dict(zip(bssids, heard.rssi.tolist(), strict=True))):
                    scans.append((device, bins))
    together = [(a, b) for scans in spots.values() for a, b in combinations(scans, 2)]
    if all(a[0] == b[0] for a, b in together):
        raise WifilocError("this study needs scans that two devices took at one spot, in the survey or with --test")
    chance, filled = random.Random(0), [scans for scans in spots.values() if scans]
    kinds = {
        "two devices, one spot": [(a, b) for a, b in together if a[0] != b[0]],
        "one device, one spot": [(a, b) for a, b in together if a[0] == b[0]],
        "two spots at random": [
            (chance.choice(here), chance.choice(there))
            for here, there in (chance.sample(filled, 2) for _ in range(MOST_PAIRS if len(filled) > 1 else 0))
        ],
    }
    return [
        PairKind(label, [match_histograms(a[1], b[1]) for a, b in chance.sample(pairs, min(len(pairs), MOST_PAIRS))])
        for label, pairs in kinds.items()
        if pairs
    ]
