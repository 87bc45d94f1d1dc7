"""Waiting for a survey that another command has locked. SQLite's own wait is silent, and deaf to Ctrl-C."""

from __future__ import annotations

import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

TRY_S = 0.25  # Ctrl-C is heard between tries
QUIET_TRIES = 12  # another command's scan or small import is done sooner
MOST_TRIES = 2400  # ten minutes: a scan waits out a large import rather than be lost


class PatientConnection(sqlite3.Connection):
    def __init__(self, path: Path) -> None:
        super().__init__(path, timeout=TRY_S, isolation_level=None)

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        tries = 0
        while True:
            try:
                return super().execute(sql, parameters)
            except sqlite3.OperationalError as error:
                tries += 1
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or tries == MOST_TRIES:
                    raise
            if tries == QUIET_TRIES:
                import logging

                logging.getLogger(__name__).warning("Waiting for another command to finish with the survey.")


def peek_settings(path: Path, *keys: str) -> dict[str, str]:
    """As JSON, for a command that must never wait. There are none if the survey is missing, busy or damaged."""
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", timeout=0, uri=True)) as db:
        return {key: text for key in keys for (text,) in db.execute("SELECT value FROM settings WHERE key = ?", (key,))}
    return {}
