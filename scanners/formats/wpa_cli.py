"""What `wpa_cli scan_results` prints."""

from __future__ import annotations

import re
from collections.abc import Iterator

from wifiloc.scanners.formats.bss_list import MAC, Bss, scans_of, unescaped_ssid
from wifiloc.scanners.formats.source import InputFile, head_text

NAME = "wpa_cli scan_results"

_HEADER = re.compile(r"^[> \t]*bssid / frequency / signal level / flags / ssid", re.MULTILINE)
_ROW = re.compile(rf"\s*({MAC})\s+(\d{{1,5}})\s+(-?\d{{1,9}})(?:\t| +|$)((?:\[[^\]\s]*\])*)(?:\t| *)(.*)")


def recognises(head: bytes) -> bool:
    return _HEADER.search(head_text(head)) is not None


def read(file: InputFile) -> Iterator[object]:
    return scans_of(_entries(file), file)


def _entries(file: InputFile) -> Iterator[Bss]:
    first = False
    for line in file.lines():
        if row := _ROW.match(line):
            bssid, freq, level, flags, ssid = row.groups("")
            yield Bss(
                bssid.lower(),
                file.line,
                first,
                int(level),
                int(freq),
                unescaped_ssid(ssid.rstrip()),
                ad_hoc="IBSS" in flags,
            )
            first = False
        elif _HEADER.match(line):
            first = True
        elif re.match(rf"\s*{MAC}", line):
            file.skipped["readings without dBm"] += 1
