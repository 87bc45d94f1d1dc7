"""Adding labelled scans to a survey, each at most once."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from wifiloc.positioning import schema
from wifiloc.positioning.cell import UNNAMED_PLACE, Cell, spot_name
from wifiloc.positioning.errors import BadInput
from wifiloc.positioning.scan import Scan
from wifiloc.positioning.store import Store

VISIT_GAP_S = 300.0  # a longer pause at one cell is a new stay, with other people and doors in the way


@dataclass
class Tally:
    added: int = 0
    known: int = 0  # already in the survey, or removed from it
    empty: int = 0
    opted_out: int = 0  # readings of `_nomap` APs
    removed: int = 0  # in a merge: scans that the other site had removed,
    changed: int = 0  # those that it had relabelled, brought back or accepted,
    new_cells: int = 0  # and cells, planned or surveyed, that only it had
    cells: set[int] = field(default_factory=set)
    # Cells that the site had already, and how incoming scans described them otherwise. The site's own stand.
    conflicts: dict[Cell, Cell] = field(default_factory=dict)


def add_scans(
    store: Store, scans: Iterable[Scan], *, allow_nomap: Collection[str] = (), pending: bool = False
) -> Tally:
    """Store all of `scans` or, on any error, none. Pending scans are kept but not trained on."""
    with store.writing(outdates_model=not pending):
        intake = Intake(store, allow_nomap)
        for scan in scans:
            intake.add(scan, pending=pending)
    return intake.tally


class Intake:
    """Use it inside one `store.writing()`."""

    def __init__(self, store: Store, allow_nomap: Collection[str]) -> None:
        self.tally = Tally()
        self._store = store
        self._db = store.db
        self._allow_nomap = allow_nomap
        self._beacons = {beacon: row for row, beacon in store.beacons().items()}
        self._cells = {(cell.place, cell.name): (row, cell) for row, cell in store.cells().items()}
        self._older_cells = set(self._cells)
        self._stays: dict[str | None, tuple[int, float | None, str]] = {}

    def add(self, heard: Scan, *, pending: bool = False, removed: bool = False, edits: int = 0) -> None:
        scan = heard.without_opted_out(self._allow_nomap)
        self.tally.opted_out += len(heard.aps) - len(scan.aps)
        if not scan.aps:
            self.tally.empty += 1
            return
        scan_id = scan.id or heard.derived_id()
        if self._db.execute("SELECT 1 FROM scans WHERE id = ?", (scan_id,)).fetchone():
            self.tally.known += 1
            return
        row, x, y = self.spot_of(scan, removed=removed)
        self._db.execute(
            """INSERT INTO scans
               (id, visit, cell, x, y, time, duration, device, channels, pending, removed, edits, readings)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            (
                scan_id,
                scan.visit or self._visit_of(scan, scan_id, row),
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
            self.tally.cells.add(row)

    def spot_of(self, scan: Scan, *, removed: bool = False) -> tuple[int, float | None, float | None]:
        """The row id of the scan's cell, and its own coordinates where they are not the cell's."""
        if scan.cell:
            name = scan.cell
        elif scan.x is not None and scan.y is not None:
            name = spot_name(scan.x, scan.y, scan.floor)
        else:
            raise BadInput("the scan has neither a cell nor coordinates; name the cell with --cell")
        given = Cell(scan.place or UNNAMED_PLACE, name, scan.x, scan.y, scan.floor, scan.room)
        # A tombstone only needs a cell to hang on: it has no say in where that is.
        row, cell = self._any_cell(given) if removed else self.cell_for(given)
        return (row, None, None) if (scan.x, scan.y) == (cell.x, cell.y) else (row, scan.x, scan.y)

    def cell_for(self, given: Cell) -> tuple[int, Cell]:
        """The site's cell of this name, made or completed from `given`, and its row id."""
        row, cell = self._cells.get((given.place, given.name), (None, None))
        if row is None or cell is None:
            return self._save(given)
        if cell == given:
            return row, cell
        moved = None not in (cell.x, given.x) and (cell.x, cell.y) != (given.x, given.y)
        other_room = None not in (cell.room, given.room) and cell.room != given.room
        other_floor = None not in (cell.floor, given.floor) and cell.floor != given.floor
        if (moved or other_room or other_floor) and (cell.place, cell.name) in self._older_cells:
            self.tally.conflicts.setdefault(cell, given)
        if other_floor:  # many buildings have a "101" or a "kitchen" on every floor, and a cell lies on one
            return self.cell_for(replace(given, name=f"{given.name}@{given.floor}"))
        completed = cell.completed_by(given)
        return (row, cell) if completed == cell else self._save(completed)

    def _any_cell(self, given: Cell) -> tuple[int, Cell]:
        """The site's cell of this name, even a removed one."""
        self._db.execute(
            "INSERT OR IGNORE INTO cells (place, name, x, y, floor, room, removed) VALUES (?, ?, ?, ?, ?, ?, 1)",
            msgspec.structs.astuple(given),
        )
        row, *known = self._db.execute(
            "SELECT id, x, y, floor, room FROM cells WHERE place = ? AND name = ?", (given.place, given.name)
        ).fetchone()
        return row, Cell(given.place, given.name, *known)

    def _save(self, cell: Cell) -> tuple[int, Cell]:
        self._cells[cell.place, cell.name] = saved = save_cell(self._store, cell), cell
        return saved

    def _visit_of(self, scan: Scan, scan_id: str, cell: int) -> str:
        last_cell, last_time, visit = self._stays.get(scan.device, (None, None, scan_id))
        paused = scan.time is not None and last_time is not None and abs(scan.time - last_time) > VISIT_GAP_S
        if last_cell != cell or paused:
            visit = scan_id
        self._stays[scan.device] = cell, scan.time, visit
        return visit

    def _pack(self, scan: Scan) -> bytes:
        pack, beacons, parts = schema.READING.pack, self._beacons, []
        for ap in scan.aps:
            beacon = ap.bssid, ap.freq, ap.ssid
            if (row := beacons.get(beacon)) is None:
                insert = "INSERT INTO beacons (bssid, freq, ssid) VALUES (?, ?, ?) RETURNING id"
                row = beacons[beacon] = self._db.execute(insert, beacon).fetchone()[0]
            age_ms = schema.NO_AGE if ap.age is None else round(ap.age * 1000)
            parts.append(pack(row, round(ap.rssi * 100), age_ms))
        return b"".join(parts)


def save_cell(store: Store, cell: Cell) -> int:
    """Make the cell, or set what is known of the one with its place and name. Returns its row id."""
    # A removed cell's name may be used again for another spot. Its scans stay where they were, should they come back.
    store.db.execute(
        """UPDATE scans SET (x, y) = (SELECT x, y FROM cells WHERE id = cell) WHERE x IS NULL AND cell =
           (SELECT id FROM cells WHERE place = ? AND name = ? AND removed AND (x, y) IS NOT (?, ?))""",
        (cell.place, cell.name, cell.x, cell.y),
    )
    row: int = store.db.execute(
        """INSERT INTO cells (place, name, x, y, floor, room) VALUES (?, ?, ?, ?, ?, ?)
           ON CONFLICT (place, name) DO UPDATE
           SET x = excluded.x, y = excluded.y, floor = excluded.floor, room = excluded.room,
               removed = 0, edits = edits + removed
           RETURNING id""",
        msgspec.structs.astuple(cell),
    ).fetchone()[0]
    return row


def revive_cells_with_scans(store: Store) -> None:
    """After scans have come back or changed cells: no cell is removed while it holds one."""
    store.db.execute(
        """UPDATE cells SET removed = 0, edits = edits + 1
           WHERE removed AND EXISTS (SELECT 1 FROM scans WHERE cell = cells.id AND scans.removed = 0)"""
    )


@lru_cache(maxsize=64)
def _channel_list(channels: tuple[int, ...] | None) -> str | None:
    return None if channels is None else msgspec.json.encode(channels).decode()
