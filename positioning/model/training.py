"""From a site's survey to its model."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np

from wifiloc.positioning import methods
from wifiloc.positioning.cleaning import NONE, rule_class
from wifiloc.positioning.dataset.splits import fairest_split
from wifiloc.positioning.dataset.superseded import NEW, load_current
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.dataset.trials import held_out_trials
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.methods.base import HeldOut
from wifiloc.positioning.model.advice import advise
from wifiloc.positioning.model.channel_plan import ap_worth
from wifiloc.positioning.model.elsewhere import COMPANY_ARRAY, company_of
from wifiloc.positioning.model.expected import expected_accuracy, why_no_estimate
from wifiloc.positioning.model.model import Catalogue, Model
from wifiloc.positioning.model.pipeline import CLEANING_PREFIX
from wifiloc.positioning.model.recipe import Recipe, recipe_of
from wifiloc.positioning.model.summary import Summary
from wifiloc.positioning.scan import bssid_digest
from wifiloc.positioning.site.anchors import anchors_of
from wifiloc.positioning.site.ap_choices import CHOSEN, ap_choices
from wifiloc.positioning.site.coverage import unsurveyed
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.opting_out import opted_out
from wifiloc.positioning.site.schema import RECIPE_SETTING
from wifiloc.positioning.site.store import Store

# Each fold costs another fit. These give the mean error to about a tenth.
ESTIMATE_CELLS = 50
ESTIMATE_SCANS_PER_FOLD = 400


@dataclass(frozen=True)
class Trained:
    model: Model
    survey: Survey
    held_out: HeldOut | None  # its rows are scans of `survey`
    set_aside: int = 0  # APs that checks showed to have changed
    superseded: int = 0  # stored scans that newer ones replaced


def fit_model(
    survey: Survey,
    method: str = methods.DEFAULT,
    params: Mapping[str, Any] | None = None,
    cleaning: str | None = None,
    *,
    estimate: bool = True,
) -> Trained:
    """Without `estimate`, a method that does not calibrate itself gets no expected accuracy, radius or confidence."""
    recipe = Recipe(method, dict(params or {}), cleaning)
    kind, rule = methods.method_class(method), rule_class(recipe.rule)
    chosen, rule_params = recipe.parameters()
    cleaned, rule_arrays = rule.fit(survey, rule_params)
    fit = kind.fit(cleaned, chosen)
    bssids = list(survey.aps.bssids)
    summary = Summary(
        method=method,
        params=msgspec.to_builtins(fit.params or chosen),
        cleaning=recipe.rule,
        cleaning_params=msgspec.to_builtins(rule_params),
        self_calibrated=kind.self_calibrated and recipe.rule == NONE,
        trained=time.time(),
        scans=len(survey),
        cells=len(survey.cells),
        aps=len(bssids),
        ignored={bssids[number]: reason for number, reason in fit.ignored.items()} if rule.keeps_aps else {},
    )
    held_out = fit.held_out if summary.self_calibrated else _hold_out(survey, summary) if estimate else None
    summary.expected = expected_accuracy(survey, held_out) if held_out else None
    arrays = {**fit.arrays, **{CLEANING_PREFIX + name: array for name, array in rule_arrays.items()}}
    arrays[COMPANY_ARRAY] = company_of(survey)
    catalogue = Catalogue(list(survey.cells), bssids, survey.aps.freqs.tolist(), ap_worth(survey), list(arrays))
    catalogue.allowed_nomap = survey.allowed_nomap
    catalogue.ssids = list(survey.ssids)
    return Trained(Model(summary, catalogue, arrays), survey, held_out)


def fit_site(store: Store, recipe: Recipe | None = None) -> Trained:
    """The model that training would save now."""
    with store.reading():
        chosen, revision, current = recipe or recipe_of(store), store.revision, load_current(store)
        anchors, site_id, planned = anchors_of(store), store.id, unsurveyed(store)
        ignored = ap_choices(store).ignored
        unwanted = sorted({*opted_out(store), *map(bssid_digest, ignored)})
    trained = fit_model(current.survey, chosen.method, chosen.params, chosen.cleaning)
    summary = trained.model.summary
    summary.site, summary.revision = site_id, revision
    summary.anchors = anchors
    aps_wait = NEW in current.set_aside.values()
    summary.marks, remarks = advise(trained.survey, trained.held_out, planned, aps_wait=aps_wait)
    summary.remarks = [*filter(None, [why_no_estimate(trained.survey, summary.expected)]), *remarks]
    summary.ignored |= current.set_aside | dict.fromkeys(ignored, CHOSEN)
    summary.unwanted = unwanted
    return replace(trained, set_aside=len(current.set_aside), superseded=current.superseded)


def _hold_out(survey: Survey, summary: Summary) -> HeldOut | None:
    """Clean and fit again without some scans, and locate those, one at a time, as they were heard."""
    if (split := fairest_split(survey)) is None:
        return None
    numbers = {(cell.place or None, cell.name): number for number, cell in enumerate(survey.cells)}
    params, answers = summary.cleaning_params | summary.params, []
    for trial in held_out_trials(survey, split, ESTIMATE_CELLS):
        try:
            model = fit_model(trial.survey, summary.method, params, summary.cleaning, estimate=False).model
        except WifilocError:
            return None  # the whole survey was just enough for the method
        for case in trial.cases(1, ESTIMATE_SCANS_PER_FOLD):
            position = model.locate(case.scans)
            if (spot := position.guess or position).cell is not None:
                xy = (spot.x, spot.y) if (spot.place or "") == case.truth.place else (None, None)
                answers.append((case.row, numbers[spot.place, spot.cell], xy))
    if not answers:
        return None
    rows, cells, xys = zip(*answers, strict=True)
    return HeldOut(split.name, bool(split.optimistic), np.array(rows), np.array(cells), np.array(xys, dtype=np.float64))


def train(site: Site, recipe: Recipe | None = None) -> Trained:
    """Fit and save the site's model, by its last recipe unless given a new one. A failure changes nothing."""
    with Store.open(site) as store, site.lock("train"):
        if store.id is None:
            with store.writing(outdates_model=False):
                pass  # a survey of format 1 gets its id with its first write
        trained = fit_site(store, recipe)
        with site.replacing(site.model_path) as file:
            trained.model.write(file)
        if recipe:
            with store.writing(outdates_model=False):
                store.put(RECIPE_SETTING, recipe)
    return trained
