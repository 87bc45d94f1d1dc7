"""Which channels are worth a scan's time."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from wifiloc.positioning.model import Model
    from wifiloc.positioning.position import Position
    from wifiloc.positioning.scan import Scan
    from wifiloc.positioning.survey import Survey


def ap_worth(survey: Survey) -> NDArray[np.float64]:
    return np.bincount(survey.ap, minlength=len(survey.aps)) / len(survey)


class ChannelPlan:
    """The channels to scan between sweeps, among those that this radio has."""

    def __init__(self, model: Model, offered: Collection[int] | None) -> None:
        self._model, self._offered = model, offered
        self.channels: tuple[int, ...] | None = None

    def follow(self, scan: Scan) -> None:
        self._model.aps.follow(scan)

    def centre_on(self, position: Position) -> None:
        return
