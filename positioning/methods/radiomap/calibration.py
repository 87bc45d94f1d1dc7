"""Fitting one place, and learning from scans that its map has not seen how far to trust it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wifiloc.positioning.evaluation.splits import Split, fairest_split
from wifiloc.positioning.levels import Floats, Mask
from wifiloc.positioning.methods.base import Arrays, HeldOut
from wifiloc.positioning.methods.radiomap.mapping import fit_map
from wifiloc.positioning.methods.radiomap.place import Calibration, Place
from wifiloc.positioning.methods.radiomap.placemap import Match
from wifiloc.positioning.subsets import rank_in_group
from wifiloc.positioning.survey import Survey

ENOUGH_CELLS = 300  # each fold costs another fit, so a large place stops after one or two
SCANS_PER_FOLD = 400
CHOICES = 2 ** np.linspace(-1.5, 1.5, 13)  # for the sharpness and the certainty, times the default
# Held-out scans come from the survey's own day and device, and meet a thinner map, so each setting is only
# pulled towards what they ask for. The first two are the costs of a squared log step from the default.
SHARPNESS_STIFFNESS = 0.1
CERTAINTY_STIFFNESS = 0.02
RADIUS_PULL = 0.7
HALF_PULL_CELLS = 15  # so few held-out cells pull half as hard
RADIUS_HOLDS = 0.9
HELD_OUT_RADIUS = 1.65  # what held-out cells ask for in a place that the default radius suits


class _Trial(NamedTuple):
    row: int
    place: Place
    match: Match
    between: bool  # whether it has coordinates and its whole cell was held out


def fit_place(survey: Survey, ignored: Mask) -> tuple[Arrays, HeldOut | None]:
    split = fairest_split(survey)
    trials = list(_trials(survey, split, ignored)) if split else []
    calibration, held_out = Calibration(), None
    if split and trials:
        calibration, held_out = _calibrate(survey, split, trials)
    return {**fit_map(survey, ignored), "calibration": np.array(calibration)}, held_out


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


def _calibrate(survey: Survey, split: Split, trials: list[_Trial]) -> tuple[Calibration, HeldOut]:
    default, rows = Calibration(), np.array([trial.row for trial in trials])
    between = np.array([trial.between for trial in trials])
    cells = len(np.unique(survey.cell[rows[between]]))
    trust = cells / (cells + HALF_PULL_CELLS)

    sharpness = default.sharpness
    if cells:
        errors = np.mean([_errors(trial, survey.xy[trial.row]) for trial in trials if trial.between], axis=0)
        sharpness *= _choose(trust * np.log(errors + 0.01), SHARPNESS_STIFFNESS)

    estimates, overlaps, room_losses = [], [], []
    for row, place, match, _ in trials:
        place.calibration = Calibration(sharpness)
        weights, best = place.weigh(match)
        estimates.append(estimate := place.estimate(match.spots, weights))
        overlaps.append(match.overlap(best))
        if room := survey.cells[survey.cell[row]].effective_room:
            right = survey.cells[estimate.cell].effective_room == room
            areas = place.area_weights(match.spots, weights)
            shares = place.room_shares(place.likeliest_area(areas), areas, default.certainty * CHOICES)
            room_losses.append((shares - right) ** 2)
    cell, x, y, spread, _ = np.array(estimates).T
    xy = np.column_stack([x, y])

    certainty = default.certainty
    if room_losses:
        choice = _choose(np.mean(room_losses, axis=0), CERTAINTY_STIFFNESS)
        certainty *= min(choice, 1) if split.optimistic else choice
    radius = default.radius
    ratios = (np.hypot(*(xy - survey.xy[rows]).T) / spread)[between]
    if len(ratios := ratios[np.isfinite(ratios)]):
        radius *= (max(float(np.quantile(ratios, RADIUS_HOLDS)), 0.1) / HELD_OUT_RADIUS) ** (RADIUS_PULL * trust)
    held_out = HeldOut(split.name, bool(split.optimistic), rows, cell.astype(np.intp), xy)
    return Calibration(sharpness, radius, certainty, float(np.median(overlaps))), held_out


def _errors(trial: _Trial, truth: Floats) -> Floats:
    """Metres from the mean of the spots to the truth, for each choice of sharpness."""
    place, match = trial.place, trial.match
    spots = slice(None) if match.spots is None else match.spots
    mapped = np.isfinite(place.xy[spots, 0])
    if not mapped.any():
        return np.zeros(len(CHOICES))
    scores = np.outer(CHOICES, match.score[mapped]) + place.prior[spots][mapped]
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    errors: Floats = np.hypot(*(weights @ (place.xy[spots][mapped] - truth)).T) / weights.sum(axis=1)
    return errors


def _choose(losses: Floats, stiffness: float) -> float:
    return float(CHOICES[(losses + stiffness * np.log(CHOICES) ** 2).argmin()])
