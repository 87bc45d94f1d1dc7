"""A walk's scans wait in its first cell, and are not trained on, until its end tells where each was taken."""

from __future__ import annotations

from collections.abc import Iterable

from wifiloc.positioning.scan import Scan
from wifiloc.positioning.site.cell_rows import CellRows
from wifiloc.positioning.site.store import Store
from wifiloc.positioning.site.undo import undoable


def unplaced_scans(store: Store, visit: str) -> list[Scan]:
    """Empty unless the visit is a walk that was cut short."""
    return list(store.scans_where("visit = ? AND kind = 'walk' AND pending AND NOT scans.removed", visit))


def place_scans(store: Store, visit: str, scans: Iterable[Scan], what: str) -> None:
    """Move stored scans to the labels that they now carry, and let training use them. Undo removes the whole walk."""
    with store.writing():
        store.db.execute("DELETE FROM history WHERE visit = ?", (visit,))
        with undoable(store, what, visit=visit):
            cells = CellRows(store)
            store.db.executemany(
                "UPDATE scans SET cell = ?, x = ?, y = ?, pending = 0, edits = edits + 1 WHERE id = ?",
                [(*cells.spot_of(scan), scan.id) for scan in scans],
            )
