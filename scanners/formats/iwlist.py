"""What `iwlist IF scan` prints."""

from __future__ import annotations

import re
from collections.abc import Iterator

from wifiloc.scanners.formats.bss_list import MAC, entries, scans_of
from wifiloc.scanners.formats.source import InputFile, head_text

NAME = "iwlist scan"

_CELL = re.compile(rf"^[ \t]*Cell (?:(?P<first>01)|\d+) - Address: (?P<bssid>{MAC})", re.MULTILINE)
_FIELD = re.compile(
    r'\s*(?:ESSID:"(?P<ssid>.*)"'
    r"|Frequency[:=] ?(?P<ghz>\d{1,2}(?:\.\d+)?) GHz"
    r"|(?:Quality\S*\s+)?Signal level[:=] ?(?P<dbm>-?\d{1,9}) dBm"  # some drivers give 60/100, which is no level
    r"|Extra: ?Last beacon: (?P<age_ms>\d{1,12}) ?ms ago"
    r"|Mode:(?P<ad_hoc>Ad-Hoc))"
)


def recognises(head: bytes) -> bool:
    return _CELL.search(head_text(head)) is not None


def read(file: InputFile) -> Iterator[object]:
    return scans_of(entries(file, _CELL, _FIELD), file)
