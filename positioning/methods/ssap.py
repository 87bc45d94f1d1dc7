"""Segment similarity of APs: shortlist survey scans by which APs lie at like levels, then take the nearest in dB."""

from __future__ import annotations

from typing import Annotated, Literal, NamedTuple

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from wifiloc.positioning.dataset.levels import Floats, Ints
from wifiloc.positioning.methods.fingerprints import Fingerprints, Postings
from wifiloc.positioning.methods.nearest import Measure, Nearest, NearestParams

Split = Literal["first", "adjacent"]
Decibels = Annotated[float, Meta(ge=1, le=100)]

SCAN_STRIDE_DB = 1024.0  # more than any level plus alpha, so that one sorted key keeps scans apart
TIE = 1e-5  # similarities are sums of float32 fractions


class SsapParams(NearestParams):
    alpha: Decibels = 12.0  # a larger step starts a new segment
    beta: Decibels = 10.0  # segments whose middles differ by this much have nothing in common
    split: Split = "first"  # the step is measured from the segment's first reading, or from the adjacent one
    shortlist: Annotated[int, Meta(ge=1, le=1_000_000)] = 10  # the most similar scans, with all that tie with them


class Segments(NamedTuple):
    order: NDArray[np.intp]  # of the readings: by scan, loudest first
    first: NDArray[np.intp]  # for each segment, where in `order` it starts
    size: NDArray[np.intp]
    middle: Floats  # halfway between its loudest and its faintest level


def segment(scan: Ints | int, levels: Floats, alpha: float, split: Split) -> Segments:
    """Split each scan's readings into runs of like level."""
    key = scan * SCAN_STRIDE_DB - levels
    order = key.argsort()
    key, count = key[order], len(key)
    # A step past alpha from the adjacent reading splits by either rule.
    starts = np.ones(count + 1, dtype=np.bool_)
    starts[1:-1] = key[1:] - key[:-1] > alpha
    if split == "first":
        following, latest = key.searchsorted(key + alpha, "right"), starts[:-1].nonzero()[0]
        while len(latest):
            latest = following[latest]
            latest = latest[~starts[latest]]
            starts[latest] = True
    edges, ordered = starts.nonzero()[0], levels[order]
    return Segments(order, edges[:-1], edges[1:] - edges[:-1], (ordered[edges[:-1]] + ordered[edges[1:] - 1]) / 2)


class SegmentIndex:
    """Survey scans by AP and the rank of its segment, since only segments of one rank are compared."""

    def __init__(self, rows: Fingerprints, params: SsapParams) -> None:
        self._params, self._rows, self._aps = params, rows.size, len(rows.known)
        parts = segment(rows.row, rows.level, params.alpha, params.split)
        row = rows.row[parts.order[parts.first]]
        rank = np.arange(len(row)) - row.searchsorted(row)
        self._ranks = int(rank.max(initial=0)) + 1
        self._size, self._middle = np.zeros((2, self._ranks, rows.size), dtype=np.float32)
        self._size[rank, row], self._middle[rank, row] = parts.size, parts.middle
        self._postings = Postings(rank.repeat(parts.size) * self._aps + rows.ap[parts.order], self._ranks * self._aps)
        self._slot = (rank * rows.size + row).repeat(parts.size)[self._postings.order]

    def similarities(self, aps: Ints, levels: Floats) -> NDArray[np.float32]:
        """For each survey scan, the summed Jaccard similarity of the segments that lie within beta."""
        parts = segment(0, levels, self._params.alpha, self._params.split)
        ranks = min(len(parts.size), self._ranks)
        rank = np.arange(ranks).repeat(parts.size[:ranks])
        (slots,) = self._postings.pick(rank * self._aps + aps[parts.order[: len(rank)]], self._slot)
        shared = np.bincount(slots, minlength=ranks * self._rows).reshape(ranks, self._rows).astype(np.float32)
        size, middle = (column[:ranks, None].astype(np.float32) for column in (parts.size, parts.middle))
        shared /= self._size[:ranks] + size - shared
        shared *= np.abs(self._middle[:ranks] - middle) < self._params.beta
        total: NDArray[np.float32] = shared.sum(axis=0)
        return total


class Ssap(Nearest[SsapParams]):
    params_type = SsapParams

    def measure(self, rows: Fingerprints) -> Measure:
        index, place = SegmentIndex(rows, self.params), min(self.params.shortlist, rows.size)

        def squared_distances(aps: Ints, levels: Floats) -> Floats:
            similar = index.similarities(*rows.known_only(aps, levels))
            cut = similar.max() if place == 1 else np.partition(similar, -place)[-place]
            shortlist = (similar >= cut - TIE).nonzero()[0]
            squares = np.full(rows.size, np.inf)
            squares[shortlist] = rows.squared_distances_to(shortlist, aps, levels)
            return squares

        return squared_distances
