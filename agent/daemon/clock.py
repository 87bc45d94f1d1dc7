"""Time that counts suspends, and ignores a wall clock that is set."""

import time

SUSPEND_S = 2.0  # the two clocks part only in a suspend; less than this is the time between reading them


class Clock:
    def now(self) -> float:
        return time.clock_gettime(time.CLOCK_BOOTTIME)

    def slept(self) -> float:
        """Seconds spent suspended since boot."""
        return self.now() - time.monotonic()
