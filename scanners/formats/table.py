"""Reading CSV as spreadsheets save it. `columns.py` has the columns and their aliases."""

from __future__ import annotations

import csv
import io
import re
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, compress, count, filterfalse, islice, repeat
from operator import ne
from pathlib import Path
from typing import Any, NamedTuple

from wifiloc.positioning import limits
from wifiloc.positioning.errors import BadInput
from wifiloc.scanners.formats.columns import LONGITUDES, Column, alias_and_unit, find_columns, units_in
from wifiloc.scanners.formats.extent import Extent, refuse_degrees
from wifiloc.scanners.formats.fields import field_parser
from wifiloc.scanners.formats.guard import TOTALS
from wifiloc.scanners.formats.source import CUT_SHORT, InputFile, Omissions, opened, quoted
from wifiloc.scanners.formats.values import Notation

DELIMITERS = ",;\t|"
REMARKS = ("# ", "```")
MAX_TITLE_LINES = 30  # how far down the header is looked for
BLOCK_CHARS = 1 << 15  # read at a time; this fits the processor's cache
SAMPLE_BLOCKS = 8  # read ahead, to learn the table's habits, such as its decimal mark
_NO_ROW = re.compile("|".join((*REMARKS, *TOTALS)))

# Many rows at once: the line of each, some columns, where each run of equal labels starts, and its first row.
Block = tuple[Sequence[int], list[Sequence[str]], list[int], list[list[str]]]


class Row(NamedTuple):
    where: str  # "plan.csv, line 3", to begin a message with
    values: dict[str, Any]  # every wanted column, None where it is empty or absent


def read_table(
    path: Path, required: Sequence[str], optional: Sequence[str] = (), unused: list[str] | None = None
) -> list[Row]:
    """The rows of a small CSV file, or of standard input for `-`. `unused` gets the headers that were not wanted.

    Names come as str, `x` and `y` as metres (both or neither), `floor` as int and `time` as Unix seconds.
    """
    wanted, rows, extent = [*required, *optional], list[Row](), Extent()
    with opened(path, omissions=(omissions := Omissions())) as file:
        file.head()
        table = Table(file, wanted, required)
        if not table.columns.keys() >= set(required):
            raise BadInput(f"it needs a header row with the columns {', '.join(required)}")
        values_of = table.reader(table.columns)
        for fields in table.rows(typed=True):
            found = dict.fromkeys(wanted) | values_of(fields)
            if empty := [name for name in required if found[name] is None]:
                raise BadInput(f"{empty[0]} is empty")
            if len(rows) == limits.MAX_TABLE_ROWS:
                raise BadInput(f"the table has more than the limit of {limits.MAX_TABLE_ROWS:,} rows")
            extent.add(found.get("x"), found.get("y"))
            rows.append(Row(file.where, found))
        extent.check()
    if unused is not None:
        unused += omissions.unused
    return rows


class Table:
    """The header is the line with the most wanted columns and `bonus`; with no such line, `columns` is empty."""

    def __init__(
        self,
        file: InputFile,
        wanted: Collection[str],
        required: Collection[str],
        bonus: Callable[[list[str]], float] = lambda header: 0,
    ) -> None:
        def score(fields: list[str]) -> tuple[bool, float]:
            if len(fields) > limits.MAX_COLUMNS:
                raise BadInput(f"a row has more than the limit of {limits.MAX_COLUMNS:,} columns")
            found = find_columns(fields, wanted, file.options.columns)
            return found.keys() >= set(required), len(found) + bonus(fields)

        self.file, self._blocks = file, file.blocks(BLOCK_CHARS)
        lines = io.StringIO("".join(islice(self._blocks, SAMPLE_BLOCKS))).readlines()
        best, file.line, self._delimiter, self.header = (False, 0.0), 0, ",", list[str]()
        for number, line in enumerate(lines[:MAX_TITLE_LINES], start=1):
            for delimiter in [delimiter for delimiter in DELIMITERS if delimiter in line] or [","]:
                with suppress(csv.Error):
                    fields = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                    if (points := score(fields)) > best:
                        best, file.line, self._delimiter, self.header = points, number, delimiter, fields
        self._lines_read, below, width = file.line, lines[file.line :], len(self.header)
        self._header_line = "".join(lines[file.line - 1 : file.line])
        self._blocks = chain(["".join(below)], self._blocks)
        self.sample: list[list[str]] = []  # the first rows
        with suppress(csv.Error):  # reading the rows reports it, with its line
            rows = self._csv(filterfalse(_NO_ROW.match, below), strict=False)
            self.sample += (row + [""] * (width - len(row)) for row in rows if any(row) and 2 * len(row) >= width)
        self._units = units_in(self.sample[0]) if self.sample else None
        self._headings = [self.header, self.sample.pop(0)] if self._units else [self.header]
        self.want(wanted)

    def want(self, wanted: Collection[str]) -> None:
        self.columns = find_columns(self.header, wanted, self.file.options.columns, self._units)
        numeric = [column.position for column in self.columns.values() if column.kind != "text"]
        self._notation = Notation(self._delimiter, {row[at] for row in self.sample for at in numeric})

    def reader(self, names: Collection[str], also_used: Collection[int] = ()) -> Callable[[list[str]], dict[str, Any]]:
        """Turns a row into the values that it has in these columns. The columns that nothing uses are noted."""
        self._check_columns()
        parsers = [(name, self.columns[name].position, self.parser(self.columns[name])) for name in names]
        time, date = self.columns.get("time"), find_columns(self.header, ["date"]).get("date")
        date = date if time and date and date.position != time.position else None
        geographic = "x" in self.columns and self.columns["x"].alias in LONGITUDES.split()
        used = {*also_used, *(at for _, at, _ in parsers), date and date.position}
        self.file.ignore(
            "column", [text for at, text in enumerate(map(str.strip, self.header)) if text and at not in used]
        )

        def values_of(row: list[str]) -> dict[str, Any]:
            if time and date and ":" in (clock := row[time.position].strip())[:3]:
                row[time.position] = f"{row[date.position].strip()} {clock}"
            found = {name: value for name, at, parse in parsers if row[at] and (value := parse(row[at])) is not None}
            x, y = found.get("x"), found.get("y")
            if (x is None) != (y is None):
                raise BadInput(f"{'x' if x is None else 'y'} has no value, but x and y must be given together")
            if geographic and x is not None and y is not None:
                refuse_degrees(x, y)
            return found

        return values_of

    def parser(self, column: Column, if_bad: float | None = None) -> Callable[[str], Any]:
        samples = {row[column.position].strip() for row in self.sample} - {""}
        return field_parser(column, self._notation, samples, if_bad)

    def rows(self, *, typed: bool = False) -> Iterator[list[str]]:
        """Each as wide as the header. A `typed` table may end in mid-row."""
        for text in self._blocks:
            yield from self._rows_in(text, typed)
        self.file.line = 0

    def blocks(self, labels: Sequence[int], wanted: Sequence[int]) -> Iterator[Block]:
        """The same rows by column, which spares most of them any step of Python."""
        for text in self._blocks:
            if block := self._plain_block(text, labels, wanted):
                self._lines_read = block[0][-1]
                yield block
            elif numbered := [(self.file.line, row) for row in self._rows_in(text, typed=False)]:
                lines, rows = zip(*numbered, strict=True)
                columns = list(zip(*rows, strict=True))
                starts = _run_starts(columns[at] for at in labels)
                yield lines, [columns[at] for at in wanted], starts, [rows[start] for start in starts]

    def _plain_block(self, text: str, labels: Sequence[int], wanted: Sequence[int]) -> Block | None:
        """If each line is a plain row. The fields before the wanted ones stay in one piece, parsed once a run."""
        lines, lead, first = text.split("\n"), max(min(wanted) - 1, 0), self._lines_read + 1
        if lines.pop() or not lines or self._units or self._header_line in text:
            return None
        pieces = len(self.header) - lead
        fields = list(chain.from_iterable(map(str.rsplit, lines, repeat(self._delimiter), repeat(pieces - 1))))
        columns: dict[int, Sequence[str]] = {lead + at: fields[at::pieces] for at in range(pieces)}
        unparsed = "".join(columns.get(0, ())) + ("".join(chain(*list(columns.values())[1:])) if '"' in text else "")
        if len(fields) < pieces * len(lines) or '"' in unparsed or self._delimiter in unparsed:
            return None
        starts = _run_starts(columns[at] for at in {max(at, lead) for at in (*labels, *range(lead))})
        with suppress(csv.Error):
            firsts = list(filter(any, self._csv(map(lines.__getitem__, starts))))
            odd = any(map(_NO_ROW.match, {*columns.get(0, ()), *(row[0] for row in firsts)}))
            if not odd and list(map(len, firsts)) == [len(self.header)] * len(starts):
                return range(first, first + len(lines)), [columns[at] for at in wanted], starts, firsts
        return None

    def _rows_in(self, text: str, typed: bool) -> Iterator[list[str]]:
        file, width, waiting, line, size = self.file, len(self.header), deque(io.StringIO(text)), "", 0

        def lines() -> Iterator[str]:
            nonlocal line, size
            while waiting:
                line = waiting.popleft()
                self._lines_read, size = self._lines_read + 1, size + len(line)
                if size > limits.MAX_LINE_BYTES:  # quoted line breaks make one row of many lines
                    raise BadInput(f"the row is longer than the limit of {limits.MAX_LINE_BYTES >> 20} MB")
                yield line
                waiting.extend(() if waiting else io.StringIO(next(self._blocks, "")))  # the row goes on

        reader = self._csv(lines())
        while waiting:
            file.line, size = self._lines_read + 1, 0
            try:
                fields = next(reader)
            except csv.Error as error:
                raise BadInput(f"a quotation mark is out of place or never closed ({error})") from None
            if not any(fields) or line.isspace() or fields in self._headings or line.startswith(REMARKS):
                file.count_idle(1)
            elif fields[0] in TOTALS:
                file.skipped["rows of totals"] += 1
            elif any(field.strip() for field in fields[width:]):
                hint = "; put numbers with a decimal comma in quotes" if self._delimiter == "," else ""
                raise BadInput(f"the row has {len(fields)} fields but the header has {width}{hint}")
            elif not (typed or line.endswith("\n")) and any(self.header[len(fields) :]):
                raise BadInput(CUT_SHORT)
            else:  # spreadsheets add empty fields at the end of a row, and people leave them out
                file.idle_lines = 0
                yield fields if len(fields) == width else fields[:width] + [""] * (width - len(fields))

    def _csv(self, lines: Iterable[str], *, strict: bool = True) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True, strict=strict)

    def _check_columns(self) -> None:
        aliases = [alias_and_unit(text)[0] for text in self.header]
        for header in self.file.options.columns.values():
            if header and alias_and_unit(header)[0] not in aliases:
                raise BadInput(f"--column names {quoted(header)}, but the table has no such column")
        for column in self.columns.values():
            if aliases.count(aliases[column.position]) > 1:
                raise BadInput(f"two columns are called {quoted(column.header)}; remove one")
        if ("x" in self.columns) != ("y" in self.columns):
            raise BadInput("the columns x and y must be given together")


def _run_starts(columns: Iterable[Sequence[str]]) -> list[int]:
    return sorted({0}.union(*(compress(count(1), map(ne, column, column[1:])) for column in columns)))
