"""Train several variants on the same trials, and locate the same scans with each, as `locate` would."""

from __future__ import annotations

import io
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wifiloc.positioning.dataset.scoring import Accuracy, Grade, Grader, accuracy_of
from wifiloc.positioning.dataset.subsets import even_sample, with_aps
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.dataset.trials import Case, Trial
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.evaluation.studies import Variant
from wifiloc.positioning.methods import method_class
from wifiloc.positioning.model.model import Model
from wifiloc.positioning.model.recipe import Recipe
from wifiloc.positioning.model.training import fit_model

AP_DRAWS = 3  # random choices of APs to pool, since one choice may be lucky
CLEAR_DEVIATIONS = 2.0  # standard errors by which a rival must lead
CLEAR_SHARE = 0.05  # a smaller gain is not worth a change of method
FLOOR_SLACK = 0.02  # a method that gets more floors wrong than this is no better, whatever its error on the plan
LOST_M = 100.0  # the error that a missing answer, or one in another place, counts as when methods are ranked


class Fitted(NamedTuple):
    model: Model
    grader: Grader
    seconds: float
    size: int  # bytes


@dataclass
class Result:
    """How one variant did. Times are CPU time, so that a busy machine does not inflate them."""

    variant: Variant
    refused: str | None = None  # why the method cannot serve this site
    grades: list[Grade] = field(default_factory=list)
    cells: set[tuple[str, str]] = field(default_factory=set)  # those tested
    locating_seconds: float = 0.0
    training_seconds: list[float] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)
    k: int = 0  # less than asked for, if no spot had so many scans

    @property
    def accuracy(self) -> Accuracy:
        return accuracy_of(self.grades)

    @property
    def errors(self) -> list[float]:
        return [grade.error for grade in self.grades if grade.error is not None]

    def figures(self) -> dict[str, Any]:
        variant, recipe = self.variant, self.variant.recipe
        named = {"label": variant.label, "method": recipe.method, "cleaning": recipe.rule, "params": recipe.params}
        if self.refused:
            return named | {"refused": self.refused}
        accuracy = self.accuracy
        figures = {
            "k": self.k,
            "scans": variant.scans,
            "aps": variant.aps,
            **{name: getattr(accuracy, name) for name in accuracy.__struct_fields__},
            "fix_seconds": round(self.locating_seconds / len(self.grades), 7),
            "train_seconds": round(fmean(self.training_seconds), 4),
            "model_bytes": round(fmean(self.sizes)),
        }
        return named | {name: value for name, value in figures.items() if value is not None}


def compare(
    variants: Sequence[Variant], trials: Sequence[Trial], most: int, starting: Callable[[str, int], None] | None = None
) -> list[Result]:
    """About `most` positions for each variant. `starting` gets each label, and how many runs are done."""
    results = [Result(variant) for variant in variants]
    for number, trial in enumerate(trials):
        cases = {k: trial.cases(k, -(-most // len(trials))) for k in {variant.k for variant in variants}}
        fits: list[Fitted] = []
        fitted_for = None
        for done, result in enumerate(results, number * len(results)):
            variant = result.variant
            if starting:
                starting(variant.label, done)
            if result.refused:
                continue
            if (wanted := (variant.recipe, variant.scans, variant.aps)) != fitted_for:  # k alone needs no new fit
                try:
                    fits = [_fit(variant.recipe, survey) for survey in _surveys(variant, trial.survey)]
                except WifilocError as error:
                    result.refused = str(error)
                    continue
                fitted_for = wanted
            for fitted in fits:
                _test(result, fitted, cases[variant.k])
    return results


def clearly_better(results: Sequence[Result], current: Result) -> Result | None:
    """The best result, if it beats the current one by more than chance would."""

    def losses(result: Result) -> NDArray[np.float64]:
        if by_metres:
            return np.minimum([grade.error for grade in result.grades if grade.error is not None], LOST_M)
        return np.array([not grade.room for grade in result.grades if grade.room is not None], dtype=np.float64)

    by_metres = 2 * len(current.errors) > len(current.grades)
    if not len(own := losses(current)):
        return None
    floors = current.accuracy.right_floor or 0
    rivals = [result for result in results if (result.accuracy.right_floor or 0) >= floors - FLOOR_SLACK]
    best = min(rivals, key=lambda result: losses(result).mean())
    gains = own - losses(best)
    # Errors within a cell are correlated, so the sample size is the number of cells.
    doubt = CLEAR_DEVIATIONS * gains.std() / np.sqrt(len(current.cells))
    return best if gains.mean() > max(doubt, CLEAR_SHARE * own.mean()) else None


def _surveys(variant: Variant, survey: Survey) -> list[Survey]:
    if variant.scans:
        survey = even_sample(survey, variant.scans)
    if not variant.aps or variant.aps >= len(survey.aps):
        return [survey]
    draws = (np.random.default_rng(draw).permutation(len(survey.aps)) for draw in range(AP_DRAWS))
    return [with_aps(survey, order < variant.aps) for order in draws]


def _fit(recipe: Recipe, survey: Survey) -> Fitted:
    for module in method_class(recipe.method).trains_with:
        import_module(module)
    started = time.process_time()
    model = fit_model(survey, recipe.method, recipe.params, recipe.cleaning, estimate=False).model
    seconds = time.process_time() - started
    model.write(file := io.BytesIO())
    grader = Grader([survey.cells[number] for number in np.unique(survey.cell)])
    return Fitted(model, grader, seconds, len(file.getvalue()))


def _test(result: Result, fitted: Fitted, cases: Sequence[Case]) -> None:
    fitted.model.locate(cases[0].scans)  # indexes are built on first use
    started = time.process_time()
    positions = [fitted.model.locate(case.scans) for case in cases]
    result.locating_seconds += time.process_time() - started
    result.grades += [
        fitted.grader.grade(position, case.truth) for position, case in zip(positions, cases, strict=True)
    ]
    result.cells.update((case.truth.place, case.truth.name) for case in cases)
    result.training_seconds.append(fitted.seconds)
    result.sizes.append(fitted.size)
    result.k = max(result.k, len(cases[0].scans))
