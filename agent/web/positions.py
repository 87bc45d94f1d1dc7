"""The live position. It always comes from a daemon's socket: where none serves this site, the page runs its own."""

from __future__ import annotations

import asyncio
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from wifiloc.agent.client.aio import AsyncClient
from wifiloc.agent.client.connection import Interrupted, NoAnswer, NoDaemon
from wifiloc.agent.daemon.main import Daemon
from wifiloc.agent.protocol import Hello, Request, Sweep
from wifiloc.agent.settings import Settings
from wifiloc.agent.sources import SourceFlags
from wifiloc.agent.web.state import Live
from wifiloc.positioning.position import Position
from wifiloc.positioning.scan import Scan
from wifiloc.scanners.base import SCAN_DEADLINE_S, RadioUnavailable, Scanner, ScannerOptions


async def running_daemon(settings: Settings, wanted: SourceFlags) -> Hello | None:
    """Its greeting, unless the flags name another source."""
    if wanted.names_a_source:
        return None
    with suppress(NoDaemon):
        async with AsyncClient(settings.socket) as client:
            return client.hello
    return None


@asynccontextmanager
async def own_daemon(
    settings: Settings, name: str, new_scanner: Callable[[], Scanner]
) -> AsyncIterator[tuple[Settings, asyncio.Task[None]]]:
    """Yields the settings that reach it, and its task. It leaves the service's socket free, and publishes nothing."""
    with tempfile.TemporaryDirectory(prefix="wifiloc-") as folder:
        private = replace(settings, socket=Path(folder, "wifiloc.sock"), mqtt=None, nmea=None)
        daemon = Daemon(private, name, new_scanner)
        running = asyncio.create_task(daemon.run())
        try:
            listening = asyncio.create_task(daemon.listening.wait())
            await asyncio.wait([running, listening], return_when=asyncio.FIRST_COMPLETED)
            yield private, running
        finally:
            running.cancel()
            with suppress(asyncio.CancelledError):
                await running


async def follow_positions(settings: Settings, live: Live) -> None:
    """For ever, through restarts of the daemon."""
    client, hello = AsyncClient(settings.socket, reconnect=True), None
    async for position in client:
        if position.valid_for is not None and not client.hello.serves(settings.site):
            position = Position(state="no-model", reason="the daemon now serves another site: restart `wifiloc web`")
        live.change(position=position)
        if getattr(client, "hello", None) is not hello:
            hello = client.hello
            made_up = f"Not real Wi-Fi: the {hello.scanner} scanner."
            live.change(notice=None if hello.live else made_up)


class Relay(Scanner):
    """The sweeps of a daemon that has the radio but serves another site, whose positions mean nothing here."""

    paced = True

    def __init__(self, socket: Path, hello: Hello) -> None:
        super().__init__(ScannerOptions())
        self.live = hello.live
        self._client, self._asked = AsyncClient(socket), False

    async def __aexit__(self, *exception: object) -> None:
        self._client.close()

    async def scan(self, channels: Collection[int] | None = None) -> Scan | None:
        deadline = time.monotonic() + SCAN_DEADLINE_S
        try:
            if not self._asked:
                await self._client.send(Request("scans"))
                self._asked = True
            while not isinstance(message := await self._client.receive(deadline), Sweep):
                if isinstance(message, Position) and message.state == "no-radio":
                    raise RadioUnavailable(message.reason or "the daemon has no radio")
        except NoAnswer:
            return None
        except Interrupted as error:
            raise RadioUnavailable(str(error)) from None
        return message.scan
