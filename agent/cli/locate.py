from __future__ import annotations

import sys
from collections.abc import Iterator
from itertools import islice

import click

from wifiloc.agent.cli.options import current_settings, current_site, json_option
from wifiloc.agent.cli.sources import scans_from, source_options
from wifiloc.agent.cli.terminal import say, show_position
from wifiloc.agent.sources import SourceFlags
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.position import Position

MAX_K = 10_000  # scans a position: hours of standing still
UNKNOWN_EXIT = 3  # 1 is a failure, and 2 a wrong command line


@click.command()
@click.option("-k", type=click.IntRange(1, MAX_K), help="Scans for each position.  [default: the model's, usually 1]")
@click.option("--track", is_flag=True, help="A position for each scan, through the daemon's tracker.")
@json_option
@source_options
def locate(k: int | None, track: bool, as_json: bool, wanted: SourceFlags) -> None:
    """Say where this device is.

    With --replay, it gives one independent position for each K scans of the file. Piped, it prints just the room or
    cell. Without --json, it exits with 3 if its last answer is unknown.

    \b
    Example:
      wifiloc locate
      wifiloc locate --replay walk.jsonl --track --json
    """
    from wifiloc.positioning.model.model import Model
    from wifiloc.positioning.model.status import has_changed_since
    from wifiloc.positioning.site.learned import read_learned

    if track and k:
        raise click.UsageError("-k cannot be combined with --track, which weighs past scans itself")
    settings, site = current_settings(), current_site()
    model = Model.load(site.model_path)
    model.allow_nomap(settings.allow_nomap)
    if has_changed_since(site, model.summary):
        say("Warning: the survey has changed since the model was trained: run `wifiloc train`.")
    if settings.learn:
        try:
            model = model.with_learned(read_learned(site))
        except WifilocError as error:
            say(f"Warning: {error}")
    position = None
    with scans_from(wanted) as source:
        positions: Iterator[Position]
        if track:
            tracker = model.track(settings.longest_pause, learn=settings.learn)
            positions = map(tracker.update, source.scans)
        else:
            groups = iter(lambda: list(islice(source.scans, k or model.method.k)), [])
            positions = map(model.locate, groups if wanted.replay else islice(groups, 1))
        for position in positions:
            show_position(position, as_json=as_json)
            if not (wanted.replay and wanted.replay.is_file()):
                sys.stdout.flush()
    if position is None:
        raise source.gave_no_scans()
    if position.state != "fix" and not as_json:
        click.get_current_context().exit(UNKNOWN_EXIT)
