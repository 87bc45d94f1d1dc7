from __future__ import annotations

import sys

import click

from wifiloc.agent.cli.options import current_settings, json_option, refuse_another_site
from wifiloc.agent.cli.terminal import show_position


@click.command()
@click.option("--changes", is_flag=True, help="Print only when the room changes, or is lost.")
@json_option
def watch(changes: bool, as_json: bool) -> None:
    """Follow the daemon's positions.

    Piped, it prints just the room or cell, or else the state, such as `unknown`. If the daemon stops, it prints
    `stale` and goes on when the daemon is back; only the end of a replay or simulation ends it.

    \b
    Example:
      wifiloc watch
      wifiloc watch --changes | while read -r room; do notify-send "Now in $room"; done
    """
    from wifiloc.agent.client.blocking import Client

    last = None
    with Client(current_settings().socket) as client:
        refuse_another_site(client.hello)
        client.reconnect = client.hello.live
        for position in client:
            spot = position.state, position.place, position.floor, position.where
            if not changes or spot != last:
                show_position(position, as_json=as_json)
                sys.stdout.flush()
            last = spot
