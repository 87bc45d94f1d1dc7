from __future__ import annotations

import click

from wifiloc.agent.cli.options import Number, current_settings, speed_option
from wifiloc.agent.cli.sources import source_options
from wifiloc.agent.sources import SourceFlags
from wifiloc.positioning.limits import MAX_PAUSE_S

PAUSE = Number(0, MAX_PAUSE_S)


@click.command()
@click.option("--interval", type=PAUSE, metavar="S", help="Seconds between scans on the move.  [default: 2]")
@click.option("--max-interval", type=PAUSE, metavar="S", help="Seconds between scans at rest.  [default: 10]")
@speed_option
@click.option("--loop", is_flag=True, help="Replay again and again.")
@source_options
def daemon(interval: float | None, max_interval: float | None, speed: float, loop: bool, wanted: SourceFlags) -> None:
    """Serve positions on a Unix socket.

    \b
    Example:
      wifiloc daemon
      wifiloc daemon --replay walk.jsonl --speed 10
    """
    import asyncio
    import logging
    import signal
    from contextlib import suppress
    from functools import partial

    from wifiloc.agent.daemon.main import Daemon
    from wifiloc.agent.daemon.supervisor import Supervisor

    settings = current_settings(interval=interval, max_interval=max_interval)
    wanted = wanted._replace(speed=speed, loop=loop)
    supervisor = Supervisor()
    logging.basicConfig(format="%(message)s", handlers=[supervisor.log_handler()])
    logging.getLogger("wifiloc").setLevel(logging.INFO)

    async def serve() -> None:
        server = Daemon(settings, wanted.scanner_name(settings), partial(wanted.new_scanner, settings), supervisor)
        running = asyncio.create_task(server.run())
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            # A second signal must not interrupt the giving back of the radio.
            asyncio.get_running_loop().add_signal_handler(number, lambda: running.cancelling() or running.cancel())
        with suppress(asyncio.CancelledError):
            await running

    asyncio.run(serve())
