"""Adding labelled scans to a survey, each at most once."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import msgspec
from msgspec.structs import replace

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.scan import Scan, VisitKind
from wifiloc.positioning.site import schema
from wifiloc.positioning.site.cell_rows import CellRows, cell_of
from wifiloc.positioning.site.likeness import Likeness
from wifiloc.positioning.site.opting_out import OptOuts
from wifiloc.positioning.site.store import Store

VISIT_GAP_S = 300.0  # a longer pause at one cell is a new stay, with other people and doors in the way
COUNTED_DIGITS = 6  # a longer number is a time stamp or a random id
STORED_KINDS: dict[str | None, str] = {"pending": "check", "unplaced": "walk"}  # each with the pending flag


@dataclass
class Tally:
    added: int = 0
    pending: int = 0  # of those: scans of checks and unfinished walks, which are not trained on yet
    stale: int = 0  # their readings from before the scan, which never are
    known: int = 0  # already in the survey
    elsewhere: int = 0  # in it too, but in another cell or room
    gone: int = 0  # removed from it
    empty: int = 0
    opted_out: int = 0  # readings of `_nomap` APs
    removed: int = 0  # in a merge: scans that the other site had removed,
    changed: int = 0  # those that it had relabelled, brought back or accepted,
    new_cells: int = 0  # and cells, planned or surveyed, that only it had
    cells: set[int] = field(default_factory=set)
    conflicts: dict[Cell, Cell] = field(default_factory=dict)  # see CellRows
    renamed: dict[Cell, str] = field(default_factory=dict)  # in a merge: cells whose name is another spot's here


def add_scans(store: Store, scans: Iterable[Scan], *, allow_nomap: Collection[str] = (), redo: bool = False) -> Tally:
    """Store all of `scans` or, on any error, none. With `redo`, removed ones come back if they have a new cell."""
    with store.writing(outdates_model=False):
        intake = Intake(store, allow_nomap)
        for scan in scans:
            intake.add(scan, redo=redo)
        if intake.tally.added > intake.tally.pending:
            store.outdate_model()
    return intake.tally


def labelled(scan: Scan, cell: Cell, visit: str, kind: VisitKind | None = None) -> Scan:
    """The scan as part of a visit to a cell."""
    spot = {"place": cell.place or None, "cell": cell.name, "x": cell.x, "y": cell.y}
    return replace(scan, visit=visit, visit_kind=kind, floor=cell.floor, room=cell.room, **spot)


class Intake:
    """Use it inside one `store.writing()`."""

    def __init__(self, store: Store, allow_nomap: Collection[str]) -> None:
        self.cells = CellRows(store)
        self.tally = Tally(conflicts=self.cells.conflicts)
        self._store = store
        self._db = store.db
        self._opt_outs = OptOuts(store, allow_nomap)
        self._beacons = {beacon: row for row, beacon in store.beacons().items()}
        self._stays: dict[str | None, tuple[int, float | None, str]] = {}

    def add(self, heard: Scan, *, removed: bool = False, edits: int = 0, redo: bool = False) -> None:
        scan = self._opt_outs.dropped_from(heard)
        self.tally.opted_out += len(heard.aps) - len(scan.aps)
        if not scan.aps:
            self.tally.empty += 1
            return
        scan_id, stored = self._identify(heard)
        if stored:
            self._meet_again(scan, scan_id, redo=redo)
            return
        row, x, y = self.cells.spot_of(scan, removed=removed)
        pending = scan.visit_kind in ("pending", "unplaced")
        self._db.execute(
            """INSERT INTO scans
               (id, visit, kind, cell, x, y, time, duration, device, channels, pending, removed, edits, readings)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            (
                scan_id,
                self._visit_of(scan, scan_id, row),
                STORED_KINDS.get(scan.visit_kind, scan.visit_kind),
                row,
                x,
                y,
                scan.time,
                scan.duration,
                scan.device,
                _channel_list(scan.channels),
                pending,
                removed,
                edits,
                self._pack(scan),
            ),
        )
        if not removed:
            self.tally.added += 1
            self.tally.pending += pending
            self.tally.stale += len(scan.aps) - len(scan.fresh())
            self.tally.cells.add(row)

    def _identify(self, scan: Scan) -> tuple[str, bool]:
        """Its id in the survey, and whether it is there already."""
        scan_id = scan.id or scan.derived_id()
        holder = Likeness.stored(self._store, scan_id)
        if holder and scan.id and not holder.matches(Likeness.of(scan)):
            holder = Likeness.stored(self._store, scan_id := scan.derived_id(scan.id))
        return scan_id, holder is not None

    def _meet_again(self, scan: Scan, scan_id: str, *, redo: bool) -> None:
        place, name, room, removed = self._db.execute(
            "SELECT place, name, room, scans.removed FROM scans JOIN cells ON cells.id = cell WHERE scans.id = ?",
            (scan_id,),
        ).fetchone()
        given = self.cells.spelled(cell_of(scan))
        same = (
            given.place == place and name in (given.name, f"{given.name}@{given.floor}") and given.room in (None, room)
        )
        if removed and redo and not same:
            row, x, y = self.cells.spot_of(scan)
            self._db.execute(
                "UPDATE scans SET cell = ?, x = ?, y = ?, readings = ?, removed = 0, edits = edits + 1 WHERE id = ?",
                (row, x, y, self._pack(scan), scan_id),
            )
            self.tally.added += 1
            self.tally.cells.add(row)
        elif removed:
            self.tally.gone += 1
        elif same:
            self.tally.known += 1
        else:
            self.tally.elsewhere += 1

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
    return None if channels is None else msgspec.json.encode(channels).decode()
