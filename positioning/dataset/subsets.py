"""Parts of a survey."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from wifiloc.positioning.dataset.heard import ApIndex
from wifiloc.positioning.dataset.levels import Floats, Ints, Mask, level_of
from wifiloc.positioning.dataset.survey import Survey


def rank_in_group(group: Ints) -> NDArray[np.intp]:
    """For each entry, how many earlier ones are of its group."""
    order = np.argsort(group, kind="stable")
    rank = np.empty(len(group), dtype=np.intp)
    rank[order] = np.arange(len(group)) - np.searchsorted(group[order], group[order])
    return rank


def even_sample(survey: Survey, most: int) -> Survey:
    """At most so many scans, shared evenly between the cells, and the same each time."""
    if len(survey) <= most:
        return survey
    shuffled = np.random.default_rng(0).permutation(len(survey))
    turns = np.argsort(rank_in_group(survey.cell[shuffled]), kind="stable")
    return survey.take(np.sort(shuffled[turns[:most]]))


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
