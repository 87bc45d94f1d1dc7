"""The site as the page shows it."""

from __future__ import annotations

from contextlib import suppress

import msgspec
from msgspec import Struct

from wifiloc.agent.text import describe_accuracy
from wifiloc.agent.web.pictures import MAX_UPLOAD_BYTES
from wifiloc.agent.web.requests import OnFloor
from wifiloc.positioning.cell import Cell
from wifiloc.positioning.errors import NoModel, NoSurvey, WifilocError
from wifiloc.positioning.model.status import is_behind
from wifiloc.positioning.model.summary import Suggestion, read_summary
from wifiloc.positioning.site import floorplans, undo
from wifiloc.positioning.site.coverage import coverage, unfinished, visits
from wifiloc.positioning.site.floorplans import FloorPlan
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.store import Store


class LastChange(Struct):
    """What Undo would take back."""

    id: int
    what: str
    visit: str | None
    scans_since: bool
    scans: int  # that undoing it takes out


class View(Struct):
    added_floors: list[OnFloor]  # on the page, in this run; they may have no cell or plan yet
    cells: list[tuple[Cell, int, str]] = []  # each with its number of scans and its state of coverage
    plans: list[FloorPlan] = []
    change: LastChange | None = None
    trained: bool = False  # there is a model
    untrained: bool = False  # the survey has scans that the model has not seen
    remarks: list[str] = []  # on the model's accuracy
    advice: list[Suggestion] = []  # best first
    max_upload_bytes: int = MAX_UPLOAD_BYTES


def view_json(site: Site, added_floors: list[OnFloor]) -> bytes:
    view = View(added_floors, untrained=is_behind(site))
    with suppress(NoSurvey), Store.open(site) as store, store.reading():
        left = set(unfinished(store))  # so that the page's count agrees with its Next button
        view.cells = [(one.cell, one.scans, one.state if one.cell in left else "surveyed") for one in coverage(store)]
        view.plans, view.change = list(floorplans.plans(store).values()), _last_change(store)
    with suppress(NoModel):
        summary, view.trained = read_summary(site.model_path), True
        view.remarks = [f"Expect: {describe_accuracy(summary.expected)}."] if summary.expected else []
        view.remarks += summary.remarks
        view.advice = [] if view.untrained else summary.marks
    return msgspec.json.encode(view)


def _last_change(store: Store) -> LastChange | None:
    try:
        change = undo.last_change(store)
    except WifilocError:
        return None
    scans = sum(one.scans for one in visits(store) if one.id == change.visit) if change.visit else change.imported
    return LastChange(change.id, change.what, change.visit, change.scans_since, scans)


def stamp(site: Site) -> list[tuple[int, int]]:
    """It differs once the survey or the model has been written to."""
    stamps = []
    for path in (site.survey_path, site.model_path):
        with suppress(OSError):
            file = path.stat()
            stamps.append((file.st_ctime_ns, file.st_size))
    return stamps
