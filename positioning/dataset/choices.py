"""A survey with the user's choices about APs applied."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from wifiloc.positioning.dataset.heard import UNKNOWN_FREQ, ApIndex
from wifiloc.positioning.dataset.subsets import with_aps
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.errors import NoSurvey
from wifiloc.positioning.site.ap_choices import ApChoices


def as_chosen(survey: Survey, choices: ApChoices) -> Survey:
    if choices.replaced:
        survey = _renamed(survey, choices.replaced)
    ignored = np.isin(survey.aps.bssids, choices.ignored)
    if ignored.all():
        raise NoSurvey("every surveyed AP is ignored: `wifiloc aps restore` takes that back")
    return with_aps(survey, ~ignored) if ignored.any() else survey


def _renamed(survey: Survey, replaced: Mapping[str, str]) -> Survey:
    """Old readings pass to the new BSSID, unless a scan heard both. The old channel does not pass."""
    old = survey.aps
    names = [replaced.get(bssid, bssid) for bssid in old.bssids]
    bssids, first, number = np.unique(names, return_index=True, return_inverse=True)
    renamed = np.array([bssid in replaced for bssid in old.bssids])
    freqs = np.full(len(bssids), UNKNOWN_FREQ, dtype=np.int32)
    freqs[number[~renamed]] = old.freqs[~renamed]
    ap = number[survey.ap].astype(np.int32)
    order = renamed[survey.ap].argsort(kind="stable")
    keep = np.zeros(len(ap), dtype=np.bool_)
    keep[order[np.unique((survey.reading_scan.astype(np.int64) * len(bssids) + ap)[order], return_index=True)[1]]] = 1
    aps, ssids = ApIndex(bssids.tolist(), freqs), [survey.ssids[one] for one in first.tolist()]
    return replace(survey, aps=aps, ssids=ssids, ap=ap).keep_readings(keep)
