"""What every way of surveying, and of correcting a survey, shows and does."""

from __future__ import annotations

import sys
from itertools import chain
from typing import TYPE_CHECKING

import click

from wifiloc.agent.cli.asking import ask, unechoed
from wifiloc.agent.cli.options import LABEL
from wifiloc.agent.cli.terminal import progress, say
from wifiloc.agent.cli.train import train_and_tell
from wifiloc.agent.text import count
from wifiloc.positioning.cell import Cell, point_text
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.site.folder import Site

if TYPE_CHECKING:
    from wifiloc.agent.settings import Settings
    from wifiloc.agent.sources import Source
    from wifiloc.agent.surveying.visit import Step
    from wifiloc.positioning.surveying.second_building import SecondBuilding

no_train_option = click.option("--no-train", is_flag=True, help="Leave the model as it is, for `train` later.")
same_place_option = click.option("--same-place", is_flag=True, help="It is the same building, though its APs are new.")


def describe_cell(cell: Cell) -> str:
    """Such as `cell 42 (at 3,7.5, floor 2, kitchen)`."""
    at = None if cell.x is None or cell.y is None else point_text(cell.x, cell.y)
    facts = [
        None if at in (None, cell.name.partition("@")[0]) else f"at {at}",
        None if cell.floor is None else f"floor {cell.floor}",
        cell.room,
    ]
    return f"cell {cell.label}" + (f" ({', '.join(filter(None, facts))})" if any(facts) else "")


def visit_cell(settings: Settings, cell: Cell, source: Source, scans: int | None, *, same_place: bool) -> Step:
    """Survey one cell, asking first if it seems to be in another building. At least one scan is kept."""
    from wifiloc.positioning.surveying.second_building import SecondBuilding

    try:
        with unechoed():
            return _visit(settings, cell, source, scans, same_place=same_place)
    except SecondBuilding as doubt:
        cell = _ask_for_place(settings, cell, doubt, can_repeat=not (source.live or source.daemon))
        with unechoed():
            return _visit(
                settings, cell, source._replace(scans=chain(doubt.scans, source.scans)), scans, same_place=True
            )


def _ask_for_place(settings: Settings, cell: Cell, doubt: SecondBuilding, *, can_repeat: bool) -> Cell:
    from wifiloc.agent.surveying.visit import cell_in_place, set_aside
    from wifiloc.positioning.surveying.second_building import NAME_THE_PLACE

    try:
        if sys.stdin.isatty():
            say(f"Wait: {doubt}.")
            question = "Type a name for this building, or `same` if only its Wi-Fi has changed:"
            while (answer := ask(question, keep_case=True)) and answer.lower() in ("y", "yes", "n", "no"):
                say("That is no name. Enter alone cancels.")
            if answer:
                return cell if answer.lower() == "same" else cell_in_place(settings, cell, LABEL(answer))
        raise WifilocError(f"{doubt}; {NAME_THE_PLACE}")
    except BaseException:
        if not can_repeat and (number := set_aside(settings, cell, doubt.scans)):
            say(f"Set {count(len(doubt.scans), 'scan')} aside: `wifiloc cells restore {number}` adds them to the cell.")
        raise


def _visit(settings: Settings, cell: Cell, source: Source, scans: int | None, *, same_place: bool) -> Step:
    from wifiloc.agent.surveying.visit import survey_cell

    step = None
    try:
        with progress(f"Cell {cell.label}", scans) as bar:
            for step in survey_cell(settings, cell, source.scans, count=scans, live=source.live, same_place=same_place):
                bar(completed=step.kept, total=step.target, description=f"Cell {cell.label}: {count(step.aps, 'AP')}")
                if step.saved and not sys.stderr.isatty():
                    say(f"Saved scan {step.kept} of {step.target} in cell {cell.label}: {count(step.aps, 'AP')}.")
                if step.warning:
                    say(f"Warning: {step.warning}")
    except (KeyboardInterrupt, WifilocError):
        if step and step.kept:
            say(f"Stopped, but kept {count(step.kept, 'scan')} in {describe_cell(cell)}.")
            say("`wifiloc train` puts them to use, and `wifiloc cells undo` takes them back.")
        raise
    if not (step and step.kept):
        raise source.gave_no_scans(" that are new and hear an AP" if step else "")
    short = f"; {source.name} had no more" if scans and step.kept < scans else ""
    say(f"Kept {count(step.kept, 'scan')} in {describe_cell(cell)}{short}.")
    return step


def retrain(site: Site, *, no_train: bool) -> bool:
    """Bring the model up to date with a survey that has changed. Returns whether that removed the model."""
    from wifiloc.positioning.model.status import BORROWED, after_change

    outcome = after_change(site)
    if outcome == "removed":
        say("No scans are left, so the model is removed too.")
    elif outcome == "borrowed" and not no_train:
        say(BORROWED)
    elif outcome == "train" and not no_train:
        train_and_tell(site)
    return outcome == "removed"
