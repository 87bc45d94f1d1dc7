"""Time that counts suspends, and ignores a wall clock that is set."""

from wifiloc.scanners import live


class Clock:
    def now(self) -> float:
        return live.now()

    def slept(self) -> float:
        """Seconds spent suspended since boot."""
        return live.slept()
