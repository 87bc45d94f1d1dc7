"""The site as the page shows it."""

from __future__ import annotations

from contextlib import suppress

import msgspec
from msgspec import Struct

from wifiloc.agent.text import describe_accuracy
from wifiloc.agent.web.pictures import MAX_UPLOAD_BYTES
from wifiloc.positioning.cell import Cell
from wifiloc.positioning.errors import NoModel, NoSurvey
from wifiloc.positioning.model.status import is_behind
from wifiloc.positioning.model.summary import read_summary
from wifiloc.positioning.site import floorplans
from wifiloc.positioning.site.coverage import coverage, unfinished
from wifiloc.positioning.site.floorplans import FloorPlan
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.store import Store


class View(Struct):
    cells: list[tuple[Cell, int, str]] = []  # each with its number of scans and its state of coverage
    plans: list[FloorPlan] = []
    accuracy: str | None = None
    untrained: bool = False  # the survey has scans that the model has not seen
    max_upload_bytes: int = MAX_UPLOAD_BYTES


def view_json(site: Site) -> bytes:
    view = View(untrained=is_behind(site))
    with suppress(NoSurvey), Store.open(site) as store, store.reading():
        left = set(unfinished(store))  # so that the page's count agrees with its Next button
        view.cells = [(one.cell, one.scans, one.state if one.cell in left else "surveyed") for one in coverage(store)]
        view.plans = list(floorplans.plans(store).values())
    with suppress(NoModel):
        summary = read_summary(site.model_path)
        view.accuracy = describe_accuracy(summary.expected) if summary.expected else None
    return msgspec.json.encode(view)


def stamp(site: Site) -> list[tuple[int, int]]:
    """It differs once the survey or the model has been written to."""
    stamps = []
    for path in (site.survey_path, site.model_path):
        with suppress(OSError):
            file = path.stat()
            stamps.append((file.st_ctime_ns, file.st_size))
    return stamps
