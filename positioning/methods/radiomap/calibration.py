"""Fitting one place, and learning from scans that its map has not seen how far to trust it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

import numpy as np

from wifiloc.positioning.dataset.levels import Floats, Mask
from wifiloc.positioning.dataset.splits import Split, fairest_split, takes_its_room
from wifiloc.positioning.dataset.subsets import even_rows
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.methods.base import Arrays, HeldOut
from wifiloc.positioning.methods.radiomap.estimate import Calibration, Place
from wifiloc.positioning.methods.radiomap.mapping import fit_map
from wifiloc.positioning.methods.radiomap.tuning import Tuning

ENOUGH_CELLS = 300  # each fold costs another fit, so a large place stops after one or two
SCANS_PER_FOLD = 400  # more would only repeat the same cells
RADIUS_HOLDS = 0.9  # of the true positions
LEAST_RATIO = 0.1  # of error to spread; copies of one scan would ask for no radius at all
USUAL_SPACING_M = 2.5  # of a survey's spots
HALF_PULL_CELLS = 15  # so few held-out cells pull half as hard


class _Answer(NamedTuple):
    """To one held-out scan."""

    row: int
    cell: int
    x: float
    y: float
    spread: float  # NaN unless it has coordinates and its whole cell was held out
    overlap: float


def fit_place(survey: Survey, ignored: Mask, tuning: Tuning) -> tuple[Arrays, HeldOut | None]:
    arrays, calibration, held_out = fit_map(survey, ignored, tuning), Calibration(), None
    if (split := fairest_split(survey)) and (answers := list(_answers(survey, split, ignored, tuning))):
        row, cell, x, y, spread, overlap = map(np.array, zip(*answers, strict=True))
        held_out = HeldOut(split.name, bool(split.optimistic), row, cell, np.column_stack([x, y]))
        radius = _radius(survey, held_out, spread, usual_spacing(arrays), tuning)
        calibration = Calibration(radius, _right_room(survey, held_out), float(np.median(overlap)))
    return {**arrays, "calibration": np.array(calibration)}, held_out


def _answers(survey: Survey, split: Split, ignored: Mask, tuning: Tuning) -> Iterator[_Answer]:
    for mask in split.masks(survey, ENOUGH_CELLS):
        rest = survey.take(~mask)
        if ignored[rest.ap].all():
            continue
        place = Place(fit_map(rest, ignored, tuning), survey.cells, tuning)
        between = ~np.isin(survey.cell, rest.cell) & np.isfinite(survey.xy[:, 0])
        for row in np.flatnonzero(mask)[even_rows(survey.cell[mask], SCANS_PER_FOLD)].tolist():
            if match := place.map.match([survey.heard(row)]):
                weights, best = place.weigh(match)
                cell, point, _ = place.estimate(match.spots, weights, place.ground.point(match, weights, best))
                x, y = (point.x, point.y) if point else (math.nan, math.nan)
                spread = point.spread if point and between[row] else math.nan
                yield _Answer(row, cell, x, y, spread, match.fit_at(best)[1])


def _right_room(survey: Survey, held_out: HeldOut) -> float:
    rooms, lost = [cell.effective_room for cell in survey.cells], takes_its_room(survey)
    pairs = zip(survey.cell[held_out.rows].tolist(), held_out.cell.tolist(), strict=True)
    return fmean([rooms[true] == rooms[answer] for true, answer in pairs if rooms[true] and not lost[true]] or [1])


def usual_spacing(arrays: Arrays) -> float:
    spacing = arrays["spacing"][(arrays["spacing"] > 0) & np.isfinite(arrays["xy"][:, 0])]
    return float(np.median(spacing)) if len(spacing) else USUAL_SPACING_M


def _radius(survey: Survey, held_out: HeldOut, spread: Floats, spacing: float, tuning: Tuning) -> float:
    """Held-out scans share the survey's day and device and meet a thinner map, so they only pull at the default."""
    default, placed = Calibration().radius, np.isfinite(spread)
    if not placed.any():
        return default
    ratios = (np.hypot(*(held_out.xy - survey.xy[held_out.rows]).T) / spread)[placed]
    asked = max(float(np.quantile(ratios, RADIUS_HOLDS)), LEAST_RATIO) / tuning.held_out_radius
    cells = len(np.unique(survey.cell[held_out.rows[placed]]))
    pulled = asked**tuning.radius_pull * (spacing / USUAL_SPACING_M) ** tuning.spacing_power
    return float(default * pulled ** (cells / (cells + HALF_PULL_CELLS)))
