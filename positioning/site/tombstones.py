"""The fact that a scan or a cell was removed, with nothing of what it was.

A tombstone is a digest and a number of edits. It removes every copy that has had no more edits than that.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import product
from typing import TYPE_CHECKING

from wifiloc.positioning.scan import Scan
from wifiloc.positioning.site.corrections import CellFacts, digest

if TYPE_CHECKING:
    from wifiloc.positioning.site.store import Store

ERASED = 1 << 40  # the edits of an erased scan: no site makes this many
UNIQUE_ID_CHARS = 24  # an id this long is a hash or random; a shorter one may have been counted
NO_TOMBSTONE = -1


def key_of(scan: Scan) -> str | None:
    """What tells a scan with a counted id from another site's scan of that number. Other ids are their own keys."""
    return digest(scan.id, scan.derived_id()) if scan.id and len(scan.id) < UNIQUE_ID_CHARS else None


def cell_marks(place: str, name: str, facts: CellFacts, *, vague_too: bool = False) -> list[str]:
    """A digest for each spot where the cell has been, since removing it says nothing about a namesake elsewhere.

    With `vague_too` they also match a copy that has not been given its coordinates or its floor yet.
    """
    spots, floors = ([*fact.seen, ""] if vague_too or not fact.seen else fact.seen for fact in (facts.at, facts.floor))
    return [digest(place, name, spot, floor) for spot, floor in product(spots, floors)]


def tombstones(store: Store) -> dict[str, int]:
    return dict(store.db.execute("SELECT digest, edits FROM tombstones"))


def is_buried(store: Store, mark: str) -> bool:
    return bool(store.db.execute("SELECT 1 FROM tombstones WHERE digest = ?", (mark,)).fetchone())


def highest(stones: dict[str, int], marks: Iterable[str]) -> int:
    return max(stones.get(mark, NO_TOMBSTONE) for mark in marks)


def bury(store: Store, stones: Iterable[tuple[str, int]]) -> None:
    store.db.executemany(
        """INSERT INTO tombstones VALUES (?, ?)
           ON CONFLICT (digest) DO UPDATE SET edits = excluded.edits WHERE excluded.edits > edits""",
        stones,
    )


def bury_cell(store: Store, place: str, name: str, facts: CellFacts, edits: int) -> None:
    bury(store, [(mark, edits) for mark in cell_marks(place, name, facts, vague_too=True)])
