"""Another site's survey, as a source of scans."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from wifiloc.positioning.scan import Scan
from wifiloc.positioning.site.folder import Site

NAME = "wifiloc site"
SQLITE_MAGIC = b"SQLite format 3\0"
DAMAGED = "damaged scans"
BATCH_SCANS = 5000


def site_at(path: Path) -> Site | None:
    """The site whose folder or survey this is, under whatever name the survey was copied."""
    if path.is_dir():
        site = Site(path)
        return site if site.survey_path.exists() else None
    if not path.is_file():
        return None
    with path.open("rb") as file:
        if file.read(len(SQLITE_MAGIC)) != SQLITE_MAGIC:
            return None
    site = Site(path.parent)
    site.survey_path = path.absolute()
    return site


def scans_of(site: Site, skipped: Counter[str], place: str | None = None) -> Iterator[Scan]:
    """Oldest first. The survey is locked only for moments, so a slow replay or pager never holds up a surveyor."""
    from wifiloc.positioning.site.store import Store

    with Store.open(site) as store:
        last = store.db.execute("SELECT coalesce(max(seq), 0) FROM scans").fetchone()[0]
    for start in range(0, last, BATCH_SCANS):
        with Store.open(site) as store:
            wanted = "seq > ? AND seq <= ? AND NOT scans.removed AND place = coalesce(?, place)"
            end = min(start + BATCH_SCANS, last)
            batch = list(store.scans(wanted, start, end, place, damaged=lambda: skipped.update([DAMAGED])))
        yield from batch
