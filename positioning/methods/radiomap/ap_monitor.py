"""What a running device notices about itself, and about the mapped APs: which have vanished, and which fit no more."""

from __future__ import annotations

from collections.abc import Collection, Iterable

import numpy as np

from wifiloc.positioning.dataset.ap_changes import CHANGE_DB, FAINT_DBM, ROOM_CHANGE_DB
from wifiloc.positioning.dataset.heard import ApIndex, Heard
from wifiloc.positioning.dataset.levels import NOT_HEARD_DBM, Ints, Mask
from wifiloc.positioning.health import FEW_LEFT, MANY_NEW, MOVED, POOR_FIT, VANISHED, MapHealth
from wifiloc.positioning.methods.radiomap.places import Sighting
from wifiloc.positioning.methods.radiomap.score import Match, Singles

GAIN_SCANS = 30  # the device's gain is the mean over about this many
GAIN_PRIOR_SCANS = 1  # with no gain, so that the first scan moves it only half way
MOST_GAIN_DB = 15.0  # no two cards differ by more

# One door or body can hide an AP, or hold its level far off, for a whole stay.
STAY_SCANS = 10  # so a stay counts as about this many scans...
LEAST_NOVELTY = 0.02  # ...and each further one as this much

LOUD_DBM = -75.0  # a fainter AP that is missed once in a stay is mostly missed throughout...
FAINT_SHARE = 0.1  # ...so its further misses count this much
MOST_CHANCE = 0.7  # of being heard: misses come in runs, so none counts as rarer than 0.3
MUTED_NATS = 3.5  # after misses in a row with a chance of one in thirty, missing the AP costs a spot nothing
VANISHED_NATS = 14.0  # and at one in a million it is called vanished

MISFIT_SCANS = 30  # an AP's share of readings that are CHANGE_DB off the map is taken over about this many
MOVED_SHARE = 0.4  # from here it no longer counts, and the learner checks it cell by cell
RESTORED_SHARE = 0.2  # an AP that has not moved has 0.05 to 0.15
BLAME_SCANS = 100  # only some rooms show which AP is to blame, so that is judged over more
ONE_BOX_CORRELATION = 0.9  # APs whose maps are so alike move together, as a router's bands do
FIT_SD_DB = 5.0  # of a reading from the map
UNFIT_COST = 1.5  # in nats, of a reading that may be anything: ln(14 dB / FIT_SD_DB) + 1/2
MOST_WILD_SHARE = 0.5  # of a scan's APs; if more are that far off, it is the position that is wrong

AGE_SCANS = 200  # the map's age is judged over about this many
FEWEST_AGE_SCANS = 30  # fewer may all be from one corner
LOST_SHARE = 0.25  # of the surveyed signal: losing so much begins to cost accuracy
NEW_SHARE = 0.5  # of the heard signal: new APs do no harm, but a new survey would gain from them
FEW_APS = 5  # among so few, the blame can wander from one to another and never settle...
BLAMED_SHARE = 0.3  # ...so this share of scans with a culprit is a warning


class ApMonitor:
    """A few numbers for each mapped AP, so its memory never grows."""

    def __init__(self, aps: ApIndex) -> None:
        self._aps, self._surveyed = aps, len(aps)
        self._learned: Collection[str] = ()
        self._device: str | None = None
        self.gain, self._gain_scans = 0.0, 0
        self._silence: Singles = np.zeros(len(aps), dtype=np.float32)  # minus the log chance of its misses in a row
        self._misfit: Singles = np.zeros(len(aps), dtype=np.float32)
        self._blame: Singles = np.zeros(len(aps), dtype=np.float32)  # nats a scan that leaving it out would gain
        self._moved: Mask = np.zeros(len(aps), dtype=np.bool_)
        self._counts: Mask | None = None  # by AP, unless all do
        self._scans, self._lost, self._new, self._blamed = 0, 0.0, 0.0, 0.0

    def corrected(self, heard: Heard) -> Heard:
        """The scan as the survey's device would have heard it, with no word on the APs that changed."""
        if heard.device != self._device:
            self._device, self.gain, self._gain_scans = heard.device, 0.0, 0
        return self.without_changed(Heard(heard.ap, heard.rssi - self.gain, (), heard.scanned))

    def without_changed(self, heard: Heard) -> Heard:
        if self._counts is None:
            return heard
        scanned = self._counts if heard.scanned is None else heard.scanned & self._counts
        if 0 < np.count_nonzero(moved := self._moved.take(heard.ap)) < len(moved):
            return Heard(heard.ap[~moved], heard.rssi[~moved], (), scanned)
        return Heard(heard.ap, heard.rssi, (), scanned)

    def note(self, heard: Heard, sighting: Sighting, stayed: int, *, in_room: bool) -> None:
        """Take in a scan that was located, after so many others at the same spot, or `in_room` without coordinates."""
        place, match, at = sighting.place, sighting.match, sighting.best
        self._gain_scans = min(self._gain_scans + 1, GAIN_SCANS)
        gain, self.gain = self.gain, self.gain + match.gain.item(at) / (self._gain_scans + GAIN_PRIOR_SCANS)
        self.gain = min(max(self.gain, -MOST_GAIN_DB), MOST_GAIN_DB)
        novelty = max((STAY_SCANS / (STAY_SCANS + stayed)) ** 2, LEAST_NOVELTY)
        fairer = None if place.map.is_tiled else self._spot_without_the_culprit(heard, match, novelty)
        at, gain = (at, gain + match.gain.item(at)) if fairer is None else (fairer, gain)
        self._blamed += ((fairer is not None and len(heard.ap) <= FEW_APS) - self._blamed) / AGE_SCANS
        spot = at if match.spots is None else match.spots.item(at)

        aps, level, chance = place.map.expected(spot)
        chance *= level >= FAINT_DBM - min(gain, 0)
        if heard.scanned is not None:
            chance *= heard.scanned.take(aps)
        surprise = np.log(np.maximum(1 - chance, 1 - MOST_CHANCE))
        self._silence[aps] -= (
            surprise * np.where(level >= LOUD_DBM, novelty, novelty * FAINT_SHARE) if stayed else surprise
        )
        self._silence[heard.ap] = 0

        change_db = ROOM_CHANGE_DB if in_room else CHANGE_DB
        mapped = np.full(len(self._moved), FAINT_DBM, dtype=np.float32)
        mapped[aps] = np.maximum(level, FAINT_DBM)
        off = np.abs(np.maximum(heard.rssi - gain, FAINT_DBM) - mapped.take(heard.ap)) >= change_db
        off &= place.map.weight.take(heard.ap) > 0
        if np.count_nonzero(off) <= MOST_WILD_SHARE * len(off):
            misfit = self._misfit.take(heard.ap)
            self._misfit[heard.ap] = misfit = misfit + (off - misfit) * (novelty / MISFIT_SCANS)
            self._moved[heard.ap] = misfit > np.where(self._moved.take(heard.ap), RESTORED_SHARE, MOVED_SHARE)
        self._count_the_rest()
        self._age(heard, aps, chance * (level - NOT_HEARD_DBM))

    def vanished(self) -> list[str]:
        return self._named(self._silence >= VANISHED_NATS)

    def moved(self) -> list[str]:
        return self._named(self._moved)

    def unsteady(self) -> list[str]:
        """The APs that are off the map more than is usual, whether or not they still count."""
        return self._named(self._misfit > RESTORED_SHARE)

    def trust(self, bssid: str) -> None:
        if (number := self._aps.numbers.get(bssid)) is None:
            return
        self._misfit[number] = self._silence[number] = self._blame[number] = self._moved[number] = False
        self._count_the_rest()

    def restore(self, vanished: Iterable[str], moved: Iterable[str]) -> None:
        numbers = self._aps.numbers
        self._silence[[numbers[bssid] for bssid in vanished if bssid in numbers]] = VANISHED_NATS
        misfits = [numbers[bssid] for bssid in moved if bssid in numbers]
        self._misfit[misfits], self._moved[misfits] = MOVED_SHARE, True
        self._count_the_rest()

    def renumber(self, aps: ApIndex, learned: Collection[str]) -> None:
        """The map has other learned APs now. The surveyed ones keep their numbers."""
        numbers, surveyed = self._aps.numbers, self._surveyed
        old = np.array([*range(surveyed), *(numbers.get(bssid, -1) for bssid in aps.bssids[surveyed:])])
        kept = (one.take(old) * (old >= 0) for one in (self._silence, self._misfit, self._blame))
        self._silence, self._misfit, self._blame = kept
        self._moved = self._moved.take(old) & (old >= 0)
        self._aps, self._learned = aps, learned
        self._count_the_rest()

    def health(self) -> MapHealth:
        moved, vanished, aged = self.moved(), self.vanished(), None
        if self._scans >= FEWEST_AGE_SCANS and self._lost > LOST_SHARE:
            aged = FEW_LEFT.format(share=self._lost)
        elif self._blamed > BLAMED_SHARE:
            aged = POOR_FIT
        elif self._scans >= FEWEST_AGE_SCANS and self._new > NEW_SHARE:
            aged = MANY_NEW.format(share=self._new)
        ignored = dict.fromkeys(moved, MOVED) | dict.fromkeys(vanished, VANISHED)
        learned = [bssid for bssid in self._learned if bssid not in ignored]
        relearned = [bssid for bssid in learned if self._aps.numbers[bssid] < self._surveyed]
        return MapHealth(aged, ignored, learned, moved + relearned, vanished)

    def _spot_without_the_culprit(self, heard: Heard, match: Match, novelty: float) -> int | None:
        """Among few APs, a moved one draws the best spot to where it fits, and the others seem to be off.

        So each is left out in turn, with its box's other bands. The culprit is the one whose absence has lately
        explained the scans best. None if there is no culprit.
        """
        counted = match.weight > 0
        aps, error = self.without_changed(heard).ap[counted], (match.error + match.gain)[counted]
        shapes = error - error.mean(axis=1, keepdims=True)
        shapes /= np.sqrt(np.vecdot(shapes, shapes) + 1e-6)[:, None]
        costs, weight = np.square(error) / (2 * FIT_SD_DB**2), match.weight[counted] ** 0.5
        total = weight @ costs
        without = total + (weight * (shapes @ shapes.T > ONE_BOX_CORRELATION)) @ (UNFIT_COST - costs)
        blame = self._blame.take(aps)
        self._blame[aps] = blame = blame + (total.min() - without.min(axis=1) - blame) * (novelty / BLAME_SCANS)
        return int(without[blame.argmax()].argmin()) if blame.max() > 0 else None

    def _age(self, heard: Heard, aps: Ints, loud: Singles) -> None:
        """`loud` is the signal that the map expects of these APs. Learned APs make up for lost ones."""
        self._scans = min(self._scans + 1, AGE_SCANS)
        lost = new = 0.0
        if self._counts is not None and (surveyed := float(loud.dot(aps < self._surveyed))):
            lost = max(1 - float(loud.dot(self._counts.take(aps))) / surveyed, 0)
        for one in heard.strangers:
            if one.rssi > FAINT_DBM and self._aps.covers_band(one.freq):
                new += one.rssi - FAINT_DBM
        if new:
            new /= new + float(np.maximum(heard.rssi - FAINT_DBM, 0).sum())
        self._lost += (lost - self._lost) / self._scans
        self._new += (new - self._new) / self._scans

    def _count_the_rest(self) -> None:
        changed = self._moved | (self._silence >= MUTED_NATS)
        self._counts = ~changed if changed.any() else None

    def _named(self, aps: Mask) -> list[str]:
        return [self._aps.bssids[number] for number in np.flatnonzero(aps).tolist()]
