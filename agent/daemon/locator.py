"""The site's model as it is on disk now, and the track through it."""

from __future__ import annotations

import logging
from pathlib import Path

from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.model.model import Model, Track

log = logging.getLogger(__name__)


class Locator:
    def __init__(self, path: Path) -> None:
        self.model: Model | None = None
        self.track: Track | None = None
        self.problem: str | None = None  # why there is no model
        self._path = path
        self._seen: object = None

    def refresh(self) -> bool:
        """Load the model if its file changed, and say whether it did."""
        try:
            file = self._path.stat()
            seen: object = file.st_ino, file.st_ctime_ns, file.st_size
        except OSError as error:
            seen = error.errno
        if seen == self._seen:
            return False
        self._seen = seen
        self.model = self.track = self.problem = None  # first, so that two models never take memory at once
        try:
            self.model = Model.load(self._path)
        except WifilocError as error:
            self.problem = str(error)
            log.warning("%s", error)
        else:
            self.track = self.model.track()
            log.info("using a %s model of %d cells", self.model.summary.method, self.model.summary.cells)
        return True
