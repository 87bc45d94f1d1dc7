"""The answer to "where am I?"."""

from __future__ import annotations

import time
from typing import Any, Literal

import msgspec
from msgspec import Struct

State = Literal["fix", "unknown", "no-model", "no-radio", "stale"]

RADIUS_SDS = 2.146  # a circle of so many deviations holds 9 in 10 of a round Gaussian


class Guess(Struct, omit_defaults=True, kw_only=True, gc=False):
    """The likeliest surveyed spot, when even that is not likely."""

    place: str | None = None
    cell: str | None = None
    room: str | None = None
    x: float | None = None
    y: float | None = None
    floor: int | None = None


class Position(Struct, omit_defaults=True, kw_only=True, gc=False, tag="position"):
    """Only a `fix` says where; other states give a `reason`. What is not known is None, and left out of the JSON."""

    time: float | None = None  # Unix time when the readings were heard
    state: State
    reason: str | None = None
    place: str | None = None
    cell: str | None = None
    room: str | None = None
    x: float | None = None  # metres in the place's own frame
    y: float | None = None
    floor: int | None = None
    lat: float | None = None  # WGS 84 degrees, in an anchored place
    lon: float | None = None
    radius: float | None = None  # metres; holds the true position 9 times in 10
    covariance: tuple[float, float, float] | None = None  # of x and y, as xx, xy and yy in m²
    confidence: float | None = None  # probability of the room, or of the cell where there are no rooms
    scans: int | None = None  # how many scans it rests on
    aps: int | None = None  # how many surveyed APs they heard
    valid_for: float | None = None  # seconds until the daemon calls it stale
    guess: Guess | None = None

    @property
    def where(self) -> str | None:
        """The room, or the cell where there are no rooms."""
        return self.room or self.cell

    @staticmethod
    def lacking(state: State, reason: str | None) -> Position:
        """Why there is no position just now."""
        return Position(time=round(time.time(), 3), state=state, reason=reason)

    def doubted(self, reason: str) -> Position:
        """This fix as the guess of an `unknown`."""
        guess = Guess(place=self.place, cell=self.cell, room=self.room, x=self.x, y=self.y, floor=self.floor)
        return Position(time=self.time, state="unknown", reason=reason, scans=self.scans, aps=self.aps, guess=guess)

    def to_dict(self) -> dict[str, Any]:
        fields: dict[str, Any] = msgspec.to_builtins(self)
        return fields

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)
