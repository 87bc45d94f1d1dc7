"""Erasing scans and cells for good. Only tombstones stay, so that no merge or import brings them back."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.site import schema
from wifiloc.positioning.site.cell_rows import facts_of
from wifiloc.positioning.site.corrections import Fact, digest
from wifiloc.positioning.site.frames import frame_facts, save_frames, save_pasts
from wifiloc.positioning.site.learned import forget_learned
from wifiloc.positioning.site.queries import drop_stale_checks
from wifiloc.positioning.site.store import Store, to_json
from wifiloc.positioning.site.tombstones import ERASED, bury, bury_cell

ERASED_LEAD = 1000  # edits, more than another site's copy of a cell or plan will have had. Its name can still be reused

_LISTED = "(SELECT value FROM json_each(:rows))"
_DOOMED = f"(cell IN {_LISTED} OR (:removed AND removed))"


class Erasure(NamedTuple):
    cells: dict[int, Cell]  # by row id, with their former names
    scans: int
    place: str | None  # its anchor and floor plans go too
    removed: bool  # every removed scan goes too


def erasable_cells(store: Store) -> list[Cell]:
    """Removed ones too, but not the former names of others."""
    query = "SELECT place, name, x, y, floor, room FROM cells"
    with store.writing(outdates_model=False):  # only format 2 knows former names
        return [Cell(*row) for row in store.db.execute(f"{query} WHERE successor IS NULL")]


def plan_erasure(
    store: Store, cells: Collection[Cell] = (), place: str | None = None, *, removed: bool = False
) -> Erasure:
    """What erasing these cells, this place or all that was removed would take. It changes nothing."""
    with store.writing(outdates_model=False):
        query = "SELECT id, removed, successor, place, name, x, y, floor, room FROM cells"
        rows = [(row, gone, successor, Cell(*rest)) for row, gone, successor, *rest in store.db.execute(query)]
        wanted = {*cells, *(cell for _, gone, _, cell in rows if gone and removed)}
        chosen = {row: cell for row, _, _, cell in rows if cell in wanted or cell.place == place}
        while former := {row: cell for row, _, successor, cell in rows if successor in chosen and row not in chosen}:
            chosen |= former
        erasure = Erasure(chosen, 0, place, removed)
        (scans,) = store.db.execute(f"SELECT count(*) FROM scans WHERE {_DOOMED}", _values(erasure)).fetchone()
    return erasure._replace(scans=scans)


def erase(store: Store, erasure: Erasure) -> None:
    """From the survey's file and from what the daemon has learned. It ends the undo of all earlier changes."""
    db, values = store.db, _values(erasure)
    with store.editing():
        # An undone import leaves no tombstones, unless its cell is named: it may be made again, or be another site's.
        scans = db.execute(
            f"""DELETE FROM scans WHERE {_DOOMED}
                RETURNING coalesce(key, id), readings, :removed AND removed = {schema.WITHDRAWN}""",
            values,
        ).fetchall()
        bury(store, [(digest(key), ERASED) for key, _, is_withdrawn in scans if not is_withdrawn])
        cells = db.execute(
            f"""DELETE FROM cells WHERE id IN {_LISTED}
                RETURNING removed, corrections, edits, place, name, x, y, floor, room""",
            values,
        )
        for was_removed, corrections, edits, *fields in cells.fetchall():
            cell = Cell(*fields)
            if not (was_removed and erasure.removed):  # those have their tombstones
                bury_cell(store, cell.place, cell.name, facts_of(cell, corrections), edits + ERASED_LEAD)
        db.execute(f"UPDATE cells SET successor = NULL WHERE successor IN {_LISTED}", values)
        # An undone renaming leaves a name that points to no cell, so it may be one of theirs. Only undo needs it.
        db.execute(
            """DELETE FROM cells WHERE removed AND successor IS NULL AND id NOT IN (SELECT cell FROM scans)
               AND id NOT IN (SELECT successor FROM cells WHERE successor IS NOT NULL)"""
        )
        db.execute("DELETE FROM history")  # it holds names, coordinates and pictures
        bssids = _drop_unheard_beacons(store, {beacon for _, blob, _ in scans for beacon in _beacons_in(blob)})
        _prune_settings(store, bssids)
        if erasure.place is not None:
            _erase_frames(store, erasure.place)
        names = {(cell.place, cell.name) for cell in erasure.cells.values()}
        store.after_commit(lambda site: forget_learned(site, bssids, names))
        store.after_commit(lambda site: store.scrub())


def _values(erasure: Erasure) -> dict[str, object]:
    return {"rows": to_json(list(erasure.cells)), "removed": erasure.removed}


def _beacons_in(readings: bytes) -> list[int]:
    whole = len(readings) - len(readings) % schema.READING.size
    return [reading[0] for reading in schema.READING.iter_unpack(readings[:whole])]


def _drop_unheard_beacons(store: Store, beacons: set[int]) -> set[str]:
    """Those of `beacons` that no scan has any more. Returns the BSSIDs that are gone altogether."""
    known = store.beacons()
    for (readings,) in store.db.execute("SELECT readings FROM scans"):
        beacons.difference_update(_beacons_in(readings))
    store.db.executemany("DELETE FROM beacons WHERE id = ?", [(row,) for row in beacons])
    return {one[0] for one in known.values()} - {one[0] for row, one in known.items() if row not in beacons}


def _prune_settings(store: Store, bssids: set[str]) -> None:
    drop_stale_checks(store)
    if ignored := store.get(schema.IGNORED_SETTING, list[str]):
        store.put(schema.IGNORED_SETTING, [bssid for bssid in ignored if bssid not in bssids])
    if replaced := store.get(schema.REPLACED_SETTING, dict[str, str]):
        store.put(schema.REPLACED_SETTING, {old: new for old, new in replaced.items() if old not in bssids})


def _erase_frames(store: Store, place: str) -> None:
    facts = frame_facts(store)
    for subject, fact in facts.items():
        if fact.value and fact.value["place"] == place:
            facts[subject] = Fact(None, fact.corrections + ERASED_LEAD, fact.seen)
    save_frames(store, (fact.value for fact in facts.values() if fact.value))
    save_pasts(store, facts)
