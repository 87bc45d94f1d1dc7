"""Lists of access points as scanning tools print them, once or several times over."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from wifiloc.positioning import limits
from wifiloc.positioning.errors import BadInput
from wifiloc.positioning.scan import FRESH_WITHOUT_DURATION_S, TOO_MANY_APS, ssid_text
from wifiloc.scanners.formats.source import InputFile

MAC = "(?:[0-9A-Fa-f]{2}:){5}[0-9A-Fa-f]{2}"
DWELL_S = 0.15  # on one channel: a little over a beacon interval
SAME_LIST_S = 0.2  # printing a list takes milliseconds, and a scan at least several times this

_ESCAPE = re.compile(rb"\\x([0-9A-Fa-f]{2})|\\([\\\"enrt])")
_LETTERS = {b"e": b"\x1b", b"n": b"\n", b"r": b"\r", b"t": b"\t"}


@dataclass
class Bss:
    bssid: str
    line: int
    first: bool = False  # the tool marked it as the start of a list
    rssi: float | None = None
    freq: int | None = None
    ssid: str | None = None
    age: float | None = None
    boottime: float | None = None  # when it was heard, in seconds since the machine started
    ad_hoc: bool = False

    @property
    def listed_at(self) -> float | None:
        return None if self.boottime is None or self.age is None else self.boottime + self.age


def unescaped_ssid(text: str) -> str | None:
    """These tools escape backslashes, and every byte that is not printable ASCII."""
    raw = _ESCAPE.sub(
        lambda code: bytes([int(code[1], 16)]) if code[1] else _LETTERS.get(code[2], code[2]), text.encode()
    )
    return ssid_text(raw)


def entries(file: InputFile, heading: re.Pattern[str], field: re.Pattern[str]) -> Iterator[Bss]:
    """From text with a heading for each AP and its fields below. The patterns' groups say what they found."""
    bss = None
    for line in file.lines():
        if found := heading.match(line):
            finished, bss = bss, Bss(found["bssid"].lower(), file.line, bool(found.groupdict().get("first")))
            if finished:
                yield finished
        elif bss and (found := field.match(line)):
            _note(bss, found.lastgroup, found[found.lastindex or 0])
    if bss:
        yield bss


def _note(bss: Bss, name: str | None, text: str) -> None:
    match name:
        case "freq" | "ghz":
            bss.freq = round(float(text) * (1000 if name == "ghz" else 1))
        case "dbm":
            bss.rssi = float(text.replace(".-", "."))
        case "age_ms":
            bss.age = int(text) / 1000
        case "boottime":
            bss.boottime = float(text)
        case "ad_hoc":
            bss.ad_hoc = True
        case "ssid":
            bss.ssid = bss.ssid or unescaped_ssid(text)


def scans_of(found: Iterable[Bss], file: InputFile) -> Iterator[object]:
    # A hidden network is in one list twice, with and without its name.
    listed: dict[tuple[str, int | None, str | None], Bss] = {}
    listed_at = None
    for bss in found:
        key = bss.bssid, bss.freq, bss.ssid
        later = listed_at is not None and bss.listed_at is not None and abs(bss.listed_at - listed_at) > SAME_LIST_S
        if listed and (bss.first or later or key in listed):
            yield scan_of(list(listed.values()), file)
            listed = {}
        listed[key], listed_at = bss, bss.listed_at
        if len(listed) > limits.MAX_APS_PER_SCAN:
            raise BadInput(TOO_MANY_APS)
    if listed:
        yield scan_of(list(listed.values()), file)


def scan_of(listed: list[Bss], file: InputFile) -> dict[str, object]:
    file.line = listed[0].line if listed else file.line
    names = {bss.bssid: bss.ssid for bss in listed if bss.ssid}
    aps = []
    for bss in listed:
        if bss.ad_hoc or bss.rssi is None:
            file.skipped["readings of ad-hoc stations" if bss.ad_hoc else "readings without dBm"] += 1
        else:
            age = bss.age and min(bss.age, limits.MAX_SPAN_S)
            aps.append(
                {"bssid": bss.bssid, "rssi": bss.rssi, "freq": bss.freq, "ssid": names.get(bss.bssid), "age": age}
            )
    return {"aps": aps, "duration": _duration(listed)}


def _duration(listed: list[Bss]) -> float | None:
    """A sweep visits channel after channel, so it lasted as far back as they were heard without a long pause."""
    latest: dict[int | None, float] = {}
    for bss in listed:
        if bss.age is not None:
            latest[bss.freq] = min(bss.age, latest.get(bss.freq, bss.age))
    began = 0.0
    for age in sorted(latest.values()):
        if age <= began + FRESH_WITHOUT_DURATION_S:
            began = age
    return began + DWELL_S if began + DWELL_S > FRESH_WITHOUT_DURATION_S else None
