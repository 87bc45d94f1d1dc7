"""Bringing everything from another site into this one, any number of times and in either direction."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.floorplans import copy_missing_plans
from wifiloc.positioning.geo import ANCHORS_SETTING, Anchor
from wifiloc.positioning.intake import Intake, Tally
from wifiloc.positioning.site import Site
from wifiloc.positioning.store import Store


class _Standing(NamedTuple):
    """Of two copies of a scan, the greater is the newer. Clocks cannot tell: a Pi's may be years off."""

    edits: int
    removed: bool  # between equals, a removal wins
    accepted: bool  # not pending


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
        with store.writing(outdates_model=False):
            before = _trained_on(store)
            tally = _Merge(store, theirs, place, allow_nomap).run()
            _copy_missing_anchors(store, theirs, place)
            copy_missing_plans(store, theirs, place)
            if _trained_on(store) != before:
                store.outdate_model()
    return tally


class _Merge:
    def __init__(self, store: Store, theirs: Store, place: str | None, allow_nomap: Collection[str]) -> None:
        self._store, self._theirs, self._place = store, theirs, place
        self._intake = Intake(store, allow_nomap)
        self._our_cells = {(cell.place, cell.name): state for cell, state in _cell_states(store)}

    def run(self) -> Tally:
        states = [(self._placed(cell), state) for cell, state in _cell_states(self._theirs)]
        for cell, (edits, removed) in states:
            ours = self._our_cells.get((cell.place, cell.name))
            removed_here_since = ours is not None and ours[1] and ours > (edits, removed)
            if ours is None or not (removed or removed_here_since):
                self._intake.cell_for(cell)
                self._intake.tally.new_cells += not removed and (ours is None or ours[1])
        self._merge_scans()
        self._settle(states)
        return self._intake.tally

    def _merge_scans(self) -> None:
        intake, tally, db = self._intake, self._intake.tally, self._store.db
        ours, theirs = _standings(self._store), _standings(self._theirs)
        newer = {id_: standing for id_, standing in theirs.items() if id_ not in ours or standing > ours[id_]}
        tally.known += sum(not standing.removed for id_, standing in theirs.items() if id_ not in newer)
        self._theirs.db.create_function("is_newer", 1, newer.__contains__)
        for heard in self._theirs.scans("is_newer(scans.id)"):
            scan = replace(heard, place=self._place or heard.place)
            edits, removed, accepted = newer[scan.id or ""]
            if (former := ours.get(scan.id or "")) is None:
                intake.add(scan, pending=not accepted, removed=removed, edits=edits)
                continue
            db.execute(
                "UPDATE scans SET cell = ?, x = ?, y = ?, pending = ?, removed = ?, edits = ? WHERE id = ?",
                (*intake.spot_of(scan, removed=removed), not (accepted or former.accepted), removed, edits, scan.id),
            )
            tally.removed += removed and not former.removed
            tally.changed += not removed

    def _settle(self, states: Iterable[tuple[Cell, tuple[int, bool]]]) -> None:
        """Each cell is there or removed as the newer side has it, but stays while it holds a scan."""
        for cell, state in states:
            edits, removed = max(state, self._our_cells.get((cell.place, cell.name), state))
            self._store.db.execute(
                """UPDATE cells SET edits = :edits + (:removed AND held), removed = :removed AND NOT held
                   FROM (SELECT EXISTS (SELECT 1 FROM scans JOIN cells ON cells.id = cell
                                        WHERE place = :place AND name = :name AND scans.removed = 0) AS held)
                   WHERE place = :place AND name = :name""",
                {"edits": edits, "removed": removed, "place": cell.place, "name": cell.name},
            )

    def _placed(self, cell: Cell) -> Cell:
        return cell if self._place is None else replace(cell, place=self._place)


def _cell_states(store: Store) -> Iterator[tuple[Cell, tuple[int, bool]]]:
    for row in store.db.execute("SELECT place, name, x, y, floor, room, edits, removed FROM cells ORDER BY id"):
        yield Cell(*row[:6]), (row[6], bool(row[7]))


def _standings(store: Store) -> dict[str, _Standing]:
    rows = store.db.execute("SELECT id, edits, removed, NOT pending FROM scans")
    return {row[0]: _Standing(*row[1:]) for row in rows}


def _trained_on(store: Store) -> object:
    """Differs if, and only if, the model would."""
    rows = store.db.execute(
        """SELECT cell, cells.x, cells.y, floor, room, count(*), total(seq), total(scans.x), total(scans.y)
           FROM scans JOIN cells ON cells.id = cell WHERE NOT (scans.removed OR pending) GROUP BY cell"""
    )
    return rows.fetchall(), store.get(ANCHORS_SETTING, dict[str, Anchor])


def _copy_missing_anchors(store: Store, theirs: Store, place: str | None) -> None:
    ours, offered = (one.get(ANCHORS_SETTING, dict[str, Anchor]) or {} for one in (store, theirs))
    if (anchors := {place or name: anchor for name, anchor in offered.items()} | ours) != ours:
        store.put(ANCHORS_SETTING, anchors)
