"""airodump-ng's `-01.csv`: a table of the APs of one capture, and under it a table of client devices."""

from __future__ import annotations

import re
from collections.abc import Iterator

from wifiloc.positioning.errors import BadInput
from wifiloc.scanners.formats.bss_list import MAC, Bss, scan_of, unescaped_ssid
from wifiloc.scanners.formats.source import InputFile, head_text
from wifiloc.scanners.formats.values import calendar_time, channel_mhz

NAME = "airodump-ng"
NO_LEVEL = -1  # its power for an AP that it knows only from clients' frames
LONGEST_SCAN_S = 30.0  # it hops through all channels in less, so an AP that was silent for longer was gone
COLUMNS = 15
UNUSED = ("Speed", "Privacy", "Cipher", "Authentication", "# beacons", "# IV", "LAN IP", "ID-length", "Key")

_HEADER = re.compile(r'(?im)^[ "]*(?:BSSID|(?P<stations>Station MAC))[ "]*(?P<delimiter>[,;\t])[ "]*First time seen')
# It does not quote commas in the fields from Privacy to Authentication, nor do older versions in the ESSID.
_ROW = re.compile(
    rf"(?P<bssid>{MAC}) *,(?P<first>[^,]+),(?P<last>[^,]+),(?P<channel>[^,]*),(?:[^,]*,){{4,9}}?"
    r"\s*(?P<power>-?\d{1,4})\s*,(?:[\d.\s]+,){4} ?(?P<ssid>.*),"
)


def recognises(head: bytes) -> bool:
    return _HEADER.search(head_text(head)) is not None


def read(file: InputFile) -> Iterator[object]:
    file.ignore("column", UNUSED)
    heard: list[tuple[float, float, Bss]] = []
    among_aps, delimiter, extra = False, ",", 0
    for line in file.lines():
        if header := _HEADER.match(line):
            among_aps, delimiter = not header["stations"], header["delimiter"]
            extra = max(line.count(delimiter) + 1 - COLUMNS, 0)
            if heard:
                yield _scan(heard, file)
                heard = []
        elif re.match(rf'[ "]*{MAC}', line) and not among_aps:
            file.skipped["stations (client devices)"] += 1
        elif re.match(rf'[ "]*{MAC}', line):
            if delimiter != "," or line.startswith('"'):  # a spreadsheet saved it
                line = ",".join(field.strip('"') for field in line.split(delimiter))
            heard.append(_entry(line.lstrip().rsplit(",", extra)[0], file.line))
    if heard:
        yield _scan(heard, file)


def _entry(line: str, number: int) -> tuple[float, float, Bss]:
    """When the AP was first and last heard, and how."""
    row = _ROW.match(line)
    first, last = (calendar_time(row[name].strip()) if row else None for name in ("first", "last"))
    if row is None or first is None or last is None:
        raise BadInput("this is not a row of an AP as airodump-ng writes them")
    power, ssid = int(row["power"]), row["ssid"]
    ssid = ssid[1:-1] if ssid.startswith('"') and ssid.endswith('"') else ssid
    bss = Bss(row["bssid"], number, rssi=None if power == NO_LEVEL else power, freq=channel_mhz(row["channel"]))
    bss.ssid = unescaped_ssid(ssid.replace("\\,", ","))
    return first, last, bss


def _scan(heard: list[tuple[float, float, Bss]], file: InputFile) -> object:
    start, end = min(first for first, _, _ in heard), max(last for _, last, _ in heard)
    for _, last, bss in heard:
        bss.age = end - last
    duration = min(max(end - start, 0), LONGEST_SCAN_S)
    return scan_of([bss for _, _, bss in heard], file) | {"time": end, "duration": duration or None}
