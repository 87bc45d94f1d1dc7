"""The one reader behind `import`, `--replay` and `evaluate`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import IO

from wifiloc.positioning import limits
from wifiloc.positioning.errors import BadInput
from wifiloc.positioning.scan import TOO_MANY_APS, Scan, tidy, typed_scan
from wifiloc.scanners.formats import site, trace
from wifiloc.scanners.formats.ids import twins_told_apart, untimed_told_apart
from wifiloc.scanners.formats.source import (
    HEAD_BYTES,
    STDIN,
    Format,
    InputFile,
    Omissions,
    ReadOptions,
    blaming,
    head_text,
    open_bytes,
    opened,
    starts_as_json,
    where,
)
from wifiloc.scanners.formats.unpacking import Peekable

__all__ = ["ReadOptions", "ScanFile"]

# Modules of this package, each a `Format`, in the order they are asked. One is imported only when it is asked.
# Text that none of them recognises may still be a table.
JSON_FORMATS = ("trace", "find3", "find1", "termux", "whereami")
OTHER_FORMATS = ("pcap", "mannheim", "iw", "iwlist", "wpa_cli", "airodump")
UNKNOWN = "it is in no format that wifiloc reads"
LISTED = "`wifiloc import --help` lists those"


class ScanFile(Omissions):
    """Iterate it for checked scans. Errors name the file and the line; afterwards it knows what it left out.

    The path may be a file, a pipe, `-` for standard input, a site, or whereami's folder.
    """

    def __init__(self, path: Path, options: ReadOptions | None = None, *, ids: bool = False) -> None:
        super().__init__()
        self.path = path
        self.format = ""
        self.free_form = False  # whether people name its fields themselves, as in a table or a trace
        self.scans = 0
        self.readings = 0
        self._options = options
        self._ids = ids  # give ids to the scans that could not be told apart in a survey without them
        self._file: InputFile | None = None
        self._fetched: IO[bytes] | None = None

    @property
    def where(self) -> str:
        """The file and line of the scan that was read last."""
        return self._file.where if self._file else where(self.path)

    def fetch(self) -> IO[bytes] | None:
        """Wait for all of a pipe now, so that reading it later holds nobody up, and its hash is known."""
        if self._fetched or (self.path != STDIN and (self.path.is_file() or self.path.is_dir())):
            return self._fetched
        import shutil
        import tempfile

        with blaming(self.path), open_bytes(self.path) as pipe:
            self._fetched = tempfile.TemporaryFile()  # noqa: SIM115 (closed once it has been read)
            shutil.copyfileobj(Peekable(pipe.read), self._fetched)
            self._fetched.flush()
        return self._fetched

    def __iter__(self) -> Iterator[Scan]:
        for scan in self._all():
            self.scans += 1
            self.readings += len(scan.aps)
            yield scan

    def _all(self) -> Iterable[Scan]:
        if self.path == STDIN:
            return self._scans_in(self.path)
        with blaming(self.path):
            if other := site.site_at(self.path):
                self.format = site.NAME
                return site.scans_of(other, self.skipped)
            if not self.path.is_dir():
                return self._scans_in(self.path)
            from wifiloc.scanners.formats import whereami

            if not (files := whereami.files_in(self.path)):
                raise BadInput("the folder is neither a site nor whereami's; name the files in it")
        return (scan for path in files for scan in self._scans_in(path, whereami))

    def _scans_in(self, path: Path, kind: Format | None = None) -> Iterator[Scan]:
        with opened(path, self._options, self, self._fetched) as file:
            self._file = file
            # A trace is known by its first line, so one that is being recorded is followed as it comes.
            kind = kind or _format_of(file.head(enough=trace.recognises))
            self.format, found = (kind.NAME, kind.read(file)) if kind else _table_in(file)
            self.free_form = kind in (None, trace)
            scans = _checked(found, file)
            if self._ids:
                scans = untimed_told_apart(scans, file.descriptor)
                scans = scans if kind else twins_told_apart(scans)
            yield from scans


def _checked(found: Iterable[object], file: InputFile) -> Iterator[Scan]:
    for fields in found:
        file.idle_lines = 0
        scan = fields if isinstance(fields, Scan) else typed_scan(fields)
        if (listed := len(scan.aps)) > limits.MAX_APS_PER_SCAN:
            raise BadInput(TOO_MANY_APS)
        if impossible := tidy(scan):
            file.skipped["impossible readings"] += impossible
        if repeats := listed - impossible - len(scan.aps):
            file.skipped["repeated readings"] += repeats
        if scan.cell is None and scan.x is None:
            scan.cell = scan.room
        yield scan


def _format_of(head: bytes) -> Format | None:
    for name in JSON_FORMATS if starts_as_json(head) else OTHER_FORMATS:
        kind: Format = import_module(f"{__package__}.{name}")
        if kind.recognises(head):
            return kind
    if starts_as_json(head):
        return trace  # which says what is wrong with it
    if head[:1024].count(b"\0") > 1:  # binary, where a stray one may be in a name
        raise BadInput(f"{UNKNOWN}; {LISTED}")
    if len(head) < HEAD_BYTES and not head_text(head).strip():
        raise BadInput("it is empty")
    return None


def _table_in(file: InputFile) -> tuple[str, Iterator[object]]:
    from wifiloc.scanners.formats import long_csv, wide_csv
    from wifiloc.scanners.formats.columns import SURVEY_COLUMNS
    from wifiloc.scanners.formats.table import Table

    table = Table(file, SURVEY_COLUMNS, long_csv.REQUIRED, wide_csv.header_score)
    missing, like_a_survey = [name for name in long_csv.REQUIRED if name not in table.columns], bool(table.columns)
    if not missing:
        return long_csv.NAME, long_csv.read(table)
    if aps := wide_csv.ap_columns(table):
        return wide_csv.NAME, wide_csv.read(table, aps)
    file.line = 0
    if not like_a_survey:
        raise BadInput(f"{UNKNOWN}; {LISTED}")
    flags = " ".join(f"--column {name}=HEADER" for name in missing)
    raise BadInput(
        f"{UNKNOWN}: a table needs the columns bssid and rssi, or a column of dBm for each AP. "
        f"If they have other names, use `import {flags}`"
    )
