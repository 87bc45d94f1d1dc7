"""The page's parts, put together and run."""

from __future__ import annotations

import asyncio
import signal
import socket
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from functools import partial

from wifiloc.agent.daemon.private import own_daemon
from wifiloc.agent.settings import Settings
from wifiloc.agent.sources import SourceFlags
from wifiloc.agent.web import access, positions
from wifiloc.agent.web.routes import Routes
from wifiloc.agent.web.state import Live
from wifiloc.agent.web.surveyor import Surveyor
from wifiloc.agent.web.training import Trainer
from wifiloc.positioning.errors import NoSurvey
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.store import Store


async def serve(
    settings: Settings,
    wanted: SourceFlags,
    listener: socket.socket,
    host: str,
    *,
    named_socket: bool,
    ready: Callable[[str], None],
    say: Callable[[str], None],
) -> None:
    """Until a signal. `ready` gets the token."""
    site, live, token = Site(settings.site), Live(), access.new_token()
    # A site that cannot be used should fail here, not on the phone.
    site.create()
    with suppress(NoSurvey), Store.open(site):
        pass
    signals = signal_queue()
    async with AsyncExitStack() as stack:
        tasks: list[asyncio.Task[object]] = []
        locating = scanning = settings
        hello = await positions.running_daemon(settings, wanted)
        if hello is None or not hello.serves(settings.site):
            name = hello.scanner if hello else wanted.scanner_name(settings)
            scanner = (
                partial(positions.Relay, settings.socket, hello) if hello else partial(wanted.new_scanner, settings)
            )
            locating, daemon = await stack.enter_async_context(own_daemon(settings, name, scanner))
            scanning = settings if hello else locating
            tasks.append(daemon)
        trainer = Trainer(site, live)
        surveyor = Surveyor(scanning, live, trainer, named_source=named_socket or hello is None)
        routes = Routes(site, live, surveyor, trainer)
        await stack.enter_async_context(routes.served(listener, token, host))
        stack.push_async_callback(surveyor.stop)
        ready(token)

        ending = asyncio.create_task(_end_tidily(signals, surveyor, trainer, say))
        tasks += [ending, *map(asyncio.create_task, (positions.follow_positions(locating, live), routes.watch_site()))]
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()


def signal_queue() -> asyncio.Queue[int]:
    signals: asyncio.Queue[int] = asyncio.Queue()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            asyncio.get_running_loop().add_signal_handler(number, signals.put_nowait, number)
    return signals


async def _end_tidily(
    signals: asyncio.Queue[int], surveyor: Surveyor, trainer: Trainer, say: Callable[[str], None]
) -> None:
    """Wait for a signal, then for the work in hand or a second signal."""
    # A hang-up is an SSH session lost with the Wi-Fi link, and the user is still standing in the cell.
    if await signals.get() != signal.SIGHUP:
        await surveyor.stop()
    impatience = asyncio.create_task(_interruption(signals))
    while (work := surveyor.task or trainer.task) and not impatience.done():
        if work is trainer.task:
            with suppress(OSError):  # the terminal may be gone
                say("Finishing the training; Ctrl-C skips it.")
        await asyncio.wait([work, impatience], return_when=asyncio.FIRST_COMPLETED)


async def _interruption(signals: asyncio.Queue[int]) -> None:
    while await signals.get() == signal.SIGHUP:  # the shell and the kernel each send one
        pass
