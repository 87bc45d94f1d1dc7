from __future__ import annotations

import click

from wifiloc.agent.cli.options import current_settings, json_option
from wifiloc.agent.cli.terminal import progress, show, show_json


@click.command()
@click.option("--scanner", metavar="NAME", help="Check this scanner.")
@click.option("--interface", metavar="IF", help="Check this Wi-Fi interface.")
@json_option
def doctor(scanner: str | None, interface: str | None, as_json: bool) -> None:
    """Find what is wrong, and the command that fixes it.

    It changes nothing, and exits with status 1 if a check fails.

    \b
    Example:
      wifiloc doctor
    """
    from wifiloc.agent.doctor import examine

    with progress("Checking"):
        findings = examine(current_settings(scanner=scanner, interface=interface))
    if as_json:
        show_json(findings)
    else:
        for finding in findings:
            show(f"{finding.verdict:6}{finding.subject:13}{finding.text}")
            if finding.fix:
                show(f"{'':19}fix: {finding.fix}")
    if any(finding.verdict == "FAIL" for finding in findings):
        raise click.exceptions.Exit(1)
