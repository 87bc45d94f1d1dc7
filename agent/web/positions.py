"""The live position. It always comes from a daemon's socket: where none serves this site, the page runs its own."""

from __future__ import annotations

import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from wifiloc.agent.client.aio import AsyncClient
from wifiloc.agent.client.connection import Interrupted, NoAnswer, NoDaemon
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
