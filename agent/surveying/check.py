"""One check: scan at a known cell, judge the answer, and keep the scans."""

from __future__ import annotations

from collections.abc import Callable, Collection
from contextlib import suppress
from typing import NamedTuple

from wifiloc.agent.sources import Source
from wifiloc.positioning.cell import Cell
from wifiloc.positioning.errors import NoSurvey
from wifiloc.positioning.model.model import Model
from wifiloc.positioning.position import Position
from wifiloc.positioning.scan import Scan
from wifiloc.positioning.site.queries import is_stored
from wifiloc.positioning.site.store import Store
from wifiloc.positioning.surveying import checks
from wifiloc.positioning.surveying.scan_faults import RadioWatch
from wifiloc.positioning.surveying.wrong_cell import Lookalikes, latest_scans


class Checked(NamedTuple):
    check: checks.Check
    position: Position
    kept: int  # scans that were new to the site
    lookalike: Cell | None  # a distant cell that the scans sound like, if the answer was wrong


def take_scans(
    store: Store, source: Source, number: int, allow_nomap: Collection[str], report: Callable[[int, str | None], None]
) -> list[Scan]:
    """Scans that are new to the site or, if a recording has none, known ones. `report` gets the count and a warning."""
    new: list[Scan] = []
    known: list[Scan] = []
    radio = RadioWatch(live=source.live)
    for scan in source.scans:
        usable, warning = radio.judge(scan.without_opted_out(allow_nomap))
        if usable and len(pile := known if is_stored(store, scan) else new) < number:
            pile.append(scan)
        report(len(new), warning)
        if len(new) == number:
            break
    if not (new or known):
        raise source.gave_no_scans()
    return new or known


def check_cell(store: Store, model: Model, cell: Cell, scans: list[Scan], allow_nomap: Collection[str]) -> Checked:
    position, lookalike = model.locate(scans), None
    check = checks.judge(position, cell)
    if not check.is_right(checks.threshold_of(store, model.summary)):
        with suppress(NoSurvey):
            *_, lookalike = map(Lookalikes(latest_scans(store), cell).add, scans)
    check.doubted = lookalike is not None
    return Checked(check, position, checks.keep(store, check, scans, allow_nomap), lookalike)
