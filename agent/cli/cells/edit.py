"""The `cells` commands that correct a survey."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from wifiloc.agent.cli.asking import confirm, yes_option
from wifiloc.agent.cli.options import FLOOR, LABEL, POINT, complete_cell, current_settings, current_site, place_option
from wifiloc.agent.cli.terminal import say
from wifiloc.agent.cli.visiting import describe_cell, no_train_option, retrain
from wifiloc.agent.text import count, first_few
from wifiloc.positioning.cell import UNNAMED_PLACE, Cell
from wifiloc.positioning.errors import WifilocError

if TYPE_CHECKING:
    from wifiloc.positioning.site.coverage import Visit
    from wifiloc.positioning.site.store import Store


@contextmanager
def changing(*, no_train: bool = False, create: bool = False) -> Iterator[Store]:
    """The survey. Afterwards, a model that the change has made wrong is trained again."""
    from wifiloc.positioning.site.store import Store

    site = current_site()
    with Store.open(site, create=create) as store:
        revision, was_empty = store.revision, not store.counts().scans
        yield store
        outdated = store.revision != revision
    if outdated and (site.model_path.exists() or was_empty):
        retrain(site, no_train=no_train)


@click.command()
@click.argument("cell", type=LABEL, shell_complete=complete_cell)
@click.argument("name", type=LABEL, shell_complete=complete_cell)
@place_option
@yes_option
@no_train_option
def rename(cell: str, name: str, place: str | None, yes: bool, no_train: bool) -> None:
    """Give a cell another name or place, or join it to the cell that has that name.

    \b
    Example:
      wifiloc cells rename kitchn kitchen
    """
    from wifiloc.positioning.site.editing import rename_cell
    from wifiloc.positioning.site.names import find_cell, rename_target

    with changing(no_train=no_train) as store:
        cells = store.cells().values()
        target, is_join = rename_target(cells, old := find_cell(cells, cell, place), name)
        if is_join:
            scans = count(_scans_in(store, [old]), "scan")
            confirm(f"There is a {describe_cell(target)}. Join {describe_cell(old)}, with {scans}, to it?", yes=yes)
        rename_cell(store, old, target)
        say(f"Cell {old.label} is now {target.label}.")


@click.command("rename-place")
@click.argument("names", type=LABEL, nargs=-1, required=True, metavar="[PLACE] NAME")
@yes_option
@no_train_option
def rename_place(names: tuple[str, ...], yes: bool, no_train: bool) -> None:
    """Name the place that has no name, or rename one.

    \b
    Example:
      wifiloc cells rename-place home
      wifiloc cells rename-place ofice office
    """
    from wifiloc.positioning.site import editing
    from wifiloc.positioning.site.names import find_place, spelled_as

    if len(names) > 2:
        raise click.UsageError("give the new name, after the old one if the place has one")
    with changing(no_train=no_train) as store:
        cells = store.cells().values()
        places = {cell.place for cell in cells}
        if len(names) == 1 and UNNAMED_PLACE not in places:
            raise WifilocError("there is no place without a name: give the old name first")
        old = find_place(cells, names[0]) if len(names) == 2 else UNNAMED_PLACE
        if (name := spelled_as(names[-1], places - {old})) == old:
            raise WifilocError(f"{old} has that name already")
        title = old or "the unnamed place"
        if name in places:
            confirm(f"There is a place {name}. Join {title} to it, as one building with one frame?", yes=yes)
        editing.rename_place(store, old, name)
        say(f"The cells of {title} are now in {name}.")


@click.command()
@click.argument("cell", type=LABEL, shell_complete=complete_cell)
@click.argument("at", type=POINT, required=False, metavar="[X,Y]")
@click.option("--floor", type=FLOOR, metavar="N", help="Its floor.")
@click.option("--room", type=LABEL, help="Its room.")
@place_option
@no_train_option
def move(
    cell: str, at: tuple[float, float] | None, floor: int | None, room: str | None, place: str | None, no_train: bool
) -> None:
    """Set a cell's coordinates, floor or room. Its scans go with it.

    \b
    Example:
      wifiloc cells move 42 -3,7.5
      wifiloc cells move 42 --room kitchen
    """
    from wifiloc.positioning.site.editing import move_cell
    from wifiloc.positioning.site.names import find_cell

    if at is None and floor is None and room is None:
        raise click.UsageError("give new coordinates X,Y, --floor or --room")
    with changing(no_train=no_train) as store:
        old = find_cell(store.cells().values(), cell, place)
        x, y = at or (None, None)
        new = move_cell(store, Cell(old.place, old.name, x, y, floor, room).completed_by(old), gather=bool(at))
        say(f"Now {describe_cell(new)}, with {count(_scans_in(store, [new]), 'scan')}.")


@click.command()
@click.argument("cell", type=LABEL, shell_complete=complete_cell)
@click.option("--visit", "number", type=int, metavar="N", help="As `visits` lists it.  [default: the latest]")
@click.option("--at", type=POINT, help="The cell's coordinates, if it is new.")
@click.option("--floor", type=FLOOR, metavar="N", help="Its floor.")
@click.option("--room", type=LABEL, help="Its room.")
@place_option
@no_train_option
def relabel(cell: str, number: int | None, no_train: bool, **facts: Any) -> None:
    """Put a visit in the cell where it was really made, or say where a walk that was cut short ended.

    \b
    Example:
      wifiloc cells relabel 43
      wifiloc cells relabel kitchen --visit 7
    """
    from wifiloc.agent.surveying.walk import finish_walk
    from wifiloc.positioning.site.editing import relabel_visit
    from wifiloc.positioning.site.names import cell_to_survey, match_cell
    from wifiloc.positioning.site.walks import unplaced_scans

    with changing(no_train=no_train) as store:
        (visit,) = _visits(store, [] if number is None else [number])
        cells = store.cells().values()
        if visit.cell.place and not facts["place"] and match_cell(cells, cell, visit.cell.place):
            facts["place"] = visit.cell.place
        target = cell_to_survey(cells, cell, **facts)
        if unplaced_scans(store, visit.id):
            finish_walk(current_settings(), store, visit, target)
            say(f"Placed visit {visit.number} along the line from cell {visit.cell.label} to {describe_cell(target)}.")
        else:
            relabel_visit(store, visit, target)
            say(f"Moved {_describe(visit)} to {describe_cell(target)}.")


@click.command()
@click.argument("names", type=LABEL, nargs=-1, metavar="[CELL]...", shell_complete=complete_cell)
@click.option("--visit", "numbers", type=int, multiple=True, metavar="N", help="Just this visit, as `visits` lists it.")
@click.option("--unsurveyed", is_flag=True, help="Every planned cell that has no scans.")
@place_option
@yes_option
@no_train_option
def remove(
    names: tuple[str, ...], numbers: tuple[int, ...], unsurveyed: bool, place: str | None, yes: bool, no_train: bool
) -> None:
    """Take out cells with their scans, or single visits.

    \b
    Example:
      wifiloc cells remove 42 43
      wifiloc cells remove --visit 7
    """
    from wifiloc.positioning.site import coverage
    from wifiloc.positioning.site.editing import remove_cells, remove_visits
    from wifiloc.positioning.site.names import find_cell, place_for

    if [bool(names), bool(numbers), unsurveyed].count(True) != 1:
        raise click.UsageError("name cells, or give --visit N or --unsurveyed")
    with changing(no_train=no_train) as store:
        if numbers:
            visits = _visits(store, numbers)
            confirm(f"Remove {(what := first_few([_describe(visit) for visit in visits]))}?", yes=yes)
            remove_visits(store, visits)
        else:
            known = store.cells().values()
            cells = list(dict.fromkeys(find_cell(known, name, place) for name in names))
            if unsurveyed:
                only = place and place_for(known, place)
                if not (cells := [cell for cell in coverage.unsurveyed(store) if only in (None, cell.place)]):
                    raise WifilocError("there is no unsurveyed cell")
            what = (
                f"{first_few([f'cell {cell.label}' for cell in cells])}, with {count(_scans_in(store, cells), 'scan')}"
            )
            confirm(f"Remove {what}?", yes=yes)
            remove_cells(store, cells)
        say(f"Removed {what}. `wifiloc cells undo` takes that back.")


@click.command()
@click.argument("numbers", type=int, nargs=-1, required=True, metavar="VISIT...")
@no_train_option
def restore(numbers: tuple[int, ...], no_train: bool) -> None:
    """Bring back removed visits, and their cells.

    \b
    Example:
      wifiloc cells visits --removed
      wifiloc cells restore 7 12
    """
    from wifiloc.positioning.site.editing import restore_visits

    with changing(no_train=no_train) as store:
        restore_visits(store, visits := _visits(store, numbers, removed=True))
        say(f"Restored {first_few([_describe(visit) for visit in visits])}.")


@click.command()
@yes_option
@no_train_option
def undo(yes: bool, no_train: bool) -> None:
    """Take back the last visit, import or change; again for the one before.

    \b
    Example:
      wifiloc cells undo
    """
    from wifiloc.positioning.site import coverage
    from wifiloc.positioning.site import undo as history

    with changing(no_train=no_train) as store:
        change = history.last_change(store)
        visit = next((one for one in coverage.visits(store) if one.id == change.visit), None)
        if visit:
            confirm(f"Undo {change.what}, and remove its {count(visit.scans, 'scan')}?", yes=yes)
        elif change.scans_since:
            confirm(f"Scans were imported later that cannot be taken back. Undo {change.what}?", yes=yes)
        elif change.imported:
            confirm(f"Undo {change.what}, and take out its {count(change.imported, 'scan')}?", yes=yes)
        history.undo(store, change)
        say(f"Undid {change.what}." + (f" `wifiloc cells restore {visit.number}` brings it back." if visit else ""))


def _visits(store: Store, numbers: Sequence[int], *, removed: bool = False) -> list[Visit]:
    """The visits with these numbers, or with none given the latest."""
    from wifiloc.positioning.site.coverage import visits

    known = {visit.number: visit for visit in visits(store, removed=removed)}
    for number in (numbers := numbers or [max(known, default=1)]):
        if number not in known:
            kind, flag = ("removed ", " --removed") if removed else ("", "")
            raise WifilocError(f"there is no {kind}visit {number}: `wifiloc cells visits{flag}` lists them")
    return [known[number] for number in dict.fromkeys(numbers)]


def _describe(visit: Visit) -> str:
    where = f"cell {visit.cell.label}" if visit.cells == 1 else count(visit.cells, "cell")
    return f"visit {visit.number} ({count(visit.scans, 'scan')} in {where})"


def _scans_in(store: Store, cells: Sequence[Cell]) -> int:
    from wifiloc.positioning.site.coverage import coverage

    chosen = set(cells)
    return sum(one.scans + one.pending for one in coverage(store) if one.cell in chosen)


COMMANDS = rename, rename_place, move, relabel, remove, restore, undo
