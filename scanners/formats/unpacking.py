"""A file's or a pipe's bytes, decompressed, and within the size limit."""

from __future__ import annotations

import io
import os
import stat
from collections.abc import Callable
from typing import Any

from wifiloc.positioning import limits
from wifiloc.positioning.errors import BadInput

CHUNK_BYTES = 1 << 16
XZ_CHUNK_BYTES = 1 << 10  # small, as one byte can hold thousands, and the forecast counts what was read
MAGIC_BYTES = 6
GZIP_MAGIC = b"\x1f\x8b"
XZ_MAGIC = b"\xfd7zXZ\0"
CUT_SHORT = "the compressed file is cut short, as when a recording crashes; zcat or xzcat prints what it holds"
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
        if size <= MAGIC_BYTES:
            self.head(size)  # gzip takes a short read of a magic number for damage
        data, self._head = self._head[:size], self._head[size:]
        return data or self._next(size)

    @property
    def taken(self) -> int:
        return self._total - len(self._head)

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
        return min(packed.taken / size, 1.0) if size else 1.0

    packed = Peekable(read, lambda: min(offset / size, 1.0) if size else 1.0)
    magic = packed.head(MAGIC_BYTES)
    if magic.startswith(GZIP_MAGIC):
        return Peekable(_gunzip(packed), share_read)
    if magic.startswith(XZ_MAGIC):
        return Peekable(_unxz(packed), share_read)
    return packed


def is_file(descriptor: int) -> bool:
    return stat.S_ISREG(os.fstat(descriptor).st_mode)


def _gunzip(packed: Peekable) -> Callable[[int], bytes]:
    import gzip
    import zlib

    stream = gzip.GzipFile(fileobj=packed)

    def read(size: int) -> bytes:
        try:
            return stream.read1(size)
        except EOFError:
            raise BadInput(CUT_SHORT) from None
        except (gzip.BadGzipFile, zlib.error) as error:
            raise BadInput(f"the compressed file is damaged ({error})") from None

    return read


def _unxz(packed: Peekable) -> Callable[[int], bytes]:
    """`record` writes a stream for each scan, and `lzma.open` would end quietly at a damaged one."""
    import lzma

    stream = lzma.LZMADecompressor(memlimit=limits.MAX_XZ_MEMORY_BYTES)

    def read(size: int) -> bytes:
        nonlocal stream
        data = b""
        while not data:
            if stream.eof:
                if not (more := stream.unused_data or packed.take(XZ_CHUNK_BYTES)):
                    break
                stream = lzma.LZMADecompressor(memlimit=limits.MAX_XZ_MEMORY_BYTES)
            elif not stream.needs_input:
                more = b""
            elif not (more := packed.take(XZ_CHUNK_BYTES)):
                raise BadInput(CUT_SHORT)
            try:
                data = stream.decompress(more, size)
            except lzma.LZMAError as error:
                raise BadInput(f"the compressed file is damaged ({error})") from None
        return data

    return read
