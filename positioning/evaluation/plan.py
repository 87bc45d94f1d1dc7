"""From what a user asks of `evaluate` to the variants to compare and the trials to run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from wifiloc.positioning.dataset.splits import split_by
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.dataset.trials import Trial, held_out_trials, trace_trial
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.evaluation.studies import STUDIES, Variant
from wifiloc.positioning.methods import method_names
from wifiloc.positioning.model.recipe import Recipe

ENOUGH_CELLS = 300  # further folds would cost a fit of every method each, and change little


class TrialSet(NamedTuple):
    name: str
    trials: list[Trial]
    optimistic: str | None  # why real use will be much worse
    caveat: str  # what even a fair test does not measure


def plan_trials(survey: Survey, tested: Survey | None, split: str = "auto", shared: int = 0) -> TrialSet:
    """`shared` counts the tested scans that are in the survey."""
    if tested is not None:
        why = f"{shared:,} of the tested scans are in the survey" if shared else None
        caveat = "the figures are fair only if these scans are from other visits than the survey's"
        return TrialSet("a test trace", [trace_trial(survey, tested)], why, caveat)
    chosen = split_by(survey, split)
    trials = list(held_out_trials(survey, chosen, float("inf") if split == "devices" else ENOUGH_CELLS))
    caveat = "other devices and later days usually do worse"
    if split == "devices":
        caveat = "where only one device surveyed, its scans have no right answer; and later days usually do worse"
    return TrialSet(chosen.name, trials, chosen.optimistic, f"{caveat}; --test measures that")


def plan_variants(
    own: Recipe,
    survey: Survey,
    methods: Sequence[str] = (),
    cleaning: str | None = None,
    params: Mapping[str, Any] | None = None,
    k: int | None = None,
    study: str | None = None,
) -> list[Variant]:
    """The site's `own` method keeps its settings. A parameter goes to the methods that have it."""
    names = dict.fromkeys(methods or ([STUDIES[study].method or own.method] if study else method_names()))
    cleaning = cleaning or ("log-normal" if study == "filter" else None)
    recipes = [(own if name == own.method else Recipe(name)).changed(None, cleaning, {}) for name in names]
    params = params or {}
    if strangers := {name: value for name, value in params.items() if not any(_has(one, name) for one in recipes)}:
        if len(recipes) == 1:
            recipes[0].changed(None, None, strangers)  # raises, with the parameters that it has
        raise WifilocError(f"none of these methods has a parameter {next(iter(strangers))!r}")
    recipes = [one.changed(None, None, {key: params[key] for key in params if _has(one, key)}) for one in recipes]
    if study is None:
        return [Variant(recipe.title, recipe, k or 1) for recipe in recipes]
    return [
        variant._replace(label=f"{recipe.method}, {variant.label}")
        for recipe in recipes
        for variant in STUDIES[study].variants(recipe, k or STUDIES[study].k, survey)
    ]


def _has(recipe: Recipe, parameter: str) -> bool:
    return parameter in recipe.parameter_names()
