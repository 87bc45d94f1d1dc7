from __future__ import annotations

import click

from wifiloc.agent.cli.options import json_option
from wifiloc.agent.cli.sources import scans_from, source_options
from wifiloc.agent.cli.terminal import progress, say, show_json, show_table
from wifiloc.agent.sources import SourceFlags


@click.command()
@json_option
@source_options
def scan(as_json: bool, wanted: SourceFlags) -> None:
    """Show the access points heard now.

    \b
    Example:
      wifiloc scan
    """
    with scans_from(wanted) as source, progress("Scanning"):
        heard = next(source.scans, None)
    if heard is None:
        raise source.gave_no_scans()
    if as_json:
        show_json(heard)
    elif heard.aps:
        rows = [(ap.bssid, f"{ap.rssi:.0f}", ap.freq, ap.ssid) for ap in sorted(heard.aps, key=lambda ap: -ap.rssi)]
        show_table(("BSSID", "dBm", "MHz", "SSID"), rows, right=("dBm", "MHz"))
    if not heard.aps:
        say("No access point was heard. If there are some nearby, run `wifiloc doctor`.")
