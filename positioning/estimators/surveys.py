"""A survey straight from a table of levels, as importing its rows would give it, but many times sooner."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.dataset.heard import UNKNOWN_FREQ, ApIndex
from wifiloc.positioning.dataset.survey import Survey


def survey_of(
    levels: NDArray[np.float32], bssids: Sequence[str], cells: Sequence[Cell], cell: NDArray[np.intp]
) -> Survey:
    """`levels` has NaN for not heard, and `cell` each row's number in `cells`. Rows that heard nothing are left out."""
    heard = ~np.isnan(levels)
    rows, columns = np.flatnonzero(heard.any(axis=1)), np.flatnonzero(heard.any(axis=0))
    names = sorted(bssids[column] for column in columns.tolist())
    aps = ApIndex(names, np.full(len(names), UNKNOWN_FREQ, np.int32))
    ap_of_column = np.array([aps.numbers.get(bssid, -1) for bssid in bssids], np.int32)
    used = list(dict.fromkeys(cell[rows].tolist()))  # a survey numbers its cells as they come
    number = np.zeros(len(cells), np.int32)
    number[used] = np.arange(len(used))
    cell = cell[rows]
    return Survey(
        cells=[cells[one] for one in used],
        aps=aps,
        ssids=[None] * len(aps),
        devices=[None],
        channel_sets=[None],
        cell=number[cell],
        xy=np.array([(one.x, one.y) for one in cells], np.float64)[cell],
        visit=np.cumsum(np.diff(cell, prepend=cell[0]) != 0, dtype=np.int32),
        device=np.zeros(len(rows), np.int32),
        channel_set=np.zeros(len(rows), np.int32),
        time=np.full(len(rows), np.nan),
        check=np.zeros(len(rows), np.bool_),
        starts=np.concatenate(([0], np.cumsum(heard.sum(axis=1)[rows]))),
        ap=ap_of_column[heard.nonzero()[1]],
        rssi=levels[heard],
        age=np.zeros(heard.sum(), np.float32),
    )
