"""One stay at one cell."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from contextlib import nullcontext
from itertools import chain, islice
from typing import NamedTuple

from msgspec.structs import replace

from wifiloc.agent.settings import Settings
from wifiloc.positioning.cell import UNNAMED_PLACE, Cell
from wifiloc.positioning.scan import Scan
from wifiloc.positioning.site.coverage import visits
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.intake import Intake, add_scans, labelled, new_visit
from wifiloc.positioning.site.names import match_cell, place_for
from wifiloc.positioning.site.queries import last_scan, renamed_to
from wifiloc.positioning.site.store import Store
from wifiloc.positioning.site.undo import undoable
from wifiloc.positioning.surveying.scan_faults import PATIENCE_SCANS, RadioWatch
from wifiloc.positioning.surveying.second_building import KnownAps, SecondBuilding
from wifiloc.positioning.surveying.stop_rule import StopRule
from wifiloc.positioning.surveying.wrong_cell import Doubt

DOUBTED_SCANS = 2  # one scan may have missed the APs that the survey knows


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
    settings: Settings,
    cell: Cell,
    scans: Iterable[Scan],
    *,
    count: int | None = None,
    live: bool = True,
    same_place: bool = False,
) -> Iterator[Step]:
    """Save `count` scans in a cell, or as many as are worth their time. It blocks, and yields after each scan.

    To stop early, stop iterating or end `scans`: what was saved stays. `names.cell_to_survey` makes the cell, and
    `live` is the source's. A radio that stays deaf or frozen raises WifilocError. It does not train.

    Scans from another building raise SecondBuilding before any is saved. To go on, call this again with `same_place` or
    another cell, and with the error's scans first.
    """
    visit, kept, stop_rule = new_visit(), 0, StopRule(cell)
    with Store.open(Site(settings.site), create=True) as store:
        radio = RadioWatch(live=live)
        last = last_scan(store, settings.device)
        if last and (last.place or UNNAMED_PLACE, last.cell) != (cell.place, cell.name):
            radio.moved_since(last)
        doubt = Doubt(store, cell)
        reuses_old_name = renamed_to(store, cell) is not None
        scans = iter(scans) if live else _first_lap(scans)
        for heard in scans if same_place else chain(_opening_scans(store, cell, scans, settings.allow_nomap), scans):
            scan = heard.without_opted_out(settings.allow_nomap)
            saved, warning = radio.judge(scan)
            if kept or not reuses_old_name:  # another command may have renamed the cell meanwhile
                cell = renamed_to(store, cell) or cell
            if saved and not kept:
                KnownAps(store).refuse_second_name(cell, {ap.bssid for ap in scan.aps})
            if saved:
                with nullcontext() if kept else undoable(store, f"the visit to cell {cell.label}", visit=visit):
                    tally = add_scans(store, [labelled(heard, cell, visit)], allow_nomap=settings.allow_nomap)
                saved = bool(tally.added)
            if saved:
                kept += 1
                stop_rule.add(scan)
                warning = warning or doubt.about(scan)
            target = count or max(stop_rule.target, kept)
            yield Step(saved, kept, target, len(scan.aps), warning, visit, doubt.raised)
            if kept >= target:
                return


def cell_in_place(settings: Settings, cell: Cell, place: str) -> Cell:
    """The cell of the same name in another place, which may be new."""
    with Store.open(Site(settings.site)) as store:
        cells = store.cells().values()
    return match_cell(cells, cell.name, place) or replace(cell, place=place_for(cells, place))


def set_aside(settings: Settings, cell: Cell, scans: Iterable[Scan]) -> int:
    """Store scans as a removed visit, which nothing trains on and `cells restore` brings back. Returns its number."""
    visit = new_visit()
    with Store.open(Site(settings.site)) as store, store.writing(outdates_model=False):
        intake = Intake(store, settings.allow_nomap)
        for scan in scans:
            intake.add(labelled(scan, cell, visit), removed=True)
        return next((one.number for one in visits(store, removed=True) if one.id == visit), 0)


def _opening_scans(store: Store, cell: Cell, scans: Iterator[Scan], allow_nomap: Collection[str]) -> list[Scan]:
    """The first scan, or the first few if it takes more to know the building."""
    known, taken, objection = KnownAps(store), [], None
    for scan in islice(scans, DOUBTED_SCANS):
        taken.append(scan)
        heard = {ap.bssid for one in taken for ap in one.without_opted_out(allow_nomap).fresh()}
        if heard and not (objection := known.objection(cell, heard)):
            break
    if objection:
        raise SecondBuilding(objection, taken)
    return taken


def _first_lap(scans: Iterable[Scan]) -> Iterator[Scan]:
    """A recording that loops has nothing new once all of it has come round again."""
    seen: set[str] = set()
    repeats = 0
    for scan in scans:
        identity = scan.identity()
        repeats = repeats + 1 if identity in seen else 0
        if repeats > len(seen) + PATIENCE_SCANS:
            return
        seen.add(identity)
        yield scan
