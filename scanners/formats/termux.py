"""What Android's `termux-wifi-scaninfo` prints: an array of APs for each run."""

from __future__ import annotations

import re
from collections.abc import Iterator

import msgspec

from wifiloc.positioning.errors import BadInput
from wifiloc.scanners.formats.bss_list import Bss, scan_of
from wifiloc.scanners.formats.json_values import converted, json_values
from wifiloc.scanners.formats.source import InputFile, quoted

NAME = "Termux"

_SIGN = re.compile(rb'"(?:frequency_mhz|API_ERROR)"\s*:')


class ScanResult(msgspec.Struct):
    bssid: str
    rssi: float
    frequency_mhz: int | None = None
    ssid: str | None = None
    timestamp: float | None = None  # when it was heard, in microseconds since the phone started


def recognises(head: bytes) -> bool:
    return _SIGN.search(head) is not None


def read(file: InputFile) -> Iterator[object]:
    previous = None
    for value in json_values(file, unpack_arrays=False):
        match value:
            case {"API_ERROR": error}:
                raise BadInput(f"Termux gave no scan, but says {str(error)[:200]!r}")
            case list():
                results = [converted(item, ScanResult, file, NAME) for item in value]
            case _:
                raise BadInput(f"{quoted(value)} is not a scan as termux-wifi-scaninfo writes them, which is an array")
        end = max((one.timestamp or 0 for one in results), default=0)
        if end and results == previous:  # Android limits scanning, and gives the last scan again
            file.skipped["repeats of a scan that Android had kept"] += 1
            continue
        previous = results
        ages = [round((end - one.timestamp) / 1e6, 3) if one.timestamp else None for one in results]
        listed = [
            Bss(one.bssid, file.line, rssi=one.rssi, freq=one.frequency_mhz, ssid=one.ssid, age=age)
            for one, age in zip(results, ages, strict=True)
        ]
        yield scan_of(listed, file)
