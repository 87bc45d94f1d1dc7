"""From a site's survey to its model."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec import Struct

from wifiloc.positioning import methods
from wifiloc.positioning.channels import ap_worth
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.expected import expected_accuracy
from wifiloc.positioning.geo import ANCHORS_SETTING, Anchor
from wifiloc.positioning.methods.base import HeldOut
from wifiloc.positioning.model import Catalogue, Model
from wifiloc.positioning.site import Site
from wifiloc.positioning.store import Store
from wifiloc.positioning.summary import Summary
from wifiloc.positioning.survey import Survey

RECIPE_SETTING = "recipe"


class Recipe(Struct):
    """The method that a site uses, and the parameters that its user set."""

    method: str = methods.DEFAULT
    params: dict[str, Any] = {}


@dataclass(frozen=True)
class Trained:
    model: Model
    survey: Survey
    held_out: HeldOut | None  # its rows are scans of `survey`


def fit_model(survey: Survey, method: str = methods.DEFAULT, params: Mapping[str, Any] | None = None) -> Trained:
    kind = methods.method_class(method)
    try:
        chosen = msgspec.convert(params or {}, kind.params_type, strict=False)
    except msgspec.ValidationError as error:
        names = ", ".join(kind.params_type.__struct_fields__) or "none"
        raise WifilocError(f"{method}: {error} (its parameters: {names})") from None
    fit = kind.fit(survey, chosen)
    bssids = list(survey.aps.bssids)
    summary = Summary(
        method=method,
        params=msgspec.to_builtins(chosen),
        trained=time.time(),
        scans=len(survey),
        cells=len(survey.cells),
        aps=len(bssids),
        expected=expected_accuracy(survey, fit.held_out) if fit.held_out else None,
        ignored={bssids[number]: reason for number, reason in fit.ignored.items()},
    )
    catalogue = Catalogue(list(survey.cells), bssids, survey.aps.freqs.tolist(), ap_worth(survey))
    return Trained(Model(summary, catalogue, fit.arrays), survey, fit.held_out)


def train(site: Site, recipe: Recipe | None = None) -> Trained:
    """Fit and save the site's model, by its last recipe unless given a new one. A failure changes nothing."""
    with Store.open(site) as store, site.lock("train"):
        with store.reading():
            chosen = recipe or store.get(RECIPE_SETTING, Recipe) or Recipe()
            revision, survey = store.revision, Survey.load(store)
            anchors = store.get(ANCHORS_SETTING, dict[str, Anchor]) or {}
        trained = fit_model(survey, chosen.method, chosen.params)
        trained.model.summary.revision = revision
        trained.model.summary.anchors = anchors
        with site.replacing(site.model_path) as file:
            trained.model.write(file)
        if recipe:
            with store.writing(outdates_model=False):
                store.put(RECIPE_SETTING, recipe)
    return trained
