"""Noting what a change overwrites, for undo, and counting it as an edit, for merges.

Triggers do the noting, so a change needs only its own UPDATE.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.site.cell_rows import facts_of
from wifiloc.positioning.site.corrections import Fact
from wifiloc.positioning.site.frames import frame_facts, save_pasts
from wifiloc.positioning.site.learned import rename_learned
from wifiloc.positioning.site.store import Store
from wifiloc.positioning.site.tombstones import bury_cell, cell_marks, highest, tombstones

# Each table's key, and the columns that can change. Stored history lists them in this order: add new ones at the end.
COLUMNS = {
    "cells": ("id", "x", "y", "floor", "room", "removed", "successor", "corrections", "edits"),
    "scans": ("seq", "cell", "x", "y", "removed", "pending", "edits"),
    "settings": ("key", "value"),
    "tombstones": ("digest", "edits"),
}


@contextmanager
def journal(store: Store) -> Iterator[None]:
    """Inside it, `old_TABLE` collects each row as it was before its first change, and a new row's key alone."""
    db = store.db
    for table, columns in COLUMNS.items():
        key = columns[0]
        kind = "INTEGER" if key in ("id", "seq") else "TEXT"
        db.execute(f"CREATE TEMP TABLE IF NOT EXISTS old_{table} ({key} {kind} PRIMARY KEY, {', '.join(columns[1:])})")
        db.execute(f"DELETE FROM old_{table}")
        for event, row, noted in ("UPDATE", "old", columns), ("DELETE", "old", columns), ("INSERT", "new", [key]):
            if (table, event) != ("scans", "INSERT"):  # new scans are known by their numbers, and can be very many
                db.execute(
                    f"""CREATE TEMP TRIGGER IF NOT EXISTS {event}_{table} AFTER {event} ON main.{table}
                        WHEN NOT EXISTS (SELECT 1 FROM old_{table} WHERE {key} = {row}.{key}) BEGIN
                            INSERT INTO old_{table} ({", ".join(noted)})
                            VALUES ({", ".join(f"{row}.{column}" for column in noted)});
                        END"""
                )
    store.journaling = True
    try:
        yield
        if names := _renames(store):
            store.after_commit(lambda site: rename_learned(site, names))
    finally:
        store.journaling = False


def overwritten(store: Store, table: str) -> list[tuple[Any, ...]]:
    """The noted rows that differ from what the table holds now."""
    key, *rest = COLUMNS[table]
    old, new = (", ".join(f"{side}.{column}" for column in rest) for side in ("old", "new"))
    return store.db.execute(
        f"SELECT old.* FROM old_{table} AS old LEFT JOIN {table} AS new USING ({key}) WHERE ({old}) IS NOT ({new})"
    ).fetchall()


def count_edits(store: Store) -> None:
    """Make what has changed newer than any other site's copy of it."""
    store.db.execute(
        """UPDATE scans SET edits = old.edits + 1 FROM old_scans AS old
           WHERE scans.seq = old.seq AND NOT (scans.removed AND old.removed)
             AND (scans.cell, scans.x, scans.y, scans.removed) IS NOT (old.cell, old.x, old.y, old.removed)"""
    )
    rows = store.db.execute(
        """SELECT id, place, name, old.x, old.y, old.floor, old.room, old.corrections, old.edits,
                  new.x, new.y, new.floor, new.room, new.removed
           FROM old_cells AS old JOIN cells AS new USING (id) WHERE old.removed = 0"""
    )
    for row, place, name, x, y, floor, room, corrections, edits, *now, removed in rows.fetchall():
        facts = facts_of(Cell(place, name, x, y, floor, room), corrections)
        if removed:
            bury_cell(store, place, name, facts, edits)
        else:
            stored = facts.corrected(Cell(place, name, *now)).stored
            store.db.execute("UPDATE cells SET corrections = ? WHERE id = ?", (stored, row))
    before, after = frame_facts(store, "old_settings"), frame_facts(store)
    save_pasts(store, {key: fact.corrected(after.get(key, Fact()).value) for key, fact in before.items()})


def outlive_tombstones(store: Store) -> None:
    """A cell that was made or brought back is newer than any removal that this site knows of."""
    rows = store.db.execute(
        """SELECT id, corrections, place, name, x, y, floor, room FROM cells
           WHERE id IN (SELECT id FROM old_cells) AND NOT removed"""
    ).fetchall()
    if rows and (stones := tombstones(store)):
        for row, corrections, *fields in rows:
            cell = Cell(*fields)
            edits = highest(stones, cell_marks(cell.place, cell.name, facts_of(cell, corrections))) + 1
            store.db.execute("UPDATE cells SET edits = ?1 WHERE id = ?2 AND edits < ?1", (edits, row))


def _renames(store: Store) -> dict[tuple[str, str], tuple[str, str]]:
    """The cells that were renamed, or whose renaming was undone, with their new places and names."""
    rows = store.db.execute(
        """SELECT cell.removed, cell.place, cell.name, other.place, other.name
           FROM old_cells AS old JOIN cells AS cell USING (id)
           JOIN cells AS other ON other.id = coalesce(cell.successor, old.successor)
           WHERE cell.removed != old.removed AND other.removed != cell.removed"""
    )
    return dict((row[1:3], row[3:]) if row[0] else (row[3:], row[1:3]) for row in rows)
