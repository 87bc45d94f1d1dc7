"""Which channels are worth a scan's time."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from wifiloc.positioning.survey import Survey


def ap_worth(survey: Survey) -> NDArray[np.float64]:
    return np.bincount(survey.ap, minlength=len(survey.aps)) / len(survey)
