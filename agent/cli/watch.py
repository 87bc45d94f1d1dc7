from __future__ import annotations

import sys

import click

from wifiloc.agent.cli.options import current_settings, json_option
from wifiloc.agent.cli.terminal import show_position


@click.command()
@json_option
def watch(as_json: bool) -> None:
    """Follow the daemon's positions.

    \b
    Example:
      wifiloc watch
    """
    from wifiloc.agent.client import Client

    with Client(current_settings().socket) as client:
        for position in client:
            show_position(position, as_json=as_json)
            sys.stdout.flush()
