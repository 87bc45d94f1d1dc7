"""Named questions about a survey, for the code outside this folder."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.scan import Metres, Scan, Seconds
from wifiloc.positioning.site import schema
from wifiloc.positioning.site.store import Damaged, Store, decoded, to_json

SAMPLED_VISITS = 8  # of a cell: enough to hear its usual APs


class TrainingRow(NamedTuple):
    """A stored scan, still packed."""

    cell: int  # a key of `Store.cells`
    x: Metres | None  # None where the scan was taken at its cell's coordinates
    y: Metres | None
    visit: str
    check: int
    device: str | None
    channels: str | None  # for `channels_of`
    time: float | None
    duration: Seconds | None
    readings: bytes  # a run of `schema.READING`


def training_rows(store: Store, latest_per_cell: int | None = None) -> list[TrainingRow]:
    """The scans to train on, oldest first: all of them, or the last few of each cell."""
    latest = """seq IN (SELECT seq FROM cells JOIN scans ON seq IN (
                    SELECT seq FROM scans WHERE cell = cells.id AND removed = 0 AND pending = 0
                    ORDER BY seq DESC LIMIT :latest))"""
    found = store.db.execute(
        f"""SELECT cell, x, y, visit, kind IS 'check', device, channels, time, duration, readings
            FROM scans WHERE {latest if latest_per_cell else "NOT removed AND NOT pending"} ORDER BY seq""",
        {"latest": latest_per_cell},
    )
    rows = decoded(found.fetchall(), list[TrainingRow])
    if any(len(row.readings) % schema.READING.size for row in rows):
        raise Damaged("a reading is cut short")
    return rows


def has_scans_to_train_on(store: Store) -> bool:
    return bool(store.db.execute("SELECT 1 FROM scans WHERE NOT (removed OR pending)").fetchone())


def count_trained_on(store: Store, scans: Iterable[Scan]) -> int:
    """How many of these scans training uses."""
    ids = to_json([scan.identity() for scan in scans])
    query = "SELECT count(*) FROM scans WHERE NOT removed AND NOT pending AND id IN (SELECT value FROM json_each(?))"
    return int(store.db.execute(query, (ids,)).fetchone()[0])


def is_stored(store: Store, scan: Scan) -> bool:
    return bool(store.db.execute("SELECT 1 FROM scans WHERE id = ?", (scan.identity(),)).fetchone())


def scans_per_cell(store: Store) -> dict[int, int]:
    """By the keys of `Store.cells`, with the scans of checks."""
    return dict(store.db.execute("SELECT cell, count(*) FROM scans WHERE NOT removed GROUP BY cell"))


def ever_held(store: Store) -> tuple[int, set[tuple[str, str]]]:
    """The number of scans, and each cell's place and name, with the removed and renamed ones."""
    (scans,) = store.db.execute("SELECT count(*) FROM scans").fetchone()
    return scans, set(store.db.execute("SELECT place, name FROM cells"))


def last_scan(store: Store, device: str) -> Scan | None:
    """This device's latest scan, even if it was removed."""
    (seq,) = store.db.execute("SELECT max(seq) FROM scans WHERE device = ?", (device,)).fetchone()
    found = list(store.scans_where("seq = ?", seq))
    return found[0] if found else None


def last_surveyed(store: Store, device: str) -> Cell | None:
    """Where the user probably is: this device's last cell, or failing that anyone's."""
    query = "SELECT cell FROM scans WHERE NOT removed ORDER BY device IS ? DESC, seq DESC LIMIT 1"
    row = store.db.execute(query, (device,)).fetchone()
    return store.cells()[row[0]] if row else None


def last_scan_number(store: Store) -> int:
    """Later scans get higher numbers. 0 in an empty survey."""
    return int(store.db.execute("SELECT coalesce(max(seq), 0) FROM scans").fetchone()[0])


def beacons_heard(store: Store, cell: int, *, after: float = 0, until: float = math.inf) -> set[int]:
    """Those in the first and last scans of the cell's latest visits, between two scan numbers."""
    rows = store.db.execute(
        """SELECT readings FROM scans JOIN (
               SELECT min(seq) AS opening, max(seq) AS closing FROM scans
               WHERE cell = ? AND removed = 0 AND pending = 0 AND seq > ? AND seq <= ?
               GROUP BY visit ORDER BY closing DESC LIMIT ?) ON seq IN (opening, closing)""",
        (cell, after, until, SAMPLED_VISITS),
    )
    whole = (blob for (blob,) in rows if isinstance(blob, bytes) and not len(blob) % schema.READING.size)
    return {reading[0] for blob in whole for reading in schema.READING.iter_unpack(blob)}


def pending_visits(store: Store) -> set[tuple[str, str, str]]:
    """The id, place and cell of each check that is not trained on yet."""
    query = "SELECT visit, place, name FROM scans JOIN cells ON cells.id = cell WHERE pending AND NOT scans.removed"
    return set(store.db.execute(query))


def accept_pending(store: Store, except_visits: Iterable[str] = ()) -> int:
    """Let training use the scans of checks. Returns their number."""
    with store.writing():
        return store.db.execute(
            """UPDATE scans SET pending = 0
               WHERE pending AND kind IS NOT 'walk' AND NOT removed
                 AND visit NOT IN (SELECT value FROM json_each(?))""",
            (to_json(list(except_visits)),),
        ).rowcount


def drop_stale_checks(store: Store) -> None:
    """Forget the results of checks whose scans are not in their cell, or not in the survey at all."""
    if checks := store.get(schema.CHECKS_SETTING, list[dict[str, Any]]):
        stored = set(store.db.execute("SELECT visit, place, name FROM scans JOIN cells ON cells.id = cell"))
        store.put(schema.CHECKS_SETTING, [one for one in checks if (one["visit"], *one["cell"][:2]) in stored])


def renamed_to(store: Store, cell: Cell) -> Cell | None:
    """The cell that this one has become, through any number of renamings. None if it was not renamed."""
    row = store.db.execute(
        """WITH RECURSIVE later (id) AS (
               SELECT successor FROM cells WHERE place = ? AND name = ? AND removed
               UNION SELECT successor FROM cells JOIN later USING (id) WHERE removed)
           SELECT place, name, x, y, floor, room FROM cells JOIN later USING (id) WHERE NOT removed""",
        (cell.place, cell.name),
    ).fetchone()
    return Cell(*row) if row else None
