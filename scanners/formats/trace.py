"""wifiloc's own format: JSON Lines, one scan a line."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from wifiloc.positioning.errors import BadInput
from wifiloc.positioning.scan import Reading, Scan
from wifiloc.scanners.formats.json_values import json_values
from wifiloc.scanners.formats.source import InputFile, starts_as_json

NAME = "trace"

_APS = re.compile(rb'"aps"\s*:')
_decode_scan, _encode = msgspec.json.Decoder(Scan).decode, msgspec.json.Encoder().encode


def recognises(head: bytes) -> bool:
    return starts_as_json(head) and _APS.search(head) is not None


def read(file: InputFile) -> Iterator[object]:
    def decode(text: str) -> object:
        try:
            scan = _decode_scan(text)
        except msgspec.ValidationError:
            return _noting_unknown_keys(msgspec.json.decode(text), file)  # the reader forgives `"cell": 42`
        # Each key has a colon, so this finds a lost one far sooner than decoding again would.
        if _encode(scan).count(b":") != text.count(":"):
            _noting_unknown_keys(msgspec.json.decode(text), file)
        return scan

    return json_values(file, decode)


def _noting_unknown_keys(fields: Any, file: InputFile) -> object:
    if not isinstance(fields, dict) or "aps" not in fields:
        raise BadInput('this JSON is in no format that wifiloc reads: a trace\'s scan is an object with an "aps" list')
    aps = fields["aps"] if isinstance(fields["aps"], list) else []
    in_readings = set[str]().union(*[ap for ap in aps if isinstance(ap, dict)]).difference(Reading.__struct_fields__)
    file.ignore("key", [key for key in fields if key not in Scan.__struct_fields__] + sorted(in_readings))
    return fields
