"""Which of a survey's scans to hold out together."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wifiloc.positioning.dataset.levels import Mask
from wifiloc.positioning.dataset.subsets import rank_in_group
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.dataset.zones import zone_of_cells
from wifiloc.positioning.errors import WifilocError

Folds = NDArray[np.intp]  # for each scan, the fold that tests it, or NEVER

FOLDS = 5
NEVER = -1
FEWEST_CELLS = 5  # of a floor; with fewer, a held-out cell has no neighbours to be found between
FEWEST_SCANS = 3  # of a cell, to give up its last third
WALK_STEP_S = 10.0  # lone scans that follow each other this closely were taken on a walk
WALK_STRETCH = 10  # such scans are held out together, since each is nearly a copy of the last
BLOCK_M = 4.0  # so are the cells in a square this wide, where most have one scan: they share fading and cached readings
NEGLIGIBLE_SHARE = 0.1  # of the tested scans: so few cannot flatter the figures much

ONE_VISIT = "scans of one visit are on both sides, so real errors can be several times larger"


@dataclass(frozen=True)
class Split:
    name: str  # as in "held-out cells"
    fold: Folds
    optimistic: str | None = None  # why real use will be worse

    def masks(self, survey: Survey, enough_cells: float = np.inf) -> Iterator[Mask]:
        """The scans that each fold tests. It stops once so many cells have been tested."""
        tested = 0
        for number in np.unique(self.fold[self.fold != NEVER]):
            if tested >= enough_cells:
                return
            mask = self.fold == number
            tested += len(np.unique(survey.cell[mask]))
            yield mask


def fairest_split(survey: Survey) -> Split | None:
    """Whole cells where that leaves a right answer, else whole visits, else the end of the only visit."""
    fold, shares = np.full(len(survey), NEVER), {}
    ways = {
        "held-out cells": _by_cell(survey, _replaceable(survey), with_neighbours=True),
        "held-out visits": _by_visit(survey),
        "the last third of each cell's scans": _by_last_third(survey),
    }
    settled = np.zeros(len(survey), dtype=np.bool_)
    for name, way in ways.items():
        rows = ~settled & (way != NEVER)
        fold[rows], shares[name] = way[rows], int(rows.sum())
        settled |= np.isin(survey.cell, survey.cell[rows])
    if not (total := sum(shares.values())):
        return None
    names = [name for name, share in shares.items() if share > NEGLIGIBLE_SHARE * total]
    return Split(" and ".join(names), fold, ONE_VISIT if list(ways)[-1] in names else None)


def split_by(survey: Survey, kind: str) -> Split:
    """`kind` is a key of SPLITS."""
    make, needs = SPLITS[kind]
    split = make(survey)
    if split is None or len(np.unique(split.fold)) < 2:
        raise WifilocError(f"the survey cannot be split that way: it needs {needs}; or test on a trace with --test")
    return split


def _cells(survey: Survey) -> Split:
    rooms = _cells_in_room(survey)
    answerable = [cell.x is not None or rooms[number] > 1 for number, cell in enumerate(survey.cells)]
    return Split("held-out cells", _by_cell(survey, np.array(answerable), with_neighbours=False))


def _visits(survey: Survey) -> Split:
    lone = np.median(np.bincount(survey.visit)[survey.visit]) == 1
    why = "most visits are single scans, which may well be parts of one stay" if lone else None
    return Split("held-out visits", _by_visit(survey), why)


def _devices(survey: Survey) -> Split:
    return Split("held-out devices", survey.device.astype(np.intp))


def _scans(survey: Survey) -> Split:
    return Split("scans held out at random", np.random.default_rng(0).permutation(len(survey)) % FOLDS, ONE_VISIT)


SPLITS: dict[str, tuple[Callable[[Survey], Split | None], str]] = {
    "auto": (fairest_split, f"a cell with {FEWEST_SCANS} scans"),
    "cells": (_cells, "cells with coordinates, or rooms of several cells"),
    "visits": (_visits, "a second visit to a cell"),
    "devices": (_devices, "scans from two devices"),
    "scans": (_scans, "two scans"),
}


def _surveyed(survey: Survey) -> Mask:
    return np.bincount(survey.cell, minlength=len(survey.cells)) > 0


def _cells_in_room(survey: Survey) -> NDArray[np.intp]:
    """For each cell, how many surveyed cells its room has; 0 without a room."""
    rooms = [(cell.place, cell.effective_room) for cell in survey.cells]
    counts = Counter(room for room, surveyed in zip(rooms, _surveyed(survey), strict=True) if surveyed and room[1])
    return np.array([counts[room] for room in rooms])


def _replaceable(survey: Survey) -> Mask:
    """The cells whose position the others can still give."""
    zone = zone_of_cells(survey.cells)
    replaceable: Mask = np.bincount(zone, _surveyed(survey))[zone] >= FEWEST_CELLS
    return replaceable


def takes_its_room(survey: Survey) -> Mask:
    """The cells that `fairest_split` holds out although they are all of their room, which no answer can then name."""
    alone: Mask = _replaceable(survey) & (_cells_in_room(survey) == 1)
    return alone


def _by_cell(survey: Survey, eligible: Mask, *, with_neighbours: bool) -> Folds:
    lone = (np.bincount(survey.cell)[survey.cell] == 1) & with_neighbours
    walking = np.concatenate(([False], lone[1:] & lone[:-1] & (np.abs(np.diff(survey.time)) <= WALK_STEP_S)))
    step = rank_in_group(np.cumsum(~walking))
    stretch = min(WALK_STRETCH, max(len(survey) // (WALK_STRETCH * FOLDS), 1))  # a short walk has none to spare
    leader = survey.cell[np.arange(len(survey)) - step % stretch]
    units, unit = np.unique(_first_of_block(survey)[leader] if lone.mean() > 0.5 else leader, return_inverse=True)
    # Dealt like cards, room by room, so that no fold takes a whole room or floor.
    rooms = np.unique([survey.cells[number].room or "" for number in units], return_inverse=True)[1]
    shuffled = np.random.default_rng(0).permutation(len(units))
    order = np.lexsort((shuffled, rooms, zone_of_cells(survey.cells)[units]))
    return np.where(eligible[survey.cell], order.argsort()[unit] % FOLDS, NEVER)


def _first_of_block(survey: Survey) -> NDArray[np.intp]:
    """For each cell, the first one in its square of the plan."""
    xy = np.array([(cell.x, cell.y) for cell in survey.cells], dtype=np.float64)
    keys = np.column_stack([zone_of_cells(survey.cells), np.nan_to_num(xy // BLOCK_M)])
    _, firsts, block = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    return firsts[block] if len(firsts) >= FOLDS * FEWEST_CELLS else np.arange(len(keys))


def _by_visit(survey: Survey) -> Folds:
    _, firsts, visit = np.unique(survey.visit, return_index=True, return_inverse=True)
    home = survey.cell[firsts]
    fold = ((rank_in_group(home) + home) % FOLDS)[visit]
    folds_of_cell = np.bincount(np.unique(survey.cell * FOLDS + fold) // FOLDS)
    roams = np.bincount(visit, survey.cell != home[visit])[visit] > 0
    on_a_walk = roams & np.isfinite(survey.xy[:, 0]) & (fold != fold[0]).any()
    return np.where((folds_of_cell[survey.cell] > 1) | on_a_walk, fold, NEVER)


def _by_last_third(survey: Survey) -> Folds:
    scans = np.bincount(survey.cell)[survey.cell]
    return np.where(rank_in_group(survey.cell) >= scans - scans // FEWEST_SCANS, 0, NEVER)
