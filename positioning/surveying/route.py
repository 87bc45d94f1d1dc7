"""Which cell to survey next, what to do there, and how long the rest takes."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise

import numpy as np

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.site.coverage import least_scans, unfinished
from wifiloc.positioning.site.names import place_for
from wifiloc.positioning.site.queries import last_surveyed
from wifiloc.positioning.site.store import Store
from wifiloc.positioning.surveying.stop_rule import MORE_SCANS

DOOR_M = 10.0  # what leaving a room counts for, so that each is finished first; the plan shows no walls
WALKING_M_S = 1.0
SETTLING_S = 8.0  # to find the spot and press Enter
USUAL_SWEEP_S = 5.0  # until this device has scanned


def cells_in(planned: Collection[Cell], place: str | None, floor: int | None, room: str | None) -> list[Cell]:
    """The part of a plan that the user has asked for. None stands for any."""
    place = place and place_for(planned, place)
    chosen = [cell for cell in planned if place in (None, cell.place) and floor in (None, cell.floor)]
    if room:
        chosen = [cell for cell in chosen if room.casefold() == (cell.effective_room or "").casefold()]
    if planned and not chosen:
        raise WifilocError("the plan has no cell in that place, floor or room: `wifiloc cells` lists them")
    return chosen


def next_cell(store: Store, device: str, place: str, floor: int | None) -> Cell | None:
    """The first of `cells_ahead` in this place, but this floor is finished first."""
    in_place = [cell for cell in store.cells().values() if cell.place == place]
    ahead = cells_ahead(store, device, in_place) if in_place else []
    return min(ahead, key=lambda cell: cell.floor != floor, default=None)


def cells_ahead(store: Store, device: str, among: Iterable[Cell], scans: int | None = None) -> list[Cell]:
    """Those of these cells that are unsurveyed or were cut short, in walking order from this device's last visit."""
    among = set(among)
    left = [cell for cell in unfinished(store, scans) if cell in among]
    place, last = place_for(left, None), last_surveyed(store, device)
    return route([cell for cell in left if cell.place == place], last if last and last.place == place else None)


def instruction(cell: Cell) -> str:
    if cell.x is None:
        return "Walk slowly around the room while it scans, and pause where the device will be used."
    return "Turn slowly on the spot while it scans: your body shades the APs behind you."


def route(cells: Sequence[Cell], start: Cell | None = None) -> list[Cell]:
    """Floor by floor from that of `start`, the last cell surveyed. `cells` are in the plan's order."""
    floors: dict[int | None, list[Cell]] = {}
    for cell in sorted(cells, key=lambda cell: (not start or cell.floor != start.floor, cell.floor or 0)):
        floors.setdefault(cell.floor, []).append(cell)
    ordered: list[Cell] = []
    for on_floor in floors.values():
        here = ordered[-1] if ordered else start
        spots = [cell for cell in on_floor if cell.x is not None]
        # The plan's own order knows the corridors, so it stands unless always going to the nearest is shorter.
        ordered += min(spots, _nearest_first(spots, here), key=lambda cells: _effort(cells, here))
        ordered += [cell for cell in on_floor if cell.x is None]
    return ordered


def seconds_needed(cells: Sequence[Cell], sweep_s: float | None, scans: int | None = None) -> float:
    sweeps = sum(scans or least_scans(cell) + MORE_SCANS / 2 for cell in cells)
    metres = sum(cell.distance(other) or 0 for cell, other in pairwise(cells))
    return sweeps * (sweep_s or USUAL_SWEEP_S) + metres / WALKING_M_S + len(cells) * SETTLING_S


def _effort(cells: list[Cell], start: Cell | None) -> float:
    steps = pairwise([start, *cells] if start else cells)
    return round(sum((cell.distance(other) or 0) + DOOR_M * (cell.room != other.room) for cell, other in steps), 3)


def _nearest_first(cells: list[Cell], start: Cell | None) -> list[Cell]:
    if not cells:
        return []
    x, y = np.array([(cell.x, cell.y) for cell in cells], dtype=np.float64).T.copy()
    numbers: dict[str | None, int] = {}
    rooms = np.array([numbers.setdefault(cell.room, len(numbers)) for cell in cells])
    here = start if start and start.x is not None else cells[0]
    ordered = []
    for _ in cells:
        efforts = np.hypot(x - (here.x or 0), y - (here.y or 0)) + DOOR_M * (rooms != numbers.get(here.room))
        ordered.append(here := cells[nearest := int(efforts.argmin())])
        x[nearest] = np.inf
    return ordered
