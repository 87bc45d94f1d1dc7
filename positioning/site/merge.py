"""Bringing everything from another site into this one, any number of times and in any order.

Of two copies of a scan, the one with more edits is the newer, and between equals a removal wins.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from msgspec.structs import astuple, replace

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.errors import DamagedSurvey, WifilocError
from wifiloc.positioning.site import schema
from wifiloc.positioning.site.cell_rows import facts_of, leave_removed_scans
from wifiloc.positioning.site.corrections import CellFacts, digest
from wifiloc.positioning.site.editing import rename_place
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.frames import frame_facts, merge_frames, save_pasts
from wifiloc.positioning.site.intake import Intake, Likeness, Tally
from wifiloc.positioning.site.merge_cells import CellCopy, Label, MergedCells, Side
from wifiloc.positioning.site.names import CellName
from wifiloc.positioning.site.queries import drop_stale_checks
from wifiloc.positioning.site.store import Store
from wifiloc.positioning.site.tombstones import ERASED, NO_TOMBSTONE, bury, cell_marks, tombstones
from wifiloc.positioning.site.undo import undoable


class _Row(NamedTuple):
    seq: int
    id: str
    removed: int
    label: Label


def merge_site(store: Store, other: Site, *, place: str | None = None, allow_nomap: Collection[str] = ()) -> Tally:
    """Scans, cells, anchors and floor plans, with their corrections and removals. All or nothing, and undoable."""
    # From a copy, so that two sites merging each other at once never wait for each other's locks.
    with Store.copy_of(other) as theirs:
        if place is not None:
            _move_into(theirs, place, other, store)
        return merge_store(store, theirs, f"the import of {other.folder.name}", allow_nomap)


def merge_store(store: Store, theirs: Store, what: str = "the import", allow_nomap: Collection[str] = ()) -> Tally:
    with undoable(store, what, is_import=True), store.editing():
        if is_new := not store.counts().scans:  # a site in use keeps its own method, and its choices of APs
            _copy_missing_settings(store, theirs)
        tally = _Merge(store, theirs, allow_nomap).run()
        if is_new:
            drop_stale_checks(store)
        tally.frames = merge_frames(store, theirs)
    return tally


class _Merge:
    def __init__(self, store: Store, theirs: Store, allow_nomap: Collection[str]) -> None:
        self._store, self._theirs = store, theirs
        self._intake = Intake(store, allow_nomap)
        self._tally = self._intake.tally
        self._our_cells, self._their_cells = _cells(store), _cells(theirs)
        self._our_scans, self._their_scans = _scans(store), _scans(theirs)
        self._stones = tombstones(store)

    def run(self) -> Tally:
        self._intake.opt_outs.adopt(self._theirs)
        self._intake.purge()
        self._match_counted_ids()
        self._gather_tombstones()
        before = {name: (copy.cell, copy.facts, copy.edits) for name, copy in self._our_cells.cells.items()}
        labels = self._newest_labels()
        merged = MergedCells(self._our_cells, self._their_cells, self._stones)
        self._tally.conflicts, self._tally.renamed = merged.conflicts, merged.named_apart
        rows = self._save_cells(before, merged)
        self._save_scans(labels, rows)
        bury(self._store, self._stones.items())
        self._intake.purge()
        return self._tally

    def _match_counted_ids(self) -> None:
        """The same scan has another key where a file had rounded its time, or left out an AP."""
        keys = {row.id: key for key, row in self._our_scans.items() if key != row.id and key not in self._their_scans}
        for key, row in list(self._their_scans.items()):
            if row.id in keys and key not in self._our_scans:
                one, other = (Likeness.stored(store, row.id) for store in (self._store, self._theirs))
                if one and other and one.matches(other):
                    self._their_scans[keys[row.id]] = self._their_scans.pop(key)

    def _gather_tombstones(self) -> None:
        """Of a scan that they removed, nothing but its tombstone is taken."""
        removed = [(digest(key), row.label.edits) for key, row in self._their_scans.items() if row.removed == 1]
        for mark, edits in (*tombstones(self._theirs).items(), *removed):
            self._stones[mark] = max(edits, self._stones.get(mark, NO_TOMBSTONE))

    def _newest_labels(self) -> dict[str, Label]:
        """By key, for the scans that stay or come. Each is also put in its cell's copy. The others are removed here."""
        labels, removals = {}, []
        for key in self._our_scans | self._their_scans:
            our_row, their_row = self._our_scans.get(key), self._their_scans.get(key)
            ours, theirs = (row.label if row and not row.removed else None for row in (our_row, their_row))
            if ours and their_row:
                self._our_cells.cells[ours.cell].is_known_there = True
            if theirs and our_row:
                self._their_cells.cells[theirs.cell].is_known_there = True
            stone = self._stones.get(digest(key), NO_TOMBSTONE) if self._stones else NO_TOMBSTONE
            if our_row and our_row.removed == 1:
                stone = max(stone, our_row.label.edits)
            if any(label and label.edits > stone for label in (ours, theirs)):
                labels[key] = self._newer(ours, theirs)
                continue
            if theirs and our_row and stone < ERASED:
                self._tally.gone += 1
            elif theirs:
                self._tally.barred += 1
            if our_row and stone >= our_row.label.edits and (our_row.removed, our_row.label.edits) != (1, stone):
                removals.append((stone, our_row.seq))
                self._tally.removed += bool(ours)
                self._tally.erased += stone >= ERASED
        self._store.db.executemany("UPDATE scans SET removed = 1, edits = ? WHERE seq = ?", removals)
        return labels

    def _newer(self, ours: Label | None, theirs: Label | None) -> Label:
        both = [(label, side) for label, side in ((ours, self._our_cells), (theirs, self._their_cells)) if label]
        best, side = max(both, key=lambda pair: _rank(pair[0]))
        newest = replace(best, pending=all(label.pending for label, _ in both))
        side.cells[newest.cell].scans.append(newest)
        if ours and theirs and ours.edits == theirs.edits:
            if (ours.cell, ours.at) == (theirs.cell, theirs.at):
                newest.shared = True
                self._their_cells.cells[newest.cell].scans.append(newest)
            else:
                newest.edits += 1
        return newest

    def _save_cells(
        self, before: dict[CellName, tuple[Cell, CellFacts, int]], merged: MergedCells
    ) -> dict[CellName, int]:
        db, tally = self._store.db, self._tally
        for name, copy in merged.cells.items():
            if before.get(name) == (cell := copy.cell, copy.facts, copy.edits):
                continue
            tally.new_cells += name not in before
            tally.changed_cells += name in before and before[name][0] != cell
            if name in before and not copy.facts.is_related(before[name][1]):  # another spot takes over its name
                db.execute("UPDATE cells SET removed = 1 WHERE place = ? AND name = ?", name)
            leave_removed_scans(self._store, cell)
            db.execute(
                """INSERT INTO cells (place, name, x, y, floor, room, corrections, edits)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?)
                   ON CONFLICT (place, name) DO UPDATE SET (x, y, floor, room, corrections, edits, removed, successor)
                   = (?3, ?4, ?5, ?6, ?7, ?8, 0, NULL)""",
                (*astuple(cell), copy.facts.stored, copy.edits),
            )
        rows = {(place, name): row for row, place, name in db.execute("SELECT id, place, name FROM cells")}
        for name in before.keys() - merged.cells.keys():
            successor = rows[merged.renamed[name]] if name in merged.renamed else None
            db.execute("UPDATE cells SET removed = 1, successor = ? WHERE id = ?", (successor, rows[name]))
            tally.removed_cells += 1
        return rows

    def _save_scans(self, labels: dict[str, Label], cells: dict[CellName, int]) -> None:
        wanted, changes = {}, []
        for key, label in labels.items():
            row = self._our_scans.get(key)
            if row is None or row.removed == schema.WITHDRAWN:
                wanted[self._their_scans[key].id] = key
                continue
            old = row.label
            moved = bool(row.removed) or (old.cell, old.at, old.pending) != (label.cell, label.at, label.pending)
            if moved or old.edits != label.edits:
                changes.append((cells[label.cell], *(label.at or (None, None)), label.pending, label.edits, row.seq))
            self._tally.changed += moved
            self._tally.known += not moved and key in self._their_scans and not self._their_scans[key].removed
        self._store.db.executemany(
            """UPDATE scans SET cell = ?, x = ?, y = ?, pending = ?, edits = ?, removed = 0
               WHERE seq = ? AND length(readings)""",
            changes,
        )
        self._theirs.db.create_function("is_wanted", 1, wanted.__contains__)
        for scan in self._theirs.scans_where("is_wanted(scans.id)", damaged=_refuse_damage):
            label, row = labels[key := wanted[scan.id or ""]], self._our_scans.get(key)
            x, y = label.at or (None, None)
            spot = cells[label.cell], x, y
            self._intake.add_copy(replace(scan, id=row.id) if row else scan, key, spot, label.edits, again=bool(row))


def _refuse_damage() -> None:
    raise DamagedSurvey("the other site has a damaged scan: `wifiloc export` there saves the sound ones")


def _rank(label: Label) -> tuple[object, ...]:
    """If both sites relabelled a scan as often, either may win. If neither did, the first asked keeps its own."""
    return (label.edits, label.cell, label.at or ()) if label.edits else (0,)


def _cells(store: Store) -> Side:
    rows = store.db.execute(
        "SELECT id, removed, successor, corrections, edits, place, name, x, y, floor, room FROM cells ORDER BY id"
    ).fetchall()
    side, by_id = Side({}, {}), {row[0]: row for row in rows}
    for row in rows:
        _, removed, _, corrections, edits, *fields = row
        name, passed = row[5:7], set()
        if not removed:
            side.cells[name] = CellCopy(name, facts_of(Cell(*fields), corrections), edits)
            continue
        last = row
        while last[1] and last[2] in by_id and last[2] not in passed:
            passed.add(last[2])
            last = by_id[last[2]]
        if not last[1]:
            side.renamed[name] = last[5:7]
    return side


def _scans(store: Store) -> dict[str, _Row]:
    names = {row: (place, name) for row, place, name in store.db.execute("SELECT id, place, name FROM cells")}
    rows = store.db.execute(
        "SELECT coalesce(key, id), seq, id, removed, cell, x, y, edits, pending FROM scans ORDER BY seq"
    )
    return {
        key: _Row(seq, id_, removed, Label(names[cell], None if x is None else (x, y), edits, bool(pending)))
        for key, seq, id_, removed, cell, x, y, edits, pending in rows
    }


def _move_into(theirs: Store, place: str, source: Site, ours: Store) -> None:
    """Rename the one place of their copy. That must not touch what we have under its old name."""
    places = {cell.place for cell in theirs.cells().values()}
    if len(places) > 1:
        raise WifilocError(f"{source.folder} has {len(places)} places, which cannot become one: leave out --place")
    for old in places - {place}:
        rename_place(theirs, old, place)
        if namesakes := [copy for name, copy in _cells(ours).cells.items() if name[0] == old]:
            marks = [(mark,) for copy in namesakes for mark in cell_marks(*copy.name, copy.facts)]
            theirs.db.executemany("DELETE FROM tombstones WHERE digest = ?", marks)
        frames = frame_facts(theirs)
        save_pasts(theirs, {subject: fact for subject, fact in frames.items() if fact.value is not None})


def _copy_missing_settings(store: Store, theirs: Store) -> None:
    rows = theirs.db.execute("SELECT key, value FROM settings WHERE key IN (?, ?, ?, ?, ?)", schema.CHOICE_SETTINGS)
    store.db.executemany("INSERT OR IGNORE INTO settings VALUES (?, ?)", rows)
