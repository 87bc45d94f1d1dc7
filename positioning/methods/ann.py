"""Neural networks with one hidden layer: one chooses the zone, and each floor's own gives x and y."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.dataset.heard import ApIndex, Heard
from wifiloc.positioning.dataset.levels import Floats, Ints, level_of
from wifiloc.positioning.dataset.subsets import even_sample, level_matrix, rank_in_group
from wifiloc.positioning.dataset.zones import zone_of_cells
from wifiloc.positioning.methods.base import Arrays, Fit, Method, Params
from wifiloc.positioning.methods.fingerprints import Fingerprints, Imputer
from wifiloc.positioning.methods.zones import RowLocations, consensus, zone_surveys
from wifiloc.positioning.position import Position

if TYPE_CHECKING:
    from wifiloc.positioning.dataset.survey import Survey

INPUT_UNIT_DB = 30.0  # brings levels to about 1, where the initial weights suit them
SAMPLES_PER_CELL = 3  # scans that are kept to name the cell and to stand in for APs that were not scanned


class AnnParams(Params):
    hidden: Annotated[int, Meta(ge=1, le=1024)] = 64  # rectified linear units
    penalty: Annotated[float, Meta(ge=0, le=1e4)] = 1.0  # L2 penalty on the weights
    steps: Annotated[int, Meta(ge=1, le=10_000)] = 150  # L-BFGS iterations
    rows: Annotated[int, Meta(ge=2, le=100_000)] = 3000  # the most scans for one network


class Ann(Method[AnnParams]):
    params_type = AnnParams
    self_calibrated = False
    trains_with = ("sklearn.neural_network",)

    def __init__(self, arrays: Arrays, params: AnnParams, cells: Sequence[Cell], aps: ApIndex) -> None:
        super().__init__(arrays, params, cells, aps)
        self._impute = Imputer(Fingerprints.unpack(arrays, len(aps)))
        self._where = RowLocations(arrays, cells)
        self._rows = [np.flatnonzero(self._where.zone == zone) for zone in np.unique(self._where.zone)]
        self._bounds = [(self._where.xy[rows].min(axis=0), self._where.xy[rows].max(axis=0)) for rows in self._rows]
        names = [name.removesuffix(".aps") for name in arrays if name.endswith(".aps")]
        self.networks = {name: Network(arrays, name, len(aps)) for name in names}

    @classmethod
    def fit(cls, survey: Survey, params: AnnParams) -> Fit:
        from sklearn.neural_network import MLPClassifier, MLPRegressor

        samples = survey.take(rank_in_group(survey.cell) < SAMPLES_PER_CELL)
        arrays = Fingerprints.pack(samples) | RowLocations.pack(samples)
        zones = zone_surveys(survey)
        if len(zones) > 1:
            part = even_sample(survey, max(params.rows, len(survey.cells)))
            arrays |= _trained("zone", MLPClassifier, part, zone_of_cells(survey.cells)[part.cell], params)
        for number, zone in enumerate(zones):
            part = even_sample(zone, params.rows)
            if (spread := np.sqrt(part.xy.var(axis=0).mean())) > 0:  # neither NaN nor a single spot
                name, centre = f"xy{number}", part.xy.mean(axis=0)
                arrays |= _trained(name, MLPRegressor, part, (part.xy - centre) / spread, params)
                arrays[f"{name}.out"] = arrays[f"{name}.out"] * spread
                arrays[f"{name}.out_bias"] = arrays[f"{name}.out_bias"] * spread + centre
        return Fit(arrays)

    def locate(self, scans: Sequence[Heard]) -> Position:
        zone, xy = consensus([self._estimate(heard) for heard in scans])
        return self._where.nearest(self._rows[zone], xy)

    def _estimate(self, heard: Heard) -> tuple[int, Floats]:
        aps, levels = self._impute(heard.ap, level_of(heard.rssi), heard.scanned)
        zone = 0
        if classifier := self.networks.get("zone"):
            scores = classifier(aps, levels)
            zone = int(scores[0] > 0) if len(scores) == 1 else int(scores.argmax())  # two classes share one output
        low, high = self._bounds[zone]
        regressor = self.networks.get(f"xy{zone}")
        return zone, np.minimum(np.maximum(regressor(aps, levels), low), high) if regressor else low


class Network:
    def __init__(self, arrays: Arrays, name: str, aps: int) -> None:
        inputs, weights = arrays[f"{name}.aps"], arrays[f"{name}.in"]
        self._input = np.full(aps, len(inputs))  # APs that it was not trained on go to a row of zeros
        self._input[inputs] = np.arange(len(inputs))
        self._in = np.vstack((weights, np.zeros(weights.shape[1]))) / INPUT_UNIT_DB
        self._in_bias, self._out, self._out_bias = (arrays[f"{name}.{part}"] for part in ("in_bias", "out", "out_bias"))

    def __call__(self, aps: Ints, levels: Floats) -> Floats:
        hidden = np.maximum(levels @ self._in[self._input[aps]] + self._in_bias, 0)
        outputs: Floats = hidden @ self._out + self._out_bias
        return outputs


def _trained(name: str, kind: Any, survey: Survey, targets: NDArray[Any], params: AnnParams) -> dict[str, NDArray[Any]]:
    from sklearn.exceptions import ConvergenceWarning

    aps = np.unique(survey.ap)
    network = kind(
        hidden_layer_sizes=(params.hidden,), solver="lbfgs", alpha=params.penalty, max_iter=params.steps, random_state=0
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # stopping early is part of the regularisation
        warnings.filterwarnings("ignore", "The number of unique classes")  # a room may well have one scan
        network.fit(level_matrix(survey, aps) / INPUT_UNIT_DB, targets)
    return {
        f"{name}.aps": aps,
        f"{name}.in": network.coefs_[0].astype(np.float32),
        f"{name}.in_bias": network.intercepts_[0],
        f"{name}.out": network.coefs_[1],
        f"{name}.out_bias": network.intercepts_[1],
    }
