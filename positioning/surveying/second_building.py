"""Whether scans come from another building than the cell that they are said to be from. It imports no numpy.

Only which APs are heard counts, not how loudly: a hotspot or a router that travels with the user is the loudest AP in
both buildings, while a replaced router leaves the neighbours as they were. benchmarks/surveying.py measures the rule.
"""

from __future__ import annotations

import math
import shlex
from collections.abc import Collection, Iterable
from functools import cache

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.scan import Scan
from wifiloc.positioning.site.names import known_to_differ
from wifiloc.positioning.site.queries import beacons_heard
from wifiloc.positioning.site.store import Store

FAMILIAR_SHARE = 0.25  # of the APs heard; what travels with the user is less, except far from any neighbour
FEWEST_APS = 3  # one router is two APs if it has two bands, so fewer say nothing about the building
NEIGHBOUR_M = 4.0  # a surveyed cell this close hears the same APs
SAMPLED_CELLS = 30  # of an import; they all come from one building, so a few decide

NAME_THE_PLACE = "name the building with --place NAME, or add --same-place if only its Wi-Fi has changed"


class SecondBuilding(WifilocError):
    """A visit seems to be in another building. None of its `scans` was stored."""

    def __init__(self, reason: str, scans: list[Scan]) -> None:
        super().__init__(reason)
        self.scans = scans


class KnownAps:
    """The APs that each cell had, up to the scan numbered `until`. Cells are read only when needed."""

    def __init__(self, store: Store, until: float = math.inf) -> None:
        self.cells = store.cells()
        bssids = {row: beacon[0] for row, beacon in store.beacons().items()}
        self._store, self._until, self._bssids = store, until, bssids
        self._aps = cache(lambda row: {bssids[one] for one in beacons_heard(store, row, until=until) if one in bssids})

    def heard_since(self, row: int) -> set[str]:
        """The APs of the cell's later scans."""
        return {self._bssids[one] for one in beacons_heard(self._store, row, after=self._until)}

    def objection(self, cell: Cell, heard: set[str]) -> str | None:
        """Why these APs do not belong at this cell, if they do not."""
        ours = [row for row, other in self.cells.items() if other.place == cell.place]
        before = self.around(cell)
        if before and (_fits(heard, before) or _fits(heard, self._linked(before, ours))):
            return None
        places = dict.fromkeys(other.place for other in self.cells.values() if other.place != cell.place)
        # A new cell that sounds like nothing may be a far room of a first survey.
        if not before and (not places or not (own := self._union(ours)) or _familiar(heard, own)):
            return None
        for place in places:
            if _familiar(heard, self._union(row for row, other in self.cells.items() if other.place == place)):
                return f"this sounds like the place {place or 'without a name'}, which cell {cell.label} is not in"
        known = f"cell {cell.label} had {len(heard & before)} of the {len(heard)} APs heard"
        return f"this sounds like another building: {known}" if before else None

    def refuse_second_name(self, cell: Cell, heard: set[str]) -> None:
        """`--cell kitchen --place home`, in the kitchen of the place without a name, must not make a second one."""
        place, _, name = cell.label.partition("/")
        twins = [row for row, one in self.cells.items() if not one.place and one.name.casefold() == name.casefold()]
        if not (twins and _familiar(heard, self._union(twins))):
            return
        if not self._union(row for row, one in self.cells.items() if one.label.startswith(f"{place}/")):
            raise WifilocError(
                f"this sounds like cell {name} of the place without a name: "
                f"first name that place, as with `wifiloc cells rename-place {shlex.quote(place)}`"
            )

    def around(self, cell: Cell) -> set[str]:
        """The APs of the cell itself, of its neighbours or, without coordinates, of its room."""
        return self._union(row for row, other in self.cells.items() if _is_near(cell, other))

    def _union(self, rows: Iterable[int]) -> set[str]:
        return set().union(*map(self._aps, rows))

    def _linked(self, aps: set[str], rows: Collection[int]) -> set[str]:
        """With those of all cells that shared APs lead to: the far wing, or a room that has heard the new router."""
        known = set(aps)
        while joined := {row for row in rows if _familiar(self._aps(row), known)}:
            known |= self._union(joined)
            rows = set(rows) - joined
        return known


def import_objection(store: Store, rows: Collection[int], last_before: int) -> str | None:
    """Like `objection`, for most of the cells that got scans after the one numbered `last_before`."""
    if not last_before:
        return None
    known, objections, agreed = KnownAps(store, last_before), [], 0
    # Cells are numbered as they were made, so those that the site had before come first.
    for row in sorted(known.cells.keys() & rows)[:SAMPLED_CELLS]:
        heard = known.heard_since(row)
        if objection := known.objection(known.cells[row], heard):
            objections.append(objection)
        elif heard & known.around(known.cells[row]):
            agreed += 1
    return objections[0] if len(objections) > agreed else None


def refuse_second_names(store: Store, rows: Collection[int], last_before: int) -> None:
    """Like `refuse_second_name`, for the cells that got scans after the one numbered `last_before`."""
    known = KnownAps(store, last_before)
    for row in rows:
        known.refuse_second_name(known.cells[row], known.heard_since(row))


def _is_near(cell: Cell, other: Cell) -> bool:
    if cell.place != other.place or known_to_differ(cell.floor, other.floor):
        return False
    if cell.name == other.name:
        return True
    if (metres := cell.distance(other)) is not None:
        return metres <= NEIGHBOUR_M
    return cell.effective_room is not None and cell.effective_room == other.effective_room


def _familiar(heard: set[str], known: set[str]) -> bool:
    """Enough of what is heard is known, or half of what is known is heard, as by a radio with a band more."""
    common = len(heard & known)
    return common >= max(FAMILIAR_SHARE * len(heard), 1) or common >= max(len(known) / 2, FEWEST_APS)


def _fits(heard: set[str], known: set[str]) -> bool:
    return len(heard - known) < FEWEST_APS or _familiar(heard, known)
