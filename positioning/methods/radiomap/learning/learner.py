"""What is counted, and what is mapped."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Collection
from copy import copy
from itertools import islice
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from wifiloc.positioning.dataset.heard import ApIndex, Heard
from wifiloc.positioning.limits import WEAKEST_RSSI_DBM
from wifiloc.positioning.methods.radiomap.learning import verdicts
from wifiloc.positioning.methods.radiomap.learning.regression import ApCounts, fit_row
from wifiloc.positioning.methods.radiomap.learning.spots import SiteSpots
from wifiloc.positioning.methods.radiomap.learning.table import SurveyedTable, Values
from wifiloc.positioning.methods.radiomap.learning.tally import ApTally, Record
from wifiloc.positioning.methods.radiomap.learning.tuning import LearningTuning
from wifiloc.positioning.methods.radiomap.learning.usage import Usage
from wifiloc.positioning.methods.radiomap.tracker import MapTracker
from wifiloc.positioning.scan import Reading, Scan
from wifiloc.positioning.site.learned import Learned

if TYPE_CHECKING:
    from wifiloc.positioning.methods.radiomap.method import RadioMap

FEWEST_APS = 3  # of those trusted, to place a scan: fewer fit somewhere in any building
MOST_STRANGERS = 2  # for each of those; among more, they may have been carried to another building
MOST_GLIMPSES = 2048  # APs that were heard only once; most are passing by
REVIEW_SCANS = 12  # the fewest between two renewals of the map...
REVIEW_BYTES_PER_SCAN = 8000  # ...and more on a large one, so that renewing it costs less than locating
REFIT_GROWTH = 1.5  # an AP is fitted again once its readings have grown by this factor
FITS_PER_SCAN = 0.3  # of those scans, for the same reason


class Learner:
    """It works on a copy of the method, so the survey's map stays as it is."""

    tuning = LearningTuning()

    def __init__(self, surveyed: RadioMap, may_learn: Callable[[str], bool]) -> None:
        self._surveyed, self._may_learn = surveyed, may_learn
        self.method = copy(surveyed)
        self.method.places = list(map(copy, surveyed.places))
        self.mapped: dict[str, Record] = {}
        self._unmapped: dict[str, Record] = {}  # new APs, and second records of mapped ones that may have moved
        self._glimpses: dict[str, tuple[int, float]] = {}  # the spot and the level
        self.tracker = MapTracker(self.method.places, surveyed.aps)
        self.method.monitor = self.tracker.monitor
        self._tables = [
            SurveyedTable(arrays, surveyed.cells, place.tuning)
            for arrays, place in zip(surveyed.place_arrays, surveyed.places, strict=True)
        ]
        self._spots = SiteSpots(self._tables, surveyed.cells)
        self._power = sum(table.power() for table in self._tables)
        self._tally = ApTally(len(self._spots))
        self._usage = Usage(len(self._spots))
        self._review_scans = REVIEW_SCANS
        self._waited = 0
        self._index()

    def take(self, scan: Scan, heard: Heard) -> bool:
        """The scan that the tracker has just had. True if `method` has a new map."""
        if (placed := self.tracker.placed) is None:
            return False
        sighting = placed.sighting
        first = self._spots.starts[self.method.places.index(sighting.place)]
        if self._usage.is_news(placed, first) and (heard.strangers or self.mapped or self._unmapped):
            trusted = np.count_nonzero(sighting.match.weight)
            if trusted >= FEWEST_APS and len(heard.strangers) <= MOST_STRANGERS * len(heard.ap):
                own_gain = sighting.place.tuning.scan_gain_share * sighting.match.gain.item(sighting.best)
                self._count(first + placed.nearest_spot(), scan, self.tracker.monitor.gain + own_gain)
        self._waited += 1
        return self._waited >= self._review_scans and self._review()

    def forget(self, bssid: str) -> bool:
        """True if `method` has a new map."""
        self._glimpses.pop(bssid, None)
        self._close(self._unmapped.pop(bssid, None))
        if not self._close(self.mapped.pop(bssid, None)):
            return False
        self._renew()
        return True

    def saved(self) -> Learned:
        records = sorted((*self.mapped.values(), *self._unmapped.values()), key=lambda record: record.bssid)
        visited = np.zeros(len(self._spots), dtype=np.bool_)
        for record in records:
            visited |= self._tally.tries[record.slot] > 0
        spots = np.flatnonzero(visited)
        aps = [self._tally.saved(record, spots) for record in records]
        vanished, moved = sorted(self.tracker.monitor.vanished()), sorted(self.tracker.monitor.moved())
        return Learned(spots=self._spots.names(spots), aps=aps, vanished=vanished, moved=moved)

    def restore(self, learned: Learned) -> None:
        """An AP that has been surveyed since is dropped: the survey wins."""
        spots = self._spots.numbers(learned.spots) if learned.aps else np.empty(0, dtype=np.intp)
        for saved in learned.aps:
            records = self.mapped if saved.stage == "learned" else self._unmapped
            wanted = saved.bssid not in records and self._may_learn(saved.bssid)
            if wanted and self._tally.free and saved.surveyed_in == self._surveyed_in(saved.bssid):
                slot = self._tally.restore(saved, spots)
                records[saved.bssid] = record = Record(saved.bssid, saved.ssid, slot, saved.stage, saved.surveyed_in)
                if not self._tally.readings[slot]:
                    self._close(records.pop(saved.bssid))
                elif saved.stage == "learned":
                    self._fit(record)
        if self.mapped:
            self._renew()
        self.tracker.monitor.restore(learned.vanished, learned.moved)

    def _count(self, spot: int, scan: Scan, gain: float) -> None:
        slots, levels, tally = [], [], self._tally
        mapped, unmapped, surveyed = self.mapped, self._unmapped, self._surveyed.aps.numbers
        for reading in scan.fresh():
            if not WEAKEST_RSSI_DBM <= reading.rssi < 0:
                continue
            bssid = reading.bssid
            record = unmapped.get(bssid) or mapped.get(bssid)
            if record is None and (bssid in surveyed or (record := self._glimpse(reading, spot, gain)) is None):
                continue
            slots.append(record.slot)
            levels.append(reading.rssi - gain)
            if reading.freq:
                tally.freq[record.slot] = reading.freq
        if mapped or unmapped:
            tally.add(spot, slots, levels, scan.channels)

    def _glimpse(self, reading: Reading, spot: int, gain: float) -> Record | None:
        """An AP gets a record when it is heard for the second time."""
        if (first := self._glimpses.pop(reading.bssid, None)) is None:
            if len(self._glimpses) >= MOST_GLIMPSES:
                self._glimpses = dict(islice(self._glimpses.items(), MOST_GLIMPSES // 2, None))
            self._glimpses[reading.bssid] = spot, reading.rssi - gain
            return None
        if not (self._tally.free and self._may_learn(reading.bssid)):
            return None
        record = self._unmapped[reading.bssid] = Record(
            reading.bssid, reading.ssid, self._tally.open(reading.freq), "heard"
        )
        self._tally.add_one(record.slot, *first)
        return record

    def _review(self) -> bool:
        """Fit the APs whose counts have grown. True if the map is new."""
        fits, self._waited, tally, monitor = FITS_PER_SCAN * self._waited, 0, self._tally, self.tracker.monitor
        vanished = set(monitor.vanished())
        changed = self._make_room(vanished)
        for bssid in monitor.moved():
            if bssid not in self._unmapped and tally.free:
                freq = int(self.method.aps.freqs[self.method.aps.numbers[bssid]])
                ssid = self.mapped[bssid].ssid if bssid in self.mapped else None
                self._unmapped[bssid] = Record(bssid, ssid, tally.open(freq), "doubted", self._surveyed_in(bssid))
        # Readings from a new position must not be blended into a settled AP's, which would hide the move.
        paused = {one for one in monitor.unsteady() if one in self.mapped and tally.is_settled(self.mapped[one].slot)}
        paused |= vanished | self._unmapped.keys()
        for bssid, record in self.mapped.items():
            tally.counting[record.slot] = bssid not in paused

        due = tally.due(REFIT_GROWTH).tolist()
        records = {one.slot: one for one in (*self.mapped.values(), *self._unmapped.values())} if due else {}
        for record in map(records.__getitem__, due):
            if fits > 0 and tally.counting[record.slot]:
                tally.mark_fitted(record.slot)
                if self._is_to_be_mapped(record):
                    self._adopt(record)
                    changed, fits = True, fits - 1
                elif record.stage == "learned":  # more scans have shown that it travels
                    changed, record.stage, record.rows = True, "heard", {}
                    self._unmapped[record.bssid] = self.mapped.pop(record.bssid)
        if changed:
            self._renew()
        return changed

    def _is_to_be_mapped(self, record: Record) -> bool:
        counts = self._tally.counts(record.slot)
        if record.stage == "doubted":
            verdict = record.bssid in self.method.aps.numbers and verdicts.has_moved(
                counts, *self._as_mapped(record.bssid), self._spots
            )
            if verdict is None:
                return False
            if not verdict:
                self._close(self._unmapped.pop(record.bssid))
                self.tracker.monitor.trust(record.bssid)
                return False
        return verdicts.is_fixed(counts, self._spots)

    def _as_mapped(self, bssid: str) -> tuple[Values, Values]:
        """The AP's level and chance at every spot."""
        if record := self.mapped.get(bssid):
            planes = [table.unpacked(record.rows.get(place)) for place, table in enumerate(self._tables)]
        else:
            planes = [table.unpacked(table.row_of(self._surveyed.aps.numbers[bssid])) for table in self._tables]
        level, chance = np.concatenate(planes, axis=1)
        return level, chance

    def _adopt(self, record: Record) -> None:
        if record.stage != "learned":
            self._close(self.mapped.get(record.bssid))
            self.tracker.monitor.trust(record.bssid)
            record.stage, self.mapped[record.bssid] = "learned", self._unmapped.pop(record.bssid)
        self._fit(record)

    def _fit(self, record: Record) -> None:
        counts, starts = self._tally.counts(record.slot), self._spots.starts
        self._tally.mark_fitted(record.slot)
        record.rows = {}
        for place, table in enumerate(self._tables):
            own = ApCounts(*(one[starts[place] : starts[place + 1]] for one in counts))
            if own.heard.any():
                record.rows[place] = fit_row(table, own, self.tuning)
        record.share = sum(self._tables[place].power(row) for place, row in record.rows.items()) / self._power
        record.loudest_cell = int(self._spots.cell[np.where(counts.heard > 0, counts.level, -np.inf).argmax()])

    def _make_room(self, vanished: Collection[str]) -> bool:
        """When slots run short, drop the APs that were heard longest ago, the map's last. True if it loses one."""
        tally, mapped = self._tally, len(self.mapped)
        if len(tally.free) < (spare := len(tally.freq) // 8):

            def worth(record: Record) -> tuple[bool, int]:
                return record.stage == "learned" and record.bssid not in vanished, tally.last_heard[record.slot]

            for record in sorted((*self.mapped.values(), *self._unmapped.values()), key=worth)[: 2 * spare]:
                self._close((self.mapped if record.stage == "learned" else self._unmapped).pop(record.bssid))
        return len(self.mapped) < mapped

    def _close(self, record: Record | None) -> bool:
        if record:
            self._tally.close(record.slot)
        return record is not None

    def _surveyed_in(self, bssid: str) -> str | None:
        number = self._surveyed.aps.numbers.get(bssid)
        return None if number is None else self._spots.surveyed_in(number) or ""

    def _index(self) -> None:
        """Number the surveyed APs as the survey does, and the learned ones after them."""
        surveyed = self._surveyed.aps
        new = [record for bssid, record in self.mapped.items() if bssid not in surveyed.numbers]
        freqs = np.concatenate([self.method.aps.freqs[: len(surveyed)], self._tally.freq[[one.slot for one in new]]])
        self.method.aps = ApIndex([*surveyed.bssids, *(record.bssid for record in new)], freqs)
        self.method.aps.allowed_nomap = surveyed.allowed_nomap
        self.method.aps.familiar = ChainMap(self._unmapped, cast("dict[str, Any]", surveyed.familiar))
        self.tracker.monitor.renumber(self.method.aps, self.mapped)

    def _renew(self) -> None:
        self._index()
        aps, size = self.method.aps, 0
        for number, (place, table) in enumerate(zip(self.method.places, self._tables, strict=True)):
            rows = {aps.numbers[bssid]: record.rows.get(number) for bssid, record in self.mapped.items()}
            place.map = table.map_with(rows, len(aps))
            size += table.size + sum(row.table.size for row in rows.values() if row)
        self._review_scans = max(REVIEW_SCANS, size // REVIEW_BYTES_PER_SCAN)
