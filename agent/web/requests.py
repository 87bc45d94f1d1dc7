"""What the page may ask for, and what each request does to the survey."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, Struct

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.scan import Floor, Metres, Name, clean_label
from wifiloc.positioning.site import floorplans
from wifiloc.positioning.site.floorplans import FloorPlan
from wifiloc.positioning.site.names import cell_to_survey, match_cell, place_for
from wifiloc.positioning.site.store import Store

Pair = tuple[Metres, Metres]  # pixels have the same bounds


class OnFloor(Struct, kw_only=True, forbid_unknown_fields=True):
    place: Name = ""
    floor: Floor | None = None

    def __post_init__(self) -> None:
        self.place = clean_label(self.place)


class StartVisit(OnFloor):
    name: Name
    room: Name = ""
    at: Pair | None = None  # only for a new cell

    def cell(self, store: Store) -> Cell:
        if not (name := clean_label(self.name)):
            raise WifilocError("the cell needs a name")
        cells = store.cells().values()
        known = match_cell(cells, name, place_for(cells, self.place))
        if known and self.at and (known.x, known.y, known.floor) != (*self.at, self.floor):
            raise WifilocError(f"there is already a cell {known.label} elsewhere: choose another name")
        room = clean_label(self.room) or None
        return cell_to_survey(cells, name, place=self.place, at=self.at, floor=self.floor, room=room)


class Undo(Struct, forbid_unknown_fields=True):
    visit: Name


class OnPicture(OnFloor):
    picture: Name  # the one that the pixels were tapped on
    pixels: tuple[Pair, Pair]

    def plan(self, store: Store) -> FloorPlan:
        plan = floorplans.plans(store).get((self.place, self.floor))
        if plan is None or plan.picture != self.picture:
            raise WifilocError("the floor plan has changed meanwhile: start again")
        return plan


class SetScale(OnPicture):
    metres: Annotated[float, Meta(gt=0)]
    move_cells: bool = False

    def apply(self, store: Store) -> None:
        with store.editing() if self.move_cells else store.writing(outdates_model=False):
            old = self.plan(store)
            new = old.measured(*self.pixels, self.metres)
            on_plan = [cell for cell in store.cells().values() if (cell.place, cell.floor) == (old.place, old.floor)]
            if old.placement and new.placement and any(cell.x is not None for cell in on_plan):
                if not self.move_cells:
                    raise WifilocError("a new scale moves this floor's cells: agree to that, or line the plan up")
                floorplans.stretch_cells(store, old, new.placement.scale / old.placement.scale)
            floorplans.save_plan(store, new)


class LineUp(OnPicture):
    spots: tuple[Pair, Pair]

    def apply(self, store: Store) -> None:
        with store.writing(outdates_model=False):
            floorplans.save_plan(store, self.plan(store).pinned(self.pixels, self.spots))
