"""Undoing visits, imports and corrections, latest first.

Undoing a visit or a correction is a new edit, which merges spread. An undone import is as if it had never been made,
so undoing a merge takes nothing away from the other site.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from msgspec import Struct

from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.site import schema
from wifiloc.positioning.site.cell_rows import revive_cells_with_scans
from wifiloc.positioning.site.journal import COLUMNS, count_edits, journal, outlive_tombstones, overwritten
from wifiloc.positioning.site.queries import last_scan_number
from wifiloc.positioning.site.store import Store, from_json, to_json

REMEMBERED_CHANGES = 1000  # a few days of surveying

_NEVER_UNDONE = schema.REVISION_SETTING, schema.OPTED_OUT_SETTING
_REMOVED = COLUMNS["cells"].index("removed")


class _Former(Struct, omit_defaults=True):
    """Rows as they were, with the columns of `journal.COLUMNS`. Those of format 1 end after `removed`."""

    cells: list[list[Any]]
    scans: list[list[Any]]
    made: list[int]  # cells that were not there, or were removed
    settings: dict[str, str | None] = {}
    tombstones: dict[str, int | None] = {}
    imported: tuple[int, int] | None = None  # the highest `scans.seq` before and after an import


class Change(NamedTuple):
    id: int
    what: str  # such as "the removal of cell 42"
    visit: str | None  # the visit that it added
    scans_since: bool  # scans have come since that no change added, as by an import with 0.1.0
    imported: int  # the scans that undoing it would take out, if it is an import


@contextmanager
def undoable(store: Store, what: str, *, visit: str | None = None, is_import: bool = False) -> Iterator[None]:
    """One transaction that `undo` can take back. Inside another, it becomes part of that one.

    With a `visit`, it and later transactions only add that visit's scans. An import counts its own edits.
    """
    if store.journaling:
        yield
        return
    with store.writing(outdates_model=False) if visit or is_import else store.editing(), journal(store):
        last = last_scan_number(store)
        yield
        cells, scans = overwritten(store, "cells"), overwritten(store, "scans")
        former = _Former(
            cells=[list(row) for row in cells if row[_REMOVED] == 0 or (row[_REMOVED] and not visit)],
            scans=[] if visit else list(map(list, scans)),
            made=[row[0] for row in cells if row[_REMOVED] != 0],
        )
        if not visit:
            former.settings = {key: text for key, text in overwritten(store, "settings") if key not in _NEVER_UNDONE}
        if is_import:
            former.imported, former.tombstones = (last, last_scan_number(store)), dict(overwritten(store, "tombstones"))
        else:
            count_edits(store)
        outlive_tombstones(store)
        if cells or scans or former.settings or last_scan_number(store) > last:
            entry = what, visit, to_json(former), last_scan_number(store)
            store.db.execute("INSERT INTO history (what, visit, former, last_scan) VALUES (?, ?, ?, ?)", entry)
            store.db.execute("DELETE FROM history WHERE id <= last_insert_rowid() - ?", (REMEMBERED_CHANGES,))


def last_change(store: Store, visit: str | None = None) -> Change:
    """The latest change that was not undone, or the one that added this visit."""
    row = store.db.execute(
        """SELECT id, what, visit, EXISTS (SELECT 1 FROM scans WHERE seq > coalesce(last_scan, 0) AND NOT removed),
                  former
           FROM history WHERE ?1 IS NULL OR visit = ?1 ORDER BY id DESC""",
        (visit,),
    ).fetchone()
    if row is None:
        raise WifilocError("there is nothing to undo")
    former, imported = from_json(row[4], _Former), 0
    if former.imported:
        new = "SELECT count(*) FROM scans WHERE seq > ? AND seq <= ? AND NOT removed"
        imported = store.db.execute(new, former.imported).fetchone()[0]
        imported += sum(removed == schema.WITHDRAWN for _, _, _, _, removed, *_ in former.scans)
    return Change(row[0], row[1], row[2], bool(row[3]), imported)


def undo(store: Store, change: Change) -> None:
    db = store.db
    with store.editing(), journal(store):
        found = db.execute("DELETE FROM history WHERE id = ? AND what = ? RETURNING former", change[:2]).fetchall()
        if not found:
            raise WifilocError(f"{change.what} was undone already")
        former = from_json(found[0][0], _Former)
        db.execute("UPDATE scans SET removed = 1 WHERE visit = ? AND NOT removed", (change.visit,))
        _restore_rows(store, former)
        _restore(store, "settings", former.settings)
        _restore(store, "tombstones", former.tombstones)
        if schema.ANCHORS_SETTING in former.settings:
            store.outdate_model()
        _remove_if_empty(store, former.made)
        revive_cells_with_scans(store)
        if not former.imported:
            count_edits(store)
        outlive_tombstones(store)


def remove_cells_made_by(store: Store, visits: Sequence[str]) -> None:
    """Once a visit has left a cell that only it had named, such as a mistyped one, the cell goes too."""
    query = "SELECT former FROM history WHERE visit IN (SELECT value FROM json_each(?))"
    for (text,) in store.db.execute(query, (to_json(visits),)).fetchall():
        _remove_if_empty(store, from_json(text, _Former).made)


def _restore_rows(store: Store, former: _Former) -> None:
    db, exact = store.db, former.imported is not None
    # A scan whose only APs have opted out since then has nothing left to bring back.
    db.executemany(
        "UPDATE scans SET cell = ?2, x = ?3, y = ?4, removed = ?5 WHERE seq = ?1 AND length(readings)",
        [row[:5] for row in former.scans],
    )
    if former.imported:
        db.executemany("UPDATE scans SET pending = ?6, edits = ?7 WHERE seq = ?1", former.scans)
        withdraw = "UPDATE scans SET removed = ? WHERE seq > ? AND seq <= ?"
        db.execute(withdraw, (schema.WITHDRAWN, *former.imported))
    db.executemany(
        """UPDATE cells SET x = ?2, y = ?3, floor = ?4, room = ?5, removed = ?6, successor = ?7,
                            corrections = iif(?10 OR removed OR ?6, ?8, corrections), edits = iif(?10, ?9, edits)
           WHERE id = ?1 AND NOT (?6 AND EXISTS (SELECT 1 FROM scans WHERE cell = ?1 AND scans.removed = 0))""",
        [[*[*row, None, None, None][: len(COLUMNS["cells"])], exact] for row in former.cells],
    )


def _restore(store: Store, table: str, rows: dict[str, Any]) -> None:
    store.db.executemany(f"DELETE FROM {table} WHERE {COLUMNS[table][0]} = ?", [(key,) for key in rows])
    store.db.executemany(f"INSERT INTO {table} SELECT ?1, ?2 WHERE ?2 IS NOT NULL", rows.items())


def _remove_if_empty(store: Store, rows: list[int]) -> None:
    store.db.executemany(
        """UPDATE cells SET removed = 1
           WHERE id = ?1 AND NOT removed AND NOT EXISTS (SELECT 1 FROM scans WHERE cell = ?1 AND scans.removed = 0)""",
        [(row,) for row in rows],
    )
