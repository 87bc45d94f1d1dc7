"""How well each cell is surveyed. It needs no numpy, so that `cells` starts quickly."""

from __future__ import annotations

from typing import Literal, NamedTuple

from wifiloc.positioning import schema
from wifiloc.positioning.cell import Cell
from wifiloc.positioning.naming import natural_order
from wifiloc.positioning.store import Store

# The least that `survey` takes; docs/surveying.md has the measurements.
LEAST_SCANS_AT_SPOT = 3  # its neighbours fill in the rest
LEAST_SCANS_IN_ROOM = 8  # a room stands alone, and has corners


class Coverage(NamedTuple):
    cell: Cell
    scans: int  # those that are trained on
    visits: int
    devices: int
    aps: float | None  # heard in a scan, on average
    last: float | None  # Unix time of the latest scan
    pending: int  # scans that a check took

    @property
    def state(self) -> Literal["unsurveyed", "thin", "surveyed"]:
        if not self.scans:
            return "unsurveyed"
        return "thin" if is_thin(self.cell, self.scans) else "surveyed"


class Visit(NamedTuple):
    id: str
    cell: Cell  # a walk passes several: this is its first
    cells: int
    scans: int
    device: str | None
    time: float | None  # of its first scan


def least_scans(cell: Cell) -> int:
    return LEAST_SCANS_IN_ROOM if cell.x is None else LEAST_SCANS_AT_SPOT


def is_thin(cell: Cell, scans: int) -> bool:
    """Scans taken on the move have a spot each, and make up for it in numbers."""
    return scans < least_scans(cell) and not cell.is_spot


def coverage(store: Store) -> list[Coverage]:
    """Every planned or surveyed cell, by place, floor and name."""
    rows = store.db.execute(
        f"""SELECT place, name, cells.x, cells.y, floor, room,
                   count(seq), count(DISTINCT visit), count(DISTINCT iif(seq IS NULL, NULL, coalesce(device, ''))),
                   avg(length(readings)) / {schema.READING.size}, max(time),
                   (SELECT count(*) FROM scans WHERE cell = cells.id AND NOT removed AND pending)
            FROM cells LEFT JOIN scans ON cell = cells.id AND scans.removed = 0 AND pending = 0
            WHERE NOT cells.removed GROUP BY cells.id"""
    )
    return sorted((Coverage(Cell(*row[:6]), *row[6:]) for row in rows), key=lambda one: natural_order(one.cell))


def visits(store: Store, cell: Cell | None = None, *, removed: bool = False) -> list[Visit]:
    """The visits in the survey, or those removed from it, in the order that they were stored."""
    rows = store.db.execute(
        """SELECT visit, place, name, cells.x, cells.y, floor, room,
                  count(DISTINCT cell), count(*), device, time, min(seq) AS first
           FROM scans JOIN cells ON cells.id = cell
           WHERE scans.removed = :removed AND (:name IS NULL OR (place, name) = (:place, :name))
           GROUP BY visit ORDER BY first""",
        {"removed": removed, "place": cell and cell.place, "name": cell and cell.name},
    )
    return [Visit(row[0], Cell(*row[1:7]), *row[7:11]) for row in rows]
