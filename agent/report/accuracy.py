"""The error CDF, and the table of which room is taken for which."""

from __future__ import annotations

import math
from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wifiloc.agent.report.shades import round_up
from wifiloc.positioning.cell import Cell
from wifiloc.positioning.dataset.splits import takes_its_room
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.methods.base import HeldOut

CURVE_POINTS = 201
SHOWN_SHARE = 0.98  # the axis ends about here, or a few wild errors would squash the rest
LEAST_AXIS_M = 1.0
MOST_TICKS = 8
MOST_ROOMS = 16  # a larger square is no longer read at a glance


class Cdf:
    """In a box of `width` by `height` units, with y down."""

    width, height = 440, 220

    def __init__(self, metres: NDArray[np.float64]) -> None:
        reach = max(float(np.quantile(metres, SHOWN_SHARE)), LEAST_AXIS_M)
        step = round_up(reach / MOST_TICKS)
        steps = math.ceil(reach / step)
        self._end = steps * step
        self.ticks = [(number * step, self._x(number * step)) for number in range(steps + 1)]
        along = np.linspace(0, self._end, CURVE_POINTS)
        shares = np.searchsorted(np.sort(metres), along, side="right") / len(metres)
        self.points = " ".join(f"{self._x(x)},{self.y(share)}" for x, share in zip(along, shares, strict=True))
        median, p90 = np.quantile(metres, [0.5, 0.9]).tolist()
        self.marks = [
            (f"half within {median:.1f} m", self._x(median), self.y(0.5)),
            (f"9 in 10 within {p90:.1f} m", self._x(p90), self.y(0.9)),
        ]

    def y(self, share: float) -> float:
        return round(float(1 - share) * self.height, 1)

    def _x(self, metres: float) -> float:
        return round(float(metres) / self._end * self.width, 1)


class RoomTable(NamedTuple):
    rooms: list[str]
    rows: list[tuple[str, list[float]]]  # a room, and the share of its held-out scans that went to each of `rooms`


def room_table(survey: Survey, held_out: HeldOut) -> RoomTable | None:
    names = [_room(cell) for cell in survey.cells]
    rooms = sorted({name for name in names if name}, key=str.casefold)
    if not 2 <= len(rooms) <= MOST_ROOMS:
        return None
    true = survey.cell[held_out.rows]
    fair = ~takes_its_room(survey)[true]  # a room that was held out whole could not have been the answer
    truths, answers = ([names[number] for number in cells[fair].tolist()] for cells in (true, held_out.cell))
    tried, pairs = Counter(truths), Counter(zip(truths, answers, strict=True))
    rows = [(room, [pairs[room, answer] / tried[room] for answer in rooms]) for room in rooms if tried[room]]
    return RoomTable(rooms, rows) if rows else None


def _room(cell: Cell) -> str | None:
    room = cell.effective_room
    return f"{cell.place}/{room}" if room and cell.place else room
