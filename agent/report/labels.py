"""Room names on a map. They are page text of a fixed size, so a map too small for them shows letters and a key."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from string import ascii_uppercase
from typing import NamedTuple

MOST_ROOMS = len(ascii_uppercase)  # more would hide the map
NARROW_PX, WIDE_PX = 270, 440  # the least width of a map on a phone and elsewhere; report.css switches at the second
OVERHANG_PX = 12  # the padding beside a map
LETTER_PX, LINE_PX = 7.0, 14.0  # of a label's 12 px type; other scripts and emoji count twice


class RoomLabel(NamedTuple):
    letter: str
    name: str
    x: int  # of its middle, in the drawing's units
    y: int


def lettered(rooms: Sequence[tuple[str, int, int]]) -> list[RoomLabel]:
    """In reading order."""
    ordered = sorted(rooms, key=lambda room: (room[2], room[1])) if len(rooms) <= MOST_ROOMS else []
    return [RoomLabel(letter, *room) for letter, room in zip(ascii_uppercase, ordered, strict=False)]


def names_fit(labels: Sequence[RoomLabel], width: int) -> str:
    """Where the whole names fit on a drawing of this width, as a class of report.css."""

    def fit(pixels: int) -> bool:
        zoom = pixels / width
        halves = {one: LETTER_PX * sum(1 + (char > "\u052f") for char in one.name) / 2 / zoom for one in labels}
        return all(half - OVERHANG_PX / zoom <= min(one.x, width - one.x) for one, half in halves.items()) and not any(
            abs(a.x - b.x) < halves[a] + halves[b] and abs(a.y - b.y) * zoom < LINE_PX
            for a, b in combinations(labels, 2)
        )

    return "names-always" if fit(NARROW_PX) else "names-if-wide" if fit(WIDE_PX) else "names-never"
