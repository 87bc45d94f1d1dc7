"""Bringing everything from another site into this one, any number of times and in either direction."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from msgspec.structs import replace

from wifiloc.positioning.cell import OTHER_SPOT_M, UNNAMED_PLACE, Cell, point_text
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.site.anchors import copy_missing_anchors
from wifiloc.positioning.site.cell_rows import revive_cells_with_scans
from wifiloc.positioning.site.floorplans import copy_missing_plans
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.intake import Intake, Tally
from wifiloc.positioning.site.keys import CHECKS_SETTING, RECIPE_SETTING, THRESHOLD_SETTING
from wifiloc.positioning.site.likeness import Likeness
from wifiloc.positioning.site.store import Store

UNIQUE_ID_CHARS = 24  # an id this long is a hash or random; a shorter one may have been counted


class _Standing(NamedTuple):
    """Of two copies of a scan, the greater is the newer. Clocks cannot tell: a Pi's may be years off."""

    edits: int
    removed: bool  # between equals, a removal wins
    accepted: bool  # not pending
    relabelled: str  # its cell, once edited: if both sides relabelled it, they must still come to agree


class _CellState(NamedTuple):
    cell: Cell
    edits: int
    removed: bool

    def merged_with(self, other: _CellState) -> _CellState:
        """The newer. But removing a cell says nothing about another spot that has the same name."""
        if self.cell != other.cell and self.removed != other.removed:
            return self._replace(edits=max(self.edits, other.edits), removed=False)
        return max(self, other, key=lambda state: (state.edits, state.removed))


def merge_site(store: Store, other: Site, *, place: str | None = None, allow_nomap: Collection[str] = ()) -> Tally:
    """Scans, planned cells, removals and relabellings, and the anchors and floor plans that `store` lacks.

    All or nothing. Where both sites describe a cell, this one's stands and the tally lists the conflict.
    """
    # From a copy, so that two sites merging each other at once never wait for each other's locks.
    with Store.in_memory() as theirs:
        with Store.open(other) as original:
            original.db.backup(theirs.db)
        if place is not None and len(places := {cell.place for cell in theirs.cells().values()}) > 1:
            raise WifilocError(f"{other.folder} has {len(places)} places, which cannot become one: leave out --place")
        with store.editing():
            if not store.counts().scans:  # a site in use keeps its own method
                _copy_missing_settings(store, theirs)
            tally = _Merge(store, theirs, place, allow_nomap).run()
            copy_missing_anchors(store, theirs, place)
            copy_missing_plans(store, theirs, place)
    return tally


class _Merge:
    def __init__(self, store: Store, theirs: Store, place: str | None, allow_nomap: Collection[str]) -> None:
        self._store, self._theirs, self._place = store, theirs, place
        self._intake = Intake(store, allow_nomap)
        self._namesakes: dict[tuple[str, str], Cell] = {}  # their cells whose name is another surveyed spot's here

    def run(self) -> Tally:
        before = self._store.cells()
        verdicts = self._merge_cells()
        self._merge_scans()
        self._store.db.executemany(
            "UPDATE cells SET edits = ?, removed = ? WHERE place = ? AND name = ?",
            [(edits, removed, cell.place, cell.name) for cell, edits, removed in verdicts],
        )
        revive_cells_with_scans(self._store)
        self._intake.tally.new_cells = len(self._store.cells().keys() - before.keys())
        return self._intake.tally

    def _merge_cells(self) -> list[_CellState]:
        """Make or complete their cells here. Returns the state that each should end in."""
        our_cells = {(state.cell.place, state.cell.name): state for state in _cell_states(self._store)}
        our_scans, their_scans = _scans_by_cell(self._store), _scans_by_cell(self._theirs, self._place)
        verdicts = []
        for theirs in _cell_states(self._theirs, self._place):
            key = place, name = theirs.cell.place, theirs.cell.name
            scans = set() if theirs.removed else their_scans[key]
            if (ours := our_cells.get(key)) is None:
                verdicts.append(theirs)
                # That site may have named one of ours apart. Such a cell comes with its scans, if any are new here.
                if not (scans and (place, name.rpartition("@")[0]) in our_cells):
                    self._intake.cells.cell_for(theirs.cell)
            elif scans and our_scans[key] and scans.isdisjoint(our_scans[key]) and _far(ours.cell, theirs.cell):
                self._namesakes[key] = theirs.cell
            else:
                verdicts.append(verdict := ours.merged_with(theirs))
                if not (theirs.removed or verdict.removed):
                    self._intake.cells.cell_for(theirs.cell)
        return verdicts

    def _merge_scans(self) -> None:
        intake, tally, db = self._intake, self._intake.tally, self._store.db
        ours, theirs = _standings(self._store), _standings(self._theirs)
        for id_ in [id_ for id_ in ours if len(id_) < UNIQUE_ID_CHARS and id_ in theirs]:
            one, other = (Likeness.stored(store, id_) for store in (self._store, self._theirs))
            if one and other and not one.matches(other):
                del ours[id_]  # theirs is another scan, and gets another id
        newer = {id_: standing for id_, standing in theirs.items() if id_ not in ours or standing > ours[id_]}
        tally.known += sum(not standing.removed for id_, standing in theirs.items() if id_ not in newer)
        self._theirs.db.create_function("is_newer", 1, newer.__contains__)
        for heard in self._theirs.scans_where("is_newer(scans.id)"):
            scan = replace(heard, place=self._place or heard.place)
            if cell := self._namesakes.get((scan.place or UNNAMED_PLACE, scan.cell or "")):
                scan.cell = f"{cell.name}@{point_text(cell.x or 0, cell.y or 0)}"
                tally.renamed[cell] = scan.cell
            edits, removed, accepted, _ = newer[scan.id or ""]
            if (former := ours.get(scan.id or "")) is None:
                intake.add(scan, removed=removed, edits=edits)
                continue
            db.execute(
                "UPDATE scans SET cell = ?, x = ?, y = ?, pending = ?, removed = ?, edits = ? WHERE id = ?",
                (
                    *intake.cells.spot_of(scan, removed=removed),
                    not (accepted or former.accepted),
                    removed,
                    edits,
                    scan.id,
                ),
            )
            tally.removed += removed and not former.removed
            tally.changed += not removed


def _far(one: Cell, other: Cell) -> bool:
    return one.floor == other.floor and (one.distance(other) or 0) >= OTHER_SPOT_M


def _scans_by_cell(store: Store, place: str | None = None) -> defaultdict[tuple[str, str], set[str]]:
    ids = defaultdict(set)
    rows = "SELECT coalesce(?, place), name, scans.id FROM scans JOIN cells ON cells.id = cell WHERE NOT scans.removed"
    for its_place, name, id_ in store.db.execute(rows, (place,)):
        ids[its_place, name].add(id_)
    return ids


def _cell_states(store: Store, place: str | None = None) -> list[_CellState]:
    rows = store.db.execute(
        "SELECT coalesce(?, place), name, x, y, floor, room, edits, removed FROM cells ORDER BY removed DESC, id",
        (place,),
    )
    return [_CellState(Cell(*row[:6]), row[6], bool(row[7])) for row in rows]


def _standings(store: Store) -> dict[str, _Standing]:
    rows = store.db.execute(
        """SELECT scans.id, scans.edits, scans.removed, NOT pending, iif(scans.edits, name, '')
           FROM scans JOIN cells ON cells.id = cell"""
    )
    return {row[0]: _Standing(*row[1:]) for row in rows}


def _copy_missing_settings(store: Store, theirs: Store) -> None:
    keys = RECIPE_SETTING, THRESHOLD_SETTING, CHECKS_SETTING
    rows = theirs.db.execute("SELECT key, value FROM settings WHERE key IN (?, ?, ?)", keys)
    store.db.executemany("INSERT OR IGNORE INTO settings VALUES (?, ?)", rows)
