"""How well each cell is surveyed. It needs no numpy, so that `cells` starts quickly."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.site import schema
from wifiloc.positioning.site.names import natural_order
from wifiloc.positioning.site.store import Store
from wifiloc.positioning.site.tombstones import ERASED

# The least that `survey` takes; docs/accuracy.md has the measurements.
LEAST_SCANS_AT_SPOT = 4  # its neighbours fill in the rest
LEAST_SCANS_IN_ROOM = 8  # a room stands alone, and has corners
TIMED_SCANS = 20  # the last few visits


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
    number: int  # what users call it; only erasing an earlier visit changes it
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


def unsurveyed(store: Store) -> list[Cell]:
    """The cells with no scans to train on, in the order they were planned."""
    return unfinished(store, enough=1)


def unfinished(store: Store, enough: int | None = None) -> list[Cell]:
    """The unsurveyed cells, and those whose visit was cut short of the usual least, or of `enough` scans."""
    rows = "SELECT cell, count(*), count(kind) FROM scans WHERE NOT (removed OR pending) GROUP BY cell"
    cells = store.cells()
    for row, scans, in_passing in store.db.execute(rows):
        if in_passing or scans >= (enough or math.inf) or not is_thin(cells[row], scans):
            del cells[row]
    return list(cells.values())


def visits(store: Store, *, removed: bool = False) -> list[Visit]:
    """The visits in the survey, or those removed from it, in the order that they were stored."""
    with store.reading():
        order = store.db.execute("SELECT visit FROM scans GROUP BY visit ORDER BY min(seq)")
        numbers = {visit: number for number, (visit,) in enumerate(order, 1)}
        rows = store.db.execute(
            """SELECT visit, place, name, cells.x, cells.y, floor, room,
                      count(DISTINCT cell), count(*), device, time, min(seq)
               FROM scans JOIN cells ON cells.id = cell
               WHERE (scans.removed > 0) = ? AND scans.edits < ? AND length(readings) GROUP BY visit""",
            (removed, ERASED),
        )
        return sorted(Visit(numbers[row[0]], row[0], Cell(*row[1:7]), *row[7:11]) for row in rows)


def sweep_time(store: Store, device: str) -> float | None:
    """How many seconds this device's latest scans took."""
    seconds: float | None = store.db.execute(
        "SELECT avg(duration) FROM (SELECT duration FROM scans WHERE device = ? ORDER BY seq DESC LIMIT ?)",
        (device, TIMED_SCANS),
    ).fetchone()[0]
    return seconds
