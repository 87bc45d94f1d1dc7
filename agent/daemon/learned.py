"""Keeping what a track learns in the site's file, with few writes, and giving way to commands that change it."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from contextlib import suppress

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.model.track import Track
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.learned import Learned, change_learned, learned_path, read_learned

log = logging.getLogger(__name__)

FIRST_SAVE_S = 5.0  # the wait doubles after each write...
LONGEST_SAVE_S = 3600.0  # ...up to this, which is the most that a power cut loses


class LearnedFile:
    def __init__(self, site: Site, *, may_write: bool) -> None:
        self.problem: str | None = None  # why what is learned will not last
        self._site, self._may_write = site, may_write
        self._stamp: object = None
        self._ahead_stamp: object = False  # of a file that waits for its model
        self._saved = Learned()
        self._wait, self._due = FIRST_SAVE_S, 0.0

    def was_changed(self) -> bool:
        """By another process, since it was last read or written here."""
        return self._stamp != self._stamp_now()

    def is_ahead_of(self, cells: Iterable[Cell]) -> bool:
        """Whether a command has given the file names that these cells lack, as a renaming does before it trains.

        Reading it now would drop what was learned in those cells. Until it is read, nothing is written over it.
        """
        if (stamp := self._stamp_now()) != self._ahead_stamp:
            known = {(cell.place, cell.name) for cell in cells} | {(one.place, one.cell) for one in self._saved.spots}
            with suppress(WifilocError):  # `read` reports it
                if any((spot.place, spot.cell) not in known for spot in read_learned(self._site).spots):
                    self._ahead_stamp = stamp
        return stamp == self._ahead_stamp

    def read(self) -> Learned:
        self._stamp = self._stamp_now()
        try:
            self._saved = read_learned(self._site)
        except WifilocError as error:
            log.warning("%s", error)
            self._saved = Learned()
        self._write(None)  # makes the folder, so that a command that erases knows to tell this daemon
        return self._saved

    def save_if_due(self, track: Track, now: float) -> None:
        if now >= self._due:
            if self.save(track):
                self._wait = min(2 * self._wait, LONGEST_SAVE_S)
            self._due = now + self._wait

    def save(self, track: Track) -> bool:
        """Whether there was anything new to write."""
        if not (self._may_write and track.learning):
            return False
        learned = track.learning.saved()
        if learned == self._saved or not (learned.holds_aps() or self._saved.holds_aps()):
            return False
        self._write(learned)
        return True

    def _write(self, learned: Learned | None) -> None:
        if not self._may_write:
            return
        try:
            with change_learned(self._site) as write:
                if learned and not self.was_changed():
                    write(learned)
                    self._saved, self._stamp, self.problem = learned, self._stamp_now(), None
        except (WifilocError, OSError) as error:
            problem = f"what is learned will not outlast a restart: {error}"
            if learned and not self.problem:
                log.warning("%s", problem)
            self.problem = problem if learned else self.problem

    def _stamp_now(self) -> object:
        try:
            file = learned_path(self._site).stat()
        except OSError:
            return None
        return file.st_ino, file.st_mtime_ns, file.st_size
