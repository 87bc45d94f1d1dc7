"""Cells to be surveyed: a grid of them, or a list."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from msgspec.structs import replace

from wifiloc.positioning.cell import XY, Cell
from wifiloc.positioning.errors import BadInput, WifilocError
from wifiloc.positioning.site.names import SAME_SPOT_M, RoomSpellings, known_to_differ, name_on_floor, place_for

MAX_GRID_CELLS = 10_000  # weeks of surveying; more is a slip, such as centimetres for metres
TAKEN_SPACINGS = 0.5  # a grid leaves out the points that have a cell closer than this


class Planned(NamedTuple):
    new: list[Cell]
    changed: dict[Cell, Cell]  # the site's cells, and what the plan makes of them
    unchanged: int


def grid(cells: Collection[Cell], corner: XY, opposite: XY, spacing: float, like: Cell) -> list[Cell]:
    """New cells from one corner, row by row and to and fro, as one would walk.

    They take the place, floor and room of `like`, and its name followed by the next free numbers.
    """
    steps = [int(abs(end - start) / spacing + 1e-6) + 1 for start, end in zip(corner, opposite, strict=True)]
    if math.prod(steps) > MAX_GRID_CELLS:
        raise WifilocError(
            f"that grid has {math.prod(steps):,} cells, past the limit of {MAX_GRID_CELLS:,}: widen its --spacing"
        )
    step_x, step_y = (math.copysign(spacing, end - start) for start, end in zip(corner, opposite, strict=True))
    ours = [cell for cell in cells if cell.place == like.place]
    taken = set()
    for cell in ours:
        if cell.x is not None and cell.y is not None and cell.floor == like.floor:
            column, row = (cell.x - corner[0]) / step_x, (cell.y - corner[1]) / step_y
            if math.hypot(column - round(column), row - round(row)) < TAKEN_SPACINGS:
                taken.add((round(column), round(row)))
    numbered = re.compile(re.escape(like.name) + "([0-9]{1,9})", re.IGNORECASE)
    highest = max((int(match[1]) for cell in ours if (match := numbered.fullmatch(cell.name))), default=0)
    points = [
        (round(corner[0] + column * step_x, 3) + 0.0, round(corner[1] + row * step_y, 3) + 0.0)
        for row in range(steps[1])
        for column in range(steps[0])[:: -1 if row % 2 else 1]
        if (column, row) not in taken
    ]
    return [replace(like, name=f"{like.name}{n}", x=x, y=y) for n, (x, y) in enumerate(points, highest + 1)]


def compare_plan(cells: Collection[Cell], plan: Iterable[tuple[str, Cell]]) -> Planned:
    """What a plan adds and changes. It gives each cell with where it stands in its file, and "" for no place."""
    exact = {(cell.place, cell.name): cell for cell in cells}
    folded = {(cell.place, cell.name.casefold()): cell for cell in cells}
    places: dict[str, str] = {}
    rooms = RoomSpellings(cells)
    listed: dict[tuple[str, str], Cell] = {}
    for where, row in plan:
        if row.place.casefold() not in places:
            places[row.place.casefold()] = place_for(cells, row.place or None)
        cell = rooms.respelled(replace(row, place=places[row.place.casefold()]))
        key = cell.place, cell.name.casefold()
        namesakes = filter(None, (listed.get(key), folded.get(key)))
        if any(known_to_differ(other.floor, cell.floor) for other in namesakes):
            cell = replace(cell, name=name_on_floor(cell.name, cell.floor))
            key = cell.place, cell.name.casefold()
        if replace(listed.setdefault(key, cell), name=cell.name) != cell:
            raise BadInput(f"{where}: cell {cell.label} is listed earlier with other values")
    new, changed = [], {}
    for key, cell in listed.items():
        if (known := exact.get((cell.place, cell.name)) or folded.get(key)) is None:
            new.append(cell)
            continue
        if (known.distance(cell) or 0) <= SAME_SPOT_M and known.x is not None:
            cell = replace(cell, x=known.x, y=known.y)
        if (described := replace(cell.completed_by(known), name=known.name)) != known:
            changed[known] = described
    return Planned(new, changed, len(listed) - len(new) - len(changed))


def is_off_plan(cells: Iterable[Cell], cell: Cell) -> bool:
    """Whether it would be the first cell of its place without coordinates, as a mistyped name would."""
    plan = [other for other in cells if other.place == cell.place]
    return cell.x is None and bool(plan) and all(other.x is not None for other in plan)
