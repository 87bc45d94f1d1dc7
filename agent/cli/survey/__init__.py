from __future__ import annotations

import sys
from typing import Any

import click

from wifiloc.agent.cli.asking import confirm
from wifiloc.agent.cli.options import FLOOR, LABEL, POINT, complete_cell, current_settings, current_site, place_option
from wifiloc.agent.cli.sources import scans_from, source_options
from wifiloc.agent.cli.terminal import say
from wifiloc.agent.cli.visiting import no_train_option, retrain, same_place_option, visit_cell
from wifiloc.agent.sources import SourceFlags
from wifiloc.positioning.site.folder import Site

MAX_SCANS = 100_000  # days at one spot


@click.command()
@click.option("--cell", type=LABEL, shell_complete=complete_cell, help="Where you are: a room, or a spot of the plan.")
@click.option("--next", "next_", is_flag=True, help="Go through the plan's unsurveyed cells.")
@click.option(
    "--walk", type=LABEL, nargs=2, metavar="A B", shell_complete=complete_cell, help="Scan while you walk from A to B."
)
@click.option("--at", type=POINT, help="The cell's coordinates in metres, unless the plan has them.")
@click.option("--floor", type=FLOOR, metavar="N", help="Its floor; with --next, only this floor.")
@click.option("--room", type=LABEL, help="Its room; with --next, only this room.")
@place_option
@click.option(
    "--scans", type=click.IntRange(1, MAX_SCANS), metavar="N", help="For each cell.  [default: until more add little]"
)
@same_place_option
@no_train_option
@source_options
def survey(
    cell: str | None,
    next_: bool,
    walk: tuple[str, str] | None,
    scans: int | None,
    same_place: bool,
    no_train: bool,
    wanted: SourceFlags,
    **facts: Any,
) -> None:
    """Collect scans where you stand, then retrain.

    Each scan is saved as it arrives, so Ctrl-C keeps what was taken. `wifiloc cells` plans cells and corrects slips.

    \b
    Example:
      wifiloc survey --cell kitchen
      wifiloc survey --cell 42 --at 3,7.5 --floor 2
      wifiloc survey --next
      wifiloc survey --walk 1 12
    """
    if [bool(cell), next_, bool(walk)].count(True) != 1:
        raise click.UsageError("say where you are with one of --cell NAME, --next and --walk A B")
    if facts["at"] and not cell:
        raise click.UsageError("--at goes with --cell; --next and --walk take coordinates from the plan")
    if walk and (scans or facts["room"] or facts["floor"] is not None):
        raise click.UsageError("--walk cannot be combined with --scans, --floor or --room")
    same_place = same_place or bool(facts["place"])
    if walk:
        from wifiloc.agent.cli.survey.walk import survey_walk

        survey_walk(walk, facts["place"], wanted)
    elif cell:
        _survey_one(cell, facts, scans, wanted, same_place=same_place)
    else:
        from wifiloc.agent.cli.survey.planned import survey_next

        if not survey_next(facts["place"], facts["floor"], facts["room"], scans, wanted, same_place=same_place):
            return
    retrain(current_site(), no_train=no_train)


def _survey_one(name: str, facts: dict[str, Any], scans: int | None, wanted: SourceFlags, *, same_place: bool) -> None:
    from wifiloc.positioning.site.names import cell_to_survey
    from wifiloc.positioning.site.store import Store
    from wifiloc.positioning.surveying.plan import is_off_plan
    from wifiloc.positioning.surveying.route import instruction

    settings = current_settings()
    with scans_from(wanted, to_keep=True) as source:
        with Store.open(Site(settings.site), create=True) as store:
            cells = store.cells().values()
        cell = cell_to_survey(cells, name, **facts)
        if is_off_plan(cells, cell):
            say(f"Cell {cell.label} is not in the plan and has no --at, so it becomes a room without coordinates.")
            confirm("Go on?", yes=not sys.stdin.isatty())
        if cell.x is None or source.live:
            say(instruction(cell))
        if visit_cell(settings, cell, source, scans, same_place=same_place).doubted:
            say("If it was the wrong cell: `wifiloc cells relabel RIGHT_CELL`, or `wifiloc cells undo`.")
