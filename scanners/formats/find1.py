"""The first FIND: what its clients post, and what its server dumps."""

from __future__ import annotations

from collections.abc import Iterator

import msgspec

from wifiloc.scanners.formats.json_values import converted, json_values
from wifiloc.scanners.formats.source import InputFile
from wifiloc.scanners.formats.values import unix_time

NAME = "FIND"


class Router(msgspec.Struct):
    mac: str
    rssi: float


class Fingerprint(msgspec.Struct, rename={"routers": "wifi-fingerprint"}):
    routers: list[Router] | None
    time: float | None = None  # a client's, in milliseconds
    timestamp: float | None = None  # the server's, in nanoseconds
    username: object = None
    location: object = None


def recognises(head: bytes) -> bool:
    return b'"wifi-fingerprint"' in head


def read(file: InputFile) -> Iterator[object]:
    for value in json_values(file):
        found = converted(value, Fingerprint, file, NAME)
        yield {
            "time": unix_time(found.time or found.timestamp or 0) or None,
            "device": found.username,
            "cell": found.location,
            "aps": [{"bssid": router.mac, "rssi": router.rssi} for router in found.routers or ()],
        }
