"""Reading every scan out of a survey."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from wifiloc.positioning.scan import Scan
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.store import Store

DAMAGED = "damaged scans"
BATCH_SCANS = 5000


def scans_of(site: Site, skipped: Counter[str], place: str | None = None) -> Iterator[Scan]:
    """Oldest first. The survey is locked only for moments, so a slow replay or pager never holds up a surveyor."""
    with Store.open(site) as store:
        last = store.db.execute("SELECT coalesce(max(seq), 0) FROM scans").fetchone()[0]
    for start in range(0, last, BATCH_SCANS):
        with Store.open(site) as store:
            wanted = "seq > ? AND seq <= ? AND NOT scans.removed AND place = coalesce(?, place)"
            end = min(start + BATCH_SCANS, last)
            batch = list(store.scans_where(wanted, start, end, place, damaged=lambda: skipped.update([DAMAGED])))
        yield from batch
