"""Scoring answers against the truth. `train` and `evaluate` both get their figures here."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from wifiloc.positioning.cell import UNNAMED_PLACE, Cell
from wifiloc.positioning.position import Guess, Position

NEAR_M = 3.0  # the distance that both papers quote shares for
TIE_M = 1e-3


class Grade(NamedTuple):
    """How right one answer was; an `unknown` is graded by its guess. None where the question does not arise."""

    unknown: bool
    error: float | None  # metres in the plane; infinite without an answer in the right place
    cell: bool | None
    room: bool | None
    floor: bool | None
    place: bool | None


class Accuracy(Struct, omit_defaults=True, kw_only=True):
    """Errors are in metres, over the answers in the right place. The rest are shares of all, from 0 to 1."""

    positions: int
    mean_error: float | None = None
    median_error: float | None = None
    p90_error: float | None = None
    within_3m: float | None = None
    right_cell: float | None = None  # the true cell or, if that was not trained on, the nearest that was
    right_room: float | None = None
    right_floor: float | None = None
    right_place: float | None = None
    unknown: float | None = None


def error_of(answer: Position | Guess, truth: Cell) -> float | None:
    if truth.x is None or truth.y is None:
        return None
    if answer.x is None or answer.y is None or (answer.place or UNNAMED_PLACE) != truth.place:
        return math.inf
    return math.hypot(answer.x - truth.x, answer.y - truth.y)


class Grader:
    def __init__(self, trained_cells: Sequence[Cell]) -> None:
        self._cells = {(cell.place, cell.name): cell for cell in trained_cells}
        self._rooms = {(cell.place, cell.effective_room) for cell in trained_cells if cell.effective_room}
        self._several_floors = len({cell.floor for cell in trained_cells} - {None}) > 1
        self._several_places = len({cell.place for cell in trained_cells}) > 1
        spots: dict[tuple[str, int | None], list[tuple[float, float]]] = {}
        for cell in trained_cells:
            if cell.x is not None and cell.y is not None:
                spots.setdefault((cell.place, cell.floor), []).append((cell.x, cell.y))
        self._spots = {floor: np.array(xy) for floor, xy in spots.items()}

    def grade(self, position: Position, truth: Cell) -> Grade:
        answer = position.guess or position
        in_place = answer.cell is not None and (answer.place or UNNAMED_PLACE) == truth.place
        has_room = (truth.place, truth.effective_room) in self._rooms
        has_floor = self._several_floors and truth.floor is not None
        return Grade(
            unknown=position.state != "fix",
            error=error_of(answer, truth),
            cell=self._right_cell(self._cells.get((answer.place or UNNAMED_PLACE, answer.cell or "")), truth),
            room=in_place and answer.room == truth.effective_room if has_room else None,
            floor=in_place and answer.floor == truth.floor if has_floor else None,
            place=in_place if self._several_places else None,
        )

    def _right_cell(self, answer: Cell | None, truth: Cell) -> bool | None:
        if twin := self._cells.get((truth.place, truth.name)):
            return answer == twin
        spots = self._spots.get((truth.place, truth.floor))
        if spots is None or truth.x is None or truth.y is None:
            return None
        if answer is None or answer.x is None or answer.y is None:
            return False
        nearest = np.hypot(spots[:, 0] - truth.x, spots[:, 1] - truth.y).min()
        near = math.hypot(answer.x - truth.x, answer.y - truth.y) <= nearest + TIE_M
        return bool(near) and (answer.place, answer.floor) == (truth.place, truth.floor)


def accuracy_of(grades: Sequence[Grade]) -> Accuracy:
    errors = np.array([grade.error for grade in grades if grade.error is not None])
    accuracy = Accuracy(
        positions=len(grades),
        within_3m=_share((errors <= NEAR_M).tolist()),
        right_cell=_share(grade.cell for grade in grades),
        right_room=_share(grade.room for grade in grades),
        right_floor=_share(grade.floor for grade in grades),
        right_place=_share(grade.place for grade in grades),
        unknown=_share(grade.unknown for grade in grades),
    )
    if len(finite := errors[np.isfinite(errors)]):
        accuracy.mean_error = round(float(finite.mean()), 3)
        accuracy.median_error, accuracy.p90_error = np.quantile(finite, [0.5, 0.9]).round(3).tolist()
    return accuracy


def _share(hits: Iterable[bool | None]) -> float | None:
    asked = [hit for hit in hits if hit is not None]
    return round(fmean(asked), 4) if asked else None
