"""The one reader behind `import`, `--replay` and `evaluate`."""

from __future__ import annotations

import io
from collections import Counter
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import IO

from wifiloc.positioning.errors import BadInput
from wifiloc.positioning.scan import Scan, tidy, typed_scan
from wifiloc.scanners.formats import site, trace
from wifiloc.scanners.formats.ids import twins_told_apart, untimed_told_apart
from wifiloc.scanners.formats.mistakes import refuse_mistakes
from wifiloc.scanners.formats.source import (
    STDIN,
    TOO_LONG,
    Format,
    ReadOptions,
    Source,
    blaming,
    head_text,
    open_bytes,
    starts_as_json,
    where,
)
from wifiloc.scanners.formats.unpacking import CHUNK_BYTES, Peekable, unpacked

__all__ = ["ReadOptions", "ScanFile"]

# Modules of this package, each a `Format`, in the order they are asked. One is imported only when it is asked.
JSON_FORMATS = ("trace", "find3", "whereami")
OTHER_FORMATS = ("pcap", "mannheim", "iw", "long_csv", "wide_csv")
HEAD_BYTES = 1 << 20  # the header of a table with 50,000 APs fits
UNKNOWN = (
    "it is in no format that wifiloc reads (a trace, CSV with bssid and rssi or a column for each AP, "
    "FIND3, whereami, Mannheim, iw scan, pcap)"
)


class ScanFile:
    """Iterate it for checked scans. Errors name the file and the line; afterwards it knows what it skipped.

    The path may be a file, a pipe, `-` for standard input, a site, or whereami's folder.
    """

    def __init__(self, path: Path, options: ReadOptions | None = None, *, ids: bool = False) -> None:
        self.path = path
        self.format = ""
        self.scans = 0
        self.readings = 0
        self.skipped: Counter[str] = Counter()
        self._options = options or ReadOptions()
        self._ids = ids  # give ids to the scans that could not be told apart in a survey without them
        self._source: Source | None = None
        self._fetched: IO[bytes] | None = None

    @property
    def where(self) -> str:
        """The file and line of the scan that was read last."""
        return where(self._source.path, self._source.at) if self._source else where(self.path)

    def fetch(self) -> None:
        """Wait for all of a pipe now, so that reading it later holds nobody up, and its hash is known."""
        if self.path != STDIN and (self.path.is_file() or self.path.is_dir()):
            return
        import shutil
        import tempfile

        with blaming(self.path), open_bytes(self.path) as pipe:
            self._fetched = tempfile.TemporaryFile()  # noqa: SIM115 (closed once it has been read)
            shutil.copyfileobj(Peekable(pipe.read), self._fetched)
            self._fetched.flush()

    def __iter__(self) -> Iterator[Scan]:
        for scan in self._all():
            self.scans += 1
            self.readings += len(scan.aps)
            yield scan

    def _all(self) -> Iterable[Scan]:
        if self.path == STDIN:
            return self._file(self.path)
        with blaming(self.path):
            if other := site.site_at(self.path):
                self.format = site.NAME
                return site.scans_of(other, self.skipped)
            if not self.path.is_dir():
                return self._file(self.path)
            from wifiloc.scanners.formats import whereami

            if not (files := whereami.files_in(self.path)):
                raise BadInput("the folder is neither a site nor whereami's; name the files in it")
        return (scan for path in files for scan in self._file(path, whereami))

    def _file(self, path: Path, kind: Format | None = None) -> Iterator[Scan]:
        with blaming(path):
            file = self._fetched or open_bytes(path)
        with file:
            with blaming(path):
                content = unpacked(file.fileno())
                # A trace is known by its first line, so one that is being recorded is followed as it comes.
                kind = kind or _format_of(content.head(HEAD_BYTES, enough=trace.recognises))
            self.format = kind.NAME
            self._source = source = Source(path, io.BufferedReader(content, CHUNK_BYTES), self._options, self.skipped)
            with blaming(path, source):
                scans = self._checked(kind, source)
                if self._ids:
                    scans = untimed_told_apart(scans, file.fileno())
                    scans = twins_told_apart(scans) if kind.NAME.endswith("CSV") else scans
                yield from scans

    def _checked(self, kind: Format, source: Source) -> Iterator[Scan]:
        for fields in kind.read(source):
            source.idle_lines = 0
            scan = fields if isinstance(fields, Scan) else typed_scan(fields)
            listed = len(scan.aps)
            impossible = tidy(scan)
            if len(scan.aps) < listed:
                repeats = listed - impossible - len(scan.aps)
                self.skipped += Counter({"impossible readings": impossible, "repeated readings": repeats})
            if scan.cell is None and scan.x is None:
                scan.cell = scan.room
            yield scan


def _format_of(head: bytes) -> Format:
    refuse_mistakes(head)
    for name in JSON_FORMATS if starts_as_json(head) else OTHER_FORMATS:
        kind: Format = import_module(f"{__package__}.{name}")
        if kind.recognises(head):
            return kind
    if starts_as_json(head):
        return trace  # which says what is wrong with it
    if len(head) >= HEAD_BYTES and b"\n" not in head and b"\r" not in head:
        raise BadInput(TOO_LONG)
    raise BadInput(UNKNOWN if len(head) >= HEAD_BYTES or head_text(head).strip() else "it is empty")
