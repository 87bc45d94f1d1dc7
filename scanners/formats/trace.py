"""wifiloc's own format: JSON Lines, one scan a line."""

from __future__ import annotations

import re
from collections.abc import Iterator

import msgspec

from wifiloc.positioning.scan import Scan
from wifiloc.scanners.formats.json_values import json_values
from wifiloc.scanners.formats.source import Source, starts_as_json

NAME = "trace"

_APS = re.compile(rb'"aps"\s*:')
_decode_scan = msgspec.json.Decoder(Scan).decode


def recognises(head: bytes) -> bool:
    return starts_as_json(head) and _APS.search(head) is not None


def read(source: Source) -> Iterator[object]:
    return json_values(source, _decode)


def _decode(text: str) -> object:
    try:
        return _decode_scan(text)
    except msgspec.ValidationError:
        return msgspec.json.decode(text)  # the reader forgives `"cell": 42`, or says what is wrong
