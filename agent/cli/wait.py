from __future__ import annotations

import math
from pathlib import Path

import click

from wifiloc.agent.cli.options import LABEL, Number, current_settings, json_option, refuse_another_site
from wifiloc.agent.cli.terminal import say, show_json
from wifiloc.agent.text import describe
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.site.folder import Site

NOT_THERE_EXIT = 3  # as `locate` for unknown
MAX_TIMEOUT_S = 1e9


@click.command()
@click.option("--room", type=LABEL, help="A room, or a cell.")
@click.option("--place", type=LABEL, help="A place; with --room, the place that it is in.")
@click.option("--timeout", type=Number(0, MAX_TIMEOUT_S), metavar="S", help="Give up after S seconds, and exit with 3.")
@json_option
def wait(room: str | None, place: str | None, timeout: float | None, as_json: bool) -> None:
    """Wait until this device is in a room.

    It needs a running daemon, and waits on through a restart of it. With --json, it prints the position on arrival.

    \b
    Example:
      wifiloc wait --room kitchen && notify-send "Take the bins out"
    """
    import time

    from wifiloc.agent.client.blocking import Client
    from wifiloc.agent.client.connection import ANSWER_WAIT_S, RECONNECT_S

    if room is None and place is None:
        raise click.UsageError("give --room, --place or both")
    seconds = math.inf if timeout is None else timeout
    end, position = time.monotonic() + seconds, None
    with Client(current_settings().socket, timeout=min(ANSWER_WAIT_S, seconds + 2 * RECONNECT_S)) as client:
        refuse_another_site(client.hello)
        room, place = _as_surveyed(Site(Path(client.hello.site)), room, place)
        client.reconnect = client.hello.live  # a replay ends for good
        for position in client.positions(end - time.monotonic()):
            if (
                position.state == "fix"
                and room in (None, position.room, position.cell)
                and place in (None, position.place)
            ):
                if as_json:
                    show_json(position)
                return
    why = "Not there in time" if time.monotonic() >= end else "The daemon stopped first"
    say(f"{why}; last position: {describe(position)}" if position else f"{why}.")
    click.get_current_context().exit(NOT_THERE_EXIT)


def _as_surveyed(site: Site, room: str | None, place: str | None) -> tuple[str | None, str | None]:
    """A misspelt name would wait for ever."""
    from wifiloc.positioning.site.names import find_room
    from wifiloc.positioning.site.store import Store

    try:
        with Store.open(site) as store:
            cells = list(store.cells().values())
    except (WifilocError, OSError):
        return room, place  # a site may hold just a model, or be closed to this user
    return find_room(cells, room, place)
