"""Rebuilding a damaged survey in memory from the pages of its file that are still sound.

SQLite stops at the first bad page on its way down a table. So each leaf page is read here as a table of its own, which
needs neither the file's header nor the pages above it. See https://sqlite.org/fileformat2.html.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple

from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.schema import PAGE_BYTES, READING
from wifiloc.positioning.site.store import Store

LEAF_TABLES = {0x0D: "table_leaf", 0x0A: "index_leaf"}  # by a page's first byte
SCAN_COLUMNS = 15  # of format 1: the later ones are not exported

Row = tuple[Any, ...]


class Losses(NamedTuple):
    scans: int  # as far as the index of them tells
    cells: int  # those whose coordinates, floor and room are lost
    aps: int  # those whose BSSID is lost


@contextmanager
def salvaged(site: Site) -> Iterator[tuple[Store, Losses]]:
    """What is left of the survey. A cell or an AP whose name is lost is called `lost-N`."""
    scans: dict[int, Row] = {}
    cells: dict[int, Row] = {}
    beacons: dict[int, Row] = {}
    names, listed = {}, set()
    for row in _leaf_rows(site.survey_path.read_bytes()):
        match row:  # a table's row starts with its row id and a NULL in that id's place; an index's ends with it
            case (int(seq), None, str(), str(), *_, int(edits), bytes()):
                if seq not in scans or edits >= scans[seq][-2]:  # a freed page may hold a copy with fewer edits
                    scans[seq] = (seq, *row[2:])
            case (int(id_), None, str(), str(), _, _, _, _, int(), int(), *_):
                cells[id_] = (id_, *row[2:8])
            case (int(id_), None, str(), int() | None, str() | None, None, *_):
                beacons[id_] = (id_, *row[2:5])
            case (str(place), str(name), int(id_), None):
                names[id_] = (id_, place, name, None, None, None, None)
            case (int(), 0, 0 | 1, int(seq)):
                listed.add(seq)
    unnamed = {row[4]: (row[4], "", f"lost-{row[4]}", None, None, None, None) for row in scans.values()}
    whole = (row[-1] for row in scans.values() if not len(row[-1]) % READING.size)
    lost_aps = {reading[0] for readings in whole for reading in READING.iter_unpack(readings)} - beacons.keys()
    beacons |= {id_: (id_, f"lost-{id_}", None, None) for id_ in lost_aps}
    with Store.in_memory() as store:
        store.db.executemany(f"INSERT OR IGNORE INTO scans VALUES ({'?, ' * SCAN_COLUMNS} NULL)", scans.values())
        store.db.executemany("INSERT INTO beacons VALUES (?, ?, ?, ?)", beacons.values())
        store.db.executemany(
            "INSERT OR IGNORE INTO cells (id, place, name, x, y, floor, room) VALUES (?, ?, ?, ?, ?, ?, ?)",
            [row for known in (cells, names, unnamed) for row in known.values() if isinstance(row[0], int)],
        )
        yield store, Losses(len(listed - scans.keys()), len(unnamed.keys() - cells.keys()), len(lost_aps))


def _leaf_rows(file: bytes) -> Iterator[Row]:
    pages = len(file) // PAGE_BYTES  # a page that is cut short is lost
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        db.execute(f"PRAGMA page_size = {PAGE_BYTES}")
        db.execute(f"CREATE TABLE table_leaf ({', '.join(f'c{number}' for number in range(SCAN_COLUMNS))})")
        db.execute("CREATE TABLE index_leaf (a, b, c, d, PRIMARY KEY (a, b, c)) WITHOUT ROWID")
        # The file, with this sound first page in place of its own.
        image = bytearray(file[: pages * PAGE_BYTES]).ljust(3 * PAGE_BYTES, b"\0")
        image[:PAGE_BYTES] = db.serialize()[:PAGE_BYTES]
        image[28:32] = (len(image) // PAGE_BYTES).to_bytes(4)  # the header's count of pages
        db.deserialize(image)
        for page in range(2, pages + 1):
            if table := LEAF_TABLES.get(image[(page - 1) * PAGE_BYTES]):
                db.execute("PRAGMA writable_schema = ON")
                db.execute("UPDATE sqlite_master SET rootpage = ? WHERE name = ?", (page, table))
                db.execute("PRAGMA writable_schema = RESET")
                yield from _rows(db, table)


def _rows(db: sqlite3.Connection, table: str) -> Iterator[Row]:
    """One at a time, since a row may go on in a page that is lost."""
    with suppress(sqlite3.DatabaseError):
        if table == "index_leaf":
            yield from db.execute("SELECT * FROM index_leaf")
            return
        for (row_id,) in db.execute("SELECT rowid FROM table_leaf").fetchall():
            with suppress(sqlite3.DatabaseError):
                yield from db.execute("SELECT rowid, * FROM table_leaf WHERE rowid = ?", (row_id,))
