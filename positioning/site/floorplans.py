"""Pictures of floors, and where they lie in their place's frame. They are kept in the survey's own file."""

from __future__ import annotations

import cmath
import hashlib
import math
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from wifiloc.positioning import limits
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.scan import Floor, Metres, Name
from wifiloc.positioning.site.anchors import anchors_of, set_anchor
from wifiloc.positioning.site.store import Store

PLANS_SETTING = "floorplans"
PICTURE_SETTING = "picture:"  # followed by its digest
REMOVED = b""  # in place of a picture, so that a merge does not bring it back
PICTURE_TYPE = "image/webp"
LEAST_SPAN_PIXELS = 10.0  # between two points that set a scale; closer than this, it is a slip of the finger
LEAST_SIDE_M, MOST_SIDE_M = 1.0, 20_000.0  # from a cupboard to an airport

Point = tuple[float, float]
Pixels = Annotated[int, Meta(ge=1, le=1 << 14)]


class Placement(Struct, frozen=True):
    """Pixels count right and down from the top left corner, but the frame's +y points up, as on a map."""

    scale: Annotated[float, Meta(gt=0, le=MOST_SIDE_M)]  # metres a pixel
    x: Metres  # of the top left corner
    y: Metres
    angle: Annotated[float, Meta(ge=-180, le=180)] = 0.0  # degrees anticlockwise from +x to the top edge

    def metres(self, pixel: Point) -> Point:
        spot = complex(self.x, self.y) + cmath.rect(self.scale, math.radians(self.angle)) * _upright(pixel)
        return spot.real, spot.imag

    def times(self, factor: float) -> Placement:
        """In a frame whose every coordinate is multiplied by `factor`."""
        return replace(self, scale=self.scale * factor, x=self.x * factor, y=self.y * factor)


class FloorPlan(Struct, frozen=True):
    place: Name
    floor: Floor | None
    picture: Annotated[str, Meta(pattern=r"^[0-9a-f]{24}\Z")]  # a digest of its bytes
    width: Pixels
    height: Pixels
    placement: Placement | None = None  # None until its scale is set

    @property
    def corners(self) -> list[Point]:
        """In metres: top left, top right, bottom left, bottom right. It has none until it is placed."""
        pixels = [(x, y) for y in (0, self.height) for x in (0, self.width)]
        return [self.placement.metres(pixel) for pixel in pixels] if self.placement else []

    def measured(self, one: Point, other: Point, metres: float) -> FloorPlan:
        """With two pixels this far apart. The frame's origin keeps its pixel, at first the bottom left one."""
        scale = metres / _span(one, other)
        old = self.placement or Placement(1.0, 0.0, float(self.height))
        return self._placed(old.times(scale / old.scale))

    def pinned(self, pixels: tuple[Point, Point], spots: tuple[Point, Point]) -> FloorPlan:
        """Scaled, turned and moved so that two pixels lie on two spots of the frame."""
        _span(*pixels)
        step = (complex(*spots[1]) - complex(*spots[0])) / (_upright(pixels[1]) - _upright(pixels[0]))
        corner = complex(*spots[0]) - step * _upright(pixels[0])
        return self._placed(Placement(abs(step), corner.real, corner.imag, math.degrees(cmath.phase(step))))

    def _placed(self, placement: Placement) -> FloorPlan:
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


def add_plan(store: Store, place: str, floor: int | None, image: bytes, size: tuple[int, int]) -> FloorPlan:
    """Give a floor this picture, of `PICTURE_TYPE`. A new picture has no placement yet."""
    digest = hashlib.blake2b(image, digest_size=12).hexdigest()
    with store.writing(outdates_model=False):
        old = plans(store).get((place, floor))
        if old and old.picture == digest:
            return old
        store.put(PICTURE_SETTING + digest, image)
        save_plan(store, plan := FloorPlan(place, floor, digest, *size))
    return plan


def save_plan(store: Store, plan: FloorPlan) -> None:
    with store.writing(outdates_model=False):
        _keep(store, plans(store) | {(plan.place, plan.floor): plan})


def remove_plan(store: Store, place: str, floor: int | None) -> None:
    with store.writing(outdates_model=False):
        _keep(store, {key: plan for key, plan in plans(store).items() if key != (place, floor)})


def stretch_cells(store: Store, plan: FloorPlan, factor: float) -> None:
    """Multiply the coordinates on a plan's floor, so that under a new scale all stays on its spot of the picture."""
    values = {"place": plan.place, "floor": plan.floor, "factor": factor}
    stretch = "SET x = round(x * :factor, 3), y = round(y * :factor, 3) WHERE x IS NOT NULL"
    cells = "SELECT id FROM cells WHERE place = :place AND floor IS :floor"
    with store.writing():
        _stretch_anchor(store, plan, factor)
        store.db.execute(f"UPDATE cells {stretch} AND id IN ({cells})", values)
        store.db.execute(f"UPDATE scans {stretch} AND cell IN ({cells})", values)
        # Undoing these would put back coordinates of the old scale.
        store.db.execute(
            "DELETE FROM history WHERE json_array_length(former, '$.cells') OR json_array_length(former, '$.scans')"
        )


def _stretch_anchor(store: Store, plan: FloorPlan, factor: float) -> None:
    if anchor := anchors_of(store).get(plan.place):
        cells = store.cells().values()
        if any(cell.place == plan.place and cell.floor != plan.floor and cell.x is not None for cell in cells):
            raise WifilocError("other floors share this place's anchor: first run `wifiloc anchor --remove`")
        set_anchor(store, plan.place, replace(anchor, x=anchor.x * factor, y=anchor.y * factor))


def copy_missing_plans(store: Store, other_store: Store, place: str | None = None) -> int:
    """Copy another site's plans of floors that have none here, into `place` if given. Returns how many."""
    copied = 0
    with store.writing(outdates_model=False), other_store.reading():
        for theirs in plans(other_store).values():
            plan = theirs if place is None else replace(theirs, place=place)
            wanted = (plan.place, plan.floor) not in plans(store) and picture(store, plan.picture) != REMOVED
            if wanted and (image := picture(other_store, plan.picture)):
                store.put(PICTURE_SETTING + plan.picture, image)
                save_plan(store, plan)
                copied += 1
    return copied


def _keep(store: Store, kept: dict[tuple[str, int | None], FloorPlan]) -> None:
    unused = {plan.picture for plan in plans(store).values()} - {plan.picture for plan in kept.values()}
    for digest in unused:
        store.put(PICTURE_SETTING + digest, REMOVED)
    store.put(PLANS_SETTING, list(kept.values()))


def _upright(pixel: Point) -> complex:
    return complex(pixel[0], -pixel[1])


def _span(one: Point, other: Point) -> float:
    if not (pixels := math.dist(one, other)) >= LEAST_SPAN_PIXELS:
        raise WifilocError("those two points are too close together; choose two that are far apart")
    return pixels
