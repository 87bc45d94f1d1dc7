"""The papers' studies, as variants of a recipe. Importing this costs nothing, so that --help can list them."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, get_args

from wifiloc.positioning.cleaning import RULES

if TYPE_CHECKING:
    from wifiloc.positioning.dataset.survey import Survey
    from wifiloc.positioning.model.recipe import Recipe

PAPER_K = 8
PAPER_MOST_K = 12
SIZES = (30, 60, 125, 250, 500, 1000, 2000, 4000, 6000)  # scans; the paper stops at 6,000
AP_COUNTS = (1, 2, 4, 6, 8, 12, 17, 32, 64, 128, 256, 512)  # the paper's usual number is 17
STEPS = 7  # the most sizes or counts to try, besides all
SIMILARITY = "similarity"  # compares scans, not methods: see similarity.py


class Variant(NamedTuple):
    label: str
    recipe: Recipe
    k: int = 1
    scans: int | None = None  # train on only so many
    aps: int | None = None  # and with only so many APs, drawn at random


class Study(NamedTuple):
    variants: Callable[[Recipe, int, Survey], list[Variant]]
    method: str | None = None  # unless the user names one; None is the site's
    k: int = 1
    axis: str | None = None  # the field of a variant that runs over numbers


def _filter(recipe: Recipe, k: int, survey: Survey) -> list[Variant]:
    forms = {"unfiltered": "off", "literal filter": "literal", "repair filter": "repair"}
    return [
        Variant(f"{name}, k = {scans}", recipe.changed(None, "log-normal", {"filter": form}), scans)
        for name, form in forms.items()
        for scans in sorted({1, k})
    ]


def _cleaning(recipe: Recipe, k: int, survey: Survey) -> list[Variant]:
    return [Variant(rule, recipe.changed(None, rule, {}), k) for rule in RULES]


def _kernels(recipe: Recipe, k: int, survey: Survey) -> list[Variant]:
    from wifiloc.positioning.methods.kernels import Kernel

    return [Variant(kernel, recipe.changed(None, None, {"kernel": kernel}), k) for kernel in get_args(Kernel)]


def _size(recipe: Recipe, k: int, survey: Survey) -> list[Variant]:
    if "rows" in recipe.parameter_names():  # or the method's own limit would end the curve early
        recipe = recipe.changed(None, None, {"rows": SIZES[-1]})
        sizes = sorted({min(size, len(survey)) for size in SIZES})[-STEPS:]
    else:
        sizes = [*[size for size in SIZES if size < len(survey)][-STEPS:], len(survey)]
    return [Variant(f"{size:,} scans", recipe, k, scans=size) for size in sizes]


def _aps(recipe: Recipe, k: int, survey: Survey) -> list[Variant]:
    counts = [*[count for count in AP_COUNTS if count < len(survey.aps)][-STEPS:], len(survey.aps)]
    return [Variant(f"{count:,} AP{'s' * (count > 1)}", recipe, k, aps=count) for count in counts]


def _k(recipe: Recipe, k: int, survey: Survey) -> list[Variant]:
    return [Variant(f"k = {scans}", recipe, scans) for scans in range(1, k + 1)]


STUDIES = {
    "filter": Study(_filter, "svr", PAPER_K),
    "cleaning": Study(_cleaning, "svr", PAPER_K),
    "kernels": Study(_kernels, "svr", PAPER_K),
    "size": Study(_size, axis="scans"),
    "aps": Study(_aps, axis="aps"),
    "k": Study(_k, k=PAPER_MOST_K, axis="k"),
}
