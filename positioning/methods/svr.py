"""Support vector regression from levels to x and to y, with one pair of regressors for each floor of each place."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.dataset.heard import ApIndex, Heard
from wifiloc.positioning.dataset.levels import Floats, level_of
from wifiloc.positioning.methods.base import Arrays, Fit, Method, Params
from wifiloc.positioning.methods.fingerprints import Fingerprints, Imputer, smallest
from wifiloc.positioning.methods.kernels import Kernel, kernel_values
from wifiloc.positioning.methods.nearest import SAME_SQUARED
from wifiloc.positioning.methods.zones import RowLocations, consensus
from wifiloc.positioning.position import Position

if TYPE_CHECKING:
    from wifiloc.positioning.dataset.survey import Survey

ZONE_VOTERS = 5  # the nearest training scans choose the place and floor


class SvrParams(Params):
    """Parameters left as None are chosen by cross-validation over cells."""

    kernel: Kernel = "rbf"
    c: Annotated[float, Meta(gt=0, le=1e4)] | None = None  # for coordinates scaled to a deviation of 1
    gamma: Annotated[float, Meta(gt=0, le=1e3)] | None = None  # for levels scaled to a total variance of 1
    epsilon: Annotated[float, Meta(ge=0, le=1e3)] | None = None  # metres
    degree: Annotated[int, Meta(ge=1, le=6)] = 3  # of the polynomial kernel
    rows: Annotated[int, Meta(ge=2, le=10_000)] = 3500  # the most scans of one floor; memory grows with its square


class Svr(Method[SvrParams]):
    params_type = SvrParams
    self_calibrated = False
    cleaning = "log-normal"
    trains_with = ("sklearn.svm",)

    def __init__(self, arrays: Arrays, params: SvrParams, cells: Sequence[Cell], aps: ApIndex) -> None:
        super().__init__(arrays, params, cells, aps)
        self._rows = Fingerprints.unpack(arrays, len(aps))
        self._impute = Imputer(self._rows)
        self._where = RowLocations(arrays, cells)
        self._zones: dict[int, _Regressor] = {}
        for number, zone in enumerate(np.unique(self._where.zone).tolist()):
            self._zones[zone] = _Regressor(arrays, params, np.flatnonzero(self._where.zone == zone), number)

    @classmethod
    def fit(cls, survey: Survey, params: SvrParams) -> Fit:
        from wifiloc.positioning.methods.svr_fit import fit_svr

        return fit_svr(survey, params)

    def locate(self, scans: Sequence[Heard]) -> Position:
        zone, xy = consensus([self.regress(heard) for heard in scans])
        regressor = self._zones[zone]
        # Beyond the surveyed area a regression has nothing to go on.
        return self._where.nearest(regressor.rows, np.minimum(np.maximum(xy, regressor.low), regressor.high))

    def regress(self, heard: Heard) -> tuple[int, Floats]:
        squares = self._rows.squared_distances(*self._impute(heard.ap, level_of(heard.rssi), heard.scanned))
        zone = int(self._where.zone[0])
        if len(self._zones) > 1:
            voters = smallest(squares, ZONE_VOTERS)
            zone = self._where.vote(voters, 1 / np.maximum(squares[voters], SAME_SQUARED))
        return zone, self._zones[zone].predict(squares)


class _Regressor:
    """The regressors of one zone. In a cell without coordinates they predict NaN."""

    def __init__(self, arrays: Arrays, params: SvrParams, rows: NDArray[np.intp], number: int) -> None:
        self.rows = rows
        self.low, self.high = arrays["xy"][rows].min(axis=0), arrays["xy"][rows].max(axis=0)
        self._params = params
        self._weights = arrays["weights"][rows].astype(np.float64)
        self._spreads = arrays["spreads"][rows].astype(np.float64)
        self._intercept = arrays["intercepts"][number]

    def predict(self, squares: Floats) -> Floats:
        params = self._params
        values = kernel_values(params.kernel, squares[self.rows], self._spreads, params.gamma or 1.0, params.degree)
        xy: Floats = values @ self._weights + self._intercept
        return xy
