from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path

import click

from wifiloc.agent.cli.options import current_settings
from wifiloc.agent.cli.sources import scans_from, source_options
from wifiloc.agent.cli.terminal import progress, say
from wifiloc.agent.sources import SourceFlags
from wifiloc.agent.text import count
from wifiloc.positioning.errors import WifilocError


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@click.option("--scans", type=click.IntRange(1, 10**9), help="Stop after this many.  [default: at Ctrl-C]")
@source_options
def record(file: Path, scans: int | None, wanted: SourceFlags) -> None:
    """Save scans as a trace, for --replay or import.

    FILE must be new; a name that ends in .gz or .xz is compressed, and - is stdout.

    \b
    Example:
      wifiloc record walk.jsonl
    """
    import gzip
    import lzma

    if file.is_file():
        raise WifilocError(f"{file} exists already: choose another name, or remove it")
    # Each scan is a whole stream of its own, so that a power cut loses none before it.
    packers: dict[str, Callable[[bytes], bytes]] = {".gz": gzip.compress, ".xz": lzma.compress}
    pack = packers.get(file.suffix, bytes)
    allowed, saved = current_settings().allow_nomap, 0
    with (
        scans_from(wanted) as source,
        open(1 if str(file) == "-" else file, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as trace,
        progress("Recording", scans) as step,
        suppress(KeyboardInterrupt),
    ):
        for scan in islice(source.scans, scans):
            trace.write(pack(scan.without_opted_out(allowed).to_json() + b"\n"))
            trace.flush()
            saved += 1
            step()
    say(f"Saved {count(saved, 'scan')} to {file}.")
