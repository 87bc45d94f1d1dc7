from __future__ import annotations

import sys

import click

from wifiloc.agent.cli.options import FLOOR, LABEL, POINT, complete_cell, current_settings
from wifiloc.agent.cli.sources import scans_from, source_options
from wifiloc.agent.cli.terminal import progress, say
from wifiloc.agent.cli.train import train_and_tell
from wifiloc.agent.sources import Wanted
from wifiloc.agent.text import count
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.site import Site


@click.command()
@click.option("--cell", "name", type=LABEL, required=True, shell_complete=complete_cell, help="Where you are.")
@click.option("--at", type=POINT, help="Its coordinates in metres, unless the plan has them.")
@click.option("--floor", type=FLOOR, metavar="N", help="Its floor.")
@click.option("--room", type=LABEL, help="The room that it is in.")
@click.option("--place", type=LABEL, help="The building, if the site has several.")
@click.option("--scans", type=click.IntRange(1), metavar="N", help="How many.  [default: until more would add little]")
@click.option("--no-train", is_flag=True, help="Leave the model as it is.")
@source_options
def survey(
    name: str,
    at: tuple[float, float] | None,
    floor: int | None,
    room: str | None,
    place: str | None,
    scans: int | None,
    no_train: bool,
    wanted: Wanted,
) -> None:
    """Collect scans where you stand, then retrain.

    \b
    Example:
      wifiloc survey --cell kitchen
      wifiloc survey --cell 42 --at 3,7.5 --floor 2
    """
    from wifiloc.agent.surveying.visit import survey_cell
    from wifiloc.positioning.naming import cell_to_survey
    from wifiloc.positioning.store import Store

    settings = current_settings()
    site = Site(settings.site)
    with Store.open(site, create=True) as store:
        cell = cell_to_survey(store.cells().values(), name, place=place, at=at, floor=floor, room=room)
    kept = 0
    with scans_from(wanted, to_keep=True) as source, progress(f"Cell {cell.label}", scans) as bar:
        for step in survey_cell(settings, cell, source.scans, count=scans, live=source.live):
            kept = step.kept
            bar(completed=kept, total=step.target)
            if step.saved and not sys.stderr.isatty():
                say(f"Saved scan {kept} of {step.target} in cell {cell.label}: {count(step.aps, 'AP')}.")
            if step.warning:
                say(f"Warning: {step.warning}")
    if not kept:
        raise WifilocError(f"{source.name} gave no new scans")
    say(f"Kept {count(kept, 'scan')} in cell {cell.label}.")
    if not no_train:
        train_and_tell(site)
