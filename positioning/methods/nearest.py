"""Nearest survey scans by levels (`knn`), by their pairwise differences (`diff-nn`) and by their ratios (`hlf-nn`)."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, TypeVar

import numpy as np
from msgspec import Meta

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.dataset.heard import ApIndex, Heard
from wifiloc.positioning.dataset.levels import NOT_HEARD_DBM, Floats, Ints, level_of
from wifiloc.positioning.methods.base import Arrays, Fit, Method, Params
from wifiloc.positioning.methods.fingerprints import Fingerprints, PerChannels, smallest
from wifiloc.positioning.methods.zones import RowLocations
from wifiloc.positioning.position import Position

if TYPE_CHECKING:
    from wifiloc.positioning.dataset.survey import Survey

Neighbours = Annotated[int, Meta(ge=1, le=1000)]
Measure = Callable[[Ints, Floats], Floats]  # from a scan's APs and levels to its squared distance from each row

SAME_SQUARED = 1e-6  # closer scans are the same but for rounding, and weigh alike
UNHEARD_MAGNITUDE = -NOT_HEARD_DBM


class NearestParams(Params):
    neighbours: Neighbours = 1


class KnnParams(NearestParams):
    neighbours: Neighbours = 5


P = TypeVar("P", bound=NearestParams)


class Nearest(Method[P]):
    """The mean position of the nearest survey scans, weighted by the inverse of their distance."""

    self_calibrated = False

    def __init__(self, arrays: Arrays, params: P, cells: Sequence[Cell], aps: ApIndex) -> None:
        super().__init__(arrays, params, cells, aps)
        rows = Fingerprints.unpack(arrays, len(aps))
        self._where = RowLocations(arrays, cells)
        self._measures = PerChannels(lambda scanned: self.measure(rows.within(scanned)))

    @classmethod
    def fit(cls, survey: Survey, params: P) -> Fit:
        return Fit(Fingerprints.pack(survey) | RowLocations.pack(survey))

    @abstractmethod
    def measure(self, rows: Fingerprints) -> Measure:
        """The distance function over these rows. It gives infinity for a row that it rules out."""

    def locate(self, scans: Sequence[Heard]) -> Position:
        return self._where.average([self._neighbours(heard) for heard in scans])

    def _neighbours(self, heard: Heard) -> tuple[Ints, Floats]:
        squares = self._measures(heard.scanned)(heard.ap, level_of(heard.rssi))
        rows = smallest(squares, self.params.neighbours)
        return rows, np.maximum(squares[rows], SAME_SQUARED) ** -0.5


class Knn(Nearest[KnnParams]):
    params_type = KnnParams

    def measure(self, rows: Fingerprints) -> Measure:
        return rows.squared_distances


class DiffNn(Nearest[NearestParams]):
    """With d the scan less the row, the sum over all pairs of (dᵢ − dⱼ)² is n·Σd² − (Σd)²."""

    params_type = NearestParams

    def measure(self, rows: Fingerprints) -> Measure:
        totals, count = rows.sums(rows.level), int(rows.known.sum())

        def squared_distances(aps: Ints, levels: Floats) -> Floats:
            total: float = levels[rows.known[aps]].sum()
            return count * rows.squared_distances(aps, levels) - (totals - total) ** 2

        return squared_distances


class HlfNn(Nearest[NearestParams]):
    """With magnitudes q and s, the sum over ordered pairs of (qᵢ/qⱼ − sᵢ/sⱼ)² is
    Σq²·Σq⁻² − 2·Σqs·Σ(qs)⁻¹ + Σs²·Σs⁻².

    Magnitudes are in units of an unheard AP's and kept as their excess over 1, so that unheard APs need no entries.
    """

    params_type = NearestParams

    def measure(self, rows: Fingerprints) -> Measure:
        count = int(rows.known.sum())
        sides = [(rows.by_ap(side), count + rows.sums(side), rows.sums(side**2)) for side in _excesses(rows.level)]
        own = np.prod([2 * totals - count + squares for _, totals, squares in sides], axis=0)

        def squared_distances(aps: Ints, levels: Floats) -> Floats:
            aps, levels = rows.known_only(aps, levels)
            mixed, alone = np.full(rows.size, -2.0), 1.0
            for excess, (column, totals, _) in zip(_excesses(levels), sides, strict=True):
                mixed *= rows.products(aps, excess, column) + totals + excess.sum()
                alone *= count + 2 * excess.sum() + excess @ excess
            squares: Floats = own + mixed + alone
            return squares

        return squared_distances


def _excesses(levels: Floats) -> tuple[Floats, Floats]:
    """How far each level's magnitude, and its inverse, exceed 1."""
    magnitude = 1 - levels / UNHEARD_MAGNITUDE
    return magnitude - 1, 1 / magnitude - 1
