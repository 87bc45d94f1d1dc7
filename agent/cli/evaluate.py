from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wifiloc.agent.cli.options import current_settings, current_site, json_option
from wifiloc.agent.cli.terminal import progress, say, show, show_json, show_table
from wifiloc.agent.cli.train import METHOD, clean_option, param_option
from wifiloc.agent.text import count
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.evaluation.studies import SIMILARITY, STUDIES

if TYPE_CHECKING:
    from wifiloc.positioning.dataset.survey import Survey
    from wifiloc.positioning.evaluation.comparison import Result
    from wifiloc.positioning.site.store import Store

FILE = click.Path(path_type=Path, dir_okay=False)
PLOT_SUFFIXES = (".png", ".svg", ".pdf")

_metres, _share = "{:.2f}".format, "{:.0%}".format
COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "mean_error": ("Mean m", _metres),
    "median_error": ("Median", _metres),
    "p90_error": ("90%", _metres),
    "within_3m": ("≤3 m", _share),
    "right_cell": ("Cell", _share),
    "right_room": ("Room", _share),
    "right_floor": ("Floor", _share),
    "right_place": ("Place", _share),
    "unknown": ("Unknown", _share),
    "fix_seconds": ("Fix ms", lambda seconds: f"{seconds * 1000:.2f}"),
    "train_seconds": ("Train s", "{:.2f}".format),
    "model_bytes": ("Size kB", lambda size: f"{size / 1000:,.0f}"),
    "pairs": ("Pairs", "{:,}".format),
    "alike": ("Distance <0.2", _share),
    "median_distance": ("Median distance", "{:.3f}".format),
    "mean_overlap": ("Mean W", "{:.2f}".format),
}


@click.command()
@click.option("--method", "methods", type=METHOD, multiple=True, help="Repeatable.  [default: all]")
@clean_option
@param_option
@click.option("-k", type=click.IntRange(1, 100), help="Scans for each position.  [default: 1, or the study's]")
@click.option("--test", type=FILE, metavar="FILE", help="Test on these labelled scans, and train on the whole survey.")
@click.option(
    "--split",
    type=click.Choice(["auto", "cells", "visits", "devices", "scans"]),
    help="What to hold out of the survey.  [default: auto, the fairest that it allows]",
)
@click.option("--study", type=click.Choice([*STUDIES, SIMILARITY]), help="Vary one thing, as the papers do.")
@click.option(
    "--positions", type=click.IntRange(1), default=2000, show_default=True, metavar="N", help="The most for each row."
)
@click.option("--plot", type=FILE, metavar="FILE", help="Draw the errors, as .png, .svg or .pdf.")
@json_option
def evaluate(
    methods: tuple[str, ...],
    cleaning: str | None,
    params: dict[str, str],
    k: int | None,
    test: Path | None,
    split: str | None,
    study: str | None,
    positions: int,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Measure how well each method does on this site. It changes nothing.

    \b
    Example:
      wifiloc evaluate
      wifiloc evaluate --test walk.jsonl --method radiomap --method svr --plot errors.png
      wifiloc evaluate --study kernels
    """
    from wifiloc.positioning.dataset.superseded import load_current
    from wifiloc.positioning.evaluation.comparison import compare
    from wifiloc.positioning.evaluation.plan import plan_trials, plan_variants
    from wifiloc.positioning.model.recipe import recipe_of
    from wifiloc.positioning.site.store import Store

    if test and split:
        raise click.UsageError("--test cannot be combined with --split")
    if study == SIMILARITY and (methods or cleaning or params or k or split):
        raise click.UsageError("the similarity study compares scans, so it takes no method, rule, k or split")
    if plot:
        if plot.suffix.lower() not in PLOT_SUFFIXES:
            raise click.UsageError(f"--plot needs a name that ends in {', '.join(PLOT_SUFFIXES)}")
        if not plot.parent.is_dir():
            raise WifilocError(f"{plot.parent}: no such folder")
        from wifiloc.agent import plots  # before the work, in case the extra is missing

    with Store.open(current_site()) as store:
        own, survey = recipe_of(store), load_current(store).survey
        tested, shared = _read_test(test, store, survey) if test else (None, 0)
    if study == SIMILARITY:
        _similarity(survey, tested, plot, as_json)
        return

    variants = plan_variants(own, survey, methods, cleaning, params, k, study)
    plan = plan_trials(survey, tested, split or "auto", shared)
    with progress("Evaluating", len(variants) * len(plan.trials)) as step:

        def starting(label: str, done: int) -> None:
            step(description=label, completed=done)

        results = compare(variants, plan.trials, positions, starting)
    served = [result for result in results if not result.refused]
    if not served:
        raise WifilocError(results[0].refused)
    name = test.name if test else plan.name
    rows = [result.figures() for result in results]
    if as_json:
        about = {"split": plan.name, "folds": len(plan.trials), "optimistic": bool(plan.optimistic)}
        show_json(about | {"note": plan.optimistic or plan.caveat, "study": study, "results": rows})
    else:
        show(f"Tested on {name}: {_extent(served)}.")
        show(f"This is optimistic: {plan.optimistic}." if plan.optimistic else f"Note: {plan.caveat}.")
        show()
        _show_figures("Method" if study is None else "Variant", [row for row in rows if "refused" not in row])
        for result in results:
            if result.refused:
                say(f"Left out {result.variant.label}: {result.refused}.")
        if study is None and len(served) > 1:
            _recommend(served, own.method)
    if any(result.k < result.variant.k for result in served):
        most = count(max(result.k for result in served), "scan")
        say(f"No spot has more than {most} to test, so a larger k uses that many.")
    if plot:
        plots.save(plot, plots.draw_results, served, name, STUDIES[study].axis if study else None)


def _read_test(path: Path, store: Store, survey: Survey) -> tuple[Survey, int]:
    """And how many of its scans the survey has too."""
    from wifiloc.positioning.dataset.survey import Survey
    from wifiloc.positioning.errors import BadInput, NoSurvey
    from wifiloc.positioning.site.queries import count_trained_on
    from wifiloc.scanners.formats import ScanFile

    scans = []
    for scan in (file := ScanFile(path, ids=True)):
        if scan.cell is None and scan.x is None:
            raise BadInput(f"{file.where}: the scan has neither a cell nor coordinates to test against")
        scans.append(scan)
    try:
        allowed = {*current_settings().allow_nomap, *survey.allowed_nomap}
        return Survey.from_scans(scans, allowed), count_trained_on(store, scans)
    except NoSurvey:
        raise BadInput(f"{path} has no scans with fresh readings") from None


def _similarity(survey: Survey, tested: Survey | None, plot: Path | None, as_json: bool) -> None:
    from wifiloc.positioning.dataset.trials import trace_trial
    from wifiloc.positioning.evaluation.similarity import device_similarity

    kinds = device_similarity([survey, trace_trial(survey, tested).tested] if tested else [survey])
    rows = [kind.figures() for kind in kinds]
    if as_json:
        show_json({"study": SIMILARITY, "results": rows})
    else:
        _show_figures("Scans of", rows)
        say("The distance is small for unrelated scans too. W, from 0 to 1, is what tells them apart.")
    if plot:
        from wifiloc.agent import plots

        plots.save(plot, plots.draw_similarity, kinds)


def _extent(results: Sequence[Result]) -> str:
    counts, ks = [len(result.grades) for result in results], {result.k for result in results}
    each = f", each from {count(min(ks), 'scan')}" if len(ks) == 1 else ""
    return f"{'up to ' * (min(counts) < max(counts))}{count(max(counts), 'position')} a row{each}"


def _show_figures(first: str, rows: Sequence[dict[str, Any]]) -> None:
    keys = [key for key in COLUMNS if any(key in row and (row[key] or key != "unknown") for row in rows)]
    header = [COLUMNS[key][0] for key in keys]
    lines = [[row["label"], *(COLUMNS[key][1](row[key]) if key in row else None for key in keys)] for row in rows]
    show_table([first, *header], lines, right=header)


def _recommend(results: Sequence[Result], own: str) -> None:
    from wifiloc.positioning.evaluation.comparison import clearly_better

    current = next((result for result in results if result.variant.recipe.method == own), None)
    if current is None:
        return
    show()
    if (best := clearly_better(results, current)) is None:
        show(f"No method here is clearly better than {own}, which this site uses.")
        return
    recipe = best.variant.recipe
    words = [f"--method {recipe.method}", *([f"--clean {recipe.cleaning}"] if recipe.cleaning else [])]
    words += [f"-p {name}={value}" for name, value in recipe.params.items()]
    show(f"{best.variant.label} does better here than {own}: `wifiloc train {' '.join(words)}` switches to it.")
