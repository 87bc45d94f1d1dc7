"""What there is to say about a site. Nothing here changes it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.errors import NoSurvey, WifilocError
from wifiloc.positioning.methods.base import HeldOut
from wifiloc.positioning.model.confusions import Confusion, confusions
from wifiloc.positioning.model.training import Trained, fit_site
from wifiloc.positioning.site import floorplans
from wifiloc.positioning.site.coverage import Coverage, coverage
from wifiloc.positioning.site.floorplans import FloorPlan
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.store import HOW_TO_START, Store

PICTURE_BUDGET_BYTES = 6 << 20  # the report should still go by e-mail; further floors are drawn without their plan


@dataclass
class Findings:
    coverage: list[Coverage]
    pictures: dict[tuple[str, int | None], tuple[FloorPlan, bytes]]  # by place and floor
    survey: Survey | None = None  # None while cells are only planned
    trained: Trained | None = None
    problem: str | None = None  # why nothing could be fitted

    @property
    def held_out(self) -> HeldOut | None:
        return self.trained.held_out if self.trained else None

    @cached_property
    def confusions(self) -> list[Confusion]:
        return confusions(self.survey, self.held_out) if self.survey else []

    @cached_property
    def errors(self) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        """The cell numbers and the errors, in metres, of the held-out scans. Empty without an estimate in metres."""
        trained, held_out = self.trained, self.held_out
        expected = trained.model.summary.expected if trained else None
        if not (trained and held_out and expected and expected.mean_error is not None):
            return np.empty(0, np.int32), np.empty(0)
        return held_out.errors(trained.survey)

    @cached_property
    def cell_errors(self) -> dict[Cell, float]:
        """A cell that was found by other scans of its only visit had no fair test, and is left out."""
        if (survey := self.survey) is None or (held_out := self.held_out) is None:
            return {}
        visits = np.bincount(np.unique(np.column_stack((survey.cell, survey.visit)), axis=0)[:, 0])
        found_itself = held_out.cell[held_out.cell == survey.cell[held_out.rows]]
        cells, metres = self.errors
        tried, total = np.bincount(cells), np.bincount(cells, metres)
        fair = np.setdiff1d(cells, found_itself[visits[found_itself] == 1])
        return {survey.cells[number]: float(total[number] / tried[number]) for number in fair.tolist()}


def study(site: Site) -> Findings:
    """Fits the survey as it is now, by the site's own recipe."""
    with Store.open(site) as store:
        with store.reading():
            findings = Findings(coverage(store), _pictures(store))
        if not findings.coverage:
            raise NoSurvey(f"the survey has no cells yet: {HOW_TO_START}")
        try:
            findings.trained = fit_site(store)
            findings.survey = findings.trained.survey
        except NoSurvey as error:
            findings.problem = str(error)
        except WifilocError as error:
            findings.survey, findings.problem = Survey.load(store), str(error)
    return findings


def _pictures(store: Store) -> dict[tuple[str, int | None], tuple[FloorPlan, bytes]]:
    pictures, budget = {}, PICTURE_BUDGET_BYTES
    for key, plan in floorplans.plans(store).items():
        if plan.placement and (image := floorplans.picture(store, plan.picture)) and len(image) <= budget:
            pictures[key] = plan, image
            budget -= len(image)
    return pictures
