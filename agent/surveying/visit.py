"""One stay at one cell."""

from __future__ import annotations

import secrets
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from wifiloc.agent.settings import Settings
from wifiloc.agent.surveying.radio_watch import RadioWatch
from wifiloc.positioning.cell import Cell
from wifiloc.positioning.intake import add_scans
from wifiloc.positioning.scan import Scan
from wifiloc.positioning.site import Site
from wifiloc.positioning.store import Store

MOVE_AROUND = "Walk slowly around the room while it scans, and pause where the device will be used."


class Step(NamedTuple):
    """What became of one scan."""

    saved: bool  # it is on disk
    kept: int  # scans saved in this visit so far
    target: int  # how many the visit now expects to need; it is over when `kept` gets there
    aps: int  # how many APs the scan heard
    warning: str | None  # a sentence for the user; each comes once
    visit: str


def survey_cell(
    settings: Settings, cell: Cell, scans: Iterable[Scan], *, count: int | None = None, live: bool = True
) -> Iterator[Step]:
    """Save `count` scans in a cell, or as many as are worth their time. It blocks, and yields after each scan.

    To stop early, stop iterating or end `scans`: what was saved stays. `naming.cell_to_survey` makes the cell, and
    `live` is the source's. A radio that stays deaf or frozen raises WifilocError. It does not train.
    """
    visit, kept, target = secrets.token_hex(8), 0, count or 8
    with Store.open(Site(settings.site), create=True) as store:
        radio = RadioWatch(live=live)
        for heard in scans:
            usable, warning = radio.judge(heard.without_opted_out(settings.allow_nomap))
            saved = False
            if usable:
                saved = bool(add_scans(store, [labelled(heard, cell, visit)], allow_nomap=settings.allow_nomap).added)
            kept += saved
            yield Step(saved, kept, target, len(heard.aps), warning, visit)
            if kept >= target:
                return


def labelled(scan: Scan, cell: Cell, visit: str) -> Scan:
    return replace(
        scan,
        visit=visit,
        place=cell.place or None,
        cell=cell.name,
        x=cell.x,
        y=cell.y,
        floor=cell.floor,
        room=cell.room,
    )
