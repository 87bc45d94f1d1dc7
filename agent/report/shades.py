"""Sorting figures into the few shades that a map can show."""

from __future__ import annotations

import math
from bisect import bisect_right
from itertools import pairwise
from typing import NamedTuple


class Shades(NamedTuple):
    name: str  # report.css has a colour for this name with each shade's number
    edges: tuple[float, ...]
    unit: str

    def of(self, value: float) -> str:
        return f"{self.name}{bisect_right(self.edges, value)}"

    @property
    def legend(self) -> list[tuple[str, str]]:
        """Each shade with its range in words."""
        ranges = [f"under {self.edges[0]:g}", *(f"{low:g} to {high:g}" for low, high in pairwise(self.edges))]
        ranges.append(f"{self.edges[-1]:g} {self.unit} or more")
        return [(f"{self.name}{number}", text.replace("-", "−")) for number, text in enumerate(ranges)]


SIGNAL = Shades("signal", (-85, -75, -65, -55, -45), "dBm")
SHARE = Shades("signal", (0.02, 0.1, 0.25, 0.5, 0.8), "")
LEAST_ERROR_STEP_M = 0.5  # finer shades would paint noise as trouble


def error_shades(high: float) -> Shades:
    """Five shades, the last of which begins at about `high` metres."""
    step = round_up(max(high / 4, LEAST_ERROR_STEP_M))
    return Shades("error", tuple(step * number for number in range(1, 5)), "m")


def round_up(value: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(value))
    return next(digit * power for digit in (1, 2, 5, 10) if digit * power >= value)
