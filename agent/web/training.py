"""Heavy work runs as the command that does it: the page stays quick, and the memory is given back."""

from __future__ import annotations

import asyncio
import sys
from asyncio.subprocess import DEVNULL, PIPE

from wifiloc.agent.web.state import Live, Training
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.model.status import BORROWED, after_change
from wifiloc.positioning.site.folder import Site

PROGRAM = "import os; os.nice(10); from wifiloc.agent.cli import main; main()"


async def run_command(site: Site, *words: str) -> tuple[bytes, list[str]]:
    """Its result, and the lines of its messages."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-c", PROGRAM, "--site", str(site.folder), *words),
        stdin=DEVNULL,
        stdout=PIPE,
        stderr=PIPE,
        start_new_session=True,  # out of reach of Ctrl-C and a hang-up, after which training is to finish
    )
    try:
        result, messages = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    lines = messages.decode(errors="replace").splitlines()
    if process.returncode:
        killed = f"`wifiloc {words[0]}` was killed, perhaps for lack of memory"
        raise WifilocError(lines[-1].removeprefix("wifiloc: ") if lines else killed)
    return result, lines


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
            return Training(lines=(await run_command(self._site, "train"))[1])
        return Training(error=BORROWED if outcome == "borrowed" else None)
