"""How a map is saved: a byte for each of four numbers, for each AP at each spot of the tiles near it."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from wifiloc.positioning.dataset.levels import Floats

TILE_SPOTS = 16  # about a room or two; smaller tiles cost more to choose, larger ones to score
WINDOW_TILES = 16  # a scan is scored in this many tiles; a place with no more spots than they hold is one tile

LEVEL, DEVIATION, CHANCE, OWN = range(4)  # the planes of the table
STEPS = np.array([-2, 8, 250, 2.5], dtype=np.float32)  # what a plane saves for 1 dB, or for a chance of 1
VALUES = np.arange(256, dtype=np.float32) / STEPS[:, None]  # by plane, what each byte stands for
UNSCANNED = 255  # as a chance: no scan at or near the spot covered the AP's channel
VALUES[CHANCE, UNSCANNED] = 0


def pack(level: Floats, deviation: Floats, chance: Floats, own: Floats) -> NDArray[np.uint8]:
    """`own` is the spot's own unsmoothed mean, in dB above "not heard"; a chance of NaN is UNSCANNED."""
    table = np.empty((len(STEPS), len(level)), dtype=np.uint8)
    for plane, values in enumerate((level, deviation, chance, own)):
        table[plane] = np.nan_to_num((values * STEPS[plane]).round().clip(0, UNSCANNED - 1), nan=UNSCANNED)
    return table
