"""Survey scans, indexed by AP, so that a comparison touches only the readings of the APs that were heard."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from wifiloc.positioning.dataset.levels import Floats, Ints, Mask, level_of, ranges
from wifiloc.positioning.methods.base import Arrays

if TYPE_CHECKING:
    from wifiloc.positioning.dataset.survey import Survey

T = TypeVar("T")

REMEMBERED_VIEWS = 4  # each is as large as the survey, and a radio uses one or two sets of channels


class Postings:
    """An inverted index: entries grouped by a key from 0 to `keys`."""

    def __init__(self, key: Ints, keys: int) -> None:
        self.order = np.argsort(key.astype(np.min_scalar_type(keys)), kind="stable")  # small types sort by radix
        self.lengths = np.bincount(key, minlength=keys)
        self._starts: list[int] = [0, *np.cumsum(self.lengths).tolist()]

    def pick(self, keys: Ints, *columns: NDArray[Any]) -> list[NDArray[Any]]:
        """The entries of these keys, from columns that are in `order`."""
        starts = self._starts
        parts = [slice(starts[key], starts[key + 1]) for key in keys.tolist()] or [slice(0)]
        return [np.concatenate([column[part] for part in parts]) for column in columns]


class Fingerprints:
    """`size` rows of levels, given reading by reading in the order of the rows."""

    def __init__(self, row: NDArray[np.intp], ap: Ints, level: Floats, size: int, aps: int) -> None:
        self.row, self.ap, self.level, self.size = row, ap, level, size
        self.known: Mask = np.bincount(ap, minlength=aps) > 0  # other APs say nothing about any row

    @staticmethod
    def pack(survey: Survey) -> dict[str, NDArray[Any]]:
        return {
            "lengths": np.diff(survey.starts).astype(np.uint16),
            "ap": survey.ap.astype(np.min_scalar_type(len(survey.aps))),
            "rssi": survey.rssi.astype(np.float16),  # whole dBm are exact, and means within 0.03 dB
        }

    @staticmethod
    def unpack(arrays: Arrays, aps: int) -> Fingerprints:
        size = len(arrays["lengths"])
        row = np.repeat(np.arange(size), arrays["lengths"])
        return Fingerprints(row, arrays["ap"], level_of(arrays["rssi"]), size, aps)

    def within(self, scanned: Mask | None) -> Fingerprints:
        """The rows as a scan of only these APs would have given them."""
        if scanned is None:
            return self
        keep = scanned[self.ap]
        return Fingerprints(self.row[keep], self.ap[keep], self.level[keep], self.size, len(self.known))

    def sums(self, by_reading: Floats) -> Floats:
        return np.bincount(self.row, by_reading, self.size).astype(np.float64, copy=False)

    def known_only(self, aps: Ints, levels: Floats) -> tuple[Ints, Floats]:
        keep = self.known[aps]
        return aps[keep], levels[keep]

    def products(self, aps: Ints, factors: Floats, column: Floats | None = None) -> Floats:
        """For each row, the sum over these APs of its level, or its entry in a `by_ap` column, times the factor."""
        postings, by_ap_row, by_ap_level = self._index
        rows, values = postings.pick(aps, by_ap_row, by_ap_level if column is None else column)
        values *= np.repeat(factors, postings.lengths[aps])
        return np.bincount(rows, values, self.size).astype(np.float64, copy=False)

    def by_ap(self, by_reading: Floats) -> Floats:
        return by_reading[self._index[0].order]

    def squared_distances(self, aps: Ints, levels: Floats) -> Floats:
        """From a scan's levels to each row, in dB²."""
        aps, levels = self.known_only(aps, levels)
        squares = self.products(aps, -2 * levels)
        squares += self._norms
        squares += levels @ levels
        return squares

    def squared_distances_to(self, rows: Ints, aps: Ints, levels: Floats) -> Floats:
        """The same for a few rows, touching only their readings."""
        aps, levels = self.known_only(aps, levels)
        spread = np.zeros(len(self.known))
        spread[aps] = levels
        firsts = self._starts[rows]
        owner, readings = ranges(firsts, self._starts[rows + 1] - firsts)
        products = np.bincount(owner, self.level[readings] * spread[self.ap[readings]], len(rows))
        squares: Floats = self._norms[rows] - 2 * products + levels @ levels
        return squares

    def readings_of(self, row: int) -> tuple[Ints, Floats]:
        part = slice(self._starts[row], self._starts[row + 1])
        return self.ap[part], self.level[part]

    @cached_property
    def _starts(self) -> NDArray[np.intp]:
        return self.row.searchsorted(np.arange(self.size + 1))

    @cached_property
    def _index(self) -> tuple[Postings, NDArray[np.intp], Floats]:
        postings = Postings(self.ap, len(self.known))
        return postings, self.row[postings.order], self.level[postings.order]

    @cached_property
    def _norms(self) -> Floats:
        return self.sums(self.level**2)


class PerChannels(Generic[T]):
    """A cache of values that depend on which APs were scanned."""

    def __init__(self, build: Callable[[Mask | None], T]) -> None:
        self._build = build
        self._built: dict[bytes | None, T] = {}

    def __call__(self, scanned: Mask | None) -> T:
        key = None if scanned is None else scanned.tobytes()
        if key not in self._built:
            if len(self._built) >= REMEMBERED_VIEWS:
                del self._built[next(iter(self._built))]
            self._built[key] = self._build(scanned)
        return self._built[key]


class Imputer:
    """Imputes the levels of APs on unscanned channels, from the survey scan that is nearest on the other APs."""

    def __init__(self, rows: Fingerprints) -> None:
        self._rows = rows
        self._within = PerChannels(rows.within)

    def __call__(self, aps: Ints, levels: Floats, scanned: Mask | None) -> tuple[Ints, Floats]:
        if scanned is None:
            return aps, levels
        nearest = int(self._within(scanned).squared_distances(aps, levels).argmin())
        its_aps, its_levels = self._rows.readings_of(nearest)
        gaps = ~scanned[its_aps] & ~np.isin(its_aps, aps)
        return np.concatenate((aps, its_aps[gaps])), np.concatenate((levels, its_levels[gaps]))


def squared_distance_matrix(levels: Floats, others: Floats) -> Floats:
    squares: Floats = -2 * levels @ others.T  # summed in place: it is the largest array of a fit
    squares += (levels**2).sum(axis=1)[:, None]
    squares += (others**2).sum(axis=1)
    return squares


def smallest(values: Floats, count: int) -> NDArray[np.intp]:
    """The indices of the `count` smallest values, in no order."""
    if count == 1:
        return np.array([values.argmin()])
    return np.argpartition(values, count)[:count] if count < len(values) else np.arange(len(values))
