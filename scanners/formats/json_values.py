"""JSON values one after another: a line each, indented, or in an array. Never more than one is in memory."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

import msgspec

from wifiloc.positioning import limits
from wifiloc.positioning.errors import BadInput
from wifiloc.scanners.formats.source import CUT_SHORT, TOO_LONG, Source

REMARKS = ("#", "//", "```")  # how lines begin that people add, or paste along
LOOKAHEAD_CHARS = 4096  # what an envelope may hold before or after its array


def json_values(
    source: Source, decode: Callable[[str], object] = msgspec.json.decode, envelope: str = "(?!)"
) -> Iterator[object]:
    """`envelope` is a pattern for the keys under which an object holds an array of values."""
    opening = re.compile(rf'\[|\{{[^\[\]{{}}]*"(?:{envelope})"\s*:\s*\[')
    lines = source.lines(split_long=True)
    for line in lines:
        if line.isspace() or line.startswith(REMARKS):
            continue
        try:
            if len(line) > limits.MAX_LINE_BYTES or opening.match(line.lstrip()):
                raise msgspec.DecodeError
            value = decode(line)
        except (msgspec.DecodeError, RecursionError):
            break
        yield value
    else:
        return
    for text in _Document(source, line, lines, opening):
        try:
            value = decode(text)
        except (msgspec.DecodeError, RecursionError) as error:
            hint = "; write null for NaN and Infinity" if "NaN" in text or "Infinity" in text else ""
            raise BadInput(f"{error}{hint}") from None
        yield value


class _Document:
    """Finds where each value starts and ends, when they are not one to a line."""

    def __init__(self, source: Source, first: str, lines: Iterator[str], opening: re.Pattern[str]) -> None:
        import json

        self._json = json
        self._source = source
        self._lines = lines
        self._opening = opening
        self._text, self._at, self._line = first, 0, source.line

    def __iter__(self) -> Iterator[str]:
        between, closing = re.compile(rf"[\s,]+|(?:{'|'.join(REMARKS)}).*"), None
        while self._read_ahead(LOOKAHEAD_CHARS) or self._at < len(self._text):
            self._source.line = self._line
            if found := between.match(self._text, self._at):
                self._take(found.end())
            elif closing and (found := closing.match(self._text, self._at)):
                self._take(found.end())
                closing = None
            elif not closing and (found := self._opening.match(self._text, self._at)):
                self._take(found.end())
                closing = re.compile(r"\]" if found[0] == "[" else r"\][^\[\]{}]*\}")
            else:
                yield self._take(self._end_of_value())
        if closing:
            raise BadInput("the file is cut short: its array is never closed")

    def _end_of_value(self) -> int:
        json = self._json
        while True:
            try:
                end: int = json.JSONDecoder(parse_int=str).raw_decode(self._text, self._at)[1]
            except RecursionError:
                raise BadInput("the JSON is nested too deeply") from None
            except json.JSONDecodeError as error:
                size = len(self._text) - self._at
                # An error on the last line in hand may only mean that the value goes on.
                if "\n" in self._text[error.pos :].rstrip():
                    raise self._malformed(error.msg, error.pos) from None
                if size > limits.MAX_LINE_BYTES:
                    raise BadInput(TOO_LONG.replace("line", "line or value")) from None
                rest = self._text[self._at :].rstrip()
                unfinished = rest[-1] not in "}]" or "string" in error.msg or not self._text[error.pos :].strip()
                if not self._read_ahead(2 * size):
                    raise (
                        BadInput(CUT_SHORT if "\n" not in rest else "the file is cut short, inside this value")
                        if unfinished and rest[0] in "{\0"
                        else self._malformed(error.msg, error.pos)
                    ) from None
            else:
                if end - self._at > limits.MAX_LINE_BYTES:
                    raise BadInput(TOO_LONG.replace("line", "line or value"))
                return end

    def _malformed(self, problem: str, position: int) -> BadInput:
        line = self._line + self._text.count("\n", self._at, position)
        column = position - self._text.rfind("\n", 0, position)
        spot = f"column {column}" if line == self._line else f"line {line}, column {column}"
        return BadInput(f"not valid JSON: {problem.lower().removesuffix(' at')} at {spot}")

    def _read_ahead(self, chars: int) -> bool:
        """Have this many characters in hand, if the file has them. Returns whether any were added."""
        size, more = len(self._text) - self._at, []
        while size < chars and (line := next(self._lines, "")):
            more.append(line)
            size += len(line)
        if more:
            # Keeping the start of the line keeps columns right.
            start = max(self._text.rfind("\n", 0, self._at) + 1, self._at - LOOKAHEAD_CHARS)
            self._text, self._at = self._text[start:] + "".join(more), self._at - start
        self._source.line = self._line
        return bool(more)

    def _take(self, end: int) -> str:
        taken, self._at = self._text[self._at : end], end
        self._line += taken.count("\n")
        return taken
