from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wifiloc.agent.cli.options import current_settings, json_option
from wifiloc.agent.cli.terminal import show, show_json
from wifiloc.agent.text import count, describe, describe_accuracy, span

if TYPE_CHECKING:
    from wifiloc.agent.overview import Overview

NAMED_APS = 4  # for each reason, so that it all fits one screen; --json has every one

Rows = Iterator[tuple[str, str]]


@click.command()
@click.option("--prometheus", is_flag=True, help="Print the daemon's health as metrics for node_exporter.")
@json_option
def status(prometheus: bool, as_json: bool) -> None:
    """Show the health of the survey, the model and the daemon.

    \b
    Example:
      wifiloc status
    """
    from wifiloc.agent.overview import take_overview

    if prometheus and as_json:
        raise click.UsageError("give --prometheus or --json, not both")
    settings = current_settings()
    overview = take_overview(settings)
    if prometheus:
        from wifiloc.agent.prometheus import metrics

        for line in metrics(settings.device, overview.hello, overview.daemon):
            show(line)
        return
    if as_json:
        show_json(overview)
        return
    for name, text in (*_site_rows(overview), *_daemon_rows(overview), *_map_rows(overview)):
        show(f"{name:10}{text}")


def _site_rows(overview: Overview) -> Rows:
    from wifiloc.positioning.model.status import FOREIGN

    yield "Site", overview.site
    if survey := overview.survey:
        places = f" of {count(survey.places, 'place')}" if survey.places > 1 else ""
        yield "Survey", f"{count(survey.scans, 'scan')} in {count(survey.cells, 'cell')}{places}"
    else:
        yield "Survey", overview.problems["survey"]
    if model := overview.model:
        age = span(time.time() - model.trained)
        yield "Model", f"{model.method}, {count(model.cells, 'cell')}, {count(model.aps, 'AP')}, trained {age} ago"
        yield "", f"id {model.id}" + (f", of site {model.site}" if model.site else "")
        if overview.foreign:
            yield "", FOREIGN
        if overview.behind:
            yield "", "the survey has changed since: run `wifiloc train`"
        if overview.has_older_model:
            yield "", "an earlier release trained it: run `wifiloc train` for this one's accuracy"
        if model.expected:
            yield "Expect", describe_accuracy(model.expected)
    else:
        yield "Model", overview.problems["model"]


def _daemon_rows(overview: Overview) -> Rows:
    hello, daemon = overview.hello, overview.daemon
    if not (hello and daemon):
        yield "Daemon", overview.problems["daemon"]
        return
    others = count(daemon.clients - 1, "client")
    yield "Daemon", f"on {overview.socket}, up {span(daemon.uptime)}, {count(daemon.scans, 'scan')}, {others}"
    if not hello.serves(Path(overview.site)):
        yield "", f"it serves another site: {hello.site}"
    if daemon.model_refused:
        yield "", f"it keeps model {daemon.model}, because {daemon.model_refused}"
    parts = [f"{hello.scanner} on {daemon.interface}" if daemon.interface else hello.scanner]
    if daemon.interval is not None:
        channels = f"{', '.join(map(str, daemon.channels))} MHz" if daemon.channels else "all channels"
        parts.append(f"scanning {channels} every {daemon.interval:g} s")
    yield "Scanner", ", ".join(parts)
    if daemon.notice:
        yield "", daemon.notice
    for name, state in daemon.outputs.items():
        yield name.upper(), state
    yield "Position", describe(daemon.position) if daemon.position else "waiting for the first scan"


def _map_rows(overview: Overview) -> Rows:
    health = overview.daemon.health if overview.daemon else None
    if health and health.aged:
        yield "Map", f"aged: {health.aged}"
    if health and health.learned:
        yield "Learned", f"{count(len(health.learned), 'AP')} from everyday scans; `wifiloc aps` lists them"
    by_reason = defaultdict(list)
    for bssid, reason in (health.ignored if health else overview.model.ignored if overview.model else {}).items():
        by_reason[reason].append(bssid)
    for reason, bssids in by_reason.items():
        more = f" and {len(bssids) - NAMED_APS} more" if len(bssids) > NAMED_APS else ""
        yield "Ignored", f"{reason}: {', '.join(bssids[:NAMED_APS])}{more}"
