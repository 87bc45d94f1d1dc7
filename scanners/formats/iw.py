"""What `iw dev IF scan` prints, once or several times over."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from wifiloc.positioning import limits
from wifiloc.positioning.errors import BadInput
from wifiloc.positioning.scan import FRESH_WITHOUT_DURATION_S, TOO_MANY_APS, ssid_text
from wifiloc.scanners.formats.source import Source, head_text

NAME = "iw scan"
DWELL_S = 0.15  # on one channel: a little over a beacon interval
SAME_DUMP_S = 0.2  # printing a dump takes milliseconds, and a scan at least several times this

_BSS = re.compile(r"^[ \t]*BSS ((?:[0-9A-Fa-f]{2}:){5}[0-9A-Fa-f]{2})(?: ?\(on |\s*?$| --)", re.MULTILINE)
_FIELD = re.compile(
    r"\s*(?:freq: (?P<freq>\d{1,5})\b"
    r"|signal: (?P<dbm>-?\d{1,9})\.-?(?P<hundredths>\d+) dBm"  # some versions print -45.-50
    r"|last seen: (?:(?P<age_ms>\d{1,12}) ms ago|(?P<boottime>\d{1,12}\.\d+)s)"
    r"|capability:.*(?P<ad_hoc>\bIBSS\b)"
    r"|SSID: ?(?P<ssid>.*))"
)
_ESCAPE = re.compile(rb"\\x([0-9a-f]{2})")


@dataclass
class _Bss:
    bssid: str
    line: int
    rssi: float | None = None
    freq: int | None = None
    ssid: str | None = None
    age: float | None = None
    boottime: float | None = None
    ad_hoc: bool = False

    @property
    def dumped_at(self) -> float | None:
        return None if self.boottime is None or self.age is None else self.boottime + self.age


def recognises(head: bytes) -> bool:
    return _BSS.search(head_text(head)) is not None


def read(source: Source) -> Iterator[object]:
    # A hidden network is listed twice in one dump, with and without its name.
    dump: dict[tuple[str, int | None, str | None], _Bss] = {}
    dumped_at = None
    for bss in _entries(source):
        key = bss.bssid, bss.freq, bss.ssid
        later = dumped_at is not None and bss.dumped_at is not None and abs(bss.dumped_at - dumped_at) > SAME_DUMP_S
        if later or key in dump:
            yield _scan(source, list(dump.values()))
            dump = {}
        dump[key], dumped_at = bss, bss.dumped_at
        if len(dump) > limits.MAX_APS_PER_SCAN:
            raise BadInput(TOO_MANY_APS)
    if dump:
        yield _scan(source, list(dump.values()))


def _scan(source: Source, dump: list[_Bss]) -> object:
    source.line = dump[0].line
    names = {bss.bssid: bss.ssid for bss in dump if bss.ssid}
    aps = []
    for bss in dump:
        if bss.ad_hoc or bss.rssi is None:
            source.skipped["readings of ad-hoc stations" if bss.ad_hoc else "readings without dBm"] += 1
        else:
            ssid = names.get(bss.bssid)
            aps.append({"bssid": bss.bssid, "rssi": bss.rssi, "freq": bss.freq, "ssid": ssid, "age": bss.age})
    return {"aps": aps, "duration": _duration(dump)}


def _duration(dump: list[_Bss]) -> float | None:
    """A sweep visits channel after channel, so it lasted as far back as they were heard without a long pause."""
    latest: dict[int | None, float] = {}
    for bss in dump:
        if bss.age is not None:
            latest[bss.freq] = min(bss.age, latest.get(bss.freq, bss.age))
    began = 0.0
    for age in sorted(latest.values()):
        if age <= began + FRESH_WITHOUT_DURATION_S:
            began = age
    return began + DWELL_S if began + DWELL_S > FRESH_WITHOUT_DURATION_S else None


def _entries(source: Source) -> Iterator[_Bss]:
    bss = None
    for line in source.lines():
        if start := _BSS.match(line):
            following = _Bss(start[1].lower(), source.line)
            if bss:
                yield bss
            bss = following
        elif bss and (field := _FIELD.match(line)):
            _note(bss, field)
    if bss:
        yield bss


def _note(bss: _Bss, field: re.Match[str]) -> None:
    if field["freq"]:
        bss.freq = int(field["freq"])
    elif field["dbm"]:
        bss.rssi = float(f"{field['dbm']}.{field['hundredths']}")
    elif field["age_ms"]:
        bss.age = min(int(field["age_ms"]) / 1000, limits.MAX_SPAN_S)
    elif field["boottime"]:
        bss.boottime = float(field["boottime"])
    elif field["ad_hoc"]:
        bss.ad_hoc = True
    elif bss.ssid is None:
        # iw escapes every byte that is not printable ASCII, backslashes, and a space at either end.
        bss.ssid = ssid_text(_ESCAPE.sub(lambda code: bytes([int(code[1], 16)]), field["ssid"].strip().encode()))
