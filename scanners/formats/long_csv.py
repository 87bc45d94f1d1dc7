"""Tables with one reading a row, as `export --format csv` writes them."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from operator import itemgetter
from typing import IO, Any, get_args

from wifiloc.positioning import limits
from wifiloc.positioning.errors import BadInput
from wifiloc.positioning.scan import TOO_MANY_APS, Reading, Scan, VisitKind, typed_scan
from wifiloc.scanners.formats.columns import COLUMNS, find_columns
from wifiloc.scanners.formats.source import Source, quoted
from wifiloc.scanners.formats.table import Table, field_of, has_header, write_table

NAME = "long CSV"
SCAN_FIELDS = tuple(name for name in Scan.__struct_fields__ if name != "aps")
READING_FIELDS = Reading.__struct_fields__

SORTING_WINDOW_ROWS = 1 << 18  # the rows of one scan may lie this far apart, as after sorting a sheet by AP
LONGEST_SCAN_S = 30.0  # rows with one scan number but further apart in time are from two runs that each count from 1
SAME_SCAN_S = 0.5  # where every row has its own time, a longer pause starts a new scan
MOSTLY = 0.9


def recognises(head: bytes) -> bool:
    return has_header(head, _score)


def read(source: Source) -> Iterator[object]:
    table = Table(source, COLUMNS, _score, "it needs a header row with the columns bssid and rssi")
    for group in _Grouper(source, table):
        source.line = group.line
        yield group.scan()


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


def _score(header: list[str]) -> int:
    found = find_columns(header, COLUMNS)
    return len(found) if "bssid" in found and "rssi" in found else 0


@dataclass(slots=True)
class _Group:
    """The rows of one scan."""

    key: Hashable
    line: int
    labels: dict[str, Any]
    aps: list[Reading] = field(default_factory=list)
    bssids: set[str] = field(default_factory=set)
    times: dict[int, float] = field(default_factory=dict)  # of the readings that have another than the first row

    def scan(self) -> Scan:
        if self.times:
            heard = [self.times.get(index, self.labels["time"]) for index in range(len(self.aps))]
            self.labels["time"] = end = max(heard)
            self.labels.setdefault("duration", round(end - min(heard), 3))
            for ap, time in zip(self.aps, heard, strict=True):
                ap.age = round(end - time, 3) if ap.age is None else ap.age
        return Scan(**self.labels, aps=self.aps)


class _Grouper:
    """Rows make one scan if they agree in all that describes a scan, and, unless it is numbered, repeat no AP."""

    def __init__(self, source: Source, table: Table) -> None:
        self._source, self._table = source, table
        names = [name for name in table.columns if name in SCAN_FIELDS or name == "scan"]
        # In others' tables an id counts rows or scans from 1, and must not stand for a scan across files.
        self._own_ids = "id" in names and "visit" in names
        if "id" in names and not self._own_ids and ("scan" in names or self._differs_by_row("id")):
            names.remove("id")
        self._names = names
        self._numbered = "id" in names or "scan" in names
        self._timed_rows = "time" in names and not self._own_ids and (self._numbered or self._differs_by_row("time"))
        self._open: dict[Hashable, _Group] = {}
        self._waiting: deque[_Group] = deque()
        self._closed: set[int] = set()

    def __iter__(self) -> Iterator[_Group]:
        table, source = self._table, self._source
        positions = [table.columns[name].position for name in self._names]
        labels_of = itemgetter(*positions) if positions else lambda row: ()
        (bssid_at, bssid_of), (rssi_at, rssi_of), *others = [
            (table.columns[name].position, table.parsers[name]) if name in table.columns else (0, _nothing)
            for name in READING_FIELDS
        ]
        (freq_at, freq_of), (ssid_at, ssid_of), (age_at, age_of) = others
        group: _Group | None = None
        written: object = None
        labels: dict[str, Any] = {}
        numbered = self._numbered
        for row in table:
            bssid, rssi = bssid_of(row[bssid_at]) or "", rssi_of(row[rssi_at])
            if group is None or labels_of(row) != written or (not numbered and bssid in group.bssids):
                written = labels_of(row)
                # A row without labels continues the scan above, as where a sheet merges cells.
                labels = self._labels(row) or labels
                group = self._group_for(labels, bssid)
                while self._waiting[0] is not group and source.line - self._waiting[0].line > SORTING_WINDOW_ROWS:
                    line = source.line
                    yield self._close()
                    source.line = line
            if not bssid and rssi is None:
                continue
            if len(group.aps) == limits.MAX_APS_PER_SCAN:
                raise BadInput(TOO_MANY_APS)
            if labels is not group.labels and (time := labels.get("time")) != group.labels.get("time"):
                group.times[len(group.aps)] = time or 0.0
            group.bssids.add(bssid)
            group.aps.append(
                Reading(bssid, rssi or 0.0, freq_of(row[freq_at]), ssid_of(row[ssid_at]), age_of(row[age_at]))
            )
        while self._waiting:
            yield self._close()

    def _labels(self, row: list[str]) -> dict[str, Any]:
        labels = {name: value for name, value in self._table.values(row, self._names).items() if value is not None}
        if "channels" in labels:
            labels["channels"] = _channels(labels["channels"])
        if (kind := labels.get("visit_kind")) and kind not in get_args(VisitKind):
            raise BadInput(f"visit_kind must be one of {', '.join(get_args(VisitKind))}, not {quoted(kind)}")
        return labels

    def _group_for(self, labels: dict[str, Any], bssid: str) -> _Group:
        key = tuple(item for item in labels.items() if item[0] != "time" or not self._timed_rows)
        group = self._open.get(key)
        if group is None and hash(key) in self._closed:
            raise BadInput("this row belongs to a scan far above it; sort the rows by scan")
        if group is None or not self._continues(group, labels.get("time"), bssid):
            kept = {name: labels[name] for name in SCAN_FIELDS if name in labels and (name != "id" or self._own_ids)}
            group = self._open[key] = _Group(key, self._source.line, labels if kept == labels else kept)
            self._waiting.append(group)
            self._source.idle_lines = 0
        return group

    def _continues(self, group: _Group, time: float | None, bssid: str) -> bool:
        last = next(reversed(group.times.values()), group.labels.get("time"))
        if (time is None) != (last is None):
            return False
        pause = 0.0 if time is None or last is None else abs(time - last)
        return pause <= LONGEST_SCAN_S if self._numbered else pause <= SAME_SCAN_S and bssid not in group.bssids

    def _close(self) -> _Group:
        group = self._waiting.popleft()
        if self._open.get(group.key) is group:
            del self._open[group.key]
            if self._own_ids or ("time" in group.labels and not self._timed_rows):
                self._closed.add(hash(group.key))
        return group

    def _differs_by_row(self, name: str) -> bool:
        position = self._table.columns[name].position
        texts = [row[position] for row in self._table.sample]
        return "" not in texts and len(set(texts)) > MOSTLY * len(texts)


def _nothing(text: str) -> None:
    return None


@lru_cache(maxsize=64)
def _channels(text: str) -> tuple[int, ...] | None:
    try:
        return typed_scan({"channels": text.split(), "aps": []}).channels
    except BadInput:
        raise BadInput(f"channels must be frequencies in MHz with spaces between them, not {quoted(text)}") from None
