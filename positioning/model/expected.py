"""The accuracy to expect, from survey scans that a fit had not seen."""

from __future__ import annotations

import numpy as np

from wifiloc.positioning.dataset.splits import FEWEST_CELLS
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.methods.base import HeldOut
from wifiloc.positioning.model.summary import Expected


def expected_accuracy(survey: Survey, held_out: HeldOut) -> Expected | None:
    """None where it would say nothing, as with one cell, which is always the answer."""
    if not len(held_out.rows) or len(survey.cells) < 2:
        return None
    expected = Expected(split=held_out.split, optimistic=held_out.optimistic, scans=len(held_out.rows))
    # Among a few spots, scans of the surveyed visits are found exactly, which says nothing of the ground between.
    fewest = FEWEST_CELLS if held_out.optimistic else 2
    if len(errors := held_out.errors(survey)[1]) and sum(cell.x is not None for cell in survey.cells) >= fewest:
        expected.mean_error = float(errors.mean())
        expected.median_error, expected.p90_error = np.quantile(errors, [0.5, 0.9]).tolist()
    cells = survey.cells
    pairs = [
        (cells[true], cells[answer]) for true, answer in zip(survey.cell[held_out.rows], held_out.cell, strict=True)
    ]
    if rooms := [(a.place, a.effective_room) == (b.place, b.effective_room) for a, b in pairs if a.effective_room]:
        expected.right_room = float(np.mean(rooms))
    if len({cell.floor for cell in cells} - {None}) > 1:
        floors = [(a.place, a.floor) == (b.place, b.floor) for a, b in pairs if a.floor is not None]
        expected.right_floor = float(np.mean(floors)) if floors else None
    figures = expected.mean_error, expected.right_room, expected.right_floor
    return expected if any(figure is not None for figure in figures) else None
