from __future__ import annotations

import click

from wifiloc.agent.cli.options import LABEL, current_site
from wifiloc.agent.cli.terminal import show_json


@click.command()
@click.option("--place", type=LABEL, help="Only this place.")
def export(place: str | None) -> None:
    """Write the survey to stdout.

    \b
    Example:
      wifiloc export > survey.jsonl
    """
    from wifiloc.positioning.store import Store

    with Store.open(current_site()) as store:
        for scan in store.scans("NOT scans.removed AND place = coalesce(?, place)", place):
            show_json(scan)
