from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from wifiloc.agent.cli.advice import show_advice
from wifiloc.agent.cli.options import current_site
from wifiloc.agent.cli.terminal import progress, say
from wifiloc.agent.text import count, describe_accuracy
from wifiloc.positioning.cleaning import NONE, RULES
from wifiloc.positioning.methods import METHODS, method_names
from wifiloc.positioning.site.folder import Site

if TYPE_CHECKING:
    from wifiloc.positioning.model.recipe import Recipe
    from wifiloc.positioning.model.training import Trained


class _MethodChoice(click.Choice[str]):
    """Other packages' methods are looked for only when one is named, since that is slow."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        names = METHODS if value in METHODS else method_names()
        return click.Choice(list(names), case_sensitive=False).convert(value, param, ctx)


METHOD = _MethodChoice(list(METHODS), case_sensitive=False)


def _pairs(ctx: click.Context, param: click.Parameter, typed: tuple[str, ...]) -> dict[str, str]:
    pairs = [[part.strip().lower() for part in text.split("=", 1)] for text in typed]
    for text, pair in zip(typed, pairs, strict=True):
        if len(pair) < 2 or not all(pair):
            raise click.BadParameter(f"{text!r} is not NAME=VALUE, such as neighbours=3")
    return {pair[0]: pair[1] for pair in pairs}


clean_option = click.option(
    "--clean",
    "cleaning",
    type=click.Choice(list(RULES), case_sensitive=False),
    help="A cleaning rule.  [default: none; log-normal for svr]",
)
param_option = click.option(
    "-p",
    "--param",
    "params",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_pairs,
    help="A parameter of the method or the rule; NAME=default resets it. Repeatable.",
)


@click.command()
@click.option("--method", type=METHOD, help="Naming it resets the rule and the parameters.  [default: radiomap]")
@clean_option
@param_option
def train(method: str | None, cleaning: str | None, params: dict[str, str]) -> None:
    """Fit the model to the survey, and say how accurate it should be.

    The site remembers the method, the cleaning rule and the parameters. `wifiloc evaluate` compares them.

    \b
    Example:
      wifiloc train
      wifiloc train --method svr -p kernel=polynomial -p degree=2
    """
    from wifiloc.positioning.model.recipe import recipe_of
    from wifiloc.positioning.site.store import Store

    site, recipe = current_site(), None
    if method or cleaning or params:
        with Store.open(site) as store:
            recipe = recipe_of(store).changed(method, cleaning, params)
    train_and_tell(site, recipe)


def train_and_tell(site: Site, recipe: Recipe | None = None) -> Trained:
    """What every command that trains does and prints."""
    from wifiloc.positioning.model import training

    with progress("Training"):
        trained = training.train(site, recipe)
    summary = trained.model.summary
    cleaning = "" if summary.cleaning == NONE else f", after {summary.cleaning} cleaning,"
    say(
        f"Trained {summary.method}{cleaning} on {count(summary.scans, 'scan')} of {count(summary.cells, 'cell')}, "
        f"with {count(summary.aps, 'AP')}."
    )
    if recipe and (params := summary.params | summary.cleaning_params):
        settings = (f"{name}={str(value).lower()}" for name, value in params.items() if value is not None)
        say(f"Parameters: {' '.join(settings)}")
    if (k := trained.model.method.k) > 1:
        say(f"Each position will rest on {k} scans, unless `locate -k` says otherwise.")
    if trained.set_aside:
        say(f"Left out {count(trained.set_aside, 'AP')} that moved, came or went: `wifiloc aps` says what to do.")
    if trained.superseded:
        say(f"Left out {count(trained.superseded, 'outdated scan')} of cells that have newer ones.")
    if summary.expected:
        say(f"Expect: {describe_accuracy(summary.expected)}.")
    show_advice(trained)
    return trained
