"""Tables with one reading a row, as `export --format csv` and WiGLE write them."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice, pairwise, repeat, zip_longest
from operator import attrgetter
from typing import IO, Any

from msgspec.json import encode
from msgspec.structs import replace

from wifiloc.positioning import limits
from wifiloc.positioning.errors import BadInput
from wifiloc.positioning.scan import Reading, Scan
from wifiloc.scanners.formats.guard import field_of, write_table
from wifiloc.scanners.formats.table import Table

NAME = "long CSV"
REQUIRED = ("bssid", "rssi")
SCAN_FIELDS = tuple(name for name in Scan.__struct_fields__ if name != "aps")
READING_FIELDS = Reading.__struct_fields__
FALLBACKS = {"freq": "channel"}
NOT_APS = {"GSM", "CDMA", "UMTS", "WCDMA", "LTE", "NR", "BT", "BLE", "BLUETOOTH", "CLIENT", "STATION"}  # as a `type`

SORTING_WINDOW_ROWS = 1 << 18  # the rows of one scan may lie this far apart, as after sorting a sheet by AP
LONGEST_SCAN_S = 30.0  # rows with one scan number but further apart in time are from two runs that each count from 1
SAME_SCAN_S = 0.5  # where rows have times of their own, a longer pause starts a new scan
SEVERAL_SCANS = 1.5  # different levels for each AP under one time; fewer are APs that a scan lists twice
ROW_NUMBERS = 0.9  # an id that differs in this share of the rows counts rows, not scans

_bssid = attrgetter("bssid")


def write(file: IO[str], scans: Iterable[Scan]) -> None:
    write_table(file, SCAN_FIELDS + READING_FIELDS, [])
    for scan in scans:
        labels = {name: getattr(scan, name) for name in SCAN_FIELDS}
        labels["channels"] = None if scan.channels is None else " ".join(map(str, scan.channels))
        start = ",".join(map(field_of, labels.values()))
        rows = [
            f"{start},{field_of(ap.bssid)},{field_of(ap.rssi)},{field_of(ap.freq)},{field_of(ap.ssid)},"
            f"{field_of(ap.age)}\n"
            for ap in scan.aps
        ]
        file.write("".join(rows))


@dataclass(slots=True)
class _Group:
    """Rows that agree in their labels: one scan, or several if APs come round again."""

    key: tuple[bytes, float | None]  # the other labels, as one text in lower case, and the first row's time
    line: int
    labels: dict[str, Any]
    numbered: bool
    aps: list[Reading]
    times: list[float] | None = None  # of each reading, if they differ

    def takes(self, aps: list[Reading], time: float | None, *, surely: bool) -> bool:
        """Add rows with its labels if they continue it. `surely` says that an equal time is enough."""
        first = self.key[1]
        last = self.times[-1] if self.times else first
        pause = 0.0 if time == first else math.inf if time is None or last is None else abs(time - last)
        if pause > (LONGEST_SCAN_S if self.numbered else SAME_SCAN_S):
            return False
        sure = self.numbered or (surely and time == first) or aps == self.aps[-1:]
        if not (sure or set(map(_bssid, aps)).isdisjoint(map(_bssid, self.aps))):
            return False
        if time is not None and first is not None and (self.times or time != first):
            self.times = self.times or [first] * len(self.aps)
            self.times += [time] * len(aps)
        self.aps += aps
        if len(self.aps) > limits.MAX_TABLE_ROWS:
            raise BadInput(f"more than the limit of {limits.MAX_TABLE_ROWS:,} rows agree in time and labels")
        return True

    def scans(self, *, has_seconds: bool) -> list[Scan]:
        time, heard = self.key[1], {ap.bssid for ap in self.aps if ap.bssid and ap.rssi}
        if self.times:
            time = max(self.times)
            self.labels.setdefault("duration", round(time - min(self.times), 3))
            for ap, own in zip(self.aps, self.times, strict=True):
                ap.age = round(time - own, 3) if ap.age is None else ap.age
        rounds = [self.aps]
        if len(heard) < len(self.aps):
            # A row with neither field stands for a scan that heard nothing. One with either counts as impossible.
            aps = [replace(ap, bssid=ap.bssid or "", rssi=ap.rssi or 0.0) for ap in self.aps if ap.bssid or ap.rssi]
            levels = {(ap.bssid, ap.rssi) for ap in aps if ap.bssid in heard}
            whole = (
                self.numbered or self.times or not heard or (has_seconds and len(levels) < SEVERAL_SCANS * len(heard))
            )
            rounds = [aps] if whole else _rounds(aps)
        return [Scan(time=time, aps=aps, **self.labels) for aps in rounds]


def read(table: Table) -> Iterator[Scan]:
    names = [name for name in table.columns if name in (*SCAN_FIELDS, "scan")]
    # In others' tables an id counts rows or scans from 1, and must not stand for a scan across files.
    own_ids = "id" in names and "visit" in names
    ids = [row[table.columns["id"].position] for row in table.sample] if "id" in names and not own_ids else []
    if ids and ("scan" in names or ("" not in ids and len(set(ids)) > ROW_NUMBERS * len(ids))):
        names.remove("id")
    waiting: deque[_Group] = deque()
    groups: dict[Hashable, _Group] = {}  # by their keys, and the latest by the labels alone
    closed, has_seconds = set[int](), False

    def close() -> list[Scan]:
        old = waiting.popleft()
        table.file.line = old.line
        for key in (old.key, old.key[0]):
            if groups.get(key) is old:
                del groups[key]
        if old.key[1] is not None or "id" in old.labels:
            closed.add(hash(old.key))
        return old.scans(has_seconds=has_seconds)

    for line, labels, aps in _runs(table, names):
        time = labels.pop("time", None)
        key, has_seconds = (encode(labels).lower(), time), has_seconds or bool(time and time % 60)
        group = groups.get(key) or groups.get(key[0])
        if group and group.takes(aps, time, surely=has_seconds or group is waiting[-1]):
            continue
        if hash(key) in closed:
            raise BadInput("this row belongs to a scan far above it; sort the rows by scan")
        numbered = bool(labels.pop("scan", None) or (labels.get("id") if own_ids else labels.pop("id", None)))
        groups[key] = groups[key[0]] = _Group(key, line, labels, numbered, aps)
        waiting.append(groups[key])
        while waiting[0].line < line - SORTING_WINDOW_ROWS:
            yield from close()
    while waiting:
        yield from close()


def _runs(table: Table, names: list[str]) -> Iterator[tuple[int, dict[str, Any], list[Reading]]]:
    """The first line, the labels and the readings of each run of rows with equal labels."""
    file, at = table.file, {name: column.position for name, column in table.columns.items()}
    columns = [table.columns.get(name) or table.columns.get(FALLBACKS.get(name, "")) for name in READING_FIELDS]
    wanted, parsers = [one.position for one in columns if one], [one and table.parser(one) for one in columns]
    positions, labels = [at[name] for name in (*names, "date", "type") if name in at], dict[str, Any]()
    labels_of = table.reader(names, wanted + positions)
    for lines, fields, starts, first_rows in table.blocks(positions, wanted):
        texts = iter(fields)
        values = [map(parse, text) if parse and any(text := next(texts)) else repeat(None) for parse in parsers]
        readings = map(Reading, *values)
        for (start, end), row in zip(pairwise([*starts, len(lines)]), first_rows, strict=True):
            aps: list[Reading] = []
            try:
                aps += islice(readings, end - start)
            finally:
                file.line = lines[start + len(aps) % (end - start)]  # the run's first row, or the one that failed
            if "type" in at and (kind := row[at["type"]].strip().upper()) in NOT_APS:
                file.skipped[f"rows of the type {kind}"] += len(aps)
                continue
            # A row without labels continues the scan above, as where a sheet merges cells.
            labels = labels_of(row) or labels
            yield file.line, labels.copy(), aps


def _rounds(aps: list[Reading]) -> list[list[Reading]]:
    """Rows that are sorted by AP are dealt out. Otherwise a scan ends where an AP comes again after others."""
    by_ap = [list(rows) for _, rows in groupby(aps, _bssid)]
    if len(by_ap) == len(set(map(_bssid, aps))):
        return [[ap for ap in turn if ap] for turn in zip_longest(*by_ap)]
    rounds: list[list[Reading]] = [[]]
    seen: set[str] = set()
    for rows in by_ap:
        if rows[0].bssid in seen:
            rounds.append([])
            seen.clear()
        seen.add(rows[0].bssid)
        rounds[-1] += rows
    return rounds
