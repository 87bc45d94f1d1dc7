from __future__ import annotations

import click

from wifiloc.agent.cli.options import current_settings, json_option
from wifiloc.agent.cli.terminal import progress, show, show_json


@click.command()
@click.option("--scanner", metavar="NAME", help="Check this scanner.")
@click.option("--interface", metavar="IF", help="Check this Wi-Fi interface.")
@click.option("--card", is_flag=True, help="Test the Wi-Fi card with a minute of scans. Keep the device still.")
@json_option
def doctor(scanner: str | None, interface: str | None, card: bool, as_json: bool) -> None:
    """Find what is wrong, and the command that fixes it.

    It changes nothing, and exits with status 1 if a check fails. What --card prints names no network, so it can go
    into a bug report.

    \b
    Example:
      wifiloc doctor
      wifiloc doctor --card
    """
    from wifiloc.agent.doctor import examine
    from wifiloc.agent.doctor.card import examine_card

    settings = current_settings(scanner=scanner, interface=interface)
    with progress("Scanning for a minute; keep the device still" if card else "Checking") as step:
        findings = examine_card(settings, step) if card else examine(settings)
    if as_json:
        show_json(findings)
    else:
        for finding in findings:
            show(f"{finding.verdict:6}{finding.subject:13}{finding.text}")
            if finding.fix:
                show(f"{'':19}fix: {finding.fix}")
    if any(finding.verdict == "FAIL" for finding in findings):
        raise click.exceptions.Exit(1)
