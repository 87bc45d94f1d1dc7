"""The columns that tables may have, and the names and units that people give them."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

from wifiloc.positioning.errors import BadInput
from wifiloc.scanners.formats.source import quoted

Kind = Literal["text", "metres", "floor", "time", "seconds", "dbm", "mhz", "count"]

LONGITUDES = "longitude lon lng long"
# For each column, its headers in order of preference, in lower case without spaces or punctuation.
COLUMNS: dict[str, tuple[Kind, str]] = {
    "id": ("text", "id"),
    "scan": ("text", "scan scanid scanno scannumber scanindex fingerprintid fingerprint sampleid sample"),
    "time": ("time", "time timestamp datetime unixtime epoch scantime firstseen localtime stamp ts t date"),
    "date": ("text", "date day"),
    "duration": ("seconds", "duration"),
    "device": ("text", "device deviceid devicename phoneid phone"),
    "visit": ("text", "visit"),
    "visit_kind": ("text", "visitkind"),
    "place": ("text", "place building buildingid"),
    "cell": ("text", "cell cellid cellname label location locationid locationname point pointid spot rp class target"),
    "room": ("text", "room roomname roomid roomno roomnumber zone"),
    "x": (
        "metres",
        "x posx xpos positionx xposition xcoord coordx xcoordinate ecoord easting translationx " + LONGITUDES,
    ),
    "y": (
        "metres",
        "y posy ypos positiony yposition ycoord coordy ycoordinate ncoord northing translationy latitude lat",
    ),
    "floor": ("floor", "floor floorid floorno floornumber storey level"),
    "channels": ("text", "channels"),
    "bssid": ("text", "bssid mac macaddress macaddr apmac ap apid accesspoint address"),
    "rssi": ("dbm", "rssi rss dbm signal signalstrength signallevel strength level power"),
    "freq": ("mhz", "freq frequency mhz"),
    "ssid": ("text", "ssid essid"),
    "age": ("seconds", "age"),
    "channel": ("text", "channel"),
    "type": ("text", "type"),
    "stamp": ("time", "headerstamp"),
    "nanoseconds": ("count", "headerstampnanosec headerstampnsec headerstampnsecs"),
}
SURVEY_COLUMNS = [name for name in COLUMNS if name not in ("stamp", "nanoseconds")]

_METRES = dict.fromkeys(("m", "metre", "metres", "meter", "meters"), 1.0)
_SECONDS = dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0) | {"ms": 1e3, "us": 1e6, "µs": 1e6, "ns": 1e9}
# How many of each unit make one of ours.
UNITS: dict[Kind, dict[str, float]] = {
    "metres": _METRES | {"cm": 100.0, "mm": 1000.0, "ft": 1 / 0.3048, "feet": 1 / 0.3048},
    "time": _SECONDS | {"utc": 1.0, "unix": 1.0, "epoch": 1.0},
    "seconds": _SECONDS,
    "dbm": {"dbm": 1.0, "db": 1.0},
    "mhz": {"mhz": 1.0, "ghz": 1e-3, "khz": 1e3, "hz": 1e6},
}

_BRACKETED = re.compile(r"(.{1,40}?)[(\[]([^()\[\]]*)[)\]]\W*")
_WORD = re.compile(r"[^\W_]+")
# ROS's tools head a column with its field's whole path, such as `field.pose.pose.position.x` or `/odom/header/stamp`.
_ROS_FIELD = re.compile(r"(?:(?:position|translation)[xy]|headerstamp(?:nanosec|nsecs?)?)$")
_ALL_UNITS = {unit for units in UNITS.values() for unit in units} | {"px", "pixels", "deg", "degrees"}


class Column(NamedTuple):
    name: str  # a key of COLUMNS
    position: int
    header: str  # as the file has it
    alias: str
    unit: str

    @property
    def kind(self) -> Kind:
        return COLUMNS[self.name][0]

    def per_unit(self) -> float:
        units = UNITS.get(self.kind)
        if units is None or not self.unit:
            return 1.0
        if self.unit not in units:
            raise BadInput(f"the column {quoted(self.header)} must be in {next(iter(units))}, not {quoted(self.unit)}")
        return units[self.unit]


def alias_and_unit(header: str) -> tuple[str, str]:
    """`Pos X (cm)` and `pos_x_cm` are both `("posx", "cm")`."""
    name, unit = header.strip().lower(), ""
    if bracketed := _BRACKETED.fullmatch(name):
        name, unit = bracketed[1], bracketed[2].strip()
    words = _WORD.findall(name)
    if len(words) > 1 and words[-1] in _ALL_UNITS and not unit:
        unit = words.pop()
    ros = _ROS_FIELD.search("".join(words)) if "." in name or "/" in name else None
    return ros[0] if ros else "".join(words), unit


def units_in(row: Sequence[str]) -> list[str] | None:
    """The unit of each column, if this is a row of units, as some put under the header."""
    units = [field.strip(" ()[]-").lower() for field in row]
    # One field alone is a cell called `m` or `S`.
    return units if sum(bool(field.strip()) for field in row) > 1 and set(units) - {""} <= _ALL_UNITS else None


def find_columns(
    header: Sequence[str], wanted: Collection[str], named: Mapping[str, str] = {}, units: Sequence[str] | None = None
) -> dict[str, Column]:
    """`named` gives headers by our names, as a user chose them. Either may have a unit, as in `x (cm)`."""
    present = {}
    for position, text in enumerate(header):
        alias, unit = alias_and_unit(text)
        present[alias] = Column("", position, text.strip(), alias, unit or (units[position] if units else ""))
    found, chosen = {}, dict(map(alias_and_unit, named))
    for (name, unit), text in zip(map(alias_and_unit, named), named.values(), strict=True):
        if name not in SURVEY_COLUMNS:
            raise BadInput(f"{quoted(name)} is no column that wifiloc reads; choose from {', '.join(SURVEY_COLUMNS)}")
        if text and (column := present.pop(alias_and_unit(text)[0], None)) and name in wanted:
            found[name] = column._replace(name=name, alias=name, unit=unit or column.unit)
    for name in wanted:
        # Among readings, `level` is the signal's and not the floor.
        aliases = [one for one in COLUMNS[name][1].split() if (name, one) != ("floor", "level") or "rssi" not in wanted]
        if name not in chosen and (column := next((present[one] for one in aliases if one in present), None)):
            found[name] = column._replace(name=name)
    return found
