from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import click
from msgspec.structs import replace

from wifiloc.agent.cli.options import LABEL, current_settings
from wifiloc.agent.cli.sources import quality_scale_option
from wifiloc.agent.cli.terminal import say
from wifiloc.agent.text import count
from wifiloc.positioning.errors import BadInput
from wifiloc.positioning.scan import Scan
from wifiloc.positioning.site import Site


@click.command("import")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="FILE...")
@click.option("--cell", type=LABEL, help="Put every scan in this cell.")
@click.option("--place", type=LABEL, help="Put every scan in this place.")
@quality_scale_option
def import_(files: tuple[Path, ...], cell: str | None, place: str | None, quality_scale: str | None) -> None:
    """Add surveys from files or from another site.

    \b
    Example:
      wifiloc import office.jsonl --place office
    """
    from wifiloc.positioning.intake import add_scans
    from wifiloc.positioning.store import Store
    from wifiloc.scanners.formats import ReadOptions, ScanFile

    def labelled(file: ScanFile) -> Iterator[Scan]:
        for scan in file:
            if scan.aps and not (cell or scan.cell or scan.x is not None):
                raise BadInput(f"{file.where}: the scan has neither a cell nor coordinates; name the cell with --cell")
            yield replace(scan, cell=cell or scan.cell, place=place or scan.place)

    settings = current_settings()
    with Store.open(Site(settings.site), create=True) as store, store.writing():
        readers = [ScanFile(path, ReadOptions(quality_scale=quality_scale), ids=True) for path in files]
        tallies = [add_scans(store, labelled(file), allow_nomap=settings.allow_nomap) for file in readers]
    for file, tally in zip(readers, tallies, strict=True):
        say(f"{file.path}: added {count(tally.added, 'scan')} in {count(len(tally.cells), 'cell')}.")
