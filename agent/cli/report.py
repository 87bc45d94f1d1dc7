from __future__ import annotations

import os
import sys
from pathlib import Path

import click

from wifiloc.agent.cli.options import current_site
from wifiloc.agent.cli.terminal import progress, say
from wifiloc.positioning.errors import WifilocError

USUAL_FILE = Path("wifiloc-report.html")


@click.command()
@click.option(
    "-o", "--output", "file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path), help="Save it here."
)
@click.option("--ap", "aps", multiple=True, metavar="NAME", help="Draw this BSSID or SSID.  [default: the main APs]")
def report(file: Path | None, aps: tuple[str, ...]) -> None:
    """Write an HTML report: coverage, errors, signals, confused cells.

    Without --output it goes to stdout or, if that is a terminal, to wifiloc-report.html. The site is not changed.

    \b
    Example:
      wifiloc report
      wifiloc report -o office.html --ap eduroam
    """
    from wifiloc.agent.report.render import render

    file = file or (USUAL_FILE if sys.stdout.isatty() else Path("-"))
    if str(file) != "-" and file.is_file() and file.suffix.lower() not in (".html", ".htm"):
        raise WifilocError(f"{file} would be overwritten by the report: give a name that ends in .html")
    with progress("Testing on held-out scans"):
        html = render(current_site(), aps).encode()
    if str(file) == "-":
        sys.stdout.buffer.write(html)
        return
    # It maps a private building, as the site does.
    with open(file, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as output:
        output.write(html)
    say(f"Wrote {file}; open it in a browser.")
