"""Each group of scans becomes their mean, in which a lost reading counts as "not heard"."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, TypeVar

import numpy as np
from msgspec import Meta

from wifiloc.positioning.cleaning.base import Rule, merged
from wifiloc.positioning.dataset.heard import ApIndex, Heard
from wifiloc.positioning.dataset.levels import NOT_HEARD_DBM, Floats, Ints, level_of, tries
from wifiloc.positioning.dataset.subsets import group_ap_pairs, rank_in_group, stays
from wifiloc.positioning.methods.base import Arrays, Params

if TYPE_CHECKING:
    from wifiloc.positioning.dataset.survey import Survey


class AveragingParams(Params):
    group: Annotated[int, Meta(ge=1, le=1000)] = 4  # scans to a mean


class DropLowestParams(AveragingParams):
    drop: Annotated[float, Meta(ge=0, le=0.95)] = 0.25  # the share of each AP's values to leave out, lowest first


P = TypeVar("P", bound=AveragingParams)


class _GroupMeans(Rule[P]):
    def __init__(self, arrays: Arrays, params: P, aps: ApIndex) -> None:
        super().__init__(arrays, params, aps)
        self.k = params.group

    @classmethod
    def fit(cls, survey: Survey, params: P) -> tuple[Survey, Arrays]:
        stay = stays(survey)
        keys = stay * len(survey) + rank_in_group(stay) // params.group
        _, firsts, group, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        pair, pair_group, pair_ap = group_ap_pairs(survey, group)
        levels = _mean_of_highest(pair, level_of(survey.rssi), sizes[pair_group].astype(np.float64), params)
        means = replace(
            survey.take(firsts),
            starts=pair_group.searchsorted(np.arange(len(firsts) + 1)),
            ap=pair_ap.astype(np.int32),
            rssi=(levels + NOT_HEARD_DBM).astype(np.float32),
            age=np.zeros(len(pair_ap), dtype=np.float32),
        )
        return means, {}

    def clean(self, scans: Sequence[Heard]) -> Sequence[Heard]:
        if len(scans) == 1:
            return scans
        aps, pair = np.unique(np.concatenate([heard.ap for heard in scans]), return_inverse=True)
        levels = level_of(np.concatenate([heard.rssi for heard in scans]))
        return merged(scans, aps, _mean_of_highest(pair, levels, tries(scans, aps), self.params) + NOT_HEARD_DBM)


class Averaging(_GroupMeans[AveragingParams]):
    params_type = AveragingParams


class DropLowest(_GroupMeans[DropLowestParams]):
    params_type = DropLowestParams


def _mean_of_highest(pair: Ints, levels: Floats, chances: Floats, params: AveragingParams) -> Floats:
    """The mean level of each pair of a group and an AP. `chances` scans could have heard it; a miss counts as 0."""
    values = np.maximum(chances, np.bincount(pair))
    kept = values - np.floor(values * params.drop) if isinstance(params, DropLowestParams) else values
    order = np.lexsort((-levels, pair))
    pair, levels = pair[order], levels[order]
    means: Floats = np.bincount(pair, levels * (np.arange(len(pair)) - pair.searchsorted(pair) < kept[pair])) / kept
    return means
