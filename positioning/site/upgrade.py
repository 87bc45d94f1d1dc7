"""From survey format 1 to 2. Reading needs nothing that format 2 added, so this waits for the first change."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.site import schema
from wifiloc.positioning.site.corrections import CellFacts, Fact, digest
from wifiloc.positioning.site.tombstones import UNIQUE_ID_CHARS, bury_cell, key_of

if TYPE_CHECKING:
    from wifiloc.positioning.site.store import Store


def upgrade(store: Store) -> None:
    """Use it inside a transaction."""
    db = store.db
    for statement in schema.FORMAT_2:
        db.execute(statement)
    counted = list(store.scans_where("length(scans.id) < ?", UNIQUE_ID_CHARS, damaged=lambda: None))
    db.executemany("UPDATE scans SET key = ? WHERE id = ?", [(key_of(scan), scan.id) for scan in counted])
    for *fields, edits in db.execute(
        "SELECT place, name, x, y, floor, room, edits FROM cells WHERE removed"
    ).fetchall():
        cell = Cell(*fields)
        bury_cell(store, cell.place, cell.name, CellFacts.of(cell), edits)
    if digests := store.get(schema.OPTED_OUT_SETTING, list[str]):
        store.put(schema.OPTED_OUT_SETTING, dict.fromkeys(digests, 0.0))
    anchors = store.get(schema.ANCHORS_SETTING, dict[str, Any]) or {}
    if removed := [place for place, anchor in anchors.items() if anchor is None]:
        store.put(schema.ANCHORS_SETTING, {place: anchor for place, anchor in anchors.items() if anchor})
        store.put(schema.CORRECTIONS_SETTING, {digest(place): Fact(corrections=1).past for place in removed})
    db.execute(f"PRAGMA user_version = {schema.VERSION}")
