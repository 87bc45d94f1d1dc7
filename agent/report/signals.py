"""How loud the main access points are in each cell."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.scan import canonical_bssid

USUAL_APS = 24  # enough to see a building's pattern; a campus has thousands
MOST_APS = 200  # of those asked for by name, as one SSID may be on all of them


class Signal(NamedTuple):
    bssid: str
    ssid: str | None
    freq: int
    levels: dict[Cell, float]  # the mean in dBm, in the cells where it was heard


def signals(survey: Survey, names: Sequence[str] = ()) -> list[Signal]:
    """Of the APs with these BSSIDs or SSIDs, or else of those that are most often a scan's loudest."""
    aps, cells = len(survey.ssids), len(survey.cells)
    loudest = survey.rssi == np.maximum.reduceat(survey.rssi, survey.starts[:-1])[survey.reading_scan]
    ranked = np.lexsort((np.bincount(survey.ap, minlength=aps), np.bincount(survey.ap[loudest], minlength=aps)))[::-1]
    chosen = ranked[np.isin(ranked, _named(survey, names))][:MOST_APS] if names else ranked[:USUAL_APS]

    row_of_ap = np.full(aps, -1, dtype=np.int32)
    row_of_ap[chosen] = np.arange(len(chosen))
    wanted = np.flatnonzero(row_of_ap[survey.ap] >= 0)
    slots = row_of_ap[survey.ap[wanted]] * cells + survey.cell[survey.reading_scan[wanted]]
    heard = np.bincount(slots, minlength=len(chosen) * cells).reshape(-1, cells)
    means = np.bincount(slots, survey.rssi[wanted], heard.size).reshape(-1, cells) / np.maximum(heard, 1)
    bssids = list(survey.aps.bssids)
    return [
        Signal(
            bssids[ap],
            survey.ssids[ap],
            int(survey.aps.freqs[ap]),
            {survey.cells[cell]: float(means[row, cell]) for cell in np.flatnonzero(heard[row]).tolist()},
        )
        for row, ap in enumerate(chosen.tolist())
    ]


def _named(survey: Survey, names: Sequence[str]) -> list[int]:
    numbers = []
    for name in names:
        bssid = canonical_bssid(name)
        aps = enumerate(zip(survey.aps.bssids, survey.ssids, strict=True))
        if not (found := [number for number, (its_bssid, ssid) in aps if its_bssid == bssid or ssid == name]):
            raise WifilocError(f"the survey heard no access point with the BSSID or SSID {name}")
        numbers += found
    return numbers
