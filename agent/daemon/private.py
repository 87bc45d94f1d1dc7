"""A daemon inside another command, for that command alone."""

from __future__ import annotations

import asyncio
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from wifiloc.agent.daemon.main import Daemon
from wifiloc.agent.settings import Settings
from wifiloc.scanners.base import Scanner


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
