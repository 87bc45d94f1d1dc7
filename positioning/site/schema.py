"""The survey's layout in SQLite. Every later version must open what a released one wrote."""

import struct
from functools import lru_cache

VERSION = 2  # PRAGMA user_version
APPLICATION_ID = 0x57694C6F  # "WiLo"

PAGE_BYTES = 4096  # SQLite's default, which surveys have
ID_BYTES = 8
WITHDRAWN = 2  # in scans.removed: its import was undone. Unlike a removal, which is 1, that is not told to other sites

# The keys of `settings`.
ID_SETTING = "site_id"
REVISION_SETTING = "revision"
ANCHORS_SETTING = "anchors"
PLANS_SETTING = "floorplans"
PICTURE_SETTING = "picture:"  # followed by its digest
CORRECTIONS_SETTING = "corrections"  # of anchors and floor plans
OPTED_OUT_SETTING = "opted_out"
RECIPE_SETTING = "recipe"
CHECKS_SETTING = "checks"
THRESHOLD_SETTING = "check_threshold"
IGNORED_SETTING = "ignored_aps"
REPLACED_SETTING = "replaced_aps"
CHOICE_SETTINGS = RECIPE_SETTING, THRESHOLD_SETTING, CHECKS_SETTING, IGNORED_SETTING, REPLACED_SETTING

# scans.readings is a run of these: beacons.id, the level in hundredths of a dBm, and the age in ms or NO_AGE.
READING = struct.Struct("<Ihi")
READING_FIELDS = [("beacon", "<u4"), ("centi_dbm", "<i2"), ("age_ms", "<i4")]
NO_AGE = -1


@lru_cache(maxsize=1 << 10)  # radios give few different levels
def centi_dbm(rssi: float) -> int:
    return round(rssi * 100) or -1  # 0 would be no reading


FORMAT_1 = [
    """CREATE TABLE cells (
        id INTEGER PRIMARY KEY,
        place TEXT NOT NULL,
        name TEXT NOT NULL,
        x REAL, y REAL, floor INTEGER, room TEXT,
        removed INTEGER NOT NULL DEFAULT 0,
        edits INTEGER NOT NULL DEFAULT 0,  -- above those of the tombstones that it has outlived
        UNIQUE (place, name)
    )""",
    """CREATE TABLE beacons (
        id INTEGER PRIMARY KEY,
        bssid TEXT NOT NULL,
        freq INTEGER,
        ssid TEXT
    )""",
    """CREATE TABLE scans (
        seq INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        visit TEXT NOT NULL,
        kind TEXT,                           -- of the visit: 'walk', 'check', or NULL for a stay
        cell INTEGER NOT NULL REFERENCES cells,
        x REAL, y REAL,                      -- only where the scan was not taken at its cell's coordinates
        time REAL, duration REAL, device TEXT,
        channels TEXT,                       -- a JSON list of MHz
        pending INTEGER NOT NULL DEFAULT 0,  -- taken by a check: kept, but not trained on yet
        removed INTEGER NOT NULL DEFAULT 0,  -- 1 or WITHDRAWN: kept, so that it can be restored
        edits INTEGER NOT NULL DEFAULT 0,    -- how often it was relabelled, moved, removed or brought back
        readings BLOB NOT NULL
    )""",
    "CREATE INDEX scans_by_cell ON scans (cell, removed, pending)",
    """CREATE TABLE history (
        id INTEGER PRIMARY KEY,
        what TEXT NOT NULL,
        visit TEXT,           -- the visit that the change added
        last_scan INTEGER,    -- the highest scans.seq at the time
        former TEXT NOT NULL  -- JSON: the rows that it changed, as they were
    )""",
    "CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL)",  # values are JSON
]

FORMAT_2 = [
    "ALTER TABLE cells ADD successor INTEGER",  # the cell that it was renamed to
    "ALTER TABLE cells ADD corrections TEXT",  # JSON: see `CellFacts`
    "ALTER TABLE scans ADD key TEXT",  # see `key_of`
    "CREATE TABLE tombstones (digest TEXT PRIMARY KEY, edits INTEGER NOT NULL) WITHOUT ROWID",
]
