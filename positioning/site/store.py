"""The survey on disk: the user's hours of walking, in one SQLite file."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import msgspec

from wifiloc.positioning import limits
from wifiloc.positioning.cell import Cell
from wifiloc.positioning.errors import DamagedSurvey, NoSurvey, WifilocError
from wifiloc.positioning.scan import Floor, Megahertz, Metres, Name, Reading, Scan
from wifiloc.positioning.site import schema
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.patience import PatientConnection
from wifiloc.positioning.site.upgrade import upgrade

T = TypeVar("T")
Beacons = dict[int, tuple[Name, Megahertz | None, Name | None]]  # BSSID, frequency and SSID by row id
_CellRow = tuple[int, str, str, Metres | None, Metres | None, Floor | None, str | None]
_WEAKEST_CENTI_DBM = round(limits.WEAKEST_RSSI_DBM * 100)
_DAMAGE_CODES = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB
CACHE_KIB = 16_384  # holds the index of a campus's scan ids, which an import visits at random

HOW_TO_START = "run `wifiloc survey --cell NAME` or `wifiloc import FILE`"


class Damaged(sqlite3.DatabaseError):
    """A row holds what wifiloc never wrote. SQLite does not notice a flipped bit inside a row."""


class Counts(NamedTuple):
    scans: int
    cells: int  # those with scans
    places: int


class Store:
    """Open with `Store.open`. Change it only inside `with store.writing():`; `Intake` adds scans."""

    def __init__(self, db: sqlite3.Connection, site: Site | None = None) -> None:
        self.db = db
        self.journaling = False  # see `journal`
        self._site = site
        self._after_commit: list[Callable[[Site], None]] = []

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
            with closing(PatientConnection(path)) as db:
                store = cls(db, site)
                if store._is_blank(site):
                    if not create:
                        raise NoSurvey(f"{site.folder} has no survey yet: {HOW_TO_START}")
                    store._lay_out()
                db.execute("PRAGMA secure_delete = ON")  # in case there is no room on the disk to `scrub`
                if create:
                    db.execute(f"PRAGMA cache_size = -{CACHE_KIB}")
                yield store
        except sqlite3.DatabaseError as error:
            if isinstance(error, Damaged) or getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE_CODES:
                raise DamagedSurvey(f"{path} is damaged ({error}): `wifiloc export` saves the sound scans") from error
            raise WifilocError(f"{path}: {error}") from error

    @classmethod
    @contextmanager
    def in_memory(cls) -> Iterator[Store]:
        with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
            store = cls(db)
            store._lay_out()
            yield store

    @classmethod
    @contextmanager
    def copy_of(cls, site: Site) -> Iterator[Store]:
        """In memory, and in the present format. The site's own file is not changed."""
        with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
            with cls.open(site) as original:
                original.db.backup(db)
                copy = cls(db)
                if damage := copy.first_damage():
                    raise Damaged(damage)
                homeless = "SELECT 1 FROM scans LEFT JOIN cells ON cells.id = cell WHERE cells.id IS NULL OR "
                if db.execute(homeless + "(cells.removed AND NOT scans.removed)").fetchone():
                    raise Damaged("a scan has no cell")
                with copy.writing(outdates_model=False):
                    copy.cells()  # refuses damaged ones
            yield copy

    @contextmanager
    def writing(self, *, outdates_model: bool = True) -> Iterator[None]:
        """All or nothing, and on disk when it returns. Inside another `writing` it joins that one."""
        with self._transaction("IMMEDIATE"):
            if self._format() < schema.VERSION:
                upgrade(self)
            if self.id is None:
                self.put(schema.ID_SETTING, os.urandom(schema.ID_BYTES).hex())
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

    def after_commit(self, job: Callable[[Site], None]) -> None:
        """For what must follow a change in the site's other files. A store in memory has none."""
        self._after_commit.append(job)

    def first_damage(self) -> str | None:
        """What SQLite's own check of the file finds first, on one line."""
        (verdict,) = self.db.execute("PRAGMA quick_check(1)").fetchone()
        return None if verdict == "ok" else " ".join(verdict.split())

    def scrub(self) -> None:
        """Write the file anew, so that nothing that was deleted lingers in its free space."""
        self.db.execute("VACUUM")

    def outdate_model(self) -> None:
        self.put(schema.REVISION_SETTING, self.revision + 1)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Several queries on one state of the survey."""
        with self._transaction("DEFERRED"):
            yield

    @property
    def id(self) -> str | None:
        """Random, and fixed by the first `writing`. A copy of the folder shares it; a site that imports it does not."""
        return self.get(schema.ID_SETTING, str)

    @property
    def revision(self) -> int:
        """Grows with every change that a model should be trained on."""
        return self.get(schema.REVISION_SETTING, int) or 0

    def get(self, key: str, kind: type[T]) -> T | None:
        """A setting of this site."""
        row = self.db.execute("SELECT value FROM settings WHERE key = ?", (key,)).fetchone()
        return None if row is None else from_json(row[0], kind)

    def put(self, key: str, value: object) -> None:
        upsert = "INSERT INTO settings VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value"
        self.db.execute(upsert, (key, to_json(value)))

    def cells(self) -> dict[int, Cell]:
        """Planned and surveyed cells by row id, in the order they were made."""
        rows = self.db.execute("SELECT id, place, name, x, y, floor, room FROM cells WHERE NOT removed ORDER BY id")
        return {row[0]: Cell(*row[1:]) for row in decoded(rows.fetchall(), list[_CellRow])}

    def counts(self) -> Counts:
        return Counts(
            *self.db.execute(
                """SELECT count(*), count(DISTINCT cell), count(DISTINCT place)
                   FROM scans JOIN cells ON cells.id = cell WHERE NOT scans.removed"""
            ).fetchone()
        )

    def beacons(self) -> Beacons:
        """Oldest first."""
        rows = self.db.execute("SELECT id, bssid, freq, ssid FROM beacons ORDER BY id")
        return decoded({row[0]: row[1:] for row in rows}, Beacons)

    def scans(self) -> Iterator[Scan]:
        """The survey's scans with their labels, oldest first."""
        return self.scans_where("NOT scans.removed")

    def scans_where(self, where: str, *values: object, damaged: Callable[[], None] | None = None) -> Iterator[Scan]:
        """For this folder: `where` is SQL over `scans` and `cells`. With `damaged`, a bad scan calls that instead."""
        with self.reading():
            beacons = self.beacons()
            rows = self.db.execute(
                f"""SELECT time, duration, device, scans.id AS id, visit,
                           iif(pending, iif(kind IS 'walk', 'unplaced', 'pending'), kind) AS visit_kind,
                           nullif(place, '') AS place, name AS cell, room, coalesce(scans.x, cells.x) AS x,
                           coalesce(scans.y, cells.y) AS y, floor, channels, readings
                    FROM scans JOIN cells ON cells.id = scans.cell WHERE {where} ORDER BY seq""",
                values,
            )
            names = [column[0] for column in rows.description]
            for row in rows:
                try:
                    scan = _scan(dict(zip(names, row, strict=True)), beacons)
                except Damaged:
                    if damaged is None:
                        raise
                    damaged()
                else:
                    yield scan

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[None]:
        if self.db.in_transaction:
            yield
            return
        self.db.execute(f"BEGIN {kind}")
        self._after_commit = []
        with self.db:
            yield
            self.db.execute("COMMIT")  # unlike the connection's own commit, this waits for readers
        if self._site:
            for job in self._after_commit:
                job(self._site)

    def _format(self) -> int:
        return int(self.db.execute("PRAGMA user_version").fetchone()[0])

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
            if self._format():
                return  # another command got here first
            for statement in schema.FORMAT_1 + schema.FORMAT_2:
                self.db.execute(statement)
            self.db.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")
            self.db.execute(f"PRAGMA user_version = {schema.VERSION}")


def decoded(stored: object, kind: type[T]) -> T:
    try:
        return msgspec.convert(stored, kind, builtin_types=[bytes])
    except msgspec.ValidationError as error:
        raise Damaged(error) from error


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def from_json(stored: object, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(decoded(stored, str), type=kind)
    except msgspec.DecodeError as error:
        raise Damaged(error) from error


@lru_cache(maxsize=64)
def channels_of(text: str | None) -> tuple[int, ...] | None:
    return None if text is None else from_json(text, tuple[int, ...])


def _scan(columns: dict[str, Any], beacons: Beacons) -> Scan:
    readings = columns.pop("readings")
    scan = decoded(columns | {"aps": [], "channels": channels_of(columns["channels"])}, Scan)
    if not isinstance(readings, bytes) or len(readings) % schema.READING.size:
        raise Damaged("a reading is cut short")
    for beacon, centi_dbm, age_ms in schema.READING.iter_unpack(readings):
        if not (beacon in beacons and _WEAKEST_CENTI_DBM <= centi_dbm < 0 and age_ms >= schema.NO_AGE):
            raise Damaged("a reading is impossible")
        bssid, freq, ssid = beacons[beacon]
        scan.aps.append(Reading(bssid, centi_dbm / 100, freq, ssid, None if age_ms == schema.NO_AGE else age_ms / 1000))
    return scan
