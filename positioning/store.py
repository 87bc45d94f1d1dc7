"""The survey on disk: the user's hours of walking, in one SQLite file."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple, TypeVar

import msgspec

from wifiloc.positioning import schema
from wifiloc.positioning.cell import Cell
from wifiloc.positioning.errors import NoSurvey, WifilocError
from wifiloc.positioning.scan import Reading, Scan
from wifiloc.positioning.site import Site

T = TypeVar("T")

BUSY_WAIT_S = 600.0  # a scan waits out another command's import rather than be lost
HOW_TO_START = "run `wifiloc survey --cell NAME` or `wifiloc import FILE`"


class Counts(NamedTuple):
    scans: int
    cells: int  # those with scans
    places: int


class Store:
    """Open with `Store.open`. Change it only inside `with store.writing():`; `Intake` adds scans."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    @classmethod
    @contextmanager
    def open(cls, site: Site, *, create: bool = False) -> Iterator[Store]:
        path = site.survey_path
        if create:
            site.touch(path)
        elif not path.exists():
            raise NoSurvey(f"{site.folder} has no survey yet: {HOW_TO_START}")
        if not os.access(path, os.R_OK):
            raise WifilocError(f"{path}: permission denied; `wifiloc doctor` says how to get it")
        if create and not (os.access(path, os.W_OK) and os.access(site.folder, os.W_OK)):  # before any time is spent
            raise WifilocError(f"{site.folder} is read-only for you; `wifiloc doctor` says why")
        try:
            with closing(sqlite3.connect(path, timeout=BUSY_WAIT_S, isolation_level=None)) as db:
                store = cls(db)
                if store._is_blank(site):
                    if not create:
                        raise NoSurvey(f"{site.folder} has no survey yet: {HOW_TO_START}")
                    store._lay_out()
                yield store
        except sqlite3.DatabaseError as error:
            raise WifilocError(f"{path}: {error}") from error

    @classmethod
    @contextmanager
    def in_memory(cls) -> Iterator[Store]:
        with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
            store = cls(db)
            store._lay_out()
            yield store

    @contextmanager
    def writing(self, *, outdates_model: bool = True) -> Iterator[None]:
        """All or nothing, and on disk when it returns. Inside another `writing` it joins that one."""
        with self._transaction("IMMEDIATE"):
            changes = self.db.total_changes
            yield
            if outdates_model and self.db.total_changes != changes:
                self.outdate_model()

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Like `writing`, but the model goes out of date only if what it is trained on has changed."""
        trained_on = """SELECT cell, cells.x, cells.y, floor, room, total(seq), total(seq * seq), total(scans.x),
                               total(scans.y)
                        FROM scans JOIN cells ON cells.id = cell WHERE NOT (scans.removed OR pending) GROUP BY cell"""
        with self.writing(outdates_model=False):
            before = self.db.execute(trained_on).fetchall()
            yield
            if self.db.execute(trained_on).fetchall() != before:
                self.outdate_model()

    def outdate_model(self) -> None:
        self.put("revision", self.revision + 1)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Several queries on one state of the survey."""
        with self._transaction("DEFERRED"):
            yield

    @property
    def revision(self) -> int:
        """Grows with every change that a model should be trained on."""
        return self.get("revision", int) or 0

    def get(self, key: str, kind: type[T]) -> T | None:
        """A setting of this site."""
        row = self.db.execute("SELECT value FROM settings WHERE key = ?", (key,)).fetchone()
        return None if row is None else msgspec.json.decode(row[0], type=kind)

    def put(self, key: str, value: object) -> None:
        self.db.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", (key, msgspec.json.encode(value).decode()))

    def cells(self) -> dict[int, Cell]:
        """Planned and surveyed cells by row id, in the order they were made."""
        rows = self.db.execute("SELECT id, place, name, x, y, floor, room FROM cells WHERE NOT removed ORDER BY id")
        return {row[0]: Cell(*row[1:]) for row in rows}

    def counts(self) -> Counts:
        return Counts(
            *self.db.execute(
                """SELECT count(*), count(DISTINCT cell), count(DISTINCT place)
                   FROM scans JOIN cells ON cells.id = cell WHERE NOT scans.removed"""
            ).fetchone()
        )

    def beacons(self) -> dict[int, tuple[str, int | None, str | None]]:
        """BSSID, frequency and SSID by row id, oldest first."""
        return {row[0]: row[1:] for row in self.db.execute("SELECT id, bssid, freq, ssid FROM beacons ORDER BY id")}

    def scans(self, where: str = "NOT scans.removed", *values: object) -> Iterator[Scan]:
        """Stored scans with their labels, oldest first. `where` is SQL over `scans` and `cells`."""
        with self.reading():
            beacons = self.beacons()
            rows = self.db.execute(
                f"""SELECT scans.id, visit, place, name, room, coalesce(scans.x, cells.x), coalesce(scans.y, cells.y),
                           floor, time, duration, device, channels, readings
                    FROM scans JOIN cells ON cells.id = cell WHERE {where} ORDER BY seq""",
                values,
            )
            for id_, visit, place, cell, room, x, y, floor, time, duration, device, channels, readings in rows:
                aps = []
                for beacon, centi_dbm, age_ms in schema.READING.iter_unpack(readings):
                    bssid, freq, ssid = beacons[beacon]
                    age = None if age_ms == schema.NO_AGE else age_ms / 1000
                    aps.append(Reading(bssid, centi_dbm / 100, freq, ssid, age))
                yield Scan(
                    time=time,
                    duration=duration,
                    device=device,
                    id=id_,
                    visit=visit,
                    place=place or None,
                    cell=cell,
                    room=room,
                    x=x,
                    y=y,
                    floor=floor,
                    channels=None if channels is None else tuple(msgspec.json.decode(channels)),
                    aps=aps,
                )

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[None]:
        if self.db.in_transaction:
            yield
            return
        self.db.execute(f"BEGIN {kind}")
        with self.db:
            yield

    def _is_blank(self, site: Site) -> bool:
        application, version, tables = self.db.execute(
            """SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)
               FROM pragma_application_id, pragma_user_version"""
        ).fetchone()
        if tables and application != schema.APPLICATION_ID:
            raise WifilocError(f"{site.survey_path} is not a wifiloc survey")
        if version > schema.VERSION:
            raise WifilocError(
                f"{site.survey_path} has format {version}, from a newer wifiloc; upgrade wifiloc to open it"
            )
        return not tables

    def _lay_out(self) -> None:
        with self._transaction("IMMEDIATE"):
            if self.db.execute("PRAGMA user_version").fetchone()[0]:
                return  # another command got here first
            for statement in schema.TABLES:
                self.db.execute(statement)
            self.db.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")
            self.db.execute(f"PRAGMA user_version = {schema.VERSION}")
