"""Ids for scans that their time, device and readings do not tell apart."""

from __future__ import annotations

import hashlib
import io
from collections import Counter
from collections.abc import Iterable, Iterator

from wifiloc.positioning.scan import Scan
from wifiloc.scanners.formats.unpacking import is_file, unpacked


def untimed_told_apart(scans: Iterable[Scan], descriptor: int) -> Iterator[Scan]:
    """The hash of the open file, and the row, stand in for the time."""
    digest = previous = ""
    for row, scan in enumerate(scans):
        if scan.id is None and scan.time is None:
            if not previous and is_file(descriptor):
                digest = hashlib.file_digest(io.BufferedReader(unpacked(descriptor)), "sha256").hexdigest()
            # A pipe has no hash until it ends, so there the scans before this one stand in for it.
            scan.id = previous = scan.derived_id(f"{digest or (previous, scan.cell, scan.x, scan.y)}:{row}")
        yield scan


def twins_told_apart(scans: Iterable[Scan]) -> Iterator[Scan]:
    """Tables often keep time to the minute or the day, so equal readings under one time are several scans."""
    previous: Scan | None = None
    seen: Counter[str] = Counter()
    for scan in scans:
        if previous is None or scan.id or scan.time != previous.time:
            seen.clear()
        else:
            seen = seen or Counter([previous.derived_id()])
            shared = scan.derived_id()
            scan.id = f"{shared}-{seen[shared]}" if seen[shared] else None
            seen[shared] += 1
        previous = scan
        yield scan
