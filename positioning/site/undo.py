"""Undoing visits and changes to cells, latest first."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.site.cell_rows import revive_cells_with_scans
from wifiloc.positioning.site.store import Store

REMEMBERED_CHANGES = 1000  # a few days of surveying

_CELLS = "SELECT id, x, y, floor, room, removed FROM cells"
_SETTINGS = "SELECT key, value FROM settings WHERE key != 'revision'"
_SCANS = "SELECT seq, cell, x, y, removed FROM scans"


class _Former(Struct):
    """Rows of `_CELLS` and `_SCANS`, as they were."""

    cells: list[tuple[Any, ...]]
    scans: list[tuple[Any, ...]]
    made: list[int]  # cells that were not there
    settings: dict[str, str | None] = {}


class Change(NamedTuple):
    id: int
    what: str  # such as "the removal of cell 42"
    visit: str | None  # the visit that it added
    scans_since: bool  # scans have come since that no later change added, as by an import


@contextmanager
def undoable(store: Store, what: str, *, visit: str | None = None) -> Iterator[None]:
    """One transaction that `undo` can take back. With a `visit`, it and later ones only add that visit's scans."""
    db = store.db
    with store.writing(outdates_model=False) if visit else store.editing():
        cells = {row[0]: row for row in db.execute(_CELLS)}
        scans = set() if visit else set(db.execute(_SCANS))
        settings, changes = {} if visit else dict(db.execute(_SETTINGS)), db.total_changes
        yield
        now = {} if visit else dict(db.execute(_SETTINGS))
        changed = [row[0] for row in db.execute(_CELLS) if row != cells.get(row[0])]
        former = _Former(
            cells=[cells[row] for row in changed if row in cells],
            scans=list(scans.difference(db.execute(_SCANS))) if scans else [],
            made=[row for row in changed if row not in cells or cells[row][-1]],
            settings={key: settings.get(key) for key in settings | now if settings.get(key) != now.get(key)},
        )
        if changed or former.scans or former.settings or (visit and db.total_changes != changes):
            text = msgspec.json.encode(former).decode()
            insert = "INSERT INTO history (what, visit, former, last_scan) SELECT ?, ?, ?, max(seq) FROM scans"
            db.execute(insert, (what, visit, text))
            db.execute("DELETE FROM history WHERE id <= last_insert_rowid() - ?", (REMEMBERED_CHANGES,))


def last_change(store: Store, visit: str | None = None) -> Change:
    """The latest change that was not undone, or the one that added this visit."""
    row = store.db.execute(
        """SELECT id, what, visit, EXISTS (SELECT 1 FROM scans WHERE seq > coalesce(last_scan, 0) AND NOT removed)
           FROM history WHERE ?1 IS NULL OR visit = ?1 ORDER BY id DESC""",
        (visit,),
    ).fetchone()
    if row is None:
        raise WifilocError("there is nothing to undo; `wifiloc cells remove` takes out imported cells and visits")
    return Change(*row)


def undo(store: Store, change: Change) -> None:
    db = store.db
    with store.editing():
        found = db.execute("DELETE FROM history WHERE id = ? AND what = ? RETURNING former", change[:2]).fetchall()
        if not found:
            raise WifilocError(f"{change.what} was undone already")
        former = msgspec.json.decode(found[0][0], type=_Former)
        db.execute("UPDATE scans SET removed = 1, edits = edits + 1 WHERE visit = ? AND NOT removed", (change.visit,))
        db.executemany(
            """UPDATE scans SET cell = ?2, x = ?3, y = ?4, removed = ?5, edits = edits + (cell != ?2 OR removed != ?5)
               WHERE seq = ?1""",
            former.scans,
        )
        db.executemany(
            "UPDATE cells SET x = ?2, y = ?3, floor = ?4, room = ?5, removed = ?6, edits = edits + (removed != ?6) "
            "WHERE id = ?1",
            [row for row in former.cells if row[0] not in former.made],
        )
        db.executemany("DELETE FROM settings WHERE key = ?", [(key,) for key in former.settings])
        db.executemany("INSERT INTO settings SELECT ?1, ?2 WHERE ?2 IS NOT NULL", former.settings.items())
        if "anchors" in former.settings:
            store.outdate_model()
        _remove_if_empty(store, former.made)
        revive_cells_with_scans(store)


def remove_cells_made_by(store: Store, visit: str) -> None:
    """Once a visit has left a cell that only it had named, such as a mistyped one, the cell goes too."""
    for (text,) in store.db.execute("SELECT former FROM history WHERE visit = ?", (visit,)).fetchall():
        _remove_if_empty(store, msgspec.json.decode(text, type=_Former).made)


def _remove_if_empty(store: Store, rows: list[int]) -> None:
    store.db.executemany(
        """UPDATE cells SET removed = 1, edits = edits + 1
           WHERE id = ?1 AND NOT removed AND NOT EXISTS (SELECT 1 FROM scans WHERE cell = ?1 AND scans.removed = 0)""",
        [(row,) for row in rows],
    )
