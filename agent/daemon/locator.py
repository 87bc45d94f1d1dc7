"""The site's model as it is on disk now, and the track through it."""

from __future__ import annotations

import logging
from collections.abc import Collection
from pathlib import Path

from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.model.model import Model
from wifiloc.positioning.model.track import Track

log = logging.getLogger(__name__)


class Locator:
    def __init__(self, path: Path, longest_pause: float, allow_nomap: Collection[str] = ()) -> None:
        self.model: Model | None = None
        self.track: Track | None = None
        self.problem: str | None = None  # why there is no model
        self.refused: str | None = None  # why the file on disk is not the model in use
        self._path, self._longest_pause, self._allow_nomap = path, longest_pause, allow_nomap
        self._seen: object = None

    def refresh(self) -> bool:
        """Load the model if its file changed, and say whether the model in use did.

        A file that cannot be used, such as one that is still being copied, leaves a good model in use.
        A removed file does not: removing it is how a user makes the device forget the site.
        """
        removed = False
        try:
            file = self._path.stat()
            seen: object = file.st_ino, file.st_ctime_ns, file.st_size
        except OSError as error:
            seen, removed = error.errno, isinstance(error, FileNotFoundError)
        if seen == self._seen:
            return False
        self._seen = seen
        try:
            model = Model.load(self._path)
        except WifilocError as error:
            if str(error) not in (self.problem, self.refused):
                log.warning("%s", error)
            if self.model and not removed:
                self.refused = str(error)
                return False
            self.model = self.track = self.refused = None
            self.problem = str(error)
            return True
        model.allow_nomap(self._allow_nomap)
        self.model, self.track, self.problem, self.refused = model, model.track(self._longest_pause), None, None
        log.info("using the %s model %s, of %d cells", model.summary.method, model.summary.id, model.summary.cells)
        return True
