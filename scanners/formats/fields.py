"""One field of a table, as the name or the quantity that its column holds."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from string import ascii_letters
from typing import Any, get_args

from wifiloc.positioning import limits
from wifiloc.positioning.errors import BadInput
from wifiloc.positioning.scan import VisitKind, clean_label
from wifiloc.scanners.formats import values
from wifiloc.scanners.formats.columns import UNITS, Column
from wifiloc.scanners.formats.guard import unguard
from wifiloc.scanners.formats.source import quoted
from wifiloc.scanners.formats.values import Notation

REMEMBERED_FIELDS = 1 << 14
RANGES = {
    "metres": (-limits.MAX_COORDINATE_M, limits.MAX_COORDINATE_M),
    "floor": (-limits.MAX_FLOOR, limits.MAX_FLOOR),
    "time": (0, limits.MAX_TIME_S),
    "seconds": (0, limits.MAX_SPAN_S),
    "mhz": (0, limits.MAX_FREQ_MHZ),
}

_WHOLE_WITH_POINT = re.compile(r"\d+\.0")
_ROUNDED = re.compile(r"\d(?:[.,]\d{1,5})?[eE]\+?\d+")
_UNIX_SECONDS = re.compile(r"\d{10}(?:\.\d+)?")
_CHANNELS = re.compile(rf"\s*(?:(?:\d{{1,5}}|{limits.MAX_FREQ_MHZ})(?:\s+|$)){{0,{limits.MAX_CHANNELS_PER_SCAN}}}")


class _Memo(dict[str, Any]):
    """Most fields repeat an earlier one. This finds them twice as fast as `lru_cache`."""

    def __init__(self, parse: Callable[[str], object]) -> None:
        self._parse = parse

    def __missing__(self, field: str) -> object:
        if len(self) > REMEMBERED_FIELDS:
            self.clear()
        return self.setdefault(field, self._parse(field))


def field_parser(
    column: Column, notation: Notation, samples: Collection[str], if_bad: float | None
) -> Callable[[str], Any]:
    """A bad field raises BadInput, unless it is to give `if_bad`."""
    kind, per_unit = column.kind, column.per_unit()
    # Data frames turn a column of whole numbers into 41.0, 42.0. Among 1.1 and 1.2, though, 1.0 is a name.
    from_floats = bool(samples) and all(map(_WHOLE_WITH_POINT.fullmatch, samples))
    in_days = False
    if kind == "time" and not column.unit:
        with suppress(BadInput):
            in_days = values.are_spreadsheet_days(map(notation.number, samples), column.alias == "date")
    in_seconds = kind == "time" and per_unit == 1 and not in_days
    utc = column.unit == "utc" or column.alias == "firstseen"  # WiGLE's

    def name(text: str) -> object:
        text = text.removesuffix(".0") if from_floats else unguard(text)
        if column.name == "channels":
            if not _CHANNELS.fullmatch(text):
                raise BadInput("is not frequencies in MHz with spaces between them")
            return tuple(map(int, text.split()))
        if len(text) > limits.MAX_NAME_CHARS:
            raise BadInput(f"is longer than the limit of {limits.MAX_NAME_CHARS} characters")
        if column.name == "visit_kind" and text not in get_args(VisitKind):
            raise BadInput(f"is not one of {', '.join(get_args(VisitKind))}")
        if column.name == "channel":
            return values.channel_mhz(text)
        return text if column.name == "ssid" else clean_label(text) or None

    def quantity(text: str, per_unit: float) -> float:
        if kind == "time" and (moment := values.calendar_time(text, utc=utc)) is not None:
            return moment
        digits = text.rstrip(ascii_letters)
        if (unit := text[len(digits) :].lower()) in UNITS.get(kind, ()):
            text, per_unit = digits.rstrip(), UNITS[kind][unit]
        # Read as GHz or as MHz, 2,412 is the same frequency.
        count = notation.number(text, small=kind in ("dbm", "floor", "mhz"))
        if kind == "mhz":
            return values.megahertz(count * 1000 if per_unit < 1 and 0 < count < 100 else count)
        if kind == "time":
            if count >= values.YEAR_2001_S and _ROUNDED.fullmatch(text):
                raise BadInput("was rounded by a spreadsheet; format the column as a number and save it again")
            return values.spreadsheet_time(count) if in_days else values.unix_time(count / per_unit)
        if kind == "floor" and count % 1:
            raise BadInput("is not a whole number")
        return int(count) if kind == "floor" else count / per_unit

    def parse(field: str) -> object:
        if in_seconds and _UNIX_SECONDS.fullmatch(field):  # a time never repeats, so it gets a short cut
            return float(field)
        text = field.strip()
        if text.startswith('="') and text.endswith('"'):  # how some programs keep a spreadsheet from changing a value
            text = text[2:-1]
        try:
            if kind == "text":
                return name(text) if text else None
            if text.lower() in values.MISSING:
                return None
            value = quantity(text.removeprefix("'"), per_unit)
            least, most = RANGES.get(kind, (value, value))
            if not least <= value <= most:
                raise BadInput(f"is not between {least:,.0f} and {most:,.0f}")
            return value
        except BadInput as error:
            if if_bad:
                return if_bad
            raise BadInput(f"{quoted(text)} in the column {quoted(column.header)} {error}") from None

    return _Memo(parse).__getitem__
