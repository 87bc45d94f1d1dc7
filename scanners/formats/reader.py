"""The one reader behind `import`, `--replay` and `evaluate`."""

from __future__ import annotations

import gzip
import hashlib
import io
import lzma
import zlib
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import IO, cast

from wifiloc.positioning.errors import BadInput
from wifiloc.positioning.scan import Scan, parse_scan
from wifiloc.scanners.formats.source import Format, ReadOptions, Source

__all__ = ["ReadOptions", "ScanFile"]

# Modules of this package, each a `Format`, in the order they are asked.
FORMATS = ("trace",)
HEAD_BYTES = 1 << 16


class ScanFile:
    """Iterate it for checked scans. Errors name the file and the line; afterwards it knows what it skipped."""

    def __init__(self, path: Path, options: ReadOptions | None = None, *, ids: bool = False) -> None:
        self.path = path
        self.format = ""
        self.scans = 0
        self.readings = 0
        self.skipped: Counter[str] = Counter()
        self._options = options or ReadOptions()
        self._ids = ids  # give each scan without a time an id from the file's hash and its row
        self._at = ""

    @property
    def where(self) -> str:
        """The file and line of the scan that was read last."""
        return f"{self.path}, {self._at}" if self._at else str(self.path)

    def __iter__(self) -> Iterator[Scan]:
        try:
            with self._open() as stream:
                head = stream.read(HEAD_BYTES)
                stream.seek(0)
                source = Source(self.path, stream, self._options, self.skipped)
                try:
                    yield from self._scans(self._format_of(head), source)
                except BadInput as error:
                    self._at = source.at
                    raise BadInput(f"{self.where}: {error}") from None
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise BadInput(f"{self.path}: {getattr(error, 'strerror', None) or error}") from None

    def _scans(self, kind: Format, source: Source) -> Iterator[Scan]:
        self.format = kind.NAME
        for row, fields in enumerate(kind.read(source)):
            scan, impossible = parse_scan(fields)
            if impossible:
                self.skipped["impossible readings"] += impossible
            if self._ids and scan.id is None and scan.time is None:
                scan.id = scan.derived_id(f"{self._digest}:{row}")
            self._at = source.at
            self.scans += 1
            self.readings += len(scan.aps)
            yield scan

    def _format_of(self, head: bytes) -> Format:
        for name in FORMATS:
            kind: Format = import_module(f"{__package__}.{name}")
            if kind.recognises(head):
                return kind
        raise BadInput("it is in no format that wifiloc reads" if head.strip() else "it is empty")

    def _open(self) -> IO[bytes]:
        with self.path.open("rb") as file:
            magic = file.read(6)
        if magic.startswith(b"\x1f\x8b"):
            return gzip.open(self.path)  # type: ignore[return-value]
        return lzma.open(self.path) if magic == b"\xfd7zXZ\0" else self.path.open("rb")

    @cached_property
    def _digest(self) -> str:
        with self._open() as stream:
            return hashlib.file_digest(cast("io.BufferedReader", stream), "sha256").hexdigest()
