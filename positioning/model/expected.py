"""The accuracy to expect, from survey scans that a fit had not seen."""

from __future__ import annotations

import math

from msgspec.structs import replace

from wifiloc.positioning.dataset.scoring import Grader, accuracy_of
from wifiloc.positioning.dataset.splits import FEWEST_CELLS, FEWEST_SCANS, takes_its_room
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.dataset.trials import truth_of
from wifiloc.positioning.methods.base import HeldOut
from wifiloc.positioning.model.summary import Expected

FIGURES = "mean_error", "median_error", "p90_error", "right_room", "right_floor"


def expected_accuracy(survey: Survey, held_out: HeldOut) -> Expected | None:
    """None where it would say nothing, as with one cell, which is always the answer."""
    cells = survey.cells
    if not len(held_out.rows) or len(cells) < 2:
        return None
    grader, grades, lost_room = Grader(cells), [], takes_its_room(survey)
    for row, answer, (x, y) in zip(held_out.rows.tolist(), held_out.cell.tolist(), held_out.xy.tolist(), strict=True):
        grade = grader.grade(cells[answer].fix() if math.isnan(x) else cells[answer].fix(x, y), truth_of(survey, row))
        grades.append(grade._replace(room=None) if lost_room[survey.cell[row]] else grade)
    found = accuracy_of(grades)
    # Among a few spots, scans of the surveyed visits are found exactly, which says nothing of the ground between.
    if sum(cell.x is not None for cell in cells) < (FEWEST_CELLS if held_out.optimistic else 2):
        found = replace(found, mean_error=None, median_error=None, p90_error=None)
    figures = {name: getattr(found, name) for name in FIGURES if getattr(found, name) is not None}
    return (
        Expected(split=held_out.split, optimistic=held_out.optimistic, scans=len(grades), **figures)
        if figures
        else None
    )


def why_no_estimate(survey: Survey, expected: Expected | None) -> str | None:
    """A sentence, if the error in metres or all of the estimate is missing."""
    spots = sum(cell.x is not None for cell in survey.cells)
    if expected and (expected.mean_error is not None or spots < 2):
        return None
    if len(survey.cells) < 2:
        return "Accuracy is not known yet: with one cell, that is always the answer."
    if 2 <= spots < FEWEST_CELLS:
        return f"No estimate in metres yet: that takes {FEWEST_CELLS} surveyed spots on a floor, and there are {spots}."
    return f"Accuracy is not known yet: that takes cells with {FEWEST_SCANS} scans or more, to hold some out."
