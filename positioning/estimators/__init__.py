"""wifiloc's methods as scikit-learn estimators. X is scans by APs, in dBm, with NaN for not heard."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from wifiloc.positioning import limits, methods
from wifiloc.positioning.cell import UNNAMED_PLACE, Cell, spot_name
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.estimators.surveys import survey_of
from wifiloc.positioning.methods.predictions import NO_CELL, Predictions, checked_table
from wifiloc.positioning.model.model import Model
from wifiloc.positioning.model.training import fit_model

__all__ = ["PositionRegressor", "RoomClassifier", "mean_error"]

NOT_HEARD_MARKS = (0, 100)  # as public surveys write it
STRONGEST_FILLER_DBM = -100.0  # a table with no gaps has filled them with its weakest level, if that is this or less

_INPUT = {"dtype": np.float32, "ensure_all_finite": "allow-nan"}


class _Estimator(BaseEstimator):  # type: ignore[misc]
    """`method`, `cleaning` and `params` are those of `wifiloc train`. `bssids` names the columns of a plain array."""

    def __init__(
        self,
        method: str = methods.DEFAULT,
        *,
        cleaning: str | None = None,
        params: Mapping[str, Any] | None = None,
        bssids: Sequence[str] | None = None,
    ) -> None:
        self.method = method
        self.cleaning = cleaning
        self.params = params
        self.bssids = bssids

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def locate(self, X: ArrayLike) -> Predictions:
        """All that the model says of each scan, such as whether it is a fix, and its covariance."""
        check_is_fitted(self)
        levels = self._levels(validate_data(self, X, reset=False, **_INPUT))
        if self.model_ is None:
            return Predictions.unknown(len(levels))
        return self.model_.predict(levels, self._names)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a `model.npz` for `load_model`, or for `wifiloc import` and the daemon."""
        check_is_fitted(self)
        if self.model_ is None or not self._named:
            raise WifilocError("a model needs its APs' levels and BSSIDs: fit it on a DataFrame, or pass `bssids`")
        model = self.model_ if self.model_.summary.self_calibrated else self._trained(estimate=True)
        with Path(path).open("wb") as file:
            model.write(file)

    def _fit(self, X: NDArray[np.float32], cells: Sequence[Cell], cell: NDArray[np.intp]) -> Self:
        names = getattr(self, "feature_names_in_", None) if self.bssids is None else self.bssids
        self._named = names is not None
        self._names = [f"AP{column:05}" for column in range(X.shape[1])] if names is None else list(names)
        has_gaps = not (X < 0).all()
        self._filler = np.nan if has_gaps or X.min() > STRONGEST_FILLER_DBM else X.min()
        levels, self._names = checked_table(self._levels(X), self._names)
        self._survey = None if np.isnan(levels).all() else survey_of(levels, self._names, cells, cell)
        # The estimate of accuracy costs several more fits, and `predict` has no use for it.
        self.model_ = None if self._survey is None else self._trained(estimate=False)
        return self

    def _trained(self, *, estimate: bool) -> Model:
        assert self._survey is not None
        params = {name: np.asarray(value).tolist() for name, value in (self.params or {}).items()}
        return fit_model(self._survey, self.method, params, self.cleaning, estimate=estimate).model

    def _levels(self, X: NDArray[np.float32]) -> NDArray[np.float32]:
        if odd := np.count_nonzero(~np.isin(X[X >= 0], NOT_HEARD_MARKS)):
            message = f"{odd:,} values of X are above 0, and so count as not heard: X must be dBm, and not scaled"
            warnings.warn(message, stacklevel=4)
        return np.where(np.equal(X, self._filler), np.float32("nan"), X)


class PositionRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """y is x and y in metres, and may have the floor as a third column. One column is a position along a line."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        levels, targets = validate_data(self, X, y, multi_output=True, y_numeric=True, **_INPUT)
        self._shape = targets.shape[1:]
        given = np.asarray(targets, np.float64).reshape(len(targets), -1)
        if given.shape[1] > 3 or (given[:, 2:] % 1).any() or np.abs(given).max() > limits.MAX_COORDINATE_M:
            raise ValueError("y must have the columns x and y in metres, and may have a whole floor number after them")
        self._centre = np.concatenate((given[:, :2].mean(axis=0), np.median(given[:, 2:], axis=0).round()))
        spots, cell = np.unique(given.round(3), axis=0, return_inverse=True)
        return self._fit(levels, [_cell_at(*spot) for spot in spots.tolist()], cell.reshape(-1))

    def predict(self, X: ArrayLike) -> NDArray[np.float64]:
        """The best guess even where wifiloc would say `unknown`; the survey's centre if no surveyed AP was heard."""
        found = self.locate(X)
        floors = np.array([*(cell.floor for cell in (self.model_.cells if self.model_ else ())), None], np.float64)
        answers = np.column_stack((found.xy, floors[found.cell]))[:, : len(self._centre)]
        return np.where(np.isnan(answers), self._centre, answers).reshape(-1, *self._shape)


class RoomClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """y is a label for each scan."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        levels, labels = validate_data(self, X, y, **_INPUT)
        check_classification_targets(labels)
        self.classes_, cell = np.unique(labels, return_inverse=True)
        self._commonest = np.bincount(cell).argmax()
        return self._fit(levels, [Cell(UNNAMED_PLACE, str(label)) for label in self.classes_], cell)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The best guess even where wifiloc would say `unknown`; the commonest label if no surveyed AP was heard."""
        cell = self.locate(X).cell
        numbers = {str(label): number for number, label in enumerate(self.classes_)}
        of_cell = np.array([*(numbers[one.name] for one in (self.model_.cells if self.model_ else ())), 0])
        labels: NDArray[Any] = self.classes_[np.where(cell == NO_CELL, self._commonest, of_cell[cell])]
        return labels


def mean_error(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """The mean distance in metres on the plan, whatever the floors. It suits `make_scorer`."""
    apart = np.asarray(y_true, np.float64) - np.asarray(y_pred, np.float64)
    return float(np.linalg.norm(apart.reshape(len(apart), -1)[:, :2], axis=1).mean())


def _cell_at(x: float, y: float = 0.0, floor: float | None = None) -> Cell:
    level = None if floor is None else int(floor)
    return Cell(UNNAMED_PLACE, spot_name(x, y, level), x, y, level)
