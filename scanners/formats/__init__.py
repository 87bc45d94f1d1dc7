"""Files of scans, one module a format, recognised by content."""

from wifiloc.scanners.formats.reader import ReadOptions, ScanFile

__all__ = ["ReadOptions", "ScanFile"]
