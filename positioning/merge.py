"""Bringing everything from another site into this one, any number of times and in either direction."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from msgspec.structs import replace

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.checks import CHECKS_SETTING, THRESHOLD_SETTING
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.floorplans import copy_missing_plans
from wifiloc.positioning.geo import ANCHORS_SETTING, Anchor
from wifiloc.positioning.intake import Intake, Tally, revive_cells_with_scans
from wifiloc.positioning.recipe import RECIPE_SETTING
from wifiloc.positioning.site import Site
from wifiloc.positioning.store import Store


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
            _copy_missing_anchors(store, theirs, place)
            copy_missing_plans(store, theirs, place)
    return tally


class _Merge:
    def __init__(self, store: Store, theirs: Store, place: str | None, allow_nomap: Collection[str]) -> None:
        self._store, self._theirs, self._place = store, theirs, place
        self._intake = Intake(store, allow_nomap)

    def run(self) -> Tally:
        our_cells = {(state.cell.place, state.cell.name): state for state in _cell_states(self._store)}
        verdicts = []
        for theirs in _cell_states(self._theirs, self._place):
            ours = our_cells.get((theirs.cell.place, theirs.cell.name))
            verdicts.append(verdict := theirs if ours is None else ours.merged_with(theirs))
            if ours is None or not (theirs.removed or verdict.removed):
                self._intake.cell_for(theirs.cell)
                self._intake.tally.new_cells += not verdict.removed and (ours is None or ours.removed)
        self._merge_scans()
        self._store.db.executemany(
            "UPDATE cells SET edits = ?, removed = ? WHERE place = ? AND name = ?",
            [(edits, removed, cell.place, cell.name) for cell, edits, removed in verdicts],
        )
        revive_cells_with_scans(self._store)
        return self._intake.tally

    def _merge_scans(self) -> None:
        intake, tally, db = self._intake, self._intake.tally, self._store.db
        ours, theirs = _standings(self._store), _standings(self._theirs)
        newer = {id_: standing for id_, standing in theirs.items() if id_ not in ours or standing > ours[id_]}
        tally.known += sum(not standing.removed for id_, standing in theirs.items() if id_ not in newer)
        self._theirs.db.create_function("is_newer", 1, newer.__contains__)
        for heard in self._theirs.scans("is_newer(scans.id)"):
            scan = replace(heard, place=self._place or heard.place)
            edits, removed, accepted, _ = newer[scan.id or ""]
            if (former := ours.get(scan.id or "")) is None:
                intake.add(scan, pending=not accepted, removed=removed, edits=edits)
                continue
            db.execute(
                "UPDATE scans SET cell = ?, x = ?, y = ?, pending = ?, removed = ?, edits = ? WHERE id = ?",
                (*intake.spot_of(scan, removed=removed), not (accepted or former.accepted), removed, edits, scan.id),
            )
            tally.removed += removed and not former.removed
            tally.changed += not removed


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


def _copy_missing_anchors(store: Store, theirs: Store, place: str | None) -> None:
    ours, offered = (one.get(ANCHORS_SETTING, dict[str, Anchor]) or {} for one in (store, theirs))
    if (anchors := {place or name: anchor for name, anchor in offered.items()} | ours) != ours:
        store.put(ANCHORS_SETTING, anchors)
        store.outdate_model()  # which carries them
