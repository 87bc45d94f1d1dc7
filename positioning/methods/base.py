"""The Method seam: fit a survey, save as plain arrays, locate k scans."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.dataset.heard import ApIndex, Heard, time_heard
from wifiloc.positioning.health import MapHealth
from wifiloc.positioning.position import Position

if TYPE_CHECKING:
    from wifiloc.positioning.dataset.survey import Survey
    from wifiloc.positioning.methods.predictions import Predictions

Arrays = Mapping[str, NDArray[Any]]


class Params(Struct, kw_only=True, forbid_unknown_fields=True):
    """A method's settings are the fields of its subclass, each with a default."""


P = TypeVar("P", bound=Params)


@dataclass(frozen=True)
class HeldOut:
    """Survey scans that were located by a fit that had not seen them."""

    split: str  # what was held out, as in "held-out cells"
    optimistic: bool  # whether real use will be worse, as when one visit is both fitted and tested
    rows: NDArray[np.integer[Any]]  # scan numbers in the survey
    cell: NDArray[np.integer[Any]]  # the answer for each: a number in `survey.cells`
    xy: NDArray[np.floating[Any]]  # and its coordinates, or NaN

    def errors(self, survey: Survey) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        """The true cells, and the errors in metres, of the scans that have coordinates."""
        metres = np.hypot(*(self.xy - survey.xy[self.rows]).T)
        placed = np.isfinite(metres)
        return survey.cell[self.rows][placed], metres[placed]


@dataclass(frozen=True)
class Fit:
    arrays: Arrays  # numbers only: they are saved without pickle
    held_out: HeldOut | None = None
    ignored: Mapping[int, str] = field(default_factory=dict)  # the reason for each AP number that does not count
    params: Params | None = None  # the given ones, completed with those that the fit chose


class Tracker(Protocol):
    """Follows one device from scan to scan."""

    def update(self, heard: Heard) -> Position:
        """The position now. It also gets the scans that heard no surveyed AP.

        It sets a fix's `time` if that is not when this scan's readings were heard.
        """

    def restart(self) -> None:
        """Forget where the device was, but not what was learned about it and the building."""

    def health(self) -> MapHealth: ...


class Method(ABC, Generic[P]):
    """Built from saved arrays, with numpy alone. `Cell.fix` and `Position.doubted` make its answers."""

    params_type: type[P]
    k = 1  # how many scans a position should rest on, unless the user says
    needs_sweeps = True  # False if scans of the best few channels serve it about as well as full sweeps
    self_calibrated = True  # it gives `Fit.held_out`, radius and confidence; if not, training works them out
    cleaning = "none"  # its cleaning rule, unless the user names one
    trains_with: tuple[str, ...] = ()  # slow imports of `fit`, so that a timing can leave them out

    def __init__(self, arrays: Arrays, params: P, cells: Sequence[Cell], aps: ApIndex) -> None:
        self.arrays = arrays
        self.params = params
        self.cells = cells
        self.aps = aps

    @classmethod
    @abstractmethod
    def fit(cls, survey: Survey, params: P) -> Fit:
        """Raises WifilocError, with the reason, for a site that the method cannot serve."""

    @abstractmethod
    def locate(self, scans: Sequence[Heard]) -> Position:
        """One position from scans taken at one spot, each of which heard a surveyed AP. It keeps no state."""

    def predict(self, levels: NDArray[np.float32]) -> Predictions | None:
        """What `locate` gives for each row of a table of sweeps by APs, if the method has a quicker way than that."""
        return None

    def tracker(self) -> Tracker:
        return WindowTracker(self)


def nothing_surveyed_heard() -> Position:
    return Position(state="unknown", reason="no surveyed access point was heard")


class Window:
    """The last k scans, as long as they hear surveyed APs."""

    def __init__(self, k: int) -> None:
        self._scans: deque[Heard] = deque(maxlen=k)

    def add(self, heard: Heard) -> list[Heard]:
        if not len(heard.ap):
            self.clear()
            return []
        self._scans.append(heard)
        return list(self._scans)

    def clear(self) -> None:
        self._scans.clear()


class WindowTracker:
    """Locates the last k scans, for methods with no motion model of their own."""

    def __init__(self, method: Method[Any]) -> None:
        self._method = method
        self._window = Window(method.k)

    def update(self, heard: Heard) -> Position:
        if not (scans := self._window.add(heard)):
            return nothing_surveyed_heard()
        position = self._method.locate(scans)
        position.scans, position.time = len(scans), time_heard(scans)
        return position

    def restart(self) -> None:
        self._window.clear()

    def health(self) -> MapHealth:
        return MapHealth()
