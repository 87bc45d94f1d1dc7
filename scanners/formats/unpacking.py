"""A file's or a pipe's bytes, decompressed, and within the size limit."""

from __future__ import annotations

import io
import os
from collections.abc import Callable
from typing import Any

from wifiloc.positioning import limits
from wifiloc.positioning.errors import BadInput

CHUNK_BYTES = 1 << 16
MAGIC_BYTES = 6
GZIP_MAGIC = b"\x1f\x8b"
XZ_MAGIC = b"\xfd7zXZ\0"
FORECAST_AFTER_BYTES = 4 << 20  # enough of a compressed file to tell how much all of it holds


class Peekable(io.RawIOBase):
    """A stream whose start can be looked at first, though a pipe cannot seek. It never waits to fill a buffer."""

    def __init__(self, read: Callable[[int], bytes], share_read: Callable[[], float] = lambda: 1.0) -> None:
        self._read = read
        self._share_read = share_read
        self._head = b""
        self._total = 0

    def head(self, size: int = CHUNK_BYTES, enough: Callable[[bytes], bool] = lambda _: False) -> bytes:
        """The first `size` bytes or more; fewer if the stream ends or they are `enough`."""
        while len(self._head) < size and not enough(self._head) and (more := self._next(CHUNK_BYTES)):
            self._head += more
        return self._head

    def take(self, size: int) -> bytes:
        data, self._head = self._head[:size], self._head[size:]
        return data or self._next(size)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.take(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _next(self, size: int) -> bytes:
        data = self._read(size)
        self._total += len(data)
        if self._total > FORECAST_AFTER_BYTES and self._total > limits.MAX_FILE_BYTES * self._share_read():
            raise BadInput(f"it holds more than the limit of {limits.MAX_FILE_BYTES >> 30} GB; split it")
        return data


def unpacked(descriptor: int) -> Peekable:
    """The content of a plain, gzip or xz stream. A file is read from its start, and may be read twice at once."""
    size = os.fstat(descriptor).st_size if is_file(descriptor) else 0
    offset = 0

    def read(count: int) -> bytes:
        nonlocal offset
        data = os.pread(descriptor, count, offset) if size else os.read(descriptor, count)
        offset += len(data)
        return data

    def share_read() -> float:
        return min(offset / size, 1.0) if size else 1.0

    packed = Peekable(read, share_read)
    magic = packed.head(MAGIC_BYTES)
    if magic.startswith(GZIP_MAGIC):
        import gzip
        import zlib

        return Peekable(_checked(gzip.GzipFile(fileobj=packed), gzip.BadGzipFile, zlib.error), share_read)
    if magic.startswith(XZ_MAGIC):
        import lzma

        return Peekable(_checked(lzma.LZMAFile(io.BufferedReader(packed)), lzma.LZMAError), share_read)
    return packed


def is_file(descriptor: int) -> bool:
    return os.path.isfile(descriptor)  # noqa: PTH113 (a Path cannot stand for a descriptor)


def _checked(stream: io.BufferedIOBase, *damage: type[Exception]) -> Callable[[int], bytes]:
    def read(size: int) -> bytes:
        try:
            return stream.read1(size)
        except EOFError:
            raise BadInput("the compressed file is cut short") from None
        except damage as error:
            raise BadInput(f"the compressed file is damaged ({error})") from None

    return read
