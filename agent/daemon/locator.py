"""The site's model as it is on disk now, and the track through it."""

from __future__ import annotations

import logging
import math

from wifiloc.agent.daemon.learned import LearnedFile
from wifiloc.agent.settings import Settings
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.health import MapHealth
from wifiloc.positioning.model.model import Model
from wifiloc.positioning.model.track import Track
from wifiloc.positioning.site.folder import Site

log = logging.getLogger(__name__)

WARNING_GAP_S = 3600.0  # between warnings of an aged map in the journal, since its share hovers around the limit
HEALTH_S = 10.0  # between looks at the map's health


class Locator:
    def __init__(self, settings: Settings, *, live: bool) -> None:
        """What is learned from scans that are not `live` stays in memory."""
        self.track: Track | None = None
        self.problem: str | None = None  # why there is no model
        self.refused: str | None = None  # why the file on disk is not the model in use
        site = Site(settings.site)
        self._settings, self._path = settings, site.model_path
        self._learned = LearnedFile(site, may_write=live) if settings.learn else None
        self._surveyed: Model | None = None
        self._seen: object = None
        self._next_look = self._next_warning = -math.inf
        self._learned_aps = 0

    @property
    def model(self) -> Model | None:
        """With what has been learned. It is a new object whenever that changes."""
        return self.track.model if self.track else None

    def health(self) -> MapHealth | None:
        if self.track is None:
            return None
        health = self.track.health()
        health.aged = health.aged or (self._learned.problem if self._learned else None)
        return health

    def tend(self, now: float) -> None:
        """Save what was learned when that is due, and tell the journal how the map is doing."""
        if self.track is None:
            return
        if self._learned:
            self._learned.save_if_due(self.track, now)
        if now >= self._next_look:
            self._next_look, health = now + HEALTH_S, self.track.health()
            if len(health.learned) > self._learned_aps:
                self._learned_aps = len(health.learned)
                log.info("APs learned from everyday scans: %d", self._learned_aps)
            if health.aged and now >= self._next_warning:
                self._next_warning = now + WARNING_GAP_S
                log.warning("the map has aged: %s", health.aged)

    def save(self) -> None:
        if self.track and self._learned:
            self._learned.save(self.track)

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
            if not (self._surveyed and self._learned and self._learned.was_changed()):
                return False
            if self._learned.is_ahead_of(self._surveyed.cells):
                return False
            self._start(self._surveyed)
            return True
        self._seen = seen
        try:
            model = Model.load(self._path)
        except WifilocError as error:
            if str(error) not in (self.problem, self.refused):
                log.warning("%s", error)
            if self.model and not removed:
                self.refused = str(error)
                return False
            self._surveyed = self.track = self.refused = None
            self.problem = str(error)
            return True
        self.save()
        model.allow_nomap(self._settings.allow_nomap)
        self._start(model)
        self.problem = self.refused = None
        log.info("using the %s model %s, of %d cells", model.summary.method, model.summary.id, model.summary.cells)
        return True

    def _start(self, model: Model) -> None:
        self._surveyed, self.track = model, None  # so that two maps never take memory at once
        learned = self._learned.read() if self._learned else None
        self.track = Track(model, self._settings.longest_pause, learned)
        self._learned_aps = 0
