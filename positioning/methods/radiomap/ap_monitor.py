"""What a running device learns about itself and about how the building has changed since the survey."""

from __future__ import annotations

import numpy as np

from wifiloc.positioning.dataset.heard import ApIndex, Heard
from wifiloc.positioning.dataset.levels import NOT_HEARD_DBM, Mask
from wifiloc.positioning.health import MapHealth
from wifiloc.positioning.methods.radiomap.score import MappedAps

GAIN_SCANS = 30  # the device's gain is the mean over about this many
GAIN_PRIOR_SCANS = 1  # with no gain, so that the first scan moves it only half way
MOST_GAIN_DB = 15.0  # no two cards differ by more

AUDIBLE_DBM = -85.0  # fainter APs come and go, and a poor card never hears them
SURE_CHANCE = 0.7  # only an AP that is expected this often can be missed
VANISHED_MISSES = 12  # in a row; at 0.3 each that is one chance in a million
MOVED_SCANS = 20  # an AP's error is the mean over about this many
MOVED_DB = 7.5  # on a walk, an AP that has not moved is off by 2 to 5 dB on average
RESTORED_DB = 4.5
RESTING_SHARE = 0.6  # of an error that counts at rest, where a body, a door or a wall can hold a level far off
MOST_ERROR_DB = 25.0  # so that a few scans cannot decide
WILD_DB = 13.0  # a reading so far off is rare at the right spot
MOST_WILD_SHARE = 1 / 3  # of a scan's APs; if more are wild, it is the position that is wrong

AGE_SCANS = 200  # the map's age is judged over about this many
FEWEST_AGE_SCANS = 30  # fewer may all be from one corner
CHANGED_SHARE = 0.25  # of the expected signal: losing so much begins to cost accuracy
NEW_SHARE = 0.5  # of the heard signal: new APs do no harm, but a new survey would gain from them
BAND_MHZ = 1000  # whole gigahertz tell the bands apart

VANISHED = "it is no longer heard where the survey heard it"
MOVED = "it is much louder or fainter than surveyed, so it may have moved"


class Changes:
    """A few numbers for each surveyed AP, so its memory never grows."""

    def __init__(self, aps: ApIndex) -> None:
        self._aps = aps
        self._device: str | None = None
        self.gain, self._gain_scans = 0.0, 0
        self._misses = np.zeros(len(aps), dtype=np.int32)
        self._error = np.zeros(len(aps), dtype=np.float32)
        self._moved = np.zeros(len(aps), dtype=np.bool_)
        self._counts: Mask | None = None  # by AP, unless all do
        self._scans, self._changed, self._new = 0, 0.0, 0.0
        self._bands = {freq // BAND_MHZ for freq in aps.freqs.tolist() if freq}

    def corrected(self, heard: Heard) -> Heard:
        """The scan as the survey's device would have heard it, with no word on the APs that changed."""
        if heard.device != self._device:
            self._device, self.gain, self._gain_scans = heard.device, 0.0, 0
        self._misses[heard.ap] = 0
        ap, rssi, scanned = heard.ap, heard.rssi - self.gain, heard.scanned
        if self._counts is not None:
            scanned = self._counts if scanned is None else scanned & self._counts
            if (keep := ~self._moved.take(ap)).any():
                ap, rssi = ap[keep], rssi[keep]
        return Heard(ap, rssi, (), scanned)

    def learn(self, heard: Heard, expected: MappedAps, gain_left: float, walking: float) -> None:
        """From a located scan, what the map expects there, the gain that its match found, and the chance of a walk."""
        gain = self.gain + gain_left
        self._gain_scans = min(self._gain_scans + 1, GAIN_SCANS)
        self.gain += gain_left / (self._gain_scans + GAIN_PRIOR_SCANS)
        self.gain = min(max(self.gain, -MOST_GAIN_DB), MOST_GAIN_DB)

        due = (expected.chance >= SURE_CHANCE) & (expected.level + min(gain, 0) >= AUDIBLE_DBM)
        if heard.scanned is not None:
            due &= heard.scanned.take(expected.ap)
        due_aps = expected.ap[due]
        self._misses[due_aps] = np.minimum(self._misses.take(due_aps) + 1, VANISHED_MISSES)
        self._misses[heard.ap] = 0

        level = np.full(len(self._moved), AUDIBLE_DBM, dtype=np.float32)
        level[expected.ap] = expected.level
        error = np.maximum(heard.rssi - gain, AUDIBLE_DBM) - np.maximum(level.take(heard.ap), AUDIBLE_DBM)
        size = np.minimum(np.abs(error), MOST_ERROR_DB)
        if np.count_nonzero(size > WILD_DB) <= MOST_WILD_SHARE * len(size):
            size *= RESTING_SHARE + (1 - RESTING_SHARE) * walking
            mean = self._error.take(heard.ap)
            self._error[heard.ap] = mean = mean + (size - mean) / MOVED_SCANS
            self._moved[heard.ap] = mean > np.where(self._moved.take(heard.ap), RESTORED_DB, MOVED_DB)
        changed = self._moved | (self._misses >= VANISHED_MISSES)
        self._counts = ~changed if changed.any() else None

        self._scans = min(self._scans + 1, AGE_SCANS)
        if len(due_aps):
            loud = expected.level[due] - NOT_HEARD_DBM
            self._changed += (float(loud.dot(changed.take(due_aps)) / loud.sum()) - self._changed) / self._scans
        new = sum(
            one.rssi - AUDIBLE_DBM for one in heard.strangers if one.rssi > AUDIBLE_DBM and self._in_band(one.freq)
        )
        known = float(np.maximum(heard.rssi - AUDIBLE_DBM, 0).sum())
        self._new += (new / max(new + known, 1) - self._new) / self._scans

    def health(self) -> MapHealth:
        bssids = self._aps.bssids
        ignored = {bssids[number]: MOVED for number in np.flatnonzero(self._moved).tolist()}
        ignored |= {bssids[number]: VANISHED for number in np.flatnonzero(self._misses >= VANISHED_MISSES).tolist()}
        aged = None
        if self._scans >= FEWEST_AGE_SCANS and self._changed > CHANGED_SHARE:
            aged = f"{self._changed:.0%} of the surveyed signal here comes from APs that have vanished or moved"
        elif self._scans >= FEWEST_AGE_SCANS and self._new > NEW_SHARE:
            aged = f"{self._new:.0%} of the signal here comes from APs that the survey does not have"
        return MapHealth(aged, ignored)

    def _in_band(self, freq: int | None) -> bool:
        """A survey by a 2.4 GHz card says nothing about APs on 5 GHz."""
        return not freq or not self._bands or freq // BAND_MHZ in self._bands
