"""One field of a table, as the name or the quantity that its column holds."""

from __future__ import annotations

import re
from collections.abc import Collection
from contextlib import suppress
from string import ascii_letters

from wifiloc.positioning import limits
from wifiloc.positioning.errors import BadInput
from wifiloc.positioning.scan import clean_label
from wifiloc.scanners.formats import values
from wifiloc.scanners.formats.columns import UNITS, Column
from wifiloc.scanners.formats.guard import unguard
from wifiloc.scanners.formats.source import quoted

RANGES = {
    "metres": (-limits.MAX_COORDINATE_M, limits.MAX_COORDINATE_M),
    "floor": (-limits.MAX_FLOOR, limits.MAX_FLOOR),
    "time": (0, limits.MAX_TIME_S),
    "seconds": (0, limits.MAX_SPAN_S),
    "mhz": (0, limits.MAX_FREQ_MHZ),
}

_WHOLE_WITH_POINT = re.compile(r"\d+\.0")


class FieldParser:
    def __init__(self, column: Column, notation: values.Notation, samples: Collection[str]) -> None:
        self._column, self._notation, self._per_unit = column, notation, column.per_unit()
        # Data frames turn a column of whole numbers into 41.0, 42.0. Among 1.1 and 1.2, though, 1.0 is a name.
        self._from_floats = bool(samples) and all(map(_WHOLE_WITH_POINT.fullmatch, samples))
        self._in_days = False
        if column.kind == "time" and not column.unit:
            with suppress(BadInput):
                self._in_days = values.are_spreadsheet_days([notation.number(text) for text in samples])

    def parse(self, field: str) -> object:
        text = field.strip()
        if text.startswith('="') and text.endswith('"'):  # how some programs keep a spreadsheet from changing a value
            text = text[2:-1]
        try:
            if self._column.kind == "text":
                return self._name(text) if text else None
            if text.lower() in values.MISSING:
                return None
            value = self._quantity(text.removeprefix("'"))
            least, most = RANGES.get(self._column.kind, (value, value))
            if not least <= value <= most:
                raise BadInput(f"is not between {least:,.0f} and {most:,.0f}")
            return value
        except BadInput as error:
            raise BadInput(f"{quoted(text)} in the column {quoted(self._column.header)} {error}") from None

    def _name(self, text: str) -> str | None:
        text = text.removesuffix(".0") if self._from_floats else unguard(text)
        if self._column.name == "channels":
            return text
        if len(text) > limits.MAX_NAME_CHARS:
            raise BadInput(f"is longer than the limit of {limits.MAX_NAME_CHARS} characters")
        return text if self._column.name == "ssid" else clean_label(text) or None

    def _quantity(self, text: str) -> float:
        kind, per_unit = self._column.kind, self._per_unit
        if kind == "time" and (moment := values.calendar_time(text, utc=self._column.unit == "utc")) is not None:
            return moment
        digits = text.rstrip(ascii_letters)
        if (unit := text[len(digits) :].lower()) in UNITS.get(kind, ()):
            text, per_unit = digits.rstrip(), UNITS[kind][unit]
        # Read as GHz or as MHz, 2,412 is the same frequency.
        count = self._notation.number(text, small=kind in ("dbm", "floor", "mhz"))
        if kind == "mhz":
            return values.megahertz(count * 1000 if per_unit < 1 and 0 < count < 100 else count)
        if kind == "time":
            values.check_not_rounded(text, count)
            return values.spreadsheet_time(count) if self._in_days else values.unix_time(count / per_unit)
        if kind == "floor":
            if count % 1:
                raise BadInput("is not a whole number")
            return int(count)
        return count / per_unit
