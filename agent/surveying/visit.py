"""One stay at one cell."""

from __future__ import annotations

import secrets
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from typing import NamedTuple

from wifiloc.agent.settings import Settings
from wifiloc.positioning.cell import UNNAMED_PLACE, Cell
from wifiloc.positioning.errors import NoSurvey
from wifiloc.positioning.scan import Scan
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.intake import add_scans, labelled
from wifiloc.positioning.site.queries import last_scan
from wifiloc.positioning.site.store import Store
from wifiloc.positioning.site.undo import undoable
from wifiloc.positioning.surveying.scan_faults import PATIENCE_SCANS, RadioWatch
from wifiloc.positioning.surveying.stop_rule import Enough
from wifiloc.positioning.surveying.wrong_cell import Lookalikes, latest_scans


class Step(NamedTuple):
    """What became of one scan."""

    saved: bool  # it is on disk
    kept: int  # scans saved in this visit so far
    target: int  # how many the visit now expects to need; it is over when `kept` gets there
    aps: int  # how many APs the scan heard
    warning: str | None  # a sentence for the user; each comes once
    visit: str
    doubted: bool  # a warning has said that this may not be the cell


def survey_cell(
    settings: Settings, cell: Cell, scans: Iterable[Scan], *, count: int | None = None, live: bool = True
) -> Iterator[Step]:
    """Save `count` scans in a cell, or as many as are worth their time. It blocks, and yields after each scan.

    To stop early, stop iterating or end `scans`: what was saved stays. `naming.cell_to_survey` makes the cell, and
    `live` is the source's. A radio that stays deaf or frozen raises WifilocError. It does not train.
    """
    visit, kept, enough = new_visit(), 0, Enough(cell)
    with Store.open(Site(settings.site), create=True) as store:
        radio = RadioWatch(live=live)
        last = last_scan(store, settings.device)
        if last and (last.place or UNNAMED_PLACE, last.cell) != (cell.place, cell.name):
            radio.moved_since(last)
        doubt = _Doubt(store, cell)
        for heard in scans if live else _first_lap(scans):
            scan = heard.without_opted_out(settings.allow_nomap)
            saved, warning = radio.judge(scan)
            if saved:
                with nullcontext() if kept else undoable(store, f"the visit to cell {cell.label}", visit=visit):
                    tally = add_scans(store, [labelled(heard, cell, visit)], allow_nomap=settings.allow_nomap)
                saved = bool(tally.added)
            if saved:
                kept += 1
                enough.add(scan)
                warning = warning or doubt.about(scan)
            target = count or max(enough.target, kept)
            yield Step(saved, kept, target, len(scan.aps), warning, visit, doubt.raised)
            if kept >= target:
                return


def new_visit() -> str:
    return secrets.token_hex(8)


def _first_lap(scans: Iterable[Scan]) -> Iterator[Scan]:
    """A recording that loops has nothing new once all of it has come round again."""
    seen: set[str] = set()
    repeats = 0
    for scan in scans:
        identity = scan.id or scan.derived_id()
        repeats = repeats + 1 if identity in seen else 0
        if repeats > len(seen) + PATIENCE_SCANS:
            return
        seen.add(identity)
        yield scan


class _Doubt:
    """Whether the user is where they say."""

    def __init__(self, store: Store, cell: Cell) -> None:
        self._cell = cell
        self._scans = 0
        self.raised = False
        self._lookalikes: Lookalikes | None
        try:
            self._lookalikes = Lookalikes(latest_scans(store), cell)
        except NoSurvey:
            self._lookalikes = None

    def about(self, scan: Scan) -> str | None:
        if self.raised or self._lookalikes is None:
            return None
        cell, warning = self._cell, None
        self._scans += 1
        if other := self._lookalikes.add(scan):
            warning = f"This sounds like cell {other.label}{_how_far(cell, other)}, not like {cell.label}."
        elif self._scans > 1 and self._lookalikes.nothing_in_common:
            warning = f"None of the APs that cell {cell.label} had before is heard here. Is this another place?"
        self.raised = warning is not None
        return warning


def _how_far(cell: Cell, other: Cell) -> str:
    if other.floor not in (None, cell.floor):
        return f" on floor {other.floor}"
    return f", {metres:.0f} m away" if (metres := cell.distance(other)) else ""
