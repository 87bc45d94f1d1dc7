"""CSV as spreadsheets save it, and as it is safe to hand to one. `columns.py` has the columns and their aliases."""

from __future__ import annotations

import csv
import io
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from wifiloc.positioning import limits
from wifiloc.positioning.errors import BadInput
from wifiloc.scanners.formats import degrees, values
from wifiloc.scanners.formats.columns import GEOGRAPHIC, Column, alias_and_unit, find_columns, units_in
from wifiloc.scanners.formats.fields import FieldParser
from wifiloc.scanners.formats.guard import TOTALS, guard
from wifiloc.scanners.formats.mistakes import MAGIC_BYTES, refuse_mistakes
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


class Row(NamedTuple):
    where: str  # "plan.csv, line 3", to begin a message with
    values: dict[str, Any]  # every wanted column, None where it is empty or absent


def read_table(
    path: Path, required: Sequence[str], optional: Sequence[str] = (), unused: list[str] | None = None
) -> list[Row]:
    """The rows of a CSV file, or of standard input for `-`. Raises BadInput with the file, the line and the cause.

    Columns are keys of `columns.COLUMNS`. Names come as str, `x` and `y` as metres (both or neither), `floor` as
    int and `time` as Unix seconds. A `required` column has a value in every row. `unused` gets the other headers.
    """
    wanted = [*required, *optional]

    def score(header: list[str]) -> int:
        found = find_columns(header, wanted)
        return len(found) if found.keys() >= set(required) else 0

    with blaming(path):
        file = open_bytes(path)
    with file:
        with blaming(path):
            content = unpacked(file.fileno())
            refuse_mistakes(content.head(MAGIC_BYTES))
            source = Source(path, io.BufferedReader(content), ReadOptions(), Counter())
        with blaming(path, source):
            table = Table(
                source, wanted, score, f"it needs a header row with the columns {', '.join(required)}", typed=True
            )
            if unused is not None:
                unused += table.unused()
            rows: list[Row] = []
            for fields in table:
                found = dict.fromkeys(wanted) | table.values(fields)
                if empty := [name for name in required if found[name] is None]:
                    raise BadInput(f"{empty[0]} is empty")
                if len(rows) == limits.MAX_TABLE_ROWS:
                    raise BadInput(f"the table has more than the limit of {limits.MAX_TABLE_ROWS:,} rows")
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
        if line.lstrip().startswith(('{"', "[{")):
            continue  # JSON is full of commas and MAC addresses
        for delimiter in [delimiter for delimiter in DELIMITERS if delimiter in line] or [","]:
            try:
                fields = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            except csv.Error:
                continue
            if len(fields) > limits.MAX_COLUMNS:
                raise BadInput(f"a row has more than the limit of {limits.MAX_COLUMNS:,} columns")
            if (points := score(list(dict.fromkeys(fields)))) > best_score:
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
        rows = self._rows_in(sample[header.line :])
        units = units_in(rows[0]) if rows else None
        self._headings = [header.fields, rows.pop(0)] if units else [header.fields]
        self.sample = rows  # the first rows, to learn the table's habits from
        self.columns = find_columns(header.fields, wanted, units)
        self._check_columns()
        self._date = find_columns(header.fields, ["date"]).get("date") if "time" in self.columns else None
        self._lines = chain(sample[header.line :], lines)
        numeric = [column.position for column in self.columns.values() if column.kind != "text"]
        self._notation = values.Notation(header.delimiter, {row[at] for row in self.sample for at in numeric})
        self.parsers = {name: self.parser(column) for name, column in self.columns.items()}

    def __iter__(self) -> Iterator[list[str]]:
        source, headings, width = self._source, self._headings, len(self.header)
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
                if not any(fields) or line.isspace() or fields in headings or line.startswith(("# ", "```")):
                    continue
                if fields[0] in TOTALS:
                    source.skipped["rows of totals"] += 1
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
            raise BadInput(f"{'x' if x is None else 'y'} has no value, but x and y must be given together")
        if x is not None and y is not None and self.columns["x"].alias in GEOGRAPHIC and degrees.could_be_degrees(x, y):
            raise BadInput(f"{x} and {y} look like degrees; {degrees.FIX}, or if they are metres call them x and y")
        self._extent.add(x, y)
        return found

    def unused(self, also_used: Collection[int] = ()) -> list[str]:
        """The headers that name no wanted column, other than those at these positions."""
        used = {*also_used, *(column.position for column in self.columns.values())}
        return [text.strip() for at, text in enumerate(self.header) if at not in used and text.strip()]

    def parser(self, column: Column) -> Callable[[str], Any]:
        """Turns a field into its value. Most fields repeat an earlier one, so it remembers."""
        samples = {row[column.position].strip() for row in self.sample} - {""}
        return lru_cache(maxsize=1 << 13)(FieldParser(column, self._notation, samples).parse)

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
