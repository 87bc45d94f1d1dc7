from __future__ import annotations

import io
import sys
from collections import Counter
from contextlib import suppress

import click

from wifiloc.agent.cli.options import LABEL, current_site
from wifiloc.agent.cli.terminal import say, show_json
from wifiloc.agent.text import listed
from wifiloc.positioning.errors import DamagedSurvey, NoSurvey


@click.command()
@click.option("--place", type=LABEL, help="Only this place.")
@click.option(
    "--format",
    "kind",
    type=click.Choice(["trace", "csv", "geojson"], case_sensitive=False),
    default="trace",
    show_default=True,
    help="A trace has a scan a line, and CSV a reading a row; `import` reads both. GeoJSON has the cells, for a map.",
)
def export(place: str | None, kind: str) -> None:
    """Write the survey to stdout.

    \b
    Example:
      wifiloc export > survey.jsonl
      wifiloc export --format csv --place office > office.csv
    """
    from wifiloc.positioning.site.export import scans_of
    from wifiloc.positioning.site.names import find_place
    from wifiloc.positioning.site.store import HOW_TO_START, Store

    site = current_site()
    if kind == "geojson":
        from wifiloc.agent.geojson import cells_geojson

        with Store.open(site) as store:
            show_json(cells_geojson(store, place and find_place(store.cells().values(), place)))
        return
    with suppress(DamagedSurvey), Store.open(site) as store:  # `scans_of` saves what it can
        place = place and find_place(store.cells().values(), place)
        if not store.counts().scans:
            raise NoSurvey(f"{site.folder} has no scans yet: {HOW_TO_START}")
    skipped: Counter[str] = Counter()
    scans = scans_of(site, skipped, place)
    if kind == "csv":
        from wifiloc.scanners.formats import long_csv

        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # whatever the locale: `import` reads nothing else
        long_csv.write(sys.stdout, scans)
    else:
        for scan in scans:
            show_json(scan)
    if skipped:
        say(f"Left out {listed(skipped)}.")
