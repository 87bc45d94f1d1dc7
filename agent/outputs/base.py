"""How the daemon runs outputs: each in its own thread, which nothing in the daemon waits for."""

from __future__ import annotations

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

from wifiloc.agent.daemon.board import Board
from wifiloc.agent.daemon.clock import Clock
from wifiloc.agent.daemon.supervisor import Supervisor
from wifiloc.agent.outputs.feed import Feed, News, Surveyed
from wifiloc.agent.outputs.presence import Presence
from wifiloc.agent.outputs.settings import OUTPUT_SETTINGS
from wifiloc.agent.protocol import Status
from wifiloc.agent.settings import Settings
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.position import Position

if TYPE_CHECKING:
    from wifiloc.positioning.model.model import Model

log = logging.getLogger(__name__)

FIRST_RETRY_S = 1.0
LONGEST_RETRY_S = 30.0  # a laptop that comes home is seen within this
STEADY_S = 60.0  # an output that ran this long was working, so its pauses start afresh
SHUTDOWN_WAIT_S = 0.2  # to tell readers that the daemon stops; a working output needs a millisecond
SHUTDOWN_POLL_S = 0.005
NOT_LIVE = "off, because these positions are replayed or simulated: `allow_replay = true` under [{}] sends them"


class Outputs:
    """The outputs that the settings switch on."""

    def __init__(
        self,
        settings: Settings,
        board: Board,
        supervisor: Supervisor,
        *,
        live: bool,
        model: Callable[[], Model | None],
        status: Callable[[], Status],
    ) -> None:
        self._settings, self._board, self._live, self._model, self._status = settings, board, live, model, status
        self._feeds = [Feed(name, supervisor) for name in OUTPUT_SETTINGS if getattr(settings, name) is not None]
        self._surveyed: Surveyed | None = None
        self._clock = Clock()
        self._presence = Presence(self._clock.now())

    @property
    def states(self) -> dict[str, str]:
        """A line for each, for `status`."""
        return {feed.name: feed.state for feed in self._feeds}

    @property
    def failing(self) -> list[str]:
        return [feed.name for feed in self._feeds if feed.failing]

    async def run(self) -> None:
        """Until cancelled; it never raises."""
        threads = []
        for feed in self._feeds:
            if self._live or getattr(self._settings, feed.name).allow_replay:
                threads.append(threading.Thread(target=self._keep_running, args=[feed], name=feed.name, daemon=True))
            else:
                feed.report(NOT_LIVE.format(feed.name))
        if not threads:
            return
        if position := self._board.current():
            self._post(position, position)
        self._board.listeners.append(self._post)
        try:
            for thread in threads:
                thread.start()
            await asyncio.Event().wait()
        finally:
            self._board.listeners.remove(self._post)
            for feed in self._feeds:
                feed.close()
            deadline = time.monotonic() + SHUTDOWN_WAIT_S
            while any(thread.is_alive() for thread in threads) and time.monotonic() < deadline:
                await asyncio.sleep(SHUTDOWN_POLL_S)

    def _post(self, position: Position, _: Position) -> None:
        if (model := self._model()) is None:
            self._surveyed = None
        elif self._surveyed is None or self._surveyed.trained != model.summary.trained:
            self._surveyed = _surveyed(model)
        place = self._presence.update(position, model.summary.aps if model else 0, self._clock.now())
        news = News(position, place, self._presence.arrival, self._surveyed, self._status())
        for feed in self._feeds:
            feed.post(news)

    def _keep_running(self, feed: Feed) -> None:
        pause, bugs = FIRST_RETRY_S, set()
        while not feed.closed:
            began = time.monotonic()
            try:
                import_module(f"{__package__}.{feed.name}").run(self._settings, feed)
            except (WifilocError, OSError) as error:
                feed.report(str(error), failing=True)
            except Exception as error:
                if type(error) not in bugs:
                    bugs.add(type(error))
                    log.exception("%s has a bug", feed.name)
                feed.report(f"{type(error).__name__}: {error}", failing=True)
            if time.monotonic() - began > STEADY_S:
                pause = FIRST_RETRY_S
            again = time.monotonic() + pause
            while not feed.closed and (left := again - time.monotonic()) > 0:
                feed.wait(left)
            pause = min(2 * pause, LONGEST_RETRY_S)


def _surveyed(model: Model) -> Surveyed:
    return Surveyed(
        trained=model.summary.trained,
        coordinates=any(cell.x is not None for cell in model.cells),
        floors=any(cell.floor is not None for cell in model.cells),
        anchored=bool(model.summary.anchors),
        p90_error=model.summary.expected.p90_error if model.summary.expected else None,
    )
