"""The connection as a motion sensor: its signal changes as the device moves, and reading it costs no air time."""

from __future__ import annotations

import math

POLL_S = 1.0
LEAST_CHANGE_DB = 5.0  # a few steps, or a wall; at rest, the mean of beacons wanders by 1 or 2 dB
JITTERS = 4.0  # a change must also be this many usual steps between readings, so that a noisy link raises no alarm
MEMORY = 20  # readings: a slower drift is no walk


class MotionSensor:
    def __init__(self) -> None:
        self.steady_since = math.inf  # since when there has been a link, and no change in it
        self._usual: float | None = None  # dBm
        self._last = self._jitter = 0.0

    def moved(self, now: float, signal: float | None) -> bool:
        """Take a reading in dBm, or None if there is no connection."""
        if signal is None or self._usual is None:
            self.steady_since = math.inf if signal is None else now
            self._usual, self._last = signal, signal or 0.0
            return False
        threshold = max(LEAST_CHANGE_DB, JITTERS * self._jitter)
        self._jitter += (min(abs(signal - self._last), threshold) - self._jitter) / MEMORY
        self._last = signal
        if abs(signal - self._usual) < threshold:
            self._usual += (signal - self._usual) / MEMORY
            return False
        self._usual, self.steady_since = signal, now
        return True
