"""What lets one formula serve a single scan and a batch.

For a single scan a figure is a Python number, which is many times quicker than an array of one. For a batch it is
an array with an entry for each scan, and each array by spot gains a first axis.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wifiloc.positioning.dataset.levels import Ints

Figure = Any  # a number, or an array with one for each scan of a batch
Step = tuple[Figure, Figure]


def column(figure: Figure) -> Figure:
    """The figure, shaped to combine with an array by spot."""
    return figure[:, None] if type(figure) is np.ndarray else figure


def figures(array: NDArray[Any], axes: int = 1) -> Any:
    """The entries along the last axes, to unpack."""
    return array.tolist() if array.ndim == axes else np.moveaxis(array, 0, -1).astype(np.float64)


def pick(by_spot: NDArray[Any], at: Figure) -> Figure:
    if type(at) is not np.ndarray:
        return by_spot.item(at)
    return by_spot[at] if by_spot.ndim == 1 else by_spot[np.arange(len(at)), at]


def step_where(condition: Figure, step: Callable[..., Step], shared: Any, *by_scan: Figure) -> Step:
    """A step east and north, worked out only for the scans that meet the condition."""
    if type(condition) is not np.ndarray:
        return step(shared, *by_scan) if condition else (0.0, 0.0)
    east, north = np.zeros((2, len(condition)))
    if len(rows := condition.nonzero()[0]):
        east[rows], north[rows] = step(shared, *(one[rows] for one in by_scan))
    return east, north


def sum_by(group: Ints, by_spot: NDArray[Any], groups: int) -> NDArray[Any]:
    return np.bincount(group, by_spot, groups) if by_spot.ndim == 1 else by_spot @ (group[:, None] == np.arange(groups))
