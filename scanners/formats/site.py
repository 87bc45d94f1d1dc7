"""Another site's survey, as a source of scans."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from wifiloc.positioning.scan import Scan
from wifiloc.positioning.site.folder import Site

NAME = "wifiloc site"
SQLITE_MAGIC = b"SQLite format 3\0"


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


def scans_of(site: Site, skipped: Counter[str]) -> Iterator[Scan]:
    from wifiloc.positioning.site import export  # other formats need no SQLite

    return export.scans_of(site, skipped)
