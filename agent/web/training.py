"""Training in the background."""

from __future__ import annotations

import asyncio

from wifiloc.agent.web.processes import run_command
from wifiloc.agent.web.state import Live, Training
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.model.status import BORROWED, after_change
from wifiloc.positioning.site.folder import Site


class Trainer:
    """One training at a time. Whatever is asked for meanwhile makes one more."""

    def __init__(self, site: Site, live: Live) -> None:
        self.task: asyncio.Task[None] | None = None
        self._site, self._live = site, live
        self._wanted = self._asked = False

    def train(self, *, asked: bool = False) -> None:
        """Unless the user `asked`, a model that was copied from another device is left alone."""
        self._wanted, self._asked = True, self._asked or asked
        if self.task is None:
            self._live.change(training=Training(running=True))
            self.task = asyncio.create_task(self._run())

    async def _run(self) -> None:
        while self._wanted:
            asked, self._wanted, self._asked = self._asked, False, False
            try:
                outcome = await self._train(asked=asked)
            except (WifilocError, OSError) as error:
                outcome = Training(error=str(error))
        self.task = None
        self._live.change(training=outcome)
        self._live.site_changed()

    async def _train(self, *, asked: bool) -> Training:
        outcome = await asyncio.to_thread(after_change, self._site)
        if outcome == "train" or (asked and outcome != "removed"):
            await run_command(self._site, "train")
            return Training()
        return Training(error=BORROWED if outcome == "borrowed" else None)
