"""CSV as spreadsheets save it, and as it is safe to hand to one. `columns.py` has the columns and their aliases."""

from __future__ import annotations

import csv
import io
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from wifiloc.positioning import limits
from wifiloc.positioning.errors import BadInput
from wifiloc.positioning.scan import clean_label
from wifiloc.scanners.formats import degrees, values
from wifiloc.scanners.formats.columns import GEOGRAPHIC, UNITS, Column, alias_and_unit, find_columns
from wifiloc.scanners.formats.guard import guard, unguard
from wifiloc.scanners.formats.source import (
    CUT_SHORT,
    ReadOptions,
    Source,
    blaming,
    head_text,
    open_bytes,
    quoted,
    where,
)
from wifiloc.scanners.formats.unpacking import unpacked

DELIMITERS = ",;\t|"
MAX_TITLE_LINES = 30  # how far down the header is looked for
SAMPLE_CHARS = 1 << 18  # how much of a table is read ahead, to learn its decimal mark
RANGES = {
    "metres": (-limits.MAX_COORDINATE_M, limits.MAX_COORDINATE_M),
    "floor": (-limits.MAX_FLOOR, limits.MAX_FLOOR),
    "time": (0, limits.MAX_TIME_S),
    "seconds": (0, limits.MAX_SPAN_S),
    "mhz": (0, limits.MAX_FREQ_MHZ),
}


class Row(NamedTuple):
    where: str  # "plan.csv, line 3", to begin a message with
    values: dict[str, Any]  # every wanted column, None where it is empty or absent


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """The rows of a CSV file, or of standard input for `-`. Raises BadInput with the file, the line and the cause.

    Columns are keys of `columns.COLUMNS`. Names come as str, `x` and `y` as metres (both or neither), `floor` as
    int and `time` as Unix seconds. A `required` column has a value in every row.
    """
    wanted = [*required, *optional]

    def score(header: list[str]) -> int:
        found = find_columns(header, wanted)
        return len(found) if found.keys() >= set(required) else 0

    with blaming(path):
        file = open_bytes(path)
    with file:
        with blaming(path):
            source = Source(path, io.BufferedReader(unpacked(file.fileno())), ReadOptions(), Counter())
        with blaming(path, source):
            table = Table(
                source, wanted, score, f"it needs a header row with the columns {', '.join(required)}", typed=True
            )
            rows = []
            for fields in table:
                found = dict.fromkeys(wanted) | table.values(fields)
                if empty := [name for name in required if found[name] is None]:
                    raise BadInput(f"{empty[0]} is empty")
                rows.append(Row(where(path, source.at), found))
                source.idle_lines = 0
    return rows


def write_table(file: IO[str], header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write CSV in which no text is a formula. Pass numbers as numbers, and None for an empty field."""
    file.writelines(",".join(map(field_of, row)) + "\n" for row in chain([header], rows))


def field_of(value: object) -> str:
    if isinstance(value, str):
        text = guard(value)  # which leaves no line break
        return '"' + text.replace('"', '""') + '"' if '"' in text or "," in text else text
    return "" if value is None else str(value).removesuffix(".0")


class Header(NamedTuple):
    line: int
    delimiter: str
    fields: list[str]


def find_header(lines: Iterable[str], score: Callable[[list[str]], int]) -> Header | None:
    """The line that is most like a header, and the delimiter that makes it so."""
    best, best_score = None, 0
    for number, line in enumerate(islice(lines, MAX_TITLE_LINES), start=1):
        for delimiter in [delimiter for delimiter in DELIMITERS if delimiter in line] or [","]:
            try:
                fields = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            except csv.Error:
                continue
            if (points := score(fields)) > best_score:
                best, best_score = Header(number, delimiter, fields), points
    return best


def has_header(head: bytes, score: Callable[[list[str]], int]) -> bool:
    return find_header(io.StringIO(head_text(head), newline=None), score) is not None


class Table:
    """Iterate it for the rows under the header, each as wide as the header. Errors carry the bare cause."""

    def __init__(
        self,
        source: Source,
        wanted: Collection[str],
        score: Callable[[list[str]], int],
        no_header: str,
        *,
        typed: bool = False,
    ) -> None:
        """`score` says how much a row is like the header, 0 for not at all. A `typed` table may end in mid-row."""
        self._typed = typed
        self._extent = degrees.Extent()
        self._source = source
        lines, sample, size = source.lines(), [], 0
        while size < SAMPLE_CHARS and (line := next(lines, "")):
            sample.append(line)
            size += len(line)
        header = find_header(sample, score)
        source.line = header.line if header else 0
        if header is None:
            raise BadInput(no_header if "".join(sample).strip() else "it is empty")
        self._header = header
        self.header = header.fields
        self.columns = find_columns(header.fields, wanted)
        self._check_columns()
        self._date = find_columns(header.fields, ["date"]).get("date") if "time" in self.columns else None
        self._lines = chain(sample[header.line :], lines)
        self.sample = self._rows_in(sample[header.line :])  # the first rows, to learn the table's habits from
        numeric = [column.position for column in self.columns.values() if column.kind != "text"]
        self._notation = values.Notation(header.delimiter, {row[at] for row in self.sample for at in numeric})
        self.parsers = {name: self.parser(column) for name, column in self.columns.items()}

    def __iter__(self) -> Iterator[list[str]]:
        source, header, width = self._source, self.header, len(self.header)
        line, size = "", 0

        def lines() -> Iterator[str]:
            nonlocal line, size
            for line in self._lines:
                size += len(line)
                if size > limits.MAX_LINE_BYTES:  # quoted line breaks make one row of many lines
                    raise BadInput(f"the row is longer than the limit of {limits.MAX_LINE_BYTES >> 20} MB")
                yield line

        reader = csv.reader(lines(), delimiter=self._header.delimiter, skipinitialspace=True, strict=True)
        start = self._header.line + 1
        try:
            for fields in reader:
                source.line, start, size = start, self._header.line + reader.line_num + 1, 0
                if not any(fields) or line.isspace() or fields == header or line.startswith("# "):
                    continue
                yield fields if len(fields) == width else self._fitted(fields, whole=line.endswith("\n"))
        except csv.Error as error:
            source.line = start
            raise BadInput(f"a quotation mark is out of place or never closed ({error})") from None
        source.line = 0
        self._extent.check()

    def values(self, fields: list[str], names: Iterable[str] | None = None) -> dict[str, Any]:
        """The row's values in these columns, or in all that the table has."""
        found = {}
        for name in self.columns if names is None else names:
            text = fields[self.columns[name].position]
            if name == "time" and self._date and self._date.position != self.columns[name].position:
                text = f"{fields[self._date.position].strip()} {text.strip()}" if ":" in text[:3] else text
            found[name] = self.parsers[name](text)
        x, y = found.get("x"), found.get("y")
        if (x is None) != (y is None):
            raise BadInput("x and y must be given together")
        if x is not None and y is not None and self.columns["x"].alias in GEOGRAPHIC and degrees.could_be_degrees(x, y):
            raise BadInput(f"{x} and {y} look like degrees; {degrees.FIX}, or if they are metres call them x and y")
        self._extent.add(x, y)
        return found

    def parser(self, column: Column) -> Callable[[str], Any]:
        # Most fields repeat an earlier one.
        return lru_cache(maxsize=1 << 13)(partial(self._parse, column, column.per_unit()))

    def _parse(self, column: Column, per_unit: float, field: str) -> object:
        text = field.strip()
        if text.startswith('="') and text.endswith('"'):  # how some programs keep a spreadsheet from changing a value
            text = text[2:-1]
        try:
            if column.kind == "text":
                return _text(column, text)
            if text.lower() in values.MISSING:
                return None
            value = self._quantity(column, per_unit, text.removeprefix("'"))
            least, most = RANGES.get(column.kind, (value, value))
            if not least <= value <= most:
                raise BadInput(f"is not between {least:,.0f} and {most:,.0f}")
            return value
        except BadInput as error:
            raise BadInput(f"{quoted(text)} in the column {quoted(column.header)} {error}") from None

    def _quantity(self, column: Column, per_unit: float, text: str) -> float:
        kind = column.kind
        if kind == "time" and (moment := values.calendar_time(text, utc=column.unit == "utc")) is not None:
            return moment
        digits = text.rstrip("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")
        if (unit := text[len(digits) :].lower()) in UNITS.get(kind, ()):
            text, per_unit = digits.rstrip(), UNITS[kind][unit]
        # Read as GHz or as MHz, 2,412 is the same frequency.
        count = self._notation.number(text, small=kind in ("dbm", "floor", "mhz"))
        if kind == "mhz":
            return values.megahertz(count * 1000 if per_unit < 1 and count < 100 else count)
        if kind == "time":
            values.check_not_rounded(text, count)
            return values.unix_time(count / per_unit)
        if kind == "floor":
            if count % 1:
                raise BadInput("is not a whole number")
            return int(count)
        return count / per_unit

    def _check_columns(self) -> None:
        aliases = Counter(alias_and_unit(text)[0] for text in self.header)
        for column in self.columns.values():
            if aliases[column.alias] > 1:
                raise BadInput(f"two columns are called {quoted(column.header)}; remove one")
        if ("x" in self.columns) != ("y" in self.columns):
            raise BadInput("the columns x and y must be given together")

    def _rows_in(self, lines: list[str]) -> list[list[str]]:
        rows = []
        with suppress(csv.Error):  # reading the rows reports it, with its line
            for fields in csv.reader(lines, delimiter=self._header.delimiter, skipinitialspace=True):
                if any(fields) and len(fields) >= len(self.header):
                    rows.append(fields)
        return rows

    def _fitted(self, fields: list[str], *, whole: bool) -> list[str]:
        """Spreadsheets add empty fields at the end of a row, and people leave them out."""
        width = len(self.header)
        if any(field.strip() for field in fields[width:]):
            hint = "; put numbers with a decimal comma in quotes" if self._header.delimiter == "," else ""
            raise BadInput(f"the row has {len(fields)} fields but the header has {width}{hint}")
        if not (whole or self._typed) and any(self.header[len(fields) :]):
            raise BadInput(CUT_SHORT)
        return fields[:width] + [""] * (width - len(fields))


def _text(column: Column, text: str) -> str | None:
    if not text:
        return None
    text = unguard(text)
    if len(text) > limits.MAX_NAME_CHARS and column.name != "channels":
        raise BadInput(f"is longer than the limit of {limits.MAX_NAME_CHARS} characters")
    return text if column.name in ("ssid", "channels") else clean_label(text) or None
