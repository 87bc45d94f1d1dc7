"""Which channels are worth a scan's time."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct

from wifiloc.positioning.cell import UNNAMED_PLACE
from wifiloc.positioning.dataset.heard import UNKNOWN_FREQ
from wifiloc.positioning.position import Position
from wifiloc.positioning.scan import Scan

if TYPE_CHECKING:
    from wifiloc.positioning.dataset.survey import Survey
    from wifiloc.positioning.model.model import Model

MOST_CHANNELS = 8  # under a second of passive listening, and a fifth of 2.4 and 5 GHz
NEGLIGIBLE_SHARE = 0.01  # of the best channel's worth: a faint neighbour is not worth a tenth of a second
NOISE_FLOOR_DBM = -100.0  # a reading's worth grows with the square of its height above this
NEARBY_M = 15.0  # an AP's worth falls by e for each such distance from where it is loudest
ELSEWHERE = 1e-4  # the weight of another place's APs: they only fill a plan that would be empty
LOUD_DBM = -70.0  # an AP this loud is not lost by walking on for a few seconds
WATCHED_APS = 3  # the loudest of a scan; among dozens, one is always missing
NEW_CHANNELS = 2  # a new router's two bands
NEW_AP_DBM = -82.0  # a new AP that is fainter may wait until the device comes nearer
MISSES_BEFORE_SWEEP = 3  # a passive scan loses one beacon in ten, so two in a row is common


class ApWorth(Struct):
    """By AP number. Kept by AP, not by channel, so that it follows an AP to a new channel."""

    share: list[float]  # of what the survey heard, with each cell counting once
    loudest_cell: list[int]


def ap_worth(survey: Survey) -> ApWorth:
    scans = survey.reading_scan
    worth = np.square(np.maximum(survey.rssi - NOISE_FLOOR_DBM, 1))
    per_scan = np.bincount(scans, worth, len(survey)) * np.bincount(survey.cell)[survey.cell]
    share = np.bincount(survey.ap, worth / per_scan[scans], len(survey.aps))
    loudest = np.full(len(survey.aps), -np.inf, dtype=np.float32)
    np.maximum.at(loudest, survey.ap, survey.rssi)
    peaks = np.flatnonzero(survey.rssi == loudest[survey.ap])
    cell = np.zeros(len(survey.aps), dtype=np.int32)
    cell[survey.ap[peaks]] = survey.cell[scans[peaks]]
    return ApWorth(share.round(4).tolist(), cell.tolist())


class ChannelPlan:
    """The channels to scan between sweeps: the best around the last position, among those that this radio has."""

    def __init__(self, model: Model, offered: Collection[int] | None, extra: Collection[int] = ()) -> None:
        """The `extra` channels are scanned whatever they are worth."""
        self._extra, self._ignored = extra, model.summary.ignored
        worth = model.catalogue.ap_worth
        homes = [model.cells[number] for number in worth.loudest_cell]
        self._aps = model.aps
        self._offered = None if offered is None else list(offered)
        self._share = np.array(worth.share)
        self._xy = np.array([(cell.x, cell.y) for cell in homes], dtype=np.float64)
        self._places = {place: number for number, place in enumerate({cell.place for cell in model.cells})}
        self._place = np.array([self._places[cell.place] for cell in homes])
        self._misses: dict[str, int] = {}  # in a row, of each AP that was loud when last heard
        self.channels = self._best(self._share)  # None means all

    def follow(self, scan: Scan) -> bool:
        """Note the channels that APs are on now. True if a loud one fell silent: a sweep may find it on another."""
        self._aps.follow(scan)
        numbers, heard = self._aps.numbers, {ap.bssid for ap in scan.aps}
        self._misses = {
            bssid: misses + 1
            for bssid, misses in self._misses.items()
            if bssid not in heard and misses < MISSES_BEFORE_SWEEP
            if not scan.channels or self._aps.freqs[numbers[bssid]] in scan.channels
        }
        loud = sorted((ap.rssi, ap.bssid) for ap in scan.aps if ap.rssi >= LOUD_DBM and ap.bssid in numbers)
        self._misses |= {bssid: 0 for _, bssid in loud[-WATCHED_APS:]}
        return MISSES_BEFORE_SWEEP in self._misses.values()

    def channels_of_new_aps(self, sweep: Scan) -> tuple[int, ...]:
        """Of the loudest APs that the model lacks, which can only be learned if they are scanned."""
        new = (ap for ap in sweep.aps if ap.bssid not in self._aps.numbers and ap.bssid not in self._ignored)
        freqs = (ap.freq for ap in sorted(new, key=lambda ap: -ap.rssi) if ap.freq and ap.rssi >= NEW_AP_DBM)
        return tuple(dict.fromkeys(freq for freq in freqs if self._offered is None or freq in self._offered))[
            :NEW_CHANNELS
        ]

    def centre_on(self, position: Position) -> None:
        weight = np.ones(len(self._share))
        if position.state == "fix":
            if position.x is not None and position.y is not None:
                weight = np.exp(-np.nan_to_num(np.hypot(*(self._xy - (position.x, position.y)).T)) / NEARBY_M)
            weight[self._place != self._places[position.place or UNNAMED_PLACE]] = ELSEWHERE
        self.channels = self._best(self._share * weight)

    def _best(self, worth: np.ndarray) -> tuple[int, ...] | None:
        freqs, channel_of_ap = np.unique(self._aps.freqs, return_inverse=True)
        totals = np.bincount(channel_of_ap, worth)
        totals[freqs == UNKNOWN_FREQ] = 0
        if self._offered is not None:
            totals[~np.isin(freqs, self._offered)] = 0
        best = np.argsort(-totals, kind="stable")[:MOST_CHANNELS]
        best = best[totals[best] > NEGLIGIBLE_SHARE * totals.max()]
        return tuple(sorted({*freqs[best].tolist(), *self._extra})) if len(best) else None
