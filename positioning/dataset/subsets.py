"""Parts and groupings of a survey."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from wifiloc.positioning.dataset.heard import ApIndex
from wifiloc.positioning.dataset.levels import Floats, Ints, Mask, level_of

if TYPE_CHECKING:  # locating uses this module, and must not load the store
    from wifiloc.positioning.dataset.survey import Survey


def rank_in_group(group: Ints) -> NDArray[np.intp]:
    """For each entry, how many earlier ones are of its group."""
    order = np.argsort(group, kind="stable")
    rank = np.empty(len(group), dtype=np.intp)
    rank[order] = np.arange(len(group)) - np.searchsorted(group[order], group[order])
    return rank


def stays(survey: Survey, *, by_channels: bool = True) -> NDArray[np.intp]:
    """A number for each scan, shared by scans of one device at one spot and, by default, on the same channels."""
    keys = np.column_stack((survey.cell, np.nan_to_num(survey.xy), survey.device, survey.channel_set * by_channels))
    return np.unique(keys, axis=0, return_inverse=True)[1].reshape(-1)


def group_ap_pairs(survey: Survey, group: Ints) -> tuple[NDArray[np.intp], NDArray[np.int64], NDArray[np.int64]]:
    """Given each scan's group: the number of each reading's pair of group and AP, and each pair's group and AP."""
    keys, pair = np.unique(
        group[survey.reading_scan].astype(np.int64) * len(survey.aps) + survey.ap, return_inverse=True
    )
    return pair, keys // len(survey.aps), keys % len(survey.aps)


def even_rows(cell: Ints, most: int) -> NDArray[np.intp]:
    """The rows of at most so many scans, shared evenly between their cells, and the same each time."""
    shuffled = np.random.default_rng(0).permutation(len(cell))
    return np.sort(shuffled[np.argsort(rank_in_group(cell[shuffled]), kind="stable")[:most]])


def even_sample(survey: Survey, most: int) -> Survey:
    return survey if len(survey) <= most else survey.take(even_rows(survey.cell, most))


def times_heard(survey: Survey) -> NDArray[np.intp]:
    return np.bincount(survey.ap, minlength=len(survey.aps))


def with_aps(survey: Survey, keep: Mask) -> Survey:
    """The survey as if the other APs had never been heard. The rest get new numbers."""
    kept, numbers = survey.keep_readings(keep[survey.ap]), np.flatnonzero(keep).tolist()
    return replace(
        kept,
        aps=ApIndex([survey.aps.bssids[number] for number in numbers], survey.aps.freqs[keep]),
        ssids=[survey.ssids[number] for number in numbers],
        ap=(np.cumsum(keep, dtype=np.int32) - 1)[kept.ap],
    )


def without_unheard_aps(survey: Survey) -> Survey:
    heard = times_heard(survey) > 0
    return survey if heard.all() else with_aps(survey, heard)


def level_matrix(survey: Survey, aps: Ints) -> Floats:
    """A row for each scan and a column for each of these APs."""
    column = np.full(len(survey.aps), len(aps))
    column[aps] = np.arange(len(aps))
    matrix = np.zeros((len(survey), len(aps) + 1))
    matrix[survey.reading_scan, column[survey.ap]] = level_of(survey.rssi)
    return matrix[:, :-1]
