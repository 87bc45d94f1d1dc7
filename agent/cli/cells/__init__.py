from __future__ import annotations

import io
import re
import sys
import time
from collections import Counter
from collections.abc import Collection, Sequence

import click

from wifiloc.agent.cli.cells import edit, erase, plan
from wifiloc.agent.cli.options import LABEL, complete_cell, current_site, json_option
from wifiloc.agent.cli.terminal import say, show_json, show_table
from wifiloc.agent.text import count

PLAN_COLUMNS = ("place", "cell", "x", "y", "floor", "room")
NUMBERS = ("visit", "x", "y", "floor", "scans", "visits", "devices", "APs", "pending")

csv_option = click.option("--csv", "as_csv", is_flag=True, help="Print the plan as CSV, to edit and load again.")


class CellCommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """A point or a cell such as -3,4 is no option. A leading space tells click so, and is no part of any value."""
        options = args.index("--") if "--" in args else len(args)
        spaced = [f" {word}" if re.match(r"-\.?[0-9]", word) else word for word in args[:options]]
        return super().resolve_command(ctx, spaced + args[options:])


@click.group(cls=CellCommands, invoke_without_command=True, subcommand_metavar="[COMMAND]")
@click.option("--place", type=LABEL, help="List only this place.")
@csv_option
@json_option
@click.pass_context
def cells(ctx: click.Context, place: str | None, as_csv: bool, as_json: bool) -> None:
    """List, plan and correct the site's cells.

    With no command, it lists how well each cell is surveyed.

    \b
    Example:
      wifiloc cells
      wifiloc cells grid 0,0 24,12 --spacing 3
      wifiloc cells rename 42 kitchen
      wifiloc cells undo
    """
    if ctx.invoked_subcommand is None:
        ctx.forward(list_)
    elif place or as_csv or as_json:
        raise click.UsageError(f"put the options after `{ctx.invoked_subcommand}`")


@click.command()
@click.argument("cell", type=LABEL, required=False, shell_complete=complete_cell)
@click.option("--removed", is_flag=True, help="List the removed ones, which `restore` brings back.")
def visits(cell: str | None, removed: bool) -> None:
    """List the visits, oldest first, with their numbers.

    \b
    Example:
      wifiloc cells visits 42
    """
    from wifiloc.positioning.site import coverage
    from wifiloc.positioning.site.names import find_cell
    from wifiloc.positioning.site.store import Store

    with Store.open(current_site()) as store:
        found = coverage.visits(store, removed=removed)
        if cell:
            known = {one.label: one for one in (*store.cells().values(), *(visit.cell for visit in found))}
            label = find_cell(known.values(), cell).label
            found = [visit for visit in found if visit.cell.label == label]
    if not found:
        say(f"There are no {'removed ' if removed else ''}visits{f' to {cell}' if cell else ''}.")
        return
    rows = []
    for one in found:
        where = one.cell.label + (f" and {one.cells - 1} more" if one.cells > 1 else "")
        rows.append((one.number, where, one.scans, one.device, _when(one.time)))
    _show(("visit", "cell", "scans", "device", "time"), rows)


@click.command("list")
@click.option("--place", type=LABEL, help="Only this place.")
@csv_option
@json_option
def list_(place: str | None, as_csv: bool, as_json: bool) -> None:
    """How well each cell is surveyed.

    \b
    Example:
      wifiloc cells list --place office --json
    """
    from wifiloc.positioning.site.coverage import coverage
    from wifiloc.positioning.site.names import find_place
    from wifiloc.positioning.site.store import HOW_TO_START, Store

    if as_csv and as_json:
        raise click.UsageError("--csv cannot be combined with --json")
    with Store.open(current_site()) as store:
        found = coverage(store)
    if place:
        place = find_place((one.cell for one in found), place)
        found = [one for one in found if one.cell.place == place]
    plan = [(cell.place or None, cell.name, cell.x, cell.y, cell.floor, cell.room) for cell, *_ in found]
    if as_csv:
        from wifiloc.scanners.formats.guard import write_table

        write_table(text := io.StringIO(), PLAN_COLUMNS, plan)
        sys.stdout.buffer.write(text.getvalue().encode())  # as `load` reads it, whatever the locale
    elif as_json:
        for row, one in zip(plan, found, strict=True):
            fields = one._asdict() | {"aps": one.aps and round(one.aps, 1), "state": one.state}
            fields |= dict(zip(PLAN_COLUMNS, row, strict=True))
            show_json({key: value for key, value in fields.items() if value is not None})
    elif not found:
        say(f"The site has no cells: {HOW_TO_START}, or plan some with `wifiloc cells grid`.")
    else:
        rows = [
            (
                *(f"{value:.2f}" if isinstance(value, float) else value for value in row),
                *(one.scans, one.visits or None, one.devices or None, one.aps and round(one.aps), one.pending or None),
                _when(one.last),
                None if one.state == "surveyed" else one.state,
            )
            for row, one in zip(plan, found, strict=True)
        ]
        _show((*PLAN_COLUMNS, "scans", "visits", "devices", "APs", "pending", "last", "state"), rows)
        states = Counter(one.state for one in found)
        lacking = "".join(f", {states[state]:,} {state}" for state in ("thin", "unsurveyed") if states[state])
        step = " `wifiloc survey --next` goes through the unsurveyed." if states["unsurveyed"] else ""
        sys.stdout.flush()
        say(f"{count(sum(one.scans for one in found), 'scan')} in {count(len(found), 'cell')}{lacking}.{step}")
        if len({bool(one.cell.place) for one in found}) > 1:
            say("One place has no name: `wifiloc cells rename-place NAME` gives it one.")


def _show(header: Sequence[str], rows: Collection[Sequence[object]]) -> None:
    """A table without its empty columns."""
    used = [column for column in range(len(header)) if any(row[column] is not None for row in rows)]
    show_table([header[column] for column in used], ([row[column] for column in used] for row in rows), right=NUMBERS)


def _when(moment: float | None) -> str | None:
    return None if moment is None else time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))


for _command in (list_, *plan.COMMANDS, visits, *edit.COMMANDS, erase.erase):
    cells.add_command(_command)
