"""A survey in memory, as arrays, for fitting and evaluating methods."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wifiloc.positioning import limits
from wifiloc.positioning.cell import Cell
from wifiloc.positioning.dataset.heard import UNKNOWN_FREQ, ApIndex, Heard
from wifiloc.positioning.errors import NoSurvey
from wifiloc.positioning.scan import OPT_OUT_SUFFIX, Scan, oldest_fresh_age
from wifiloc.positioning.site import schema
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.queries import TrainingRow, training_rows
from wifiloc.positioning.site.store import HOW_TO_START, Beacons, Damaged, Store, channels_of

Numbers = NDArray[np.int32]

_BY_SCAN = "cell", "xy", "visit", "device", "channel_set", "time", "check"


@dataclass(frozen=True)
class Survey:
    """Fresh readings only. After `take`, some of `cells` and `aps` may have no scans: their numbers never change."""

    cells: Sequence[Cell]
    aps: ApIndex
    ssids: Sequence[str | None]  # by AP number
    devices: Sequence[str | None]
    channel_sets: Sequence[tuple[int, ...] | None]

    # One entry a scan, in the order they were stored.
    cell: Numbers  # into `cells`, which gives the place, floor and room
    xy: NDArray[np.float64]  # metres, NaN without coordinates; scans of one cell may differ
    visit: Numbers
    device: Numbers  # into `devices`
    channel_set: Numbers  # into `channel_sets`
    time: NDArray[np.float64]  # NaN if not known
    check: NDArray[np.bool_]  # whether a check took it

    # One entry a reading; those of scan i are starts[i]:starts[i + 1].
    starts: NDArray[np.int64]
    ap: Numbers
    rssi: NDArray[np.float32]
    age: NDArray[np.float32]  # seconds; 0 if not known

    def __len__(self) -> int:
        return len(self.cell)

    @cached_property
    def reading_scan(self) -> Numbers:
        """For each reading, the number of its scan."""
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.starts))

    @property
    def allowed_nomap(self) -> list[str]:
        """The BSSIDs of its `_nomap` APs, which it can only have by their owners' leave."""
        named = zip(self.aps.bssids, self.ssids, strict=True)
        return [bssid for bssid, ssid in named if ssid and ssid.endswith(OPT_OUT_SUFFIX)]

    def heard(self, row: int) -> Heard:
        part = slice(self.starts[row], self.starts[row + 1])
        return Heard(
            self.ap[part].astype(np.intp),
            self.rssi[part],
            self.age[part].tolist(),
            self.aps.scanned(self.channel_sets[self.channel_set[row]]),
            time=None if np.isnan(self.time[row]) else float(self.time[row]),
            device=self.devices[self.device[row]],
        )

    def take(self, rows: NDArray[np.integer[Any]] | NDArray[np.bool_]) -> Survey:
        """The survey of some scans, given as row numbers or as a mask."""
        chosen = np.arange(len(self))[rows]
        lengths = np.diff(self.starts)[chosen]
        starts = np.concatenate(([0], np.cumsum(lengths)))
        readings = np.repeat(self.starts[chosen] - starts[:-1], lengths) + np.arange(starts[-1])
        by_scan = {key: getattr(self, key)[chosen] for key in _BY_SCAN}
        return replace(
            self, **by_scan, starts=starts, ap=self.ap[readings], rssi=self.rssi[readings], age=self.age[readings]
        )

    def keep_readings(self, keep: NDArray[np.bool_]) -> Survey:
        """The survey of some readings. Scans left with none are dropped."""
        starts = np.concatenate(([0], np.cumsum(keep)))[self.starts]
        kept = replace(self, starts=starts, ap=self.ap[keep], rssi=self.rssi[keep], age=self.age[keep])
        filled = np.diff(starts) > 0
        return kept if filled.all() else kept.take(filled)

    @staticmethod
    def from_scans(scans: Iterable[Scan], allow_nomap: Collection[str] = ()) -> Survey:
        """What importing these scans into a new site would give."""
        with Store.in_memory() as store:
            add_scans(store, scans, allow_nomap=allow_nomap)
            return Survey.load(store)

    @staticmethod
    def load(store: Store, latest_per_cell: int | None = None) -> Survey:
        """The scans to train on: all of them, or the last few of each cell."""
        with store.reading():
            return Survey._from_rows(training_rows(store, latest_per_cell), store.cells(), store.beacons())

    @staticmethod
    def _from_rows(rows: list[TrainingRow], planned: dict[int, Cell], beacons: Beacons) -> Survey:
        if not rows:
            raise NoSurvey(f"the survey has no scans yet: {HOW_TO_START}")
        cell_rows, x, y, visits, checks, devices, channels, times, durations, blobs = zip(*rows, strict=True)
        cell, cell_ids = _numbered(cell_rows)
        if not planned.keys() >= set(cell_ids):
            raise Damaged("a scan has no cell")
        cells = [planned[row] for row in cell_ids]
        own_xy = np.array([x, y], dtype=np.float64).T
        cell_xy = np.array([(one.x, one.y) for one in cells], dtype=np.float64)
        device, device_names = _numbered(devices)
        channel_set, channel_lists = _numbered(channels)

        readings = np.frombuffer(b"".join(blobs), dtype=schema.READING_FIELDS)
        if not np.isin(readings["beacon"], list(beacons)).all():
            raise Damaged("a reading has no AP")
        lengths = np.array([len(blob) for blob in blobs]) // schema.READING.size
        age = np.maximum(readings["age_ms"], 0).astype(np.float32) / np.float32(1000)
        fresh = age <= np.repeat(np.array([oldest_fresh_age(one) for one in durations], dtype=np.float32), lengths)
        if not fresh.any():
            raise NoSurvey("every reading in the survey is older than its scan, so none can be trained on")
        aps, ssids, ap_of_beacon = _ap_table(beacons, readings["beacon"][fresh])
        survey = Survey(
            cells=cells,
            aps=aps,
            ssids=ssids,
            devices=device_names,
            channel_sets=list(map(channels_of, channel_lists)),
            cell=cell,
            xy=np.where(np.isnan(own_xy), cell_xy[cell], own_xy),
            visit=_numbered(visits)[0],
            device=device,
            channel_set=channel_set,
            time=np.array(times, dtype=np.float64),
            check=np.array(checks, dtype=np.bool_),
            starts=np.concatenate(([0], np.cumsum(lengths))),
            ap=ap_of_beacon[readings["beacon"]],
            rssi=readings["centi_dbm"].astype(np.float32) / np.float32(100),
            age=age,
        )
        survey._refuse_impossible()
        return survey if fresh.all() else survey.keep_readings(fresh)

    def _refuse_impossible(self) -> None:
        possible = (self.rssi >= limits.WEAKEST_RSSI_DBM) & (self.rssi < 0)
        if not possible.all() or (np.abs(self.xy) > limits.MAX_COORDINATE_M).any():
            raise Damaged("a level or a coordinate is impossible")


def _numbered(values: Iterable[Hashable]) -> tuple[Numbers, list[Any]]:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values], dtype=np.int32), list(numbers)


def _ap_table(beacons: Beacons, heard: NDArray[np.uint32]) -> tuple[ApIndex, list[str | None], Numbers]:
    """One AP for each BSSID that was heard, with the channel and SSID that it had last."""
    last_heard = np.full(max(beacons) + 1, -1)
    last_heard[heard] = np.arange(len(heard))
    rows = [row for row in np.argsort(last_heard).tolist() if last_heard[row] >= 0]
    latest: dict[str, tuple[int, str | None]] = {}
    for bssid, freq, ssid in (beacons[row] for row in rows):
        old_freq, old_ssid = latest.get(bssid, (UNKNOWN_FREQ, None))
        latest[bssid] = freq or old_freq, ssid or old_ssid
    bssids = sorted(latest)
    aps = ApIndex(bssids, np.array([latest[bssid][0] for bssid in bssids], dtype=np.int32))
    ap_of_beacon = np.zeros(len(last_heard), dtype=np.int32)
    ap_of_beacon[rows] = [aps.numbers[beacons[row][0]] for row in rows]
    return aps, [latest[bssid][1] for bssid in bssids], ap_of_beacon
