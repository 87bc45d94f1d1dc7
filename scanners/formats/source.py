"""What a format's module is given, and what it provides."""

from __future__ import annotations

import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from reprlib import repr as short_repr
from typing import IO, Literal, NamedTuple, Protocol

from wifiloc.positioning import limits
from wifiloc.positioning.errors import BadInput
from wifiloc.scanners.formats.unpacking import CHUNK_BYTES, unpacked

STDIN = Path("-")
BOM = "\ufeff"
HEAD_BYTES = 1 << 16  # what a format is recognised by
MOST_UNUSED_NAMES = 1000  # so that keys which never repeat cannot fill the memory
NAMES_SHOWN = 12
NOT_UTF8 = "the text is not UTF-8; save it as that, which Excel calls CSV UTF-8"
TOO_LONG = f"the line is longer than the limit of {limits.MAX_LINE_BYTES >> 20} MB"
CUT_SHORT = "the last line is cut short, as when a recording crashes; `head -n -1 FILE` prints the lines before it"

# What people pass by mistake, by its first bytes.
MISTAKES = {
    b"\xff\xfe": NOT_UTF8,
    b"\xfe\xff": NOT_UTF8,
    b"PK\3\4": "it is a spreadsheet or a zip archive; save it as CSV, or unpack it",
    b"\xd0\xcf\x11\xe0": "it is a spreadsheet; save it as CSV",
    b"BZh": "it is compressed with bzip2; unpack it",
    b"\x28\xb5\x2f\xfd": "it is compressed with zstd; unpack it",
    b"SQLite format 3\0": "a site's survey must be a plain file, not compressed or piped",
}

_JSON_START = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|(?:#|//|```).*\n)*+(?:\{|\[\s*[\[\]{])")


class ReadOptions(NamedTuple):
    """What a file cannot say for itself."""

    quality_scale: str | None = None
    columns: Mapping[str, str] = {}  # the header of a column, by our name for it; "" ignores the column


class Omissions:
    """What a file holds that its scans do not."""

    def __init__(self) -> None:
        self.skipped: Counter[str] = Counter()  # by a plural phrase, such as "ad-hoc stations"
        self.unused: dict[str, Literal["column", "key"]] = {}

    def ignore(self, kind: Literal["column", "key"], names: Iterable[str]) -> None:
        self.unused |= dict.fromkeys(islice(names, MOST_UNUSED_NAMES - len(self.unused)), kind)

    def unused_in_words(self) -> Iterator[str]:
        for kind in dict.fromkeys(self.unused.values()):
            names = [quoted(name) for name, one in self.unused.items() if one == kind]
            more = f" and {len(names) - NAMES_SHOWN:,} more" if len(names) > NAMES_SHOWN else ""
            yield f"the {kind}{'s' * (len(names) > 1)} {', '.join(names[:NAMES_SHOWN])}{more}"


class InputFile:
    """An open, decompressed file. It may be a pipe, so `stream` cannot seek."""

    def __init__(self, path: Path, descriptor: int, options: ReadOptions, omissions: Omissions) -> None:
        self.path, self.descriptor, self.options = path, descriptor, options
        self.skipped, self.ignore = omissions.skipped, omissions.ignore
        self.line = 0  # the line to blame; a format that reads ahead sets it back
        self.idle_lines = 0  # since the last scan or row; whoever takes one resets it
        self._content = unpacked(descriptor)
        self.stream = io.BufferedReader(self._content, CHUNK_BYTES)
        # Bad bytes are let through and found by line: the decoder works ahead, so its own error would blame another.
        self._text = io.TextIOWrapper(self.stream, encoding="utf-8", errors="surrogateescape")

    @property
    def where(self) -> str:
        return f"{where(self.path)}, line {self.line}" if self.line else where(self.path)

    def head(self, enough: Callable[[bytes], bool] = lambda _: False) -> bytes:
        """The first bytes, which stay unread. A pipe is not waited for once they are `enough`."""
        head = self._content.head(HEAD_BYTES, enough)
        if starts_as_model(head):
            raise BadInput("it is a trained model, not scans; install it with `wifiloc import`, uncompressed and alone")
        for magic, advice in MISTAKES.items():
            if head.startswith(magic):
                raise BadInput(advice)
        return head

    def lines(self, *, split_long: bool = False) -> Iterator[str]:
        """The text, line by line. With `split_long`, a line past the limit comes in pieces and is not refused."""
        number = 1
        while line := self._text.readline(limits.MAX_LINE_BYTES + 1):
            self.line = number
            number += line[-1] == "\n"
            if len(line) > limits.MAX_LINE_BYTES and not split_long:
                raise BadInput(TOO_LONG)
            self.count_idle(1)
            yield line if line.isascii() else checked_text(line)

    def blocks(self, size: int) -> Iterator[str]:
        """The text in whole lines, about `size` characters at a time."""
        before = 0
        while block := self._text.read(size):
            rest = self._text.readline(limits.MAX_LINE_BYTES + 1)
            if len(rest) > limits.MAX_LINE_BYTES:
                self.line = before + block.count("\n") + 1
                raise BadInput(TOO_LONG)
            block += rest
            if not block.isascii():
                try:
                    block.encode()
                except UnicodeEncodeError as error:
                    self.line = before + block.count("\n", 0, error.start) + 1
                    raise BadInput(NOT_UTF8) from None
                block = block.removeprefix(BOM).replace(f"\n{BOM}", "\n")
            before += block.count("\n")
            yield block

    def count_idle(self, lines: int) -> None:
        self.idle_lines += lines
        if self.idle_lines > limits.MAX_LINES_WITHOUT_SCAN:
            raise BadInput(f"more than the limit of {limits.MAX_LINES_WITHOUT_SCAN:,} lines in a row hold nothing")


class Format(Protocol):
    NAME: str

    def recognises(self, head: bytes) -> bool:
        """Whether a file that starts like this is of this format."""

    def read(self, file: InputFile) -> Iterator[object]:
        """Each scan as a dict with a trace line's keys, or as a Scan whose fields are within their limits.

        The reader does the rest of the checking. Raises BadInput with the bare cause.
        """


@contextmanager
def opened(
    path: Path, options: ReadOptions | None = None, omissions: Omissions | None = None, raw: IO[bytes] | None = None
) -> Iterator[InputFile]:
    """The file at `path`, or `raw` in its place. An error in the block gets the file and the line before its cause."""
    file = None
    with blaming(path, lambda: file and file.where), raw or open_bytes(path) as stream:
        file = InputFile(path, stream.fileno(), options or ReadOptions(), omissions or Omissions())
        yield file


@contextmanager
def blaming(path: Path, more_exactly: Callable[[], str | None] = lambda: None) -> Iterator[None]:
    try:
        yield
    except (BadInput, OSError) as error:
        raise BadInput(f"{more_exactly() or where(path)}: {getattr(error, 'strerror', None) or error}") from None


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


def starts_as_model(head: bytes) -> bool:
    """A model, whole or not, is a zip whose first member is its summary. A member's name starts at byte 30."""
    return head.startswith(b"PK\3\4") and head.startswith(b"summary.json", 30)


def starts_as_json(head: bytes) -> bool:
    return _JSON_START.match(head) is not None


def open_bytes(path: Path) -> IO[bytes]:
    return open(0, "rb", buffering=0, closefd=False) if path == STDIN else path.open("rb", buffering=0)


def where(path: Path) -> str:
    return "standard input" if path == STDIN else str(path)


def quoted(text: object) -> str:
    """A piece of a file as a message may show it: short, on one line, and with no escape sequence."""
    return short_repr(text)
