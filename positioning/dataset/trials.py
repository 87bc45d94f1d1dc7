"""Surveys to train on, each with labelled scans to locate."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from dataclasses import replace as replace_fields
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.dataset.splits import Split
from wifiloc.positioning.dataset.subsets import rank_in_group, stays, without_unheard_aps
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.scan import Reading, Scan


class Case(NamedTuple):
    scans: list[Scan]  # for one position, without labels
    truth: Cell  # with the coordinates of the scans themselves
    row: int  # of the first scan, in the tested survey


@dataclass(frozen=True)
class Trial:
    survey: Survey  # to train on; it lacks the APs that only the tested scans hear
    tested: Survey
    rows: Sequence[int]  # of `tested`, in the survey that it was taken from

    def cases(self, k: int, most: int) -> list[Case]:
        """At most `most` groups of k scans from one device at one spot, or smaller groups if no spot has k."""
        tested = self.tested
        stay = stays(tested, by_channels=False)
        order = stay.argsort(kind="stable")
        size = min(k, int(np.bincount(stay).max()))
        rank = rank_in_group(stay)[order]
        firsts = np.flatnonzero((rank % size == 0) & (rank + size <= np.bincount(stay)[stay[order]]))
        if len(firsts) > most:
            firsts = np.sort(np.random.default_rng(0).choice(firsts, most, replace=False))
        groups = (order[first : first + size].tolist() for first in firsts)
        return [
            Case([scan_of(tested, row) for row in rows], truth_of(tested, rows[0]), int(self.rows[rows[0]]))
            for rows in groups
        ]


def truth_of(survey: Survey, row: int) -> Cell:
    """A scan's cell, with the coordinates of the scan itself."""
    cell, (x, y) = survey.cells[int(survey.cell[row])], survey.xy[row].tolist()
    return cell if cell.x is None else replace(cell, x=x, y=y)


def scan_of(survey: Survey, row: int) -> Scan:
    heard, bssids = survey.heard(row), survey.aps.bssids
    freqs = survey.aps.freqs[heard.ap].tolist()
    return Scan(
        time=heard.time,
        duration=max(heard.age) or None,  # a survey holds only fresh readings
        device=heard.device,
        channels=survey.channel_sets[survey.channel_set[row]],
        aps=[
            Reading(bssids[ap], rssi, freq or None, None, age or None)
            for ap, rssi, freq, age in zip(heard.ap.tolist(), heard.rssi.tolist(), freqs, heard.age, strict=True)
        ],
    )


def held_out_trials(survey: Survey, split: Split, enough_cells: float) -> Iterator[Trial]:
    for mask in split.masks(survey, enough_cells):
        yield Trial(without_unheard_aps(survey.take(~mask)), survey.take(mask), np.flatnonzero(mask).tolist())


def trace_trial(survey: Survey, tested: Survey) -> Trial:
    """The trace's cells take what it leaves unsaid from the site's cells of their names."""
    places = {cell.place for cell in survey.cells}
    known = {(cell.place, cell.name): cell for cell in survey.cells}
    cells = []
    for cell in tested.cells:
        homes = [place for place in places if (place, cell.name) in known] or list(places)
        place = cell.place or (homes[0] if len(homes) == 1 else "")
        if place not in places:
            raise WifilocError(f"the site has no place {place!r}" if place else f"name the place of cell {cell.name}")
        cells.append(replace(cell, place=place).completed_by(known.get((place, cell.name), cell)))
    planned = np.array([(cell.x, cell.y) for cell in cells], dtype=np.float64)[tested.cell]
    labelled = replace_fields(tested, cells=cells, xy=np.where(np.isnan(tested.xy), planned, tested.xy))
    return Trial(survey, labelled, range(len(tested)))
