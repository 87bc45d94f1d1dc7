"""The options of commands that need scans."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

import click

from wifiloc.agent.cli.options import current_settings, flag_given
from wifiloc.agent.cli.terminal import say
from wifiloc.agent.sources import Source, SourceFlags, open_source

quality_scale_option = click.option(
    "--quality-scale",
    type=click.Choice(["nmcli", "iwlist", "macos"]),
    help="Which tool wrote a whereami folder's signal qualities.",
)

_OPTIONS = (
    click.option("--scanner", metavar="NAME", help="nl80211 (the default), monitor or simulated."),
    click.option("--interface", metavar="IF", help="The Wi-Fi interface, such as wlan0."),
    click.option(
        "--active/--passive", default=None, help="Active scans are quicker, but broadcast this device's address."
    ),
    click.option("--replay", type=click.Path(path_type=Path), metavar="FILE", help="Take scans from a file."),
    quality_scale_option,
)


def source_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and hands them to the command as `wanted`."""

    @wraps(command)
    def gathered(**params: Any) -> None:
        wanted = SourceFlags(
            **{key: params.pop(key) for key in ("scanner", "interface", "active", "replay", "quality_scale")}
        )
        if wanted.replay and (wanted.interface or wanted.scanner not in (None, "replay")):
            raise click.UsageError("--replay cannot be combined with --scanner or --interface")
        command(wanted=wanted, **params)

    decorated: Callable[..., None] = gathered
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated


@contextmanager
def scans_from(wanted: SourceFlags, *, to_keep: bool = False) -> Iterator[Source]:
    """Scans that are `to_keep` in the survey must not come from a made-up source by accident."""
    settings = current_settings()
    with open_source(settings, wanted, say) as source:
        if to_keep and not flag_given("socket"):
            source.refuse_made_up_daemon(settings.socket)
        yield source
