"""FIND3: its dumps (`*.learn.*.jsons`), and its server's replies for a family's data and for locations."""

from __future__ import annotations

import re
from collections.abc import Iterator

import msgspec

from wifiloc.positioning.errors import BadInput
from wifiloc.scanners.formats.json_values import converted, json_values
from wifiloc.scanners.formats.source import InputFile, quoted
from wifiloc.scanners.formats.values import unix_time

NAME = "FIND3"

_SIGN = re.compile(rb'"s"\s*:\s*\{|"success"\s*:')


class SensorData(msgspec.Struct, rename={"time": "t", "device": "d", "location": "l", "sensors": "s"}):
    sensors: dict[str, dict[str, object] | None] | None
    time: float | None = None  # milliseconds
    device: object = None
    location: object = None


def recognises(head: bytes) -> bool:
    return _SIGN.search(head) is not None


def read(file: InputFile) -> Iterator[object]:
    for value in json_values(file):
        for found in _unwrapped(value):
            data = converted(found, SensorData, file, NAME)
            sensors = {kind: readings or {} for kind, readings in (data.sensors or {}).items()}
            wifi = sensors.pop("wifi", {})
            if others := sum(map(len, sensors.values())):
                file.skipped["readings that are not Wi-Fi"] += others
            yield {
                "time": unix_time(data.time) if data.time else None,
                "device": data.device,
                "cell": data.location,
                "aps": [{"bssid": bssid, "rssi": rssi} for bssid, rssi in wifi.items()],
            }


def _unwrapped(value: object) -> list[object]:
    match value:
        case {"data": [*items]} | {"locations": [*items]}:
            return [item.get("sensors", item) if isinstance(item, dict) else item for item in items]
        case {"sensors": sensors} if sensors:
            return [sensors]
        case {"success": _, **reply}:
            raise BadInput(f"FIND3's reply holds no scans; it says {quoted(reply.get('message'))}")
    return [value]
