"""From the names that people type to the site's cells."""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection, Iterable
from difflib import get_close_matches

from msgspec.structs import replace

from wifiloc.positioning.cell import UNNAMED_PLACE, Cell, point_text
from wifiloc.positioning.errors import WifilocError

SAME_SPOT_M = 0.05  # coordinates typed from a plan are often rounded
TYPO_LIKENESS = 0.75  # one wrong letter in four
NAMES_OFFERED = 8

CellName = tuple[str, str]  # a cell's place and name


def spelled_as(name: str, known: Iterable[str | None]) -> str:
    """The spelling that the site has for a name typed in another case: phones capitalise what is typed."""
    alike = [one for one in known if one and one.casefold() == name.casefold()]
    return name if name in alike or not alike else alike[0]


def known_to_differ(one: object, other: object) -> bool:
    """Of two floors or rooms. None is not known, and so contradicts nothing."""
    return one is not None and other is not None and one != other


def name_on_floor(name: str, floor: int | None) -> str:
    """What a cell is called if its name is taken on another floor, such as `101@2`."""
    return f"{name}@{floor}"


class RoomSpellings:
    """One spelling for each room of a place: the site's, or else the first that comes."""

    def __init__(self, cells: Iterable[Cell]) -> None:
        self._rooms = {(cell.place, room.casefold()): room for cell in cells if (room := cell.effective_room)}

    def respelled(self, cell: Cell) -> Cell:
        room = cell.room and self._rooms.setdefault((cell.place, cell.room.casefold()), cell.room)
        return cell if room == cell.room else replace(cell, room=room)


def find_place(cells: Iterable[Cell], typed: str) -> str:
    """A place that must exist."""
    places = {cell.place for cell in cells}
    if (place := spelled_as(typed, places)) not in places:
        known = ", ".join(sorted(filter(None, places)))
        raise WifilocError(f"there is no place {typed}; {f'choose from {known}' if known else 'none is named'}")
    return place


def place_for(cells: Collection[Cell], place: str | None) -> str:
    """The place that new cells go to."""
    places = dict.fromkeys(cell.place for cell in cells)
    if place is not None:
        return spelled_as(place, places)
    if not places or UNNAMED_PLACE in places:
        return UNNAMED_PLACE
    if len(places) > 1:
        raise WifilocError(f"the site has several places ({', '.join(places)}): name one with --place")
    return next(iter(places))


def match_cell(cells: Collection[Cell], name: str, place: str | None = None) -> Cell | None:
    """The cell with this name, or with this label as lists show it (`office/42`). Case matters only to break a tie."""
    if place is not None:
        place = place_for(cells, place)
    typed = name.casefold()
    found = [
        cell for cell in cells if place in (None, cell.place) and typed in (cell.name.casefold(), cell.label.casefold())
    ]
    found = [cell for cell in found if cell.label.casefold() == typed] or found
    if len(places := dict.fromkeys(cell.place for cell in found)) > 1:
        raise WifilocError(f"there is a cell {name} in {' and in '.join(places)}: name one with --place")
    found = [cell for cell in found if name in (cell.name, cell.label)] or found
    if len(found) > 1:
        raise WifilocError(f"{name} could be {' or '.join(cell.label for cell in found)}: type it exactly")
    return found[0] if found else None


def find_cell(cells: Collection[Cell], name: str, place: str | None = None) -> Cell:
    """Like `match_cell`, for a cell that must exist."""
    if cell := match_cell(cells, name, place):
        return cell
    close = get_close_matches(
        name, [cell.name for cell in cells if place in (None, cell.place)], n=1, cutoff=TYPO_LIKENESS
    )
    hint = f"did you mean {close[0]}?" if close else "`wifiloc cells` lists them"
    raise WifilocError(f"there is no cell {name}{f' in {place}' if place else ''}: {hint}")


def find_room(cells: Collection[Cell], room: str | None, place: str | None) -> tuple[str | None, str | None]:
    """The site's spelling of a room or cell, and of a place. Each must exist, if it is given."""
    place = place and spelled_as(place, (cell.place for cell in cells))
    _refuse_unless_among("place", place, {cell.place for cell in cells})
    cells = [cell for cell in cells if place in (None, cell.place)]
    room = room and spelled_as(room, (name for cell in cells for name in (cell.room, cell.name)))
    if room not in {cell.name for cell in cells}:
        _refuse_unless_among("room", room, {cell.effective_room or cell.name for cell in cells})
    return room, place


def new_name(cells: Collection[Cell], name: str, place: str | None) -> tuple[str, str]:
    """The place and name of a cell to be made, which may have been typed as a label (`office/43`)."""
    prefix, _, rest = name.partition("/")
    places = {cell.place for cell in cells if place is None or cell.place.casefold() == place.casefold()}
    if prefix and rest and (named := spelled_as(prefix, places)) in places:
        return named, rest
    return place_for(cells, place), name


def rename_target(cells: Collection[Cell], cell: Cell, typed: str) -> tuple[Cell, bool]:
    """What a cell becomes under the typed name or label, and whether that joins it to a cell that exists."""
    place, name = cell.place, typed
    prefix, _, rest = typed.partition("/")
    if prefix and rest:
        places = {other.place for other in cells}
        if (place := spelled_as(prefix, places)) not in places:
            words = shlex.join(filter(None, (cell.place, prefix)))
            raise WifilocError(
                f"there is no place {prefix}; to name this one, run `wifiloc cells rename-place {words}`"
            )
        name = rest
    if (place, name) == (cell.place, cell.name):
        raise WifilocError(f"cell {cell.label} has that name already")
    known = match_cell([other for other in cells if other != cell and other.place == place], name)
    return known or replace(cell, place=place, name=name), known is not None


def cell_to_survey(
    cells: Collection[Cell],
    name: str,
    *,
    place: str | None = None,
    at: tuple[float, float] | None = None,
    floor: int | None = None,
    room: str | None = None,
) -> Cell:
    """The planned cell, completed with what the user says, or a new one. What contradicts the plan is refused."""
    known = match_cell(cells, name, place)
    if known and known_to_differ(known.floor, floor):
        known = match_cell(cells, name_on_floor(known.name, floor), known.place) or known
    place, name = (known.place, known.name) if known else new_name(cells, name, place)
    if room:
        room = spelled_as(room, (cell.effective_room for cell in cells if cell.place == place))
    x, y = at or (None, None)
    given = Cell(place, name, x, y, floor, room)
    if known is None:
        return given
    if known.x is not None and known.y is not None and at and (known.distance(given) or 0) > SAME_SPOT_M:
        raise _contradiction(known, f"at {point_text(known.x, known.y)}", point_text(*at))
    if known_to_differ(known.floor, floor):
        raise _contradiction(known, f"on floor {known.floor}", f"--floor {floor}")
    if room and known.room not in (None, room):
        raise _contradiction(known, f"in the room {known.room}", f"--room {shlex.quote(room)}")
    return known.completed_by(given)


def natural_order(cell: Cell) -> tuple[str, int, list[str]]:
    """A sort key: by place, floor and name, with 9 before 10."""
    parts = re.split(r"([0-9]+)", cell.name.casefold())
    return cell.place, cell.floor or 0, [part.zfill(20) if odd % 2 else part for odd, part in enumerate(parts)]


def _contradiction(cell: Cell, fact: str, change: str) -> WifilocError:
    command = f"wifiloc cells move {shlex.quote(cell.label)} {change}"
    return WifilocError(f"cell {cell.label} is {fact}: use another name here, or correct it with `{command}`")


def _refuse_unless_among(kind: str, name: str | None, names: set[str]) -> None:
    if name is not None and name not in names:
        nearest = ", ".join(get_close_matches(name, names - {""}, NAMES_OFFERED, cutoff=0))
        raise WifilocError(f"the survey has no {kind} named {name}" + (f"; try {nearest}" if nearest else ""))
