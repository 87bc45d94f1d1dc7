"""What a format's module is given, and what it provides."""

from __future__ import annotations

import io
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple, Protocol

from wifiloc.positioning import limits
from wifiloc.positioning.errors import BadInput

STDIN = Path("-")
BOM = "\ufeff"
NOT_UTF8 = "the text is not UTF-8; save it as UTF-8"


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
        self._at = ""

    @property
    def at(self) -> str:
        """Where reading has got to, for errors. A format without lines sets it, to "packet 3" say."""
        return self._at or (f"line {self.line}" if self.line else "")

    @at.setter
    def at(self, value: str) -> None:
        self._at = value

    def lines(self) -> Iterator[str]:
        # Bad bytes are let through and found by line: the decoder works ahead, so its own error would blame another.
        text = io.TextIOWrapper(self.stream, encoding="utf-8", errors="surrogateescape")
        number = 0
        while line := text.readline(limits.MAX_LINE_BYTES + 1):
            self.line = number = number + 1
            self.idle_lines += 1
            if len(line) > limits.MAX_LINE_BYTES:
                raise BadInput(f"the line is longer than the limit of {limits.MAX_LINE_BYTES >> 20} MB")
            if self.idle_lines > limits.MAX_LINES_WITHOUT_SCAN:
                raise BadInput(f"more than the limit of {limits.MAX_LINES_WITHOUT_SCAN:,} lines in a row hold nothing")
            yield line if line.isascii() else checked_text(line)


class Format(Protocol):
    NAME: str

    def recognises(self, head: bytes) -> bool:
        """Whether a file that starts like this is of this format."""

    def read(self, source: Source) -> Iterator[object]:
        """Each scan as a dict with a trace line's keys; the reader checks it. Raises BadInput with the bare cause."""


def checked_text(text: str) -> str:
    """Refuse what was not UTF-8, and drop the mark that Windows puts first in each file."""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise BadInput(NOT_UTF8) from None
    return text.removeprefix(BOM)


def head_text(head: bytes) -> str:
    return head.decode("utf-8-sig", errors="replace")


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
    import reprlib

    return reprlib.repr(text)
