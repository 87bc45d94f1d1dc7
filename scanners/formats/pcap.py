"""pcap and pcapng captures from a radio in monitor mode."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from typing import IO, Any

import msgspec

from wifiloc.positioning.errors import BadInput
from wifiloc.scanners.formats.source import InputFile

NAME = "pcap"

PCAP_MAGIC = (b"\xa1\xb2\xc3\xd4", b"\xd4\xc3\xb2\xa1", b"\xa1\xb2\x3c\x4d", b"\x4d\x3c\xb2\xa1")
PCAPNG_MAGIC = b"\n\r\r\n"
RADIOTAP = 127  # the link type
MAX_BLOCK_BYTES = 16 << 20  # as in Wireshark; a frame has at most 256 kB

SHORTEST_SCAN_S = 1.0  # on one channel: ten beacons from each AP
LONGEST_SCAN_S = 30.0  # a slow hop over every band
OUT_OF_ORDER_S = 1.0  # frames of several radios interleave; a longer step back is the clock, or another capture
NO_RADIOTAP = "frames without a radiotap header"


def recognises(head: bytes) -> bool:
    return head.startswith((*PCAP_MAGIC, PCAPNG_MAGIC))


def read(file: InputFile) -> Iterator[object]:
    """A scan is one round of a hopping radio's channels, or a second on a fixed channel."""
    from wifiloc.scanners.beacons import DAMAGED, NO_DBM, Beacons, tuning  # scapy, which it needs, is slow to load

    beacons, scans, started, ended, last_tuned = Beacons(), 0, 0.0, 0.0, 0
    channels: set[int] = set()

    def close() -> Iterator[object]:
        nonlocal scans
        if readings := beacons.readings(ended):
            scans += 1
            yield {
                "time": round(ended, 6),
                "duration": round(ended - started, 3),
                "channels": None if 0 in channels else sorted(channels),
                "aps": msgspec.to_builtins(readings),
            }

    for moment, frame in _frames(file):
        if (found := tuning(frame)) is None:
            file.skipped[DAMAGED] += 1
            continue
        layout, start, tuned = found
        elapsed = moment - started
        came_round = tuned in channels and (tuned != last_tuned or len(channels) == 1)
        if (
            not channels
            or (came_round and elapsed >= SHORTEST_SCAN_S)
            or not -OUT_OF_ORDER_S < elapsed < LONGEST_SCAN_S
        ):
            yield from close()
            beacons, channels, started, ended = Beacons(), set(), moment, moment
        channels.add(tuned)
        last_tuned = tuned
        if moment > ended:
            ended = moment
        elif moment < started:
            started = moment
        if fault := beacons.add(frame, layout, start, tuned, moment):
            file.skipped[fault] += 1
    yield from close()
    if not scans:
        if count := file.skipped[NO_DBM]:
            raise BadInput(f"its {count} beacons carry no signal strength in dBm; capture with another adapter")
        if file.skipped[NO_RADIOTAP]:
            raise BadInput("it has no radiotap headers, which carry the signal strength; capture in monitor mode")
        raise BadInput("it has no beacons of access points")


def _frames(file: InputFile) -> Iterator[tuple[float, bytes]]:
    from scapy.error import Scapy_Exception
    from scapy.utils import RawPcapNgReader, RawPcapReader

    logging.getLogger("scapy.runtime").setLevel(logging.ERROR)  # it warns of what is reported here
    stream, number = _Watched(file.stream), 0
    try:
        reader: Any = RawPcapReader(stream)  # type: ignore[arg-type]
        next_generation = isinstance(reader, RawPcapNgReader)
        for frame, about in reader:
            if stream.cut_short:
                if not next_generation:  # scapy reads such a frame in pieces
                    _check_claim(about.caplen)
                break
            number += 1
            if (about.linktype if next_generation else reader.linktype) != RADIOTAP:
                file.skipped[NO_RADIOTAP] += 1
            elif not next_generation:
                yield about.sec + about.usec / (1e9 if reader.nano else 1e6), frame
            elif about.tshigh is None:
                file.skipped["frames without a time"] += 1
            else:
                yield (about.tshigh << 32 | about.tslow) / about.tsresol, frame
    except Scapy_Exception:
        raise BadInput("the capture is damaged") from None
    # scapy ends quietly at any fault. A capture that was killed in mid-frame is usual; a fault before the end is not.
    if stream.cut_short:
        file.skipped["frames cut short"] += 1
    elif stream.read(1):
        raise BadInput(f"the capture is damaged after frame {number}")


class _Watched:
    """Notes a read that the file's end cut short, which scapy does not tell from a clean end."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.cut_short = False
        self._stream = stream

    def read(self, size: int) -> bytes:
        _check_claim(size)
        data = self._stream.read(size)
        self.cut_short |= 0 < len(data) < size
        return data


def _check_claim(size: int) -> None:
    """A damaged length would swallow the rest of the capture, and pass for a last frame that was cut short."""
    if size > MAX_BLOCK_BYTES:
        raise BadInput(f"the capture is damaged: a frame claims {size:,} bytes")
