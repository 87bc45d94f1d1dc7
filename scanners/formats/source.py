"""What a format's module is given, and what it provides."""

from __future__ import annotations

import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from reprlib import repr as short_repr
from typing import IO, NamedTuple, Protocol

from wifiloc.positioning import limits
from wifiloc.positioning.errors import BadInput

STDIN = Path("-")
BOM = "\ufeff"
NOT_UTF8 = "the text is not UTF-8; save it as that, which Excel calls CSV UTF-8"
TOO_LONG = f"the line is longer than the limit of {limits.MAX_LINE_BYTES >> 20} MB"
CUT_SHORT = "the last line is cut short, as when a recording crashes; `head -n -1 FILE` prints the lines before it"

_JSON_START = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|(?:#|//|```).*\n)*+(?:\{|\[\s*[\[\]{])")


class ReadOptions(NamedTuple):
    """What a file cannot say for itself."""

    quality_scale: str | None = None


class Source:
    """An open, decompressed file. It may be a pipe, so `stream` cannot seek."""

    def __init__(self, path: Path, stream: IO[bytes], options: ReadOptions, skipped: Counter[str]) -> None:
        self.path = path
        self.stream = stream
        self.options = options
        self.skipped = skipped  # counts by a plural phrase, such as "ad-hoc stations"
        self.line = 0  # the line to blame; a format that reads ahead sets it back
        self.idle_lines = 0  # since the last scan or row; whoever takes one resets it

    @property
    def at(self) -> str:
        """Where reading has got to, for errors."""
        return f"line {self.line}" if self.line else ""

    def lines(self, *, split_long: bool = False) -> Iterator[str]:
        """The text, line by line. With `split_long`, a line past the limit comes in pieces and is not refused."""
        # Bad bytes are let through and found by line: the decoder works ahead, so its own error would blame another.
        text = io.TextIOWrapper(self.stream, encoding="utf-8", errors="surrogateescape")
        number = 1
        while line := text.readline(limits.MAX_LINE_BYTES + 1):
            self.line = number
            number += line[-1] == "\n"
            self.idle_lines += 1
            if len(line) > limits.MAX_LINE_BYTES and not split_long:
                raise BadInput(TOO_LONG)
            if self.idle_lines > limits.MAX_LINES_WITHOUT_SCAN:
                raise BadInput(f"more than the limit of {limits.MAX_LINES_WITHOUT_SCAN:,} lines in a row hold nothing")
            yield line if line.isascii() else checked_text(line)


class Format(Protocol):
    NAME: str

    def recognises(self, head: bytes) -> bool:
        """Whether a file that starts like this is of this format."""

    def read(self, source: Source) -> Iterator[object]:
        """Each scan as a dict with a trace line's keys, or as a Scan whose fields are within their limits.

        The reader does the rest of the checking. Raises BadInput with the bare cause.
        """


def checked_text(text: str) -> str:
    """Refuse what was not UTF-8, and drop the mark that Windows puts first in each file."""
    try:
        text.encode()
    except UnicodeEncodeError as error:
        within_last_character = text.startswith("{") and error.end == len(text)
        raise BadInput(CUT_SHORT if within_last_character else NOT_UTF8) from None
    return text.removeprefix(BOM)


def head_text(head: bytes) -> str:
    return head.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").replace("\r", "\n")


def starts_as_json(head: bytes) -> bool:
    return _JSON_START.match(head) is not None


def open_bytes(path: Path) -> IO[bytes]:
    return open(0, "rb", buffering=0, closefd=False) if path == STDIN else path.open("rb", buffering=0)


def where(path: Path, at: str = "") -> str:
    name = "standard input" if path == STDIN else str(path)
    return f"{name}, {at}" if at else name


@contextmanager
def blaming(path: Path, source: Source | None = None) -> Iterator[None]:
    """Put the file and the line before the bare cause of an error."""
    try:
        yield
    except (BadInput, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        raise BadInput(f"{where(path, source.at if source else '')}: {cause}") from None


def quoted(text: object) -> str:
    """A piece of a file as a message may show it: short, on one line, and with no escape sequence."""
    return short_repr(text)
