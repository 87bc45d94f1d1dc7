"""What a format's module is given, and what it provides."""

from __future__ import annotations

import io
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple, Protocol

from wifiloc.positioning import limits
from wifiloc.positioning.errors import BadInput


class ReadOptions(NamedTuple):
    """What a file cannot say for itself."""

    quality_scale: str | None = None


class Source:
    """An open, decompressed file."""

    def __init__(self, path: Path, stream: IO[bytes], options: ReadOptions, skipped: Counter[str]) -> None:
        self.path = path
        self.stream = stream
        self.options = options
        self.skipped = skipped  # counts by a plural phrase, such as "ad-hoc stations"
        self.at = ""  # where reading has got to, such as "line 3", for errors

    def lines(self) -> Iterator[str]:
        text = io.TextIOWrapper(self.stream, encoding="utf-8-sig")
        total = number = 0
        try:
            while line := text.readline(limits.MAX_LINE_BYTES + 1):
                number += 1
                total += len(line)
                self.at = f"line {number}"
                if len(line) > limits.MAX_LINE_BYTES:
                    raise BadInput(f"the line is longer than the limit of {limits.MAX_LINE_BYTES >> 20} MB")
                if total > limits.MAX_FILE_BYTES:
                    raise BadInput(f"the file is larger than the limit of {limits.MAX_FILE_BYTES >> 30} GB")
                yield line
        except UnicodeDecodeError:
            raise BadInput("the text is not UTF-8; save it as UTF-8") from None


class Format(Protocol):
    NAME: str

    def recognises(self, head: bytes) -> bool:
        """Whether a file that starts like this is of this format."""

    def read(self, source: Source) -> Iterator[object]:
        """Each scan as a dict with a trace line's keys; the reader checks it. Raises BadInput with the bare cause."""
