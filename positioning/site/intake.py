"""Adding labelled scans to a survey, each at most once."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.scan import Scan, VisitKind
from wifiloc.positioning.site import schema
from wifiloc.positioning.site.cell_rows import CellRows, cell_of
from wifiloc.positioning.site.corrections import digest
from wifiloc.positioning.site.names import name_on_floor
from wifiloc.positioning.site.opting_out import OptOuts
from wifiloc.positioning.site.store import Store, to_json
from wifiloc.positioning.site.tombstones import ERASED, is_buried, key_of

VISIT_GAP_S = 300.0  # a longer pause at one cell is a new stay, with other people and doors in the way
SAME_SCAN_S = 1.0  # a spreadsheet may round a scan's time
COUNTED_DIGITS = 6  # a longer number is a time stamp or a random id
STORED_KINDS: dict[str | None, str] = {"pending": "check", "unplaced": "walk"}  # each with the pending flag

_INSERT = """
    INSERT INTO scans (id, key, visit, kind, cell, x, y, time, duration, device, channels, pending, edits, readings)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
_OVERWRITE = """
    ON CONFLICT (id) DO UPDATE SET (visit, kind, cell, x, y, duration, pending, edits, readings, removed)
    = (?3, ?4, ?5, ?6, ?7, ?9, ?12, ?13, ?14, 0)"""

Spot = tuple[int, float | None, float | None]  # a cell's row id, and the scan's coordinates if they differ from it


@dataclass
class Tally:
    added: int = 0
    pending: int = 0  # of those: scans of checks and unfinished walks, which are not trained on yet
    stale: int = 0  # their readings from before the scan, which never are
    known: int = 0  # already in the survey
    elsewhere: int = 0  # in it too, but in another cell or room
    gone: int = 0  # removed from it
    barred: int = 0  # erased from it, or removed on a site that it has imported
    empty: int = 0
    opted_out: int = 0  # readings of `_nomap` APs
    purged: int = 0  # their readings from earlier scans, which were erased
    cells: set[int] = field(default_factory=set)
    conflicts: dict[Cell, Cell] = field(default_factory=dict)  # see CellRows
    renamed: dict[Cell, str] = field(default_factory=dict)  # incoming cells whose name is another spot's here

    # Only in a merge:
    removed: int = 0  # scans that the other site had removed
    erased: int = 0  # scans that it had erased, which can no longer be restored here
    changed: int = 0  # scans that it had relabelled, brought back or accepted
    new_cells: int = 0
    changed_cells: int = 0
    removed_cells: int = 0  # or renamed
    frames: int = 0  # anchors and floor plans that came, changed or went

    @property
    def matters_to_training(self) -> bool:
        return any((self.added, self.purged, self.removed, self.changed, self.changed_cells, self.frames))


class Likeness(NamedTuple):
    """What edits leave alone. It tells two scans apart that have one id, as when files each count from 1."""

    time: float | None
    readings: bytes  # packed as in the survey

    @staticmethod
    def of(scan: Scan) -> Likeness:
        return Likeness(scan.time, b"".join(schema.READING.pack(0, schema.centi_dbm(ap.rssi), 0) for ap in scan.aps))

    @staticmethod
    def stored(store: Store, scan_id: str) -> Likeness | None:
        row = store.db.execute("SELECT time, readings FROM scans WHERE id = ?", (scan_id,)).fetchone()
        return row and Likeness(*row)

    def matches(self, other: Likeness) -> bool:
        if self.time is not None and other.time is not None and abs(self.time - other.time) > SAME_SCAN_S:
            return False
        ours, theirs = ({level for _, level, _ in schema.READING.iter_unpack(one.readings)} for one in (self, other))
        return ours <= theirs or theirs <= ours  # one may lack the APs that opted out


def add_scans(store: Store, scans: Iterable[Scan], *, allow_nomap: Collection[str] = (), redo: bool = False) -> Tally:
    """Store all of `scans` or, on any error, none. With `redo`, removed ones come back if they have a new cell."""
    with store.writing(outdates_model=False):
        intake = Intake(store, allow_nomap)
        for scan in scans:
            intake.add(scan, redo=redo)
        intake.purge()
        if intake.tally.added > intake.tally.pending:
            store.outdate_model()
    return intake.tally


def new_visit() -> str:
    return os.urandom(8).hex()


def labelled(scan: Scan, cell: Cell, visit: str, kind: VisitKind | None = None) -> Scan:
    """The scan as part of a visit to a cell."""
    spot = {"place": cell.place or None, "cell": cell.name, "x": cell.x, "y": cell.y}
    return replace(scan, visit=visit, visit_kind=kind, floor=cell.floor, room=cell.room, **spot)


class Intake:
    """Use it inside one `store.writing()`, and end with `purge`."""

    def __init__(self, store: Store, allow_nomap: Collection[str]) -> None:
        self.cells = CellRows(store)
        self.tally = Tally(conflicts=self.cells.conflicts, renamed=self.cells.named_apart)
        self._store = store
        self._db = store.db
        self.opt_outs = OptOuts(store, allow_nomap)
        self._beacons = {beacon: row for row, beacon in store.beacons().items()}
        self._stays: dict[str | None, tuple[int, float | None, str]] = {}

    def add(self, heard: Scan, *, redo: bool = False, removed: bool = False) -> None:
        """A `removed` scan is stored as an undone import leaves it: unused, but there to be restored."""
        if (scan := self._without_opt_outs(heard)) is None:
            return
        scan_id, stored = self._identify(heard)
        key = key_of(heard)
        if stored:
            self._meet_again(scan, scan_id, key, redo=redo)
        elif self._has_tombstones and is_buried(self._store, digest(key or scan_id)):
            self.tally.barred += 1
        else:
            self._put(scan, scan_id, key, self.cells.spot_of(scan, removed=removed), 0)
            if removed:
                self._db.execute("UPDATE scans SET removed = ? WHERE id = ?", (schema.WITHDRAWN, scan_id))

    def add_copy(self, heard: Scan, key: str, spot: Spot, edits: int, *, again: bool) -> None:
        """Another site's scan. With `again`, it takes the row that an undone import has left."""
        if scan := self._without_opt_outs(heard):
            scan_id, stored = (scan.id or key, False) if again else self._identify(heard)
            if stored:
                self.tally.known += 1
            else:
                self._put(scan, scan_id, None if key == scan_id else key, spot, edits, again=again)

    def purge(self) -> None:
        """Erase the earlier readings of APs that have now opted out."""
        if purged := self.opt_outs.purge():
            self.tally.purged += purged
            self._beacons = {beacon: row for row, beacon in self._store.beacons().items()}

    def _without_opt_outs(self, heard: Scan) -> Scan | None:
        scan = self.opt_outs.dropped_from(heard)
        self.tally.opted_out += len(heard.aps) - len(scan.aps)
        self.tally.empty += not scan.aps
        return scan if scan.aps else None

    def _put(self, scan: Scan, scan_id: str, key: str | None, spot: Spot, edits: int, *, again: bool = False) -> None:
        pending = scan.visit_kind in ("pending", "unplaced")
        self._db.execute(
            _INSERT + _OVERWRITE if again else _INSERT,  # the mere chance of an update slows an insert
            (
                scan_id,
                key,
                self._visit_of(scan, scan_id, spot[0]),
                STORED_KINDS.get(scan.visit_kind, scan.visit_kind),
                *spot,
                scan.time,
                scan.duration,
                scan.device,
                _channel_list(scan.channels),
                pending,
                edits,
                self._pack(scan),
            ),
        )
        self.tally.added += 1
        self.tally.pending += pending
        self.tally.stale += len(scan.aps) - len(scan.fresh())
        self.tally.cells.add(spot[0])

    def _identify(self, scan: Scan) -> tuple[str, bool]:
        """Its id in the survey, and whether it is there already."""
        scan_id = scan.identity()
        holder = Likeness.stored(self._store, scan_id)
        if holder and scan.id and not holder.matches(Likeness.of(scan)):
            holder = Likeness.stored(self._store, scan_id := scan.derived_id(scan.id))
        return scan_id, holder is not None

    def _meet_again(self, scan: Scan, scan_id: str, key: str | None, *, redo: bool) -> None:
        place, name, room, removed, edits = self._db.execute(
            """SELECT place, name, room, scans.removed, scans.edits FROM scans JOIN cells ON cells.id = cell
               WHERE scans.id = ?""",
            (scan_id,),
        ).fetchone()
        given = self.cells.spelled(cell_of(scan))
        same = (
            given.place == place
            and name in (given.name, name_on_floor(given.name, given.floor))
            and given.room in (None, room)
        )
        if edits >= ERASED:
            self.tally.barred += 1
        elif removed == schema.WITHDRAWN or (removed and redo and not same):
            self._put(scan, scan_id, key, self.cells.spot_of(scan), edits + 1, again=True)
        elif removed:
            self.tally.gone += 1
        elif same:
            self.tally.known += 1
        else:
            self.tally.elsewhere += 1

    @cached_property
    def _has_tombstones(self) -> bool:
        return bool(self._db.execute("SELECT 1 FROM tombstones").fetchone())

    def _visit_of(self, scan: Scan, scan_id: str, cell: int) -> str:
        if not scan.visit:
            return self._stay(scan, scan_id, cell)
        if not (scan.cell and scan.visit.isdecimal()) or len(scan.visit) > COUNTED_DIGITS:
            return scan.visit
        # A counted visit is the first or second to its own cell.
        first_cell = self._cell_of_counted_visit.setdefault(scan.visit, cell)
        return scan.visit if first_cell == cell else f"{scan.visit} to cell {cell}"

    @cached_property
    def _cell_of_counted_visit(self) -> dict[str, int]:
        return dict(self._db.execute("SELECT visit, cell FROM scans WHERE length(visit) <= ?", (COUNTED_DIGITS,)))

    def _stay(self, scan: Scan, scan_id: str, cell: int) -> str:
        last_cell, last_time, visit = self._stays.get(scan.device, (None, None, scan_id))
        paused = scan.time is not None and last_time is not None and abs(scan.time - last_time) > VISIT_GAP_S
        if last_cell != cell or paused:
            visit = scan_id
        self._stays[scan.device] = cell, scan.time, visit
        return visit

    def _pack(self, scan: Scan) -> bytes:
        pack, centi_dbm, beacons, parts = schema.READING.pack, schema.centi_dbm, self._beacons, []
        for ap in scan.aps:
            beacon = ap.bssid, ap.freq, ap.ssid
            if (row := beacons.get(beacon)) is None:
                insert = "INSERT INTO beacons (bssid, freq, ssid) VALUES (?, ?, ?) RETURNING id"
                row = beacons[beacon] = self._db.execute(insert, beacon).fetchone()[0]
            age_ms = schema.NO_AGE if ap.age is None else round(ap.age * 1000)
            parts.append(pack(row, centi_dbm(ap.rssi), age_ms))
        return b"".join(parts)


@lru_cache(maxsize=64)
def _channel_list(channels: tuple[int, ...] | None) -> str | None:
    return None if channels is None else to_json(channels)
