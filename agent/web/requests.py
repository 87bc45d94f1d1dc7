"""What the page may ask for, and what each request does to the survey."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, Struct

from wifiloc.agent.web.pictures import Picture
from wifiloc.positioning.cell import Cell
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.scan import Floor, Name, clean_label
from wifiloc.positioning.site import editing, floorplans, undo
from wifiloc.positioning.site.floorplans import FloorPlan, Length, Pair, Pin, Placement
from wifiloc.positioning.site.names import cell_to_survey, match_cell, place_for, spelled_as
from wifiloc.positioning.site.store import Store


class PageRequest(Struct, kw_only=True, forbid_unknown_fields=True):
    def apply(self, store: Store) -> object:
        """Runs inside one transaction. The page gets the result as JSON."""
        raise NotImplementedError


class OnFloor(PageRequest):
    place: Name = ""
    floor: Floor | None = None

    def __post_init__(self) -> None:
        self.place = clean_label(self.place)


class NameBuilding(PageRequest):
    place: Name | None = None  # None if it is the building where the visit began

    def __post_init__(self) -> None:
        self.place = None if self.place is None else _name(self.place)


class OnCell(PageRequest):
    cell: Cell  # as the page last saw it

    def apply(self, store: Store) -> Cell:
        if self.cell not in store.cells().values():
            raise WifilocError(f"cell {self.cell.label} was changed meanwhile: pick it again")
        return self.cell


class NewCell(OnFloor, kw_only=True):
    name: Name
    room: Name = ""
    at: Pair | None = None

    def apply(self, store: Store) -> Cell:
        """A name that is taken means that cell only if it is at the same spot, as when a room is added twice."""
        name, cells = _name(self.name), store.cells().values()
        known = match_cell(cells, name, place_for(cells, self.place))
        if known and (known.x, known.y, known.floor) != (*(self.at or (None, None)), self.floor):
            thing = f"a room {known.label}" if known.x is None else f"a cell {known.label} on the map"
            floor = "" if known.floor in (None, self.floor) else f" of floor {known.floor}"
            raise WifilocError(f"there is already {thing}{floor}: choose another name")
        room = clean_label(self.room) or None
        return cell_to_survey(cells, name, place=self.place, at=self.at, floor=self.floor, room=room)


class EditCell(OnCell):
    name: Name
    at: Pair | None
    floor: Floor | None
    room: Name
    join: bool = False  # the user has agreed to join it to the cell that has the name
    whole_room: bool = False  # the other cells of its room get the new room too

    def apply(self, store: Store) -> Cell:
        old, name = super().apply(store), _name(self.name)
        others = [cell for cell in store.cells().values() if cell != old]
        if namesake := name != old.name and match_cell(others, name, old.place):
            if not self.join:
                raise WifilocError(f"there is already a cell {namesake.label}: choose another name")
            editing.rename_cell(store, old, namesake)
            return namesake
        x, y = self.at or (None, None)
        new = Cell(old.place, name, x, y, self.floor, clean_label(self.room) or None)
        return editing.correct_cell(store, old, new, whole_room=self.whole_room)


class RemoveCell(OnCell):
    def apply(self, store: Store) -> Cell:
        editing.remove_cells(store, [cell := super().apply(store)])
        return cell


class Undo(PageRequest):
    id: int
    what: str

    def apply(self, store: Store) -> None:
        if (change := undo.last_change(store))[:2] != (self.id, self.what):
            raise WifilocError(f"the last change is now {change.what}, so nothing was undone")
        undo.undo(store, change)


class AddFloor(OnFloor):
    def apply(self, store: Store) -> OnFloor:
        """The floor, with the site's spelling of its place. It is stored once it has a cell or a plan."""
        places = [*(cell.place for cell in store.cells().values()), *(place for place, _ in floorplans.plans(store))]
        return OnFloor(place=spelled_as(self.place, places), floor=self.floor)


class NumberFloor(OnFloor, kw_only=True):
    floor: Floor

    def apply(self, store: Store) -> OnFloor:
        floorplans.number_floor(store, self.place, self.floor)
        return self


class RemovePlan(OnFloor):
    def apply(self, store: Store) -> None:
        floorplans.remove_plan(store, self.place, self.floor)


class OnPicture(OnFloor, kw_only=True):
    picture: Name  # the one that the pixels were tapped on

    def stored_plan(self, store: Store) -> FloorPlan:
        plan = floorplans.plans(store).get((self.place, self.floor))
        if plan is None or plan.picture != self.picture:
            raise WifilocError("the floor plan has changed meanwhile: start again")
        return plan


class Rescale(OnPicture, kw_only=True):
    length: Length

    def apply(self, store: Store) -> None:
        if not (placement := self.stored_plan(store).placement):
            raise WifilocError("the floor plan is not placed yet")
        floorplans.rescale(store, self.place, self.length.scale / placement.scale)


class PlacePlan(OnPicture):
    """By two pins, or by a length and at most one pin."""

    length: Length | None = None
    pins: Annotated[list[Pin], Meta(max_length=2)] = []
    like: Placement | None = None  # of the plan that the pins' spots were tapped on
    mirrored: bool | None = None  # None to go by that plan, or else by the cells
    move_cells: bool = False

    def placed(self, store: Store, upload: Picture | None) -> FloorPlan:
        plan = FloorPlan(self.place, self.floor, self.picture, *upload.size) if upload else self.stored_plan(store)
        mirrored = self.like.mirrored if self.like and self.mirrored is None else self.mirrored
        if self.length:
            angle = self.like.angle if self.like else 0.0
            return plan.measured(self.length, self.pins[0] if self.pins else None, angle, bool(mirrored))
        if len(self.pins) < 2:
            raise WifilocError("a plan is placed by two spots, or by a length")
        one, other = self.pins
        if self.like:
            return plan.pinned_like(one, other, self.like)
        if mirrored is None:
            staying = (cell for cell in store.cells().values() if not (self.move_cells and cell.floor == self.floor))
            spots = [(c.x, c.y) for c in staying if c.place == self.place and c.x is not None and c.y is not None]
            mirrored = plan.looks_mirrored(one, other, spots)
        return plan.pinned(one, other, mirrored)

    def save(self, store: Store, upload: Picture | None) -> None:
        image = upload.webp if upload else None
        floorplans.save_plan(store, self.placed(store, upload), image, move_cells=self.move_cells)


def _name(typed: str) -> str:
    if not (name := clean_label(typed)):
        raise WifilocError("the cell needs a name")
    return name
