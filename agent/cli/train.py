from __future__ import annotations

from typing import TYPE_CHECKING

import click

from wifiloc.agent.cli.options import current_site
from wifiloc.agent.cli.terminal import progress, say
from wifiloc.agent.text import count, describe_accuracy
from wifiloc.positioning.methods import METHODS
from wifiloc.positioning.site import Site

if TYPE_CHECKING:
    from wifiloc.positioning.training import Recipe, Trained


@click.command()
@click.option("--method", type=click.Choice(list(METHODS)), help="The site remembers it.  [default: radiomap]")
def train(method: str | None) -> None:
    """Fit the model to the survey, and say how accurate it should be.

    \b
    Example:
      wifiloc train
    """
    from wifiloc.positioning.training import Recipe

    train_and_tell(current_site(), Recipe(method) if method else None)


def train_and_tell(site: Site, recipe: Recipe | None = None) -> Trained:
    """What every command that trains does and prints."""
    from wifiloc.positioning import training

    with progress("Training"):
        trained = training.train(site, recipe)
    summary = trained.model.summary
    say(
        f"Trained {summary.method} on {count(summary.scans, 'scan')} of {count(summary.cells, 'cell')}, "
        f"with {count(summary.aps, 'AP')}."
    )
    if summary.expected:
        say(f"Expect: {describe_accuracy(summary.expected)}.")
    return trained
