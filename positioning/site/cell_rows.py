"""Finding or making the survey's row for a cell that scans, a plan or another site name."""

from __future__ import annotations

import msgspec
from msgspec.structs import replace

from wifiloc.positioning.cell import UNNAMED_PLACE, Cell, spot_name
from wifiloc.positioning.errors import BadInput
from wifiloc.positioning.scan import Scan
from wifiloc.positioning.site.corrections import CellFacts, Past
from wifiloc.positioning.site.names import RoomSpellings, known_to_differ, name_on_floor
from wifiloc.positioning.site.store import Store, from_json


class CellRows:
    """Use it inside one `store.writing()`."""

    def __init__(self, store: Store) -> None:
        # Cells that the site had already, and how incoming scans described them otherwise. The site's own stand.
        self.conflicts: dict[Cell, Cell] = {}
        self.named_apart: dict[Cell, str] = {}  # incoming cells whose name is taken on another floor
        self._store = store
        self._cells = {(cell.place, cell.name): (row, cell) for row, cell in store.cells().items()}
        cells = [cell for _, cell in self._cells.values()]
        self._older_cells = {(cell.place, cell.name.casefold()): cell for cell in cells}
        self._rooms = RoomSpellings(cells)

    def spot_of(self, scan: Scan, *, removed: bool = False) -> tuple[int, float | None, float | None]:
        """The row id of the scan's cell, and its own coordinates where they are not the cell's."""
        given = cell_of(scan)
        # A removed scan only needs a cell to hang on: it has no say in where that is.
        row, cell = self._any_cell(given) if removed else self.cell_for(given)
        return (row, None, None) if (scan.x, scan.y) == (cell.x, cell.y) else (row, scan.x, scan.y)

    def cell_for(self, given: Cell) -> tuple[int, Cell]:
        """The site's cell of this name, made or completed from `given`, and its row id."""
        given = self.spelled(given)
        row, cell = self._cells.get((given.place, given.name), (None, None))
        if row is None or cell is None:
            return self._save(given)
        if cell == given:
            return row, cell
        moved = None not in (cell.x, given.x) and (cell.x, cell.y) != (given.x, given.y)
        other_room = known_to_differ(cell.room, given.room)
        is_older = (cell.place, cell.name.casefold()) in self._older_cells
        # Many buildings have a "101" or a "kitchen" on every floor, and a cell lies on one.
        if known_to_differ(cell.floor, given.floor):
            apart = replace(given, name=name_on_floor(given.name, given.floor))
            if is_older and (apart.place, apart.name) not in self._cells:
                self.named_apart[given] = apart.name
            return self.cell_for(apart)
        if (moved or other_room) and is_older:
            self.conflicts.setdefault(cell, given)
        completed = cell.completed_by(given)
        return (row, cell) if completed == cell else self._save(completed)

    def _any_cell(self, given: Cell) -> tuple[int, Cell]:
        """The site's cell of this name, even a removed one."""
        row, *known = self._store.db.execute(
            """INSERT INTO cells (place, name, x, y, floor, room, removed) VALUES (?, ?, ?, ?, ?, ?, 1)
               ON CONFLICT (place, name) DO UPDATE SET name = name RETURNING id, x, y, floor, room""",
            msgspec.structs.astuple(given),
        ).fetchone()
        return row, Cell(given.place, given.name, *known)

    def _save(self, cell: Cell) -> tuple[int, Cell]:
        self._cells[cell.place, cell.name] = saved = save_cell(self._store, cell), cell
        return saved

    def spelled(self, given: Cell) -> Cell:
        """With the site's spelling of its room, and of its name unless that stands for another spot."""
        given = self._rooms.respelled(given)
        if (given.place, given.name) not in self._cells:
            known = self._older_cells.get((given.place, given.name.casefold()))
            if known and not known.distance(given):
                return replace(given, name=known.name)
        return given


def cell_of(scan: Scan) -> Cell:
    if scan.cell:
        name = scan.cell
    elif scan.x is not None and scan.y is not None:
        name = spot_name(scan.x, scan.y, scan.floor)
    else:
        raise BadInput("the scan has neither a cell nor coordinates; name the cell with --cell")
    return Cell(scan.place or UNNAMED_PLACE, name, scan.x, scan.y, scan.floor, scan.room)


def facts_of(cell: Cell, corrections: str | None) -> CellFacts:
    return CellFacts.of(cell, from_json(corrections, tuple[Past, Past, Past])) if corrections else CellFacts.of(cell)


def save_cell(store: Store, cell: Cell) -> int:
    """Make the cell, or set what is known of the one with its place and name. Returns its row id."""
    leave_removed_scans(store, cell)
    # A removed cell whose name is used again for another spot starts with no past.
    row: int = store.db.execute(
        """INSERT INTO cells (place, name, x, y, floor, room) VALUES (?, ?, ?, ?, ?, ?)
           ON CONFLICT (place, name) DO UPDATE SET (x, y, floor, room, removed, successor) = (?3, ?4, ?5, ?6, 0, NULL),
               corrections = iif(removed AND (x, y, floor, room) IS NOT (?3, ?4, ?5, ?6), NULL, corrections)
           RETURNING id""",
        msgspec.structs.astuple(cell),
    ).fetchone()[0]
    return row


def leave_removed_scans(store: Store, cell: Cell) -> None:
    """Before a removed cell's name is used for another spot: its scans stay where they were, should they come back."""
    store.db.execute(
        """UPDATE scans SET (x, y) = (SELECT x, y FROM cells WHERE id = cell) WHERE x IS NULL AND removed AND cell =
           (SELECT id FROM cells WHERE place = ? AND name = ? AND removed AND (x, y) IS NOT (?, ?))""",
        (cell.place, cell.name, cell.x, cell.y),
    )


def revive_cells_with_scans(store: Store) -> None:
    """After scans have come back or changed cells: no cell is removed while it holds one."""
    store.db.execute(
        """UPDATE cells SET removed = 0, successor = NULL
           WHERE removed AND EXISTS (SELECT 1 FROM scans WHERE cell = cells.id AND scans.removed = 0)"""
    )
