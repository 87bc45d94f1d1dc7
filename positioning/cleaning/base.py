"""A cleaning rule changes the survey before a method fits it, and live scans before the method locates them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Generic

import numpy as np
from numpy.typing import NDArray

from wifiloc.positioning.dataset.heard import ApIndex, Heard
from wifiloc.positioning.dataset.levels import Ints, scanned_by_any
from wifiloc.positioning.methods.base import Arrays, P, Params

if TYPE_CHECKING:
    from wifiloc.positioning.dataset.survey import Survey


class Rule(ABC, Generic[P]):
    """A rule is built from saved arrays, with numpy alone."""

    params_type: type[P]
    k = 1  # how many scans the rule wants for a position
    keeps_aps = True  # False if the method sees features in place of APs

    def __init__(self, arrays: Arrays, params: P, aps: ApIndex) -> None:
        self.params = params
        self.aps = aps  # those that the method sees

    @classmethod
    @abstractmethod
    def fit(cls, survey: Survey, params: P) -> tuple[Survey, Arrays]:
        """The survey for the method, and what to save."""

    @abstractmethod
    def clean(self, scans: Sequence[Heard]) -> Sequence[Heard]:
        """The scans for the method, from scans of one spot. Every scan, given or returned, hears an AP."""


class Untouched(Rule[Params]):
    params_type = Params

    @classmethod
    def fit(cls, survey: Survey, params: Params) -> tuple[Survey, Arrays]:
        return survey, {}

    def clean(self, scans: Sequence[Heard]) -> Sequence[Heard]:
        return scans


def merged(scans: Sequence[Heard], aps: Ints, rssi: NDArray[np.floating[Any]]) -> Sequence[Heard]:
    """One scan of these readings in place of several, or the same scans if no reading is left."""
    if not len(aps):
        return scans
    readings = {"ap": aps.astype(np.intp), "rssi": rssi.astype(np.float32), "age": [0.0] * len(aps)}
    return [scans[-1]._replace(**readings, scanned=scanned_by_any(scans))]  # type: ignore[arg-type]
