from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import click

from wifiloc.agent.cli.options import LABEL, Number, complete_cell, current_settings, json_option, place_option
from wifiloc.agent.cli.sources import scans_from, source_options
from wifiloc.agent.cli.terminal import progress, say, show, show_json, show_table
from wifiloc.agent.cli.train import train_and_tell
from wifiloc.agent.sources import SourceFlags
from wifiloc.agent.text import count, describe, span
from wifiloc.positioning import limits
from wifiloc.positioning.site.folder import Site

if TYPE_CHECKING:
    from wifiloc.positioning.surveying.checks import Check

USUAL_SCANS = 5  # enough to tell a changed AP from a lost beacon


@click.command()
@click.option("--cell", "name", type=LABEL, shell_complete=complete_cell, help="Where you are.")
@place_option
@click.option(
    "--scans",
    "wanted_scans",
    type=click.IntRange(1),
    metavar="N",
    help=f"How many.  [default: {USUAL_SCANS}, or the model's k]",
)
@click.option("--learn", is_flag=True, help="Train on the scans of this and earlier checks now.")
@click.option(
    "--threshold",
    type=Number(0, limits.MAX_COORDINATE_M),
    metavar="METRES",
    help="The largest error that is right. The site remembers it; 0 resets it.  [default: 1.5 times the expected]",
)
@json_option
@source_options
def check(
    name: str | None,
    place: str | None,
    wanted_scans: int | None,
    learn: bool,
    threshold: float | None,
    as_json: bool,
    wanted: SourceFlags,
) -> None:
    """Say whether the answer is right at a known cell.

    It keeps the scans. Once most of the last three to five checks are wrong, it retrains on their scans, which
    outweigh outdated ones. Without --cell it lists those checks.

    \b
    Example:
      wifiloc check --cell 42
      wifiloc check --cell kitchen --learn
    """
    from wifiloc.agent.surveying.check import check_cell, take_scans
    from wifiloc.positioning.model.model import Model
    from wifiloc.positioning.model.status import BORROWED, is_borrowed
    from wifiloc.positioning.site.names import find_cell
    from wifiloc.positioning.site.store import Store
    from wifiloc.positioning.surveying import checks

    if name is None and (place or wanted_scans or wanted.replay or wanted.scanner or wanted.interface):
        raise click.UsageError("say where you are with --cell")
    settings = current_settings()
    site = Site(settings.site)
    report: dict[str, object] = {}
    with Store.open(site) as store:
        model = Model.load(site.model_path)
        cell = find_cell(store.cells().values(), name, place) if name else None
        if threshold is not None:
            checks.set_threshold(store, threshold)
        limit = checks.threshold_of(store, model.summary)
        if cell:
            number = wanted_scans or max(USUAL_SCANS, model.method.k)
            with scans_from(wanted, to_keep=True) as source, progress(f"Cell {cell.label}", number) as bar:
                scans = take_scans(store, source, number, settings.allow_nomap, partial(_show_step, bar))
            result, position, kept, lookalike = check_cell(store, model, cell, scans, settings.allow_nomap)
            report = _as_fields(result, limit) | {"position": position, "kept": kept}
            if not as_json:
                show(f"{_verdict(result, limit).capitalize()}. The answer was {describe(position)}.")
            if not kept:
                say("The site has these scans already, so this check proves little and does not count.")
            elif lookalike and not learn:
                say(f"This sounds just like cell {lookalike.label}, so it does not count towards retraining.")
                say("If you named the wrong cell: `wifiloc cells undo`. If not: `wifiloc check --learn`.")
        recent = checks.recent_checks(store)
        if not as_json:
            _tell_of(recent, limit, listed=cell is None)
        retrain = learn or (cell is not None and checks.calls_for_retraining(recent, limit))
        if retrain and is_borrowed(site):
            say(BORROWED)
            retrain = False
        if retrain:
            say(f"Learning from {count(checks.learn(store, doubted_too=learn), 'scan')} of checks.")
    if retrain:
        train_and_tell(site)
    if as_json:
        history = [_as_fields(one, limit) for one in recent]
        show_json(report | {"threshold": limit, "retrained": retrain, "recent": history})


def _show_step(bar: Callable[..., None], taken: int, warning: str | None) -> None:
    bar(completed=taken)
    if warning:
        say(f"Warning: {warning}")


def _verdict(one: Check, limit: float) -> str:
    distance = None if one.error is None else f"{one.error:.1f} m off"
    details = ", ".join(part for part in (one.fault, distance) if part)
    return ("right" if one.is_right(limit) else "wrong") + (f": {details}" if details else "")


def _as_fields(one: Check, limit: float) -> dict[str, object]:
    fields = {
        "time": round(one.time, 2),
        "place": one.cell.place or None,
        "cell": one.cell.name,
        "right": one.is_right(limit),
        "error": one.error,
        "fault": one.fault,
    }
    return {key: value for key, value in fields.items() if value is not None}


def _tell_of(recent: list[Check], limit: float, *, listed: bool) -> None:
    if listed and recent:
        rows = [(f"{span(time.time() - one.time)} ago", one.cell.label, _verdict(one, limit)) for one in recent]
        show_table(("When", "Cell", "Result"), rows)
    wrong = sum(not one.is_right(limit) for one in recent)
    tally = f"{wrong} of {count(len(recent), 'recent check')} wrong" if recent else "No checks wait to be learned from"
    by_room = recent and all(one.cell.x is None for one in recent)
    say(f"{tally}." if by_room else f"{tally}; the threshold is {limit:g} m.")
