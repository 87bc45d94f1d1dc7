"""Which cells a model confuses, and where more surveying would help most."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.methods.base import HeldOut
from wifiloc.positioning.site.coverage import is_thin

FAR_M = 8.0  # Wi-Fi cannot be expected to tell closer cells apart
FAR_MEDIANS = 3.0  # nor, in a sparse survey, cells within this many times its median error
LEAST_MISSES = 2  # one wrong answer is chance
LEAST_SHARE = 0.15  # of a cell's held-out scans


class Confusion(NamedTuple):
    cell: Cell  # where the scans were taken
    taken_for: Cell
    scans: int  # held-out scans that went that way
    share: float  # of the cell's held-out scans


class Suggestion(NamedTuple):
    cell: Cell
    reason: str  # such as "only 2 scans"


class Advice(NamedTuple):
    """Each list has the worst first, and is empty when all is well."""

    confusions: list[Confusion]  # each pair of cells once
    suggestions: list[Suggestion]  # each cell once


def advise(survey: Survey, held_out: HeldOut | None, planned: Iterable[Cell] = ()) -> Advice:
    """Those of the `planned` cells that have no scans are suggested first."""
    scans = np.bincount(survey.cell, minlength=len(survey.cells)).tolist()
    surveyed = {cell: number for cell, number in zip(survey.cells, scans, strict=True) if number}
    suggestions = [Suggestion(cell, "not surveyed yet") for cell in planned if cell not in surveyed]
    confusions = []
    if held_out is not None and len(held_out.rows):
        cells, errors = held_out.errors(survey)
        far = max(FAR_M, FAR_MEDIANS * float(np.median(errors))) if len(errors) else FAR_M
        confusions = _confusions(survey, held_out, far)
        suggestions += _far_off(survey, cells, errors, far)
        suggestions += [Suggestion(one.cell, f"taken for {one.taken_for.label}") for one in confusions]
        suggestions += [Suggestion(one.taken_for, f"sounds like {one.cell.label}") for one in confusions]
    thin = sorted((pair for pair in surveyed.items() if is_thin(*pair)), key=lambda pair: pair[1])
    suggestions += [Suggestion(cell, f"only {number} scan{'s' * (number > 1)}") for cell, number in thin]
    first: dict[Cell, Suggestion] = {}
    for suggestion in suggestions:
        first.setdefault(suggestion.cell, suggestion)
    return Advice(confusions, list(first.values()))


def are_apart(cell: Cell, other: Cell, far: float) -> bool:
    """Whether taking one for the other is a mistake, rather than Wi-Fi's usual blur."""
    if cell.place != other.place or (cell.floor != other.floor and None not in (cell.floor, other.floor)):
        return True
    if (metres := cell.distance(other)) is not None:
        return metres >= far
    # A spot with no room may well lie inside a room that has no coordinates.
    return None not in (cell.effective_room, other.effective_room) and cell.effective_room != other.effective_room


def _confusions(survey: Survey, held_out: HeldOut, far: float) -> list[Confusion]:
    truths = survey.cell[held_out.rows].tolist()
    tried, cells = Counter(truths), survey.cells
    found = [
        Confusion(cells[true], cells[answer], scans, scans / tried[true])
        for (true, answer), scans in Counter(zip(truths, held_out.cell.tolist(), strict=True)).items()
        if scans >= max(LEAST_MISSES, LEAST_SHARE * tried[true]) and are_apart(cells[true], cells[answer], far)
    ]
    pairs: dict[frozenset[Cell], Confusion] = {}
    for one in sorted(found, key=lambda one: (-one.share, -one.scans)):
        pairs.setdefault(frozenset((one.cell, one.taken_for)), one)
    return list(pairs.values())


def _far_off(survey: Survey, cells: np.ndarray, errors: np.ndarray, far: float) -> Iterator[Suggestion]:
    tried = np.bincount(cells)
    mean = np.bincount(cells, errors) / np.maximum(tried, 1)
    for number in sorted(
        np.flatnonzero((mean >= far) & (tried >= LEAST_MISSES)).tolist(), key=lambda number: -mean[number]
    ):
        yield Suggestion(survey.cells[number], f"{mean[number]:.0f} m off")
