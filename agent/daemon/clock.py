"""Time that counts suspends, and ignores a wall clock that is set."""

import time

from wifiloc.scanners import live

SUSPEND_S = 2.0  # the two clocks part only in a suspend; less than this is the time between reading them


class Clock:
    def now(self) -> float:
        return live.now()

    def slept(self) -> float:
        """Seconds spent suspended since boot."""
        return self.now() - time.monotonic()
