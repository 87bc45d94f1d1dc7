"""Fitting one place, and learning from scans that its map has not seen how far to trust it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from wifiloc.positioning.dataset.levels import Floats, Mask
from wifiloc.positioning.dataset.splits import Split, fairest_split
from wifiloc.positioning.dataset.subsets import rank_in_group
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.methods.base import Arrays, HeldOut
from wifiloc.positioning.methods.radiomap.estimate import Calibration, Place
from wifiloc.positioning.methods.radiomap.mapping import fit_map
from wifiloc.positioning.methods.radiomap.score import Match

ENOUGH_CELLS = 300  # each fold costs another fit, so a large place stops after one or two
SCANS_PER_FOLD = 400  # more would only repeat the same cells

# Held-out scans come from the survey's own day and device, and meet a thinner map, so each setting is only
# pulled towards what they ask for.
CHOICES = 2 ** np.linspace(-1.5, 1.5, 25)  # for the sharpness and the certainty, times the default
TRIED_SHARPNESS = 0.5, 1.0, 2.0  # a parabola through these stands for the rest
SHARPNESS_STIFFNESS = 0.15  # the cost of a squared log step from the default, in log error
SHARPNESS_TILT = 0.03  # the gain of a log step up: scans between all the spots want sharper weights than these do
CERTAINTY_STIFFNESS = 0.02  # in Brier score
HALF_PULL_CELLS = 15  # so few held-out cells pull half as hard
LEAST_ERROR_M = 0.01  # keeps logarithms finite

RADIUS_HOLDS = 0.9  # of the true positions
RADIUS_PULL = 0.8  # the power of what they ask for
HELD_OUT_RADIUS = 1.65  # what held-out cells ask for in a place that the default radius suits
LEAST_HELD_OUT_RADIUS = 0.1  # copies of one scan would ask for none
# In a sparse survey a held-out cell leaves a wider gap than users meet; in a dense one its neighbours are near copies.
FAIR_SPACING_M = 2.5
SPACING_POWER = -0.16


class _Trial(NamedTuple):
    row: int
    place: Place
    match: Match
    between: bool  # whether it has coordinates and its whole cell was held out


def fit_place(survey: Survey, ignored: Mask) -> tuple[Arrays, HeldOut | None]:
    split = fairest_split(survey)
    trials = list(_trials(survey, split, ignored)) if split else []
    arrays, calibration, held_out = fit_map(survey, ignored), Calibration(), None
    if split and trials:
        calibration, held_out = _calibrate(survey, split, trials, arrays)
    return {**arrays, "calibration": np.array(calibration)}, held_out


def _trials(survey: Survey, split: Split, ignored: Mask) -> Iterator[_Trial]:
    for mask in split.masks(survey, ENOUGH_CELLS):
        rest = survey.take(~mask)
        if ignored[rest.ap].all():
            continue
        place = Place(fit_map(rest, ignored), survey.cells)
        between = ~np.isin(survey.cell, rest.cell) & np.isfinite(survey.xy[:, 0])
        rows = np.random.default_rng(0).permutation(np.flatnonzero(mask))
        for row in np.sort(rows[rank_in_group(survey.cell[rows]).argsort(kind="stable")[:SCANS_PER_FOLD]]).tolist():
            if match := place.map.match([survey.heard(row)]):
                yield _Trial(row, place, match, between[row])


def _calibrate(survey: Survey, split: Split, trials: list[_Trial], arrays: Arrays) -> tuple[Calibration, HeldOut]:
    default, rows = Calibration(), np.array([trial.row for trial in trials])
    between = np.array([trial.between for trial in trials])
    cells = len(np.unique(survey.cell[rows[between]]))
    trust = cells / (cells + HALF_PULL_CELLS)
    sharpness = _sharpness(survey, [trial for trial in trials if trial.between], trust) if cells else default.sharpness

    answers, points, overlaps, room_losses = [], [], [], []
    for row, place, plain, _ in trials:
        match = replace(plain, score=plain.score * sharpness)
        weights, best = place.weigh(match)
        cell, point, _ = place.estimate(match.spots, weights, place.plan.point(match, weights, best))
        answers.append(cell)
        points.append((point.x, point.y, point.spread) if point else (math.nan,) * 3)
        overlaps.append(match.overlap(best))
        if room := survey.cells[survey.cell[row]].effective_room:
            areas = place.area_weights(match.spots, weights)
            shares = place.room_shares(place.likeliest_area(areas), areas, default.certainty * CHOICES)
            room_losses.append((shares - (survey.cells[cell].effective_room == room)) ** 2)
    xy, spread = np.array(points)[:, :2], np.array(points)[:, 2]

    certainty = default.certainty
    if room_losses:
        choice = _choose(np.mean(room_losses, axis=0), CERTAINTY_STIFFNESS)
        certainty *= min(choice, 1) if split.optimistic else choice
    radius = default.radius
    ratios = (np.hypot(*(xy - survey.xy[rows]).T) / spread)[between]
    if len(ratios := ratios[np.isfinite(ratios)]):
        asked = max(float(np.quantile(ratios, RADIUS_HOLDS)), LEAST_HELD_OUT_RADIUS) / HELD_OUT_RADIUS
        spacing = float(np.median(arrays["spacing"][(arrays["spacing"] > 0) & np.isfinite(arrays["xy"][:, 0])]))
        radius *= (asked**RADIUS_PULL * (spacing / FAIR_SPACING_M) ** SPACING_POWER) ** trust
    held_out = HeldOut(split.name, bool(split.optimistic), rows, np.array(answers), xy)
    return Calibration(sharpness, radius, certainty, float(np.median(overlaps))), held_out


def _sharpness(survey: Survey, trials: list[_Trial], trust: float) -> float:
    errors = np.zeros(len(TRIED_SHARPNESS))
    for row, place, plain, _ in trials:
        for number, sharpness in enumerate(TRIED_SHARPNESS):
            match = replace(plain, score=plain.score * sharpness)
            if point := place.plan.point(match, *place.weigh(match)):
                errors[number] += math.dist((point.x, point.y), survey.xy[row])
    parabola = np.polyfit(np.log(TRIED_SHARPNESS), np.log(errors / len(trials) + LEAST_ERROR_M), 2)
    steps = np.log(CHOICES.clip(TRIED_SHARPNESS[0], TRIED_SHARPNESS[-1]))
    return _choose(trust * (np.polyval(parabola, steps) - SHARPNESS_TILT * steps), SHARPNESS_STIFFNESS)


def _choose(losses: Floats, stiffness: float) -> float:
    return float(CHOICES[(losses + stiffness * np.log(CHOICES) ** 2).argmin()])
