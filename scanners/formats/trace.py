"""wifiloc's own format: JSON Lines, one scan a line."""

from __future__ import annotations

from collections.abc import Iterator

import msgspec

from wifiloc.positioning.errors import BadInput
from wifiloc.scanners.formats.source import Source

NAME = "trace"


def recognises(head: bytes) -> bool:
    return head.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"{")


def read(source: Source) -> Iterator[object]:
    for line in source.lines():
        if not line.isspace():
            try:
                yield msgspec.json.decode(line)
            except (msgspec.DecodeError, RecursionError) as error:
                raise BadInput(str(error)) from None
