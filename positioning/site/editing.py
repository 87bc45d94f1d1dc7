"""Correcting a survey. Each function is one change that `history.undo` can take back, and deletes nothing."""

from __future__ import annotations

from collections.abc import Sequence

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.site.cell_rows import revive_cells_with_scans, save_cell
from wifiloc.positioning.site.coverage import Visit
from wifiloc.positioning.site.store import Store
from wifiloc.positioning.site.undo import remove_cells_made_by, undoable


def save_cells(store: Store, cells: Sequence[Cell], what: str) -> None:
    """Make the cells, or describe anew those that the site has. Scans go where their cell goes."""
    with undoable(store, what):
        former = {(cell.place, cell.name): cell for cell in store.cells().values()}
        for cell in cells:
            row, old = save_cell(store, cell), former.get((cell.place, cell.name))
            if old and (old.x, old.y) != (cell.x, cell.y):
                _gather(store, row)


def move_cell(store: Store, cell: Cell, *, gather: bool) -> None:
    """`gather` also brings to it the scans that another site had placed elsewhere, which settles a conflict."""
    with undoable(store, f"the move of cell {cell.label}"):
        row = save_cell(store, cell)
        if gather:
            _gather(store, row)


def rename_cell(store: Store, cell: Cell, target: Cell) -> None:
    """Move all of a cell's scans to `target`, which may have scans already."""
    with undoable(store, f"the renaming of cell {cell.label} to {target.name}"):
        old, new = _row(store, cell), save_cell(store, target.completed_by(cell))
        if cell.distance(target):
            _gather(store, old)
        store.db.execute("UPDATE scans SET cell = ?, edits = edits + 1 WHERE cell = ?", (new, old))
        _remove(store, old)


def remove_cells(store: Store, cells: Sequence[Cell]) -> None:
    what = f"cell {cells[0].label}" if len(cells) == 1 else f"{len(cells):,} cells"
    with undoable(store, f"the removal of {what}"):
        for cell in cells:
            _remove(store, _row(store, cell))


def relabel_visit(store: Store, visit: Visit, cell: Cell) -> None:
    if visit.cells > 1:
        raise WifilocError(f"visit {visit.number} passed through {visit.cells} cells, so it cannot be put in one")
    with undoable(store, f"the relabelling of visit {visit.number} as cell {cell.label}"):
        store.db.execute(
            "UPDATE scans SET cell = ?, x = NULL, y = NULL, edits = edits + 1 WHERE visit = ?",
            (save_cell(store, cell), visit.id),
        )
        if (cell.place, cell.name) != (visit.cell.place, visit.cell.name):
            remove_cells_made_by(store, visit.id)


def remove_visits(store: Store, visits: Sequence[Visit]) -> None:
    with undoable(store, f"the removal of {_numbers(visits)}"):
        _mark(store, visits, removed=True)
        for visit in visits:
            remove_cells_made_by(store, visit.id)


def restore_visits(store: Store, visits: Sequence[Visit]) -> None:
    with undoable(store, f"the restoring of {_numbers(visits)}"):
        _mark(store, visits, removed=False)
        revive_cells_with_scans(store)


def _mark(store: Store, visits: Sequence[Visit], *, removed: bool) -> None:
    store.db.executemany(
        "UPDATE scans SET removed = ?1, edits = edits + 1 WHERE visit = ?2 AND removed != ?1",
        [(removed, visit.id) for visit in visits],
    )


def _numbers(visits: Sequence[Visit]) -> str:
    return f"visit {visits[0].number}" if len(visits) == 1 else f"{len(visits):,} visits"


def _row(store: Store, cell: Cell) -> int:
    found = store.db.execute("SELECT id FROM cells WHERE place = ? AND name = ?", (cell.place, cell.name))
    return int(found.fetchone()[0])


def _remove(store: Store, row: int) -> None:
    store.db.execute("UPDATE scans SET removed = 1, edits = edits + 1 WHERE cell = ? AND NOT removed", (row,))
    store.db.execute("UPDATE cells SET removed = 1, edits = edits + 1 WHERE id = ? AND NOT removed", (row,))


def _gather(store: Store, row: int) -> None:
    """Put the visits that stayed at one spot at the cell's own. Scans taken on the move stay where they were."""
    store.db.execute(
        """UPDATE scans SET x = NULL, y = NULL WHERE cell = :cell AND visit IN (
               SELECT visit FROM scans WHERE cell = :cell AND kind IS NOT 'walk'
               GROUP BY visit HAVING count(x) = count(*) AND min(x) = max(x) AND min(y) = max(y))""",
        {"cell": row},
    )
