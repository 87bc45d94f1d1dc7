"""Pictures of floors, and where they lie in their place's frame. They are kept in the survey's own file.

All floors of a place share one frame, so a spot directly upstairs has the same x and y. Each change can be undone.
"""

from __future__ import annotations

import cmath
import hashlib
import math
from collections.abc import Callable, Collection, Sequence
from typing import Annotated

from msgspec import Meta, Struct, to_builtins
from msgspec.structs import replace

from wifiloc.positioning import limits
from wifiloc.positioning.cell import XY
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.scan import Floor, Metres, Name
from wifiloc.positioning.site.anchors import anchors_of, set_anchor
from wifiloc.positioning.site.frames import save_plans
from wifiloc.positioning.site.schema import PICTURE_SETTING, PLANS_SETTING
from wifiloc.positioning.site.store import Store
from wifiloc.positioning.site.undo import undoable

PICTURE_TYPE = "image/webp"
LEAST_SPAN_PIXELS = 10.0  # between two points that set a scale; closer than this, it is a slip of the finger
LEAST_SIDE_M, MOST_SIDE_M = 1.0, 20_000.0  # from a cupboard to an airport

EDGE_SHARE = 0.03  # of a picture's side: a cell this far past its edge may only be a slip of the finger
SLIP_DEGREES = 3.0  # two taps give a picture's angle about this well

Pixels = Annotated[int, Meta(ge=1, le=1 << 14)]
Pair = tuple[Metres, Metres]  # a spot, or a pixel, which has the same bounds


class Pin(Struct, frozen=True):
    """A pixel of a picture, and the spot of the frame that it shows."""

    pixel: Pair
    spot: Pair


class Length(Struct, frozen=True):
    """Two pixels of a picture, and how far apart they really are."""

    pixels: tuple[Pair, Pair]
    metres: Annotated[float, Meta(gt=0)]

    @property
    def scale(self) -> float:
        return self.metres / _span(*self.pixels)


class Placement(Struct, frozen=True):
    """Pixels count right and down from the top left corner, but the frame's +y points up, as on a map."""

    scale: Annotated[float, Meta(gt=0, le=MOST_SIDE_M)]  # metres a pixel
    x: Metres  # of the top left corner
    y: Metres
    angle: Annotated[float, Meta(ge=-180, le=180)] = 0.0  # degrees from +x towards +y, to the top edge
    mirrored: bool = False  # the frame's +y points down, as the pixels' does

    def metres(self, pixel: XY) -> XY:
        spot = complex(self.x, self.y) + self._step * _oriented(pixel, self.mirrored)
        return spot.real, spot.imag

    def pixel(self, spot: XY) -> XY:
        offset = (complex(*spot) - complex(self.x, self.y)) / self._step
        return offset.real, offset.imag if self.mirrored else -offset.imag

    def through(self, pin: Pin) -> Placement:
        """Moved, without turning, so that the pin holds."""
        x, y = self.metres(pin.pixel)
        return replace(self, x=self.x + pin.spot[0] - x, y=self.y + pin.spot[1] - y)

    def times(self, factor: float) -> Placement:
        """In a frame whose every coordinate is multiplied by `factor`."""
        return replace(self, scale=self.scale * factor, x=self.x * factor, y=self.y * factor)

    @property
    def _step(self) -> complex:
        return cmath.rect(self.scale, math.radians(self.angle))


class FloorPlan(Struct, frozen=True):
    place: Name
    floor: Floor | None
    picture: Annotated[str, Meta(pattern=r"^[0-9a-f]{24}\Z")]  # a digest of its bytes
    width: Pixels
    height: Pixels
    placement: Placement | None = None  # None until it is placed

    @property
    def corners(self) -> list[XY]:
        """In metres: top left, top right, bottom left, bottom right. It has none until it is placed."""
        pixels = [(x, y) for y in (0, self.height) for x in (0, self.width)]
        return [self.placement.metres(pixel) for pixel in pixels] if self.placement else []

    def measured(self, length: Length, pin: Pin | None = None, angle: float = 0.0, mirrored: bool = False) -> FloorPlan:
        """Scaled by a length, and moved to a pin. With no pin, its bottom left corner is the frame's origin."""
        return self.placed(Placement(length.scale, 0, 0, angle, mirrored).through(pin or Pin((0, self.height), (0, 0))))

    def pinned(self, one: Pin, other: Pin, mirrored: bool = False) -> FloorPlan:
        """Scaled, turned and moved so that both pins hold."""
        _span(one.pixel, other.pixel)
        pixels = _oriented(other.pixel, mirrored) - _oriented(one.pixel, mirrored)
        step = (complex(*other.spot) - complex(*one.spot)) / pixels
        return self.placed(Placement(abs(step), 0, 0, math.degrees(cmath.phase(step)), mirrored).through(one))

    def pinned_like(self, one: Pin, other: Pin, like: Placement) -> FloorPlan:
        """Pinned to another plan. Plans of one building are drawn square to each other, so a slight turn is a slip."""
        pinned = self.pinned(one, other, like.mirrored)
        assert pinned.placement
        if abs(slip := math.remainder(pinned.placement.angle - like.angle, 90)) > SLIP_DEGREES:
            return pinned
        middle = Pin(_midpoint(one.pixel, other.pixel), _midpoint(one.spot, other.spot))
        angle = math.remainder(pinned.placement.angle - slip, 360)
        return self.placed(replace(pinned.placement, angle=angle).through(middle))

    def looks_mirrored(self, one: Pin, other: Pin, spots: Sequence[XY]) -> bool:
        """Two pins hold either way. Mirrored wins if it covers more `spots`, or as many and alone is upright."""

        def misfit(mirrored: bool) -> tuple[int, bool]:
            placement = self.pinned(one, other, mirrored).placement
            assert placement
            off_centre = (
                max(abs(x / self.width - 0.5), abs(y / self.height - 0.5)) for x, y in map(placement.pixel, spots)
            )
            return sum(share > 0.5 + EDGE_SHARE for share in off_centre), abs(placement.angle) > SLIP_DEGREES

        return misfit(True) < misfit(False)

    def placed(self, placement: Placement) -> FloorPlan:
        side = placement.scale * max(self.width, self.height)
        if not LEAST_SIDE_M <= side <= MOST_SIDE_M:
            raise WifilocError(f"that would make the plan {side:,.1f} m across; check the points, and use metres")
        if max(abs(placement.x), abs(placement.y)) + 2 * side > limits.MAX_COORDINATE_M:
            raise WifilocError("that would put the plan past the largest coordinates; check the points")
        return replace(self, placement=placement)


def plans(store: Store) -> dict[tuple[str, int | None], FloorPlan]:
    """By place and floor."""
    return {(plan.place, plan.floor): plan for plan in store.get(PLANS_SETTING, list[FloorPlan]) or []}


def picture(store: Store, digest: str) -> bytes | None:
    return store.get(PICTURE_SETTING + digest, bytes)


def digest_of(image: bytes) -> str:
    return hashlib.blake2b(image, digest_size=12).hexdigest()


def save_plan(store: Store, plan: FloorPlan, image: bytes | None = None, *, move_cells: bool = False) -> None:
    """Give a floor this plan, whose `image` is needed if it is new. With `move_cells`, cells keep their pixels."""
    with store.writing(outdates_model=False):
        old = plans(store).get((plan.place, plan.floor))
        what = "loading" if not old else "lining up" if old.picture == plan.picture else "replacing"
        with undoable(store, f"the {what} of {_title(plan.place, plan.floor)}"):
            if image:
                store.put(PICTURE_SETTING + plan.picture, image)
            if move_cells and old and (before := old.placement) and (after := plan.placement):
                _move_spots(store, plan.place, [plan.floor], lambda spot: after.metres(before.pixel(spot)))
            _keep(store, plans(store) | {(plan.place, plan.floor): plan})


def remove_plan(store: Store, place: str, floor: int | None) -> None:
    with undoable(store, f"the removal of {_title(place, floor)}"):
        _keep(store, {key: plan for key, plan in plans(store).items() if key != (place, floor)})


def rescale(store: Store, place: str, factor: float) -> None:
    """Multiply every coordinate of a place: its cells, scans and anchor all stay on their spots of the pictures."""
    with undoable(store, f"the change of scale{f' in {place}' if place else ''}"):
        _move_spots(store, place, None, lambda spot: (spot[0] * factor, spot[1] * factor))
        scaled = {
            key: plan.placed(plan.placement.times(factor))
            for key, plan in plans(store).items()
            if plan.place == place and plan.placement
        }
        _keep(store, plans(store) | scaled)
        if anchor := anchors_of(store).get(place):
            set_anchor(store, place, replace(anchor, x=anchor.x * factor, y=anchor.y * factor))


def number_floor(store: Store, place: str, floor: int) -> None:
    """Give a number to the cells and the plan of a place that have none."""
    with undoable(store, f"the numbering of floor {floor}"):
        kept = plans(store)
        if plan := kept.pop((place, None), None):
            if (place, floor) in kept:
                raise WifilocError(f"floor {floor} has a plan already: choose another number, or remove one plan")
            _keep(store, kept | {(place, floor): replace(plan, floor=floor)})
        store.db.execute("UPDATE cells SET floor = ? WHERE place = ? AND floor IS NULL", (floor, place))


def _move_spots(store: Store, place: str, floors: Collection[int | None] | None, move: Callable[[XY], XY]) -> None:
    """Of the cells and scans on these floors, or on all. Removed ones move too, since they can be restored."""
    rows = store.db.execute("SELECT id, floor FROM cells WHERE place = ?", (place,))
    cells = [(row,) for row, floor in rows if floors is None or floor in floors]

    def moved(axis: int, x: float, y: float) -> float:
        return round(move((x, y))[axis], 3) + 0.0

    store.db.create_function("moved", 3, moved)
    change = "SET x = moved(0, x, y), y = moved(1, x, y) WHERE x IS NOT NULL"
    store.db.executemany(f"UPDATE cells {change} AND id = ?", cells)
    store.db.executemany(f"UPDATE scans {change} AND cell = ?", cells)
    beyond = "SELECT 1 FROM {} WHERE max(abs(x), abs(y)) > ?"
    if any(
        store.db.execute(beyond.format(table), (limits.MAX_COORDINATE_M,)).fetchone() for table in ("cells", "scans")
    ):
        raise WifilocError("that would put cells past the largest coordinates; check the points")


def _keep(store: Store, kept: dict[tuple[str, int | None], FloorPlan]) -> None:
    save_plans(store, to_builtins(list(kept.values())))


def floor_title(place: str, floor: int | None) -> str:
    """Such as `office, floor 2`. Empty if the place has no name and the floor no number."""
    return ", ".join(part for part in (place, None if floor is None else f"floor {floor}") if part)


def _title(place: str, floor: int | None) -> str:
    return f"the plan of {where}" if (where := floor_title(place, floor)) else "the floor plan"


def _oriented(pixel: XY, mirrored: bool) -> complex:
    return complex(pixel[0], pixel[1] if mirrored else -pixel[1])


def _midpoint(one: XY, other: XY) -> XY:
    return (one[0] + other[0]) / 2, (one[1] + other[1]) / 2


def _span(one: XY, other: XY) -> float:
    if not (pixels := math.dist(one, other)) >= LEAST_SPAN_PIXELS:
        raise WifilocError("those two points are too close together; choose two that are far apart")
    return pixels
