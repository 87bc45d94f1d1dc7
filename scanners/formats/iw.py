"""What `iw dev IF scan` prints."""

from __future__ import annotations

import re
from collections.abc import Iterator

from wifiloc.scanners.formats.bss_list import MAC, entries, scans_of
from wifiloc.scanners.formats.source import InputFile, head_text

NAME = "iw scan"

_BSS = re.compile(rf"^[ \t]*BSS (?P<bssid>{MAC})(?: ?\(on |\s*?$| --)", re.MULTILINE)
_FIELD = re.compile(
    r"\s*(?:freq: (?P<freq>\d{1,5})\b"
    r"|signal: (?P<dbm>-?\d{1,9}\.-?\d+) dBm"  # some versions print -45.-50
    r"|last seen: (?:(?P<age_ms>\d{1,12}) ms ago|(?P<boottime>\d{1,12}\.\d+)s)"
    r"|capability:.*(?P<ad_hoc>\bIBSS\b)"
    r"|SSID: ?(?P<ssid>(?:.*\S)?))"  # iw escapes a space at either end
)


def recognises(head: bytes) -> bool:
    return _BSS.search(head_text(head)) is not None


def read(file: InputFile) -> Iterator[object]:
    return scans_of(entries(file, _BSS, _FIELD), file)
