"""The `cells` commands that plan a survey."""

from __future__ import annotations

from pathlib import Path

import click

from wifiloc.agent.cli.asking import confirm, yes_option
from wifiloc.agent.cli.cells.edit import changing
from wifiloc.agent.cli.options import FLOOR, LABEL, POINT, Number, place_option
from wifiloc.agent.cli.terminal import say
from wifiloc.agent.cli.visiting import describe_cell, no_train_option
from wifiloc.agent.text import count, first_few
from wifiloc.positioning.cell import XY, Cell
from wifiloc.positioning.errors import BadInput

FINEST_SPACING_M = 0.1
NEXT_STEP = "`wifiloc survey --next` goes through them."


@click.command()
@click.argument("corner", type=POINT, metavar="X,Y")
@click.argument("opposite", type=POINT, metavar="X,Y")
@click.option("--spacing", type=Number(FINEST_SPACING_M), default=3.0, show_default=True, metavar="M", help="Metres.")
@click.option("--prefix", type=LABEL, help="What comes before each cell's number.")
@click.option("--floor", type=FLOOR, metavar="N", help="Their floor.")
@click.option("--room", type=LABEL, help="Their room.")
@place_option
def grid(
    corner: XY,
    opposite: XY,
    spacing: float,
    prefix: str | None,
    floor: int | None,
    room: str | None,
    place: str | None,
) -> None:
    """Plan numbered cells between two opposite corners.

    Points that have a cell already are left out.

    \b
    Example:
      wifiloc cells grid 0,0 24,12
      wifiloc cells grid -6,0 0,4 --spacing 2 --room lab --prefix L
    """
    from wifiloc.positioning.site.editing import save_cells
    from wifiloc.positioning.site.names import place_for
    from wifiloc.positioning.surveying import plan

    with changing(create=True) as store, store.writing(outdates_model=False):
        known = store.cells().values()
        like = Cell(place_for(known, place), prefix or "", floor=floor, room=room)
        new = plan.grid(known, corner, opposite, spacing, like)
        new = save_cells(store, new, f"the grid of {count(len(new), 'cell')}")
    if not new:
        say("Every point of that grid has a cell already.")
        return
    ends = describe_cell(new[0]) + (f" to {describe_cell(new[-1])}" if len(new) > 1 else "")
    say(f"Planned {count(len(new), 'cell')}: {ends}. {NEXT_STEP}")


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--floor", type=FLOOR, metavar="N", help="The floor of rows that name none.")
@click.option("--place", type=LABEL, help="Put every cell in this place.")
@yes_option
@no_train_option
def load(file: Path, floor: int | None, place: str | None, yes: bool, no_train: bool) -> None:
    """Plan the cells of a CSV file, or update them.

    Its columns are cell, and any of x and y in metres, floor, room and place.

    \b
    Example:
      wifiloc cells load plan.csv
    """
    from wifiloc.positioning.site.coverage import unsurveyed
    from wifiloc.positioning.site.editing import save_cells
    from wifiloc.positioning.surveying.plan import compare_plan
    from wifiloc.scanners.formats.table import read_table

    plan, unused = [], list[str]()
    for where, row in read_table(file, ["cell"], ["x", "y", "floor", "room", "place"], unused):
        cell = Cell(place or row["place"] or "", row["cell"], row["x"], row["y"], row["floor"], row["room"])
        plan.append((where, cell.completed_by(Cell("", "", floor=floor))))
    if not plan:
        raise BadInput(f"{file}: it has no cells")
    if unused:
        say(f"Skipped {count(len(unused), 'column')} that a plan has no use for: {first_few(unused)}.")
    with changing(create=True, no_train=no_train) as store:
        new, changed, unchanged = compare_plan(store.cells().values(), plan)
        empty = set(unsurveyed(store))
        # Filling a gap contradicts nothing.
        moved = [old for old, cell in changed.items() if old not in empty and old.completed_by(cell) != cell]
        if moved:
            changes = first_few([f"{describe_cell(old)} becomes {describe_cell(changed[old])}" for old in moved])
            confirm(f"This changes {count(len(moved), 'surveyed cell')}: {changes}. Go on?", yes=yes)
        save_cells(store, [*new, *changed.values()], f"the loading of {file.name}")
        roomlike = sum(cell.x is None for cell in new)
        parts = [
            f"Planned {count(len(new), 'new cell')}" + (f" ({roomlike:,} without coordinates)" if roomlike else ""),
            changed and f"changed {len(changed):,}",
            unchanged and f"had {unchanged:,} already",
        ]
        say(f"{', '.join(str(part) for part in parts if part)}. {NEXT_STEP if new else ''}".rstrip())


COMMANDS = grid, load
