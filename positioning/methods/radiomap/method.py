"""The radio map behind the Method seam."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.heard import ApIndex, Heard
from wifiloc.positioning.methods.base import Arrays, Fit, HeldOut, Method, Params
from wifiloc.positioning.position import Position

if TYPE_CHECKING:
    from wifiloc.positioning.survey import Survey

FAINT_DBM = -95.0


class RadioMap(Method[Params]):
    params_type = Params

    def __init__(self, arrays: Arrays, params: Params, cells: Sequence[Cell], aps: ApIndex) -> None:
        super().__init__(arrays, params, cells, aps)
        self._miss = np.log1p(-arrays["chance"])
        self._all_missed = self._miss.sum(axis=0)

    @classmethod
    def fit(cls, survey: Survey, params: Params) -> Fit:
        held = np.zeros(len(survey), dtype=np.bool_)
        for cell in np.unique(survey.cell):
            rows = np.flatnonzero(survey.cell == cell)
            held[rows[len(rows) - len(rows) // 3 :]] = True
        held_out = None
        if held.any():
            trial = cls(_map(survey.take(~held)), params, survey.cells, survey.aps)
            rows = np.flatnonzero(held)[:: max(1, held.sum() // 500)]
            answers = [trial._estimate([survey.heard(row)]) for row in rows]
            cells, xy = np.array([one[0] for one in answers]), np.array([one[1] for one in answers])
            held_out = HeldOut("the last third of each cell's scans", True, rows, cells, xy)
        return Fit(_map(survey), held_out)

    def locate(self, scans: Sequence[Heard]) -> Position:
        cell, (x, y), radius, confidence = self._estimate(scans)
        if np.isnan(x):
            return self.cells[cell].fix(confidence=confidence)
        return self.cells[cell].fix(x, y, radius=radius, confidence=confidence)

    def _estimate(self, scans: Sequence[Heard]) -> tuple[int, tuple[float, float], float, float]:
        score = sum(self._score(heard) for heard in scans) / np.sqrt(len(scans))
        weight = np.exp(score - score.max())
        sheet, xy = self.arrays["sheet"], self.arrays["xy"]
        spots = np.flatnonzero(sheet == np.bincount(sheet, weight).argmax())
        share = weight[spots] / weight[spots].sum()
        centre = share @ xy[spots]
        apart = ((xy[spots] - centre) ** 2).sum(axis=1)
        spot = spots[apart.argmin()]
        radius = 3.0 + 2 * np.sqrt(share @ apart)
        return int(self.arrays["cell"][spot]), (centre[0], centre[1]), radius, weight[spot] / weight.sum()

    def _score(self, heard: Heard) -> np.ndarray:
        chance, residual = self.arrays["chance"][heard.ap], heard.rssi[:, None] - self.arrays["level"][heard.ap]
        trust = np.sqrt(chance)
        gain = (trust * residual).sum(axis=0) / (trust.sum(axis=0) + 25 / 16)
        level = -3 * np.log1p((residual - gain) ** 2 / 125).sum(axis=0) - gain**2 / 32
        missed = self._all_missed if heard.scanned is None else self._miss[heard.scanned].sum(axis=0)
        miss = missed - self._miss[heard.ap].sum(axis=0)
        score: np.ndarray = (3.3 * level + 1.3 * np.log(chance).sum(axis=0) + 0.4 * miss) / np.sqrt(len(heard.ap))
        return score


def _map(survey: Survey) -> Arrays:
    cells, spot = np.unique(survey.cell, return_inverse=True)
    scans = np.bincount(spot)
    xy = np.stack([np.bincount(spot, axis) / scans for axis in survey.xy.T], axis=1)
    sheets: dict[object, int] = {}
    keys = [(one.place, one.floor, one.name if one.x is None else None) for one in (survey.cells[n] for n in cells)]
    sheet = np.array([sheets.setdefault(key, len(sheets)) for key in keys])
    shape = len(survey.aps), len(cells)
    pair = survey.ap.astype(np.int64) * len(cells) + spot[survey.reading_scan]
    times = np.bincount(pair, minlength=shape[0] * shape[1]).reshape(shape)
    mean = np.bincount(pair, survey.rssi, shape[0] * shape[1]).reshape(shape) / np.maximum(times, 1)
    level, chance = np.where(times > 0, mean, FAINT_DBM), times / scans
    for spots in (np.flatnonzero(sheet == number) for number in range(len(sheets))):
        if len(spots) == 1:
            continue
        apart = np.linalg.norm(xy[spots, None] - xy[spots], axis=2)
        near, kernel = np.exp(-apart / 1.5), np.exp(-apart / 20)
        chance[:, spots] = chance[:, spots] @ near / near.sum(axis=0)
        for ap in np.flatnonzero(times[:, spots].any(axis=1)):
            at = np.flatnonzero(times[ap, spots])
            noisy = kernel[np.ix_(at, at)] + np.diag(0.05 * (1 + 1 / times[ap, spots[at]]))
            level[ap, spots] = FAINT_DBM + kernel[:, at] @ np.linalg.solve(noisy, mean[ap, spots[at]] - FAINT_DBM)
    chance = chance.clip(0.005, 0.98).astype(np.float32)
    return {"cell": cells, "sheet": sheet, "xy": xy, "level": level.astype(np.float32), "chance": chance}
