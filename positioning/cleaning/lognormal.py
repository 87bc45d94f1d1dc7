"""The log-normal filter: an AP's |dBm| at one spot is modelled as log-normal, and outliers count as faults."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from wifiloc.positioning.cleaning.base import Rule, merged
from wifiloc.positioning.dataset.heard import ApIndex, Heard
from wifiloc.positioning.dataset.levels import Floats, Ints, Mask, ranges, tries
from wifiloc.positioning.dataset.subsets import group_ap_pairs, stays
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.methods.base import Arrays, Params

if TYPE_CHECKING:
    from wifiloc.positioning.dataset.survey import Survey

LEAST_DELTA_DB = 1.0  # radios report whole dB, so one step from the usual level is never abnormal
LEAST_SIGMA = 1e-6  # equal readings would give a deviation of 0
MOST_K = 20  # a strict setting can ask for any number of scans, and each takes seconds


class LogNormalParams(Params):
    filter: Literal["repair", "literal", "off"] = "repair"  # what becomes of a survey scan with a fault
    theta: Annotated[float, Meta(ge=0, le=0.99)] = 0.5  # an AP that is lost more often than this is out of range
    delta: Annotated[float, Meta(ge=0.1, le=100)] = 2.5  # valid readings lie within so many deviations
    # Live scans lose and gain APs too, and a model that has never seen that is misled by it.
    rare: Annotated[float, Meta(ge=0, le=1)] = 0.05  # `repair` mends only losses and extra APs this rare
    eta: Annotated[float, Meta(gt=0, lt=1)] = 0.99  # k scans hold a valid reading of each AP with this probability


class LogNormalFit(NamedTuple):
    """For each pair of a spot and an AP, the distribution of its readings' magnitudes."""

    heard: NDArray[np.intp]
    mu: Floats
    sigma: Floats
    expected: Floats
    delta: Floats  # dB

    @staticmethod
    def of(pair: Ints, rssi: NDArray[np.floating[Any]], deviations: float) -> LogNormalFit:
        logs, heard = np.log(-rssi.astype(np.float64)), np.bincount(pair)
        mu = np.bincount(pair, logs) / heard
        variance = np.bincount(pair, (logs - mu[pair]) ** 2) / heard
        expected = np.exp(mu + variance / 2)
        delta = np.maximum(deviations * expected * np.sqrt(np.expm1(variance)), LEAST_DELTA_DB)
        return LogNormalFit(heard, mu, np.maximum(np.sqrt(variance), LEAST_SIGMA), expected, delta)

    def valid(self, pair: Ints, rssi: NDArray[np.floating[Any]]) -> Mask:
        inside: Mask = np.abs(rssi + self.expected[pair]) <= self.delta[pair]
        return inside

    def chance_valid(self) -> Floats:
        from scipy.special import ndtr

        low, high = np.maximum(self.expected - self.delta, np.finfo(float).tiny), self.expected + self.delta
        chance: Floats = ndtr((np.log(high) - self.mu) / self.sigma) - ndtr((np.log(low) - self.mu) / self.sigma)
        return chance

    def mean_valid(self, pair: Ints, rssi: NDArray[np.floating[Any]]) -> Floats:
        """In dBm. Where a narrow delta leaves no reading, the mean of all."""
        valid = self.valid(pair, rssi)
        valid |= (np.bincount(pair, valid) == 0)[pair]
        return np.bincount(pair, rssi * valid) / np.bincount(pair, valid)


def scans_needed(chance: float, eta: float) -> int:
    """The least k with 1 − (1 − chance)^k ≥ eta."""
    if chance >= eta:
        return 1
    return min(math.ceil(math.log1p(-eta) / math.log1p(-chance)), MOST_K) if chance > 0 else MOST_K


class LogNormal(Rule[LogNormalParams]):
    params_type = LogNormalParams

    def __init__(self, arrays: Arrays, params: LogNormalParams, aps: ApIndex) -> None:
        super().__init__(arrays, params, aps)
        self.k = int(arrays["k"])

    @classmethod
    def fit(cls, survey: Survey, params: LogNormalParams) -> tuple[Survey, Arrays]:
        stay = stays(survey)
        pair, pair_stay, pair_ap = group_ap_pairs(survey, stay)
        spread = LogNormalFit.of(pair, survey.rssi, params.delta)
        scans = np.bincount(stay)[pair_stay]
        in_range = scans - spread.heard <= params.theta * scans
        worst = (spread.heard / scans * spread.chance_valid())[in_range].min(initial=1.0)
        arrays = {"k": np.array(scans_needed(float(worst), params.eta))}
        if params.filter == "off":
            return survey, arrays
        valid = spread.valid(pair, survey.rssi)
        if params.filter == "literal":
            due = np.bincount(pair_stay[in_range], minlength=stay.max() + 1)[stay]
            return _faultless(survey, valid & in_range[pair], due), arrays
        usual = spread.mean_valid(pair, survey.rssi).astype(np.float32)
        mended = replace(survey, rssi=np.where(valid, survey.rssi, usual[pair]))
        steady = in_range & (scans - spread.heard <= params.rare * scans)
        stray = ~in_range & (spread.heard <= params.rare * scans)
        drop = stray[pair]
        drop &= (np.bincount(survey.reading_scan, ~drop) > 0)[survey.reading_scan]  # no scan is emptied
        return _filled(mended.keep_readings(~drop), stay, pair_stay[steady], pair_ap[steady], usual[steady]), arrays

    def clean(self, scans: Sequence[Heard]) -> Sequence[Heard]:
        if len(scans) == 1:
            return scans
        aps, pair = np.unique(np.concatenate([heard.ap for heard in scans]), return_inverse=True)
        rssi = np.concatenate([heard.rssi for heard in scans])
        spread, chances = LogNormalFit.of(pair, rssi, self.params.delta), tries(scans, aps)
        in_range = chances - spread.heard <= self.params.theta * chances
        return merged(scans, aps[in_range], spread.mean_valid(pair, rssi)[in_range])


def _filled(survey: Survey, stay: Ints, pair_stay: Ints, pair_ap: Ints, usual: NDArray[np.float32]) -> Survey:
    """The survey with lost readings imputed: a scan that missed one of its stay's steady APs gets the usual level."""
    firsts = pair_stay.searchsorted(stay)
    scan, pair = ranges(firsts, pair_stay.searchsorted(stay, "right") - firsts)
    scan, ap = np.concatenate((survey.reading_scan, scan)), np.concatenate((survey.ap, pair_ap[pair]))
    _, chosen = np.unique(scan * len(survey.aps) + ap, return_index=True)  # a real reading comes first, and wins
    return replace(
        survey,
        starts=scan[chosen].searchsorted(np.arange(len(survey) + 1)),
        ap=ap[chosen].astype(np.int32),
        rssi=np.concatenate((survey.rssi, usual[pair]))[chosen],
        age=np.concatenate((survey.age, np.zeros(len(pair), dtype=np.float32)))[chosen],
    )


def _faultless(survey: Survey, sound: Mask, due: Ints) -> Survey:
    """The scans that have only valid readings, and one for each of the `due` APs that are in range."""
    readings = np.diff(survey.starts)
    keep = (np.bincount(survey.reading_scan, sound, len(survey)) == readings) & (readings == due)
    if not keep.any():
        raise WifilocError("the literal filter rejects every scan of this survey: use filter=repair")
    return survey.take(keep)
