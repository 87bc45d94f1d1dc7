"""A named spot in a place."""

from __future__ import annotations

import math
import re

from msgspec import Struct
from msgspec.structs import replace

from wifiloc.positioning.position import Position

UNNAMED_PLACE = ""  # the one place of a site whose user names none
OTHER_SPOT_M = 8.0  # two cells of one name this far apart are no slip of the tape measure

_SPOT_NAME = re.compile(r"-?[0-9.]+,-?[0-9.]+(@-?[0-9]+)?")

XY = tuple[float, float]


class Cell(Struct, frozen=True, array_like=True, gc=False):
    place: str
    name: str
    x: float | None = None
    y: float | None = None
    floor: int | None = None
    room: str | None = None  # as given; see `effective_room`

    @property
    def effective_room(self) -> str | None:
        """A cell without coordinates is its own room unless one is given."""
        return self.room or (self.name if self.x is None else None)

    @property
    def label(self) -> str:
        return f"{self.place}/{self.name}" if self.place else self.name

    @property
    def is_spot(self) -> bool:
        """Whether it was named for its coordinates, not by the user. It stays a spot when it is moved or rescaled."""
        return self.x is not None and _SPOT_NAME.fullmatch(self.name) is not None

    def distance(self, other: Cell) -> float | None:
        """Metres on the plan, whatever the floors; None unless both have coordinates in one place."""
        if self.place != other.place or self.x is None or self.y is None or other.x is None or other.y is None:
            return None
        return math.hypot(self.x - other.x, self.y - other.y)

    def completed_by(self, other: Cell) -> Cell:
        """This cell, with what only `other` knows of it."""
        gaps = [key for key in ("x", "y", "floor", "room") if getattr(self, key) is None]
        return replace(self, **{key: getattr(other, key) for key in gaps})

    def fix(
        self,
        x: float | None = None,
        y: float | None = None,
        *,
        radius: float | None = None,
        covariance: tuple[float, float, float] | None = None,
        confidence: float | None = None,
    ) -> Position:
        """A fix in this cell, at its own coordinates unless finer ones are given."""
        if x is None or y is None:
            x, y = self.x, self.y
        # Adding a half and flooring is several times quicker than `round`.
        if covariance:
            xx, xy, yy = covariance
            covariance = (xx * 1000 + 0.5) // 1 / 1000, (xy * 1000 + 0.5) // 1 / 1000, (yy * 1000 + 0.5) // 1 / 1000
        return Position(
            state="fix",
            place=self.place or None,
            cell=self.name,
            room=self.effective_room,
            x=None if x is None else (x * 100 + 0.5) // 1 / 100,
            y=None if y is None else (y * 100 + 0.5) // 1 / 100,
            floor=self.floor,
            radius=None if radius is None or x is None else (radius * 100 + 0.5) // 1 / 100,
            covariance=covariance,
            confidence=None if confidence is None else (confidence * 1000 + 0.5) // 1 / 1000,
        )


def spot_name(x: float, y: float, floor: int | None) -> str:
    """The name of the cell that holds scans with coordinates and no cell, such as `3,7.5@2`."""
    return point_text(x, y) if floor is None else f"{point_text(x, y)}@{floor}"


def point_text(x: float, y: float) -> str:
    """Coordinates as they are typed, to the millimetre."""
    return ",".join(f"{round(axis, 3) + 0.0:.3f}".rstrip("0").rstrip(".") for axis in (x, y))
