"""Fitting a site, place by place, so that each locates as it would alone."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wifiloc.positioning.dataset.subsets import even_rows
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.methods.base import Fit, HeldOut
from wifiloc.positioning.methods.radiomap import travellers
from wifiloc.positioning.methods.radiomap.calibration import fit_place
from wifiloc.positioning.methods.radiomap.tuning import Tunings

MOST_READINGS = 2_000_000  # of a place; more would not fit a small Pi, and a spot's tenth scan adds little


def fit_site(survey: Survey, tunings: Tunings) -> Fit:
    place_of_scan = np.unique([cell.place for cell in survey.cells], return_inverse=True)[1][survey.cell]
    arrays: dict[str, NDArray[Any]] = {}
    tested, ignored = [], np.zeros(len(survey.aps), dtype=np.bool_)
    for number, place in enumerate(np.unique(place_of_scan)):
        rows = np.flatnonzero(place_of_scan == place)
        if (readings := np.diff(survey.starts)[rows].sum()) > MOST_READINGS:
            cells = survey.cell[rows]
            rows = rows[even_rows(cells, max(len(rows) * MOST_READINGS // readings, len(np.unique(cells))))]
        own = survey if len(rows) == len(survey) else survey.take(rows)
        travelled = travellers.travellers(own)
        ignored |= travelled
        own_arrays, held_out = fit_place(own, travelled, tunings.of(own.xy))
        arrays |= {f"{number}.{name}": array for name, array in own_arrays.items()}
        if held_out:
            tested.append((held_out, rows[held_out.rows]))
    reasons = dict.fromkeys(np.flatnonzero(ignored).tolist(), travellers.REASON)
    if not tested:
        return Fit(arrays, None, reasons)
    ways = dict.fromkeys(way for one, _ in tested for way in one.split.split(" and "))
    held_out = HeldOut(
        " and ".join(ways),
        any(one.optimistic for one, _ in tested),
        np.concatenate([rows for _, rows in tested]),
        np.concatenate([one.cell for one, _ in tested]),
        np.concatenate([one.xy for one, _ in tested]),
    )
    return Fit(arrays, held_out, reasons)
