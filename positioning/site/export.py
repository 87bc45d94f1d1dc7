"""Reading every scan out of a survey, even a damaged one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from wifiloc.positioning.errors import DamagedSurvey
from wifiloc.positioning.scan import Scan
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.queries import last_scan_number
from wifiloc.positioning.site.schema import PAGE_BYTES
from wifiloc.positioning.site.store import Store

DAMAGED = "damaged scans"
LOST_CELLS = "descriptions of cells (coordinates, floor and room)"
LOST_APS = "names of APs (each is now called lost-N)"
BATCH_SCANS = 5000

_WANTED = "seq > ? AND seq <= ? AND NOT scans.removed AND place = coalesce(?, place)"


def scans_of(site: Site, skipped: Counter[str], place: str | None = None) -> Iterator[Scan]:
    """Oldest first. The survey is locked only for moments, so a slow replay or pager never holds up a surveyor."""
    done = 0
    try:
        with Store.open(site) as store:
            last = last_scan_number(store)
        if site.survey_path.stat().st_size % PAGE_BYTES:  # SQLite would read zeros for what is missing
            raise DamagedSurvey(f"{site.survey_path} is cut short")
        while done < last:
            with Store.open(site) as store:
                batch = list(store.scans_where(_WANTED, done, end := min(done + BATCH_SCANS, last), place))
            yield from batch
            done = end
    except DamagedSurvey as error:
        from wifiloc.positioning.site.salvage import salvaged

        with salvaged(site) as (store, lost):
            if not (last := last_scan_number(store)):
                raise DamagedSurvey(f"{site.survey_path} is damaged, and no scan is left in it") from error
            skipped += Counter({DAMAGED: lost.scans, LOST_CELLS: lost.cells, LOST_APS: lost.aps})
            yield from store.scans_where(_WANTED, done, last, place, damaged=lambda: skipped.update([DAMAGED]))
