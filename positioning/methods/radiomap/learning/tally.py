"""Counts by AP and spot: how often it was scanned for, how often it was heard, and how loud.

A spot's counts stop at MOST_TRIES. So the map cannot drift, and a settled one is never saved again.
"""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from msgspec import Struct

from wifiloc.positioning.dataset.heard import UNKNOWN_FREQ
from wifiloc.positioning.dataset.levels import Ints, Mask
from wifiloc.positioning.methods.radiomap.learning.regression import ApCounts
from wifiloc.positioning.methods.radiomap.learning.table import ApRow
from wifiloc.positioning.site.learned import LearnedAp, Stage

MOST_TRIES = 60  # several stays' worth
LASTING_SCANS = 20  # an AP that is not heard again after so many was passing by
SETTLED_READINGS = 200  # with so many, a poor fit is the AP's doing and not the regression's
MOST_APS = 1024  # twice the APs of a large building
MOST_COUNTS = 1 << 22  # APs times spots, at four bytes each
STEPS_PER_DB = -2  # of a level, which then fits a byte


class Record(Struct, gc=False):
    """An AP that is being counted."""

    bssid: str
    ssid: str | None
    slot: int  # its row of the counts
    stage: Stage
    surveyed_in: str | None = None
    rows: dict[int, ApRow] = {}  # by place, once it is mapped
    share: float = 0.0  # of the signal, for the channel plan
    loudest_cell: int = 0


class ApTally:
    def __init__(self, spots: int) -> None:
        slots = min(MOST_APS, MOST_COUNTS // spots)
        self.tries, self.heard = np.zeros((2, slots, spots), dtype=np.uint8)  # a row takes memory once it is used
        self._sum = np.zeros((slots, spots), dtype=np.int16)
        self.freq = np.zeros(slots, dtype=np.int32)
        self.counting = np.zeros(slots, dtype=np.bool_)  # false for a free slot, and while its AP is gone or in doubt
        self.readings, self.fitted_readings, self.scans, self.fitted_scans = np.zeros((4, slots), dtype=np.int32)
        self._clock = 0  # scans counted since the start
        self._first_heard, self.last_heard = np.zeros((2, slots), dtype=np.int64)
        self.free = list(range(slots))[::-1]

    def open(self, freq: int | None) -> int:
        slot = self.free.pop()
        self.freq[slot], self.counting[slot] = freq or UNKNOWN_FREQ, True
        self._first_heard[slot] = self.last_heard[slot] = self._clock
        return slot

    def close(self, slot: int) -> None:
        for counts in (self.tries, self.heard, self._sum, self.counting, self.readings, self.scans):
            counts[slot] = 0
        self.fitted_readings[slot] = self.fitted_scans[slot] = 0
        self.free.append(slot)

    def add(self, spot: int, slots: list[int], levels: list[float], channels: tuple[int, ...] | None) -> None:
        """One scan, which heard these slots' APs."""
        tried = self.counting & _covered(channels).take(self.freq, mode="clip") if channels else self.counting.copy()
        heard = np.array(slots, dtype=np.intp)
        self._clock += 1
        tried[heard], self.last_heard[heard] = self.counting[heard], self._clock
        rows, tries = tried.nonzero()[0], self.tries[:, spot]
        if len(rows := rows[tries[rows] < MOST_TRIES]):
            room = tried[heard] & (tries[heard] < MOST_TRIES)
            tries[rows] += 1
            self.scans[rows] += 1
            self._hear(heard[room], spot, np.array(levels)[room])

    def add_one(self, slot: int, spot: int, level: float) -> None:
        """A reading from before its AP had a slot."""
        self.tries[slot, spot] += 1
        self._hear(np.array([slot]), spot, np.array([level]))

    def due(self, growth: float) -> Ints:
        """The slots whose counts have grown since they were last marked as fitted, the most grown first."""
        grown = np.maximum(self.readings / (self.fitted_readings + 1), np.sqrt(self.scans / (self.fitted_scans + 8)))
        slots = np.flatnonzero(
            (grown > growth) & self.counting & (self.last_heard - self._first_heard >= LASTING_SCANS)
        )
        return slots[np.argsort((self.fitted_readings - self.readings)[slots], kind="stable")]

    def is_settled(self, slot: int) -> bool:
        return bool(self.readings[slot] >= SETTLED_READINGS)

    def mark_fitted(self, slot: int) -> None:
        self.fitted_readings[slot], self.fitted_scans[slot] = self.readings[slot], self.scans[slot]

    def counts(self, slot: int) -> ApCounts:
        heard = self.heard[slot].astype(np.float32)
        return ApCounts(
            self.tries[slot].astype(np.float32), heard, self._sum[slot] / (np.maximum(heard, 1) * STEPS_PER_DB)
        )

    def saved(self, record: Record, spots: Ints) -> LearnedAp:
        tries, heard, total = (counts[record.slot, spots] for counts in (self.tries, self.heard, self._sum))
        level = np.rint(total / np.maximum(heard, 1)).astype(np.uint8)
        columns = tries.tobytes(), heard.tobytes(), level.tobytes()
        freq = int(self.freq[record.slot])
        return LearnedAp(record.bssid, record.ssid, freq, record.stage, record.surveyed_in, *columns)

    def restore(self, saved: LearnedAp, spots: Ints) -> int:
        """`spots` has this model's number for each saved spot, or −1. Several may have become one."""
        slot, size = self.open(saved.freq), self.tries.shape[1]
        tries, heard, level = (np.frombuffer(one, np.uint8) * 1.0 for one in (saved.tries, saved.heard, saved.level))
        self._first_heard[slot] -= LASTING_SCANS * (saved.stage == "learned")
        heard = np.minimum(heard, tries)
        tries, heard, total = np.array(
            [np.bincount(spots + 1, one, size + 1)[1:] for one in (tries, heard, heard * level)]
        )
        scale, level = MOST_TRIES / np.maximum(tries, MOST_TRIES), total / np.maximum(heard, 1)
        self.tries[slot], self.heard[slot] = np.rint(tries * scale), np.rint(heard * scale)
        self._sum[slot] = np.rint(level * self.heard[slot])
        self.readings[slot], self.scans[slot] = self.heard[slot].sum(), self.tries[slot].sum()
        return slot

    def _hear(self, slots: Ints, spot: int, levels: np.ndarray) -> None:
        self.heard[slots, spot] += 1
        self._sum[slots, spot] += np.rint(levels * STEPS_PER_DB).clip(1, 254).astype(np.int16)
        self.readings[slots] += 1


@lru_cache(maxsize=8)  # a daemon uses a few sets of channels
def _covered(channels: tuple[int, ...]) -> Mask:
    """By frequency in MHz; the last stands for all higher ones."""
    covered = np.zeros(max(channels) + 2, dtype=np.bool_)
    covered[[UNKNOWN_FREQ, *channels]] = True
    return covered
