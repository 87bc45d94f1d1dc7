"""Correcting a survey. Each function is one change that `undo` can take back, and deletes nothing."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.site.cell_rows import revive_cells_with_scans, save_cell
from wifiloc.positioning.site.coverage import Visit
from wifiloc.positioning.site.frames import frames, save_frames
from wifiloc.positioning.site.names import RoomSpellings, known_to_differ
from wifiloc.positioning.site.store import Store, to_json
from wifiloc.positioning.site.tombstones import ERASED
from wifiloc.positioning.site.undo import remove_cells_made_by, undoable


def save_cells(store: Store, cells: Sequence[Cell], what: str) -> list[Cell]:
    """Make the cells, or describe anew those that the site has. Scans go where their cell goes.

    Returns them as saved, with the site's spelling of their rooms.
    """
    with undoable(store, what):
        former = {(cell.place, cell.name): cell for cell in store.cells().values()}
        for cell in (saved := _respelled(store, cells)):
            row, old = save_cell(store, cell), former.get((cell.place, cell.name))
            if old and (old.x, old.y) != (cell.x, cell.y):
                _gather(store, row)
    return saved


def move_cell(store: Store, cell: Cell, *, gather: bool) -> Cell:
    """`gather` also brings to it the scans that another site had placed elsewhere, which settles a conflict."""
    with undoable(store, f"the move of cell {cell.label}"):
        (saved,) = _respelled(store, [cell])
        row = save_cell(store, saved)
        if gather:
            _gather(store, row)
    return saved


def rename_cell(store: Store, cell: Cell, target: Cell) -> None:
    """Move all of a cell's scans to `target`, which may have scans already."""
    name = target.name if target.place == cell.place else target.label
    with undoable(store, f"the renaming of cell {cell.label} to {name}"):
        _rename(store, cell, target)


def correct_cell(store: Store, old: Cell, new: Cell, *, whole_room: bool) -> Cell:
    """Describe a cell anew, and give it a name that is free. With `whole_room`, its room's other cells follow suit."""
    renamed = new.name != old.name
    what = f"the renaming of cell {old.label} to {new.name}" if renamed else f"the change to cell {old.label}"
    with undoable(store, what):
        mates = [
            replace(cell, room=new.room)
            for cell in store.cells().values()
            if whole_room and cell != old and (cell.place, cell.floor, cell.room) == (old.place, old.floor, old.room)
        ]
        saved, *_ = save_cells(store, [replace(new, name=old.name), *mates], what)
        if renamed:
            _rename(store, saved, replace(saved, name=new.name))
    return replace(saved, name=new.name)


def rename_place(store: Store, place: str, name: str) -> None:
    """With its anchor and floor plans. If the site has a place of that name, cells of one name are joined."""
    with undoable(store, f"the renaming of {place} to {name}" if place else f"the naming of {name}"):
        cells = store.cells().values()
        there = {cell.name.casefold(): cell for cell in cells if cell.place == name}
        for cell in cells:
            if cell.place == place:
                twin = there.get(cell.name.casefold())
                if twin and known_to_differ(twin.floor, cell.floor):
                    raise WifilocError(f"{cell.label} and {twin.label} are on different floors: rename one first")
                _rename(store, cell, twin or replace(cell, place=name))
        values = {"old": place, "new": name}
        # Removed scans go along, so that restoring them does not bring back the old place.
        store.db.execute(
            """INSERT INTO cells (place, name, x, y, floor, room, removed)
               SELECT :new, name, x, y, floor, room, 1 FROM cells
               WHERE place = :old AND id IN (SELECT cell FROM scans) ON CONFLICT DO NOTHING""",
            values,
        )
        store.db.execute(
            """UPDATE scans SET cell = new.id FROM cells AS old JOIN cells AS new USING (name)
               WHERE cell = old.id AND old.place = :old AND new.place = :new""",
            values,
        )
        moved = [frame | {"place": name} for frame in frames(store) if frame["place"] == place]
        save_frames(store, [*(frame for frame in frames(store) if frame["place"] != place), *moved])
        _keep_spelling(store, name)


def remove_cells(store: Store, cells: Sequence[Cell]) -> None:
    what = f"cell {cells[0].label}" if len(cells) == 1 else f"{len(cells):,} cells"
    with undoable(store, f"the removal of {what}"):
        rows = [(_row(store, cell),) for cell in cells]
        store.db.executemany("UPDATE scans SET removed = 1 WHERE cell = ? AND removed = 0", rows)
        store.db.executemany("UPDATE cells SET removed = 1 WHERE id = ?", rows)


def relabel_visit(store: Store, visit: Visit, cell: Cell) -> None:
    if visit.cells > 1:
        raise WifilocError(f"visit {visit.number} passed through {visit.cells} cells, so it cannot be put in one")
    with undoable(store, f"the relabelling of visit {visit.number} as cell {cell.label}"):
        row = save_cell(store, cell)
        store.db.execute("UPDATE scans SET cell = ?, x = NULL, y = NULL WHERE visit = ?", (row, visit.id))
        if (cell.place, cell.name) != (visit.cell.place, visit.cell.name):
            remove_cells_made_by(store, [visit.id])


def remove_visits(store: Store, visits: Sequence[Visit]) -> None:
    with undoable(store, f"the removal of {_numbers(visits)}"):
        _mark(store, visits, removed=True)
        remove_cells_made_by(store, [visit.id for visit in visits])


def restore_visits(store: Store, visits: Sequence[Visit]) -> None:
    with undoable(store, f"the restoring of {_numbers(visits)}"):
        _mark(store, visits, removed=False)
        revive_cells_with_scans(store)


def _respelled(store: Store, cells: Sequence[Cell]) -> list[Cell]:
    """A room that only these cells are in may get a new spelling."""
    names = {(cell.place, cell.name) for cell in cells}
    rooms = RoomSpellings(cell for cell in store.cells().values() if (cell.place, cell.name) not in names)
    return [rooms.respelled(cell) for cell in cells]


def _keep_spelling(store: Store, place: str) -> None:
    """After cells have come from another place, which may spell a room another way."""
    cells = [cell for cell in store.cells().values() if cell.place == place]
    rooms = RoomSpellings(cells)
    for cell in cells:
        if (respelled := rooms.respelled(cell)) != cell:
            save_cell(store, respelled)


def _rename(store: Store, cell: Cell, target: Cell) -> None:
    db, old = store.db, _row(store, cell)
    query = "SELECT 1 FROM cells WHERE place = ? AND name = ? AND NOT removed"
    is_join = db.execute(query, (target.place, target.name)).fetchone()
    new = save_cell(store, target.completed_by(cell))
    if not is_join:
        inherit = "UPDATE cells SET corrections = (SELECT corrections FROM cells WHERE id = ?) WHERE id = ?"
        db.execute(inherit, (old, new))
    if replace(cell, place=target.place).distance(target):
        _gather(store, old)
    db.execute("UPDATE scans SET cell = ? WHERE cell = ?", (new, old))
    db.execute("UPDATE cells SET removed = 1, successor = ? WHERE id = ?", (new, old))


def _mark(store: Store, visits: Sequence[Visit], *, removed: bool) -> None:
    store.db.execute(
        """UPDATE scans SET removed = ?1 WHERE visit IN (SELECT value FROM json_each(?2))
           AND (removed > 0) != ?1 AND edits < ?3 AND length(readings)""",
        (removed, to_json([visit.id for visit in visits]), ERASED),
    )


def _numbers(visits: Sequence[Visit]) -> str:
    return f"visit {visits[0].number}" if len(visits) == 1 else f"{len(visits):,} visits"


def _row(store: Store, cell: Cell) -> int:
    found = store.db.execute("SELECT id FROM cells WHERE place = ? AND name = ?", (cell.place, cell.name)).fetchone()
    if found is None:
        raise WifilocError(f"cell {cell.label} was erased meanwhile")
    return int(found[0])


def _gather(store: Store, row: int) -> None:
    """Put the visits that stayed at one spot at the cell's own. Scans taken on the move stay where they were."""
    store.db.execute(
        """UPDATE scans SET x = NULL, y = NULL WHERE cell = :cell AND visit IN (
               SELECT visit FROM scans WHERE cell = :cell AND kind IS NOT 'walk'
               GROUP BY visit HAVING count(x) = count(*) AND min(x) = max(x) AND min(y) = max(y))""",
        {"cell": row},
    )
