"""From captured frames, live or in a file, to readings. Only beacons are looked into."""

from __future__ import annotations

import struct
from functools import cache
from typing import NamedTuple

from scapy.layers.dot11 import RadioTap

from wifiloc.positioning import limits
from wifiloc.positioning.scan import Reading
from wifiloc.scanners import ieee80211

BEACON = 0x80  # a frame's first byte
BSSID_AT, CAPABILITY_AT, ELEMENTS_AT = 16, 34, 36  # bytes into a beacon
CHECKSUM_BYTES = 4

RADIOTAP_START = struct.Struct("<BxHB")  # version, length, and which of the first eight fields are present
FIELDS_TO_SIGNAL, HOP_SET = 0x3F, 0x10  # of that byte
MORE_FIELDS = 0x80  # in the last byte of each 4-byte list of fields
MAX_FIELD_LISTS = 16  # drivers add one an antenna
HAS_CHECKSUM, BAD_CHECKSUM = 0x10, 0x40  # radiotap flags

# Why a frame is of no use, as `Source.skipped` counts them.
DAMAGED = "damaged frames"
NO_DBM = "beacons without dBm"
AD_HOC = "beacons of ad-hoc stations"


class Layout(NamedTuple):
    """Where a radiotap header keeps its fields; 0 for one that it lacks."""

    flags: int
    freq: int
    signal: int


@cache
def _layout(fields: int, lists: int) -> Layout:
    """scapy takes a third of a millisecond over a header, so it sees each layout once, filled with its own offsets."""
    present = bytearray(4 * lists)
    present[0] = fields & ~HOP_SET
    present[3:-1:4] = bytes([MORE_FIELDS]) * (lists - 1)
    start = 4 + len(present)
    length = start + 24  # room for every field up to the signal, and their padding
    header = RadioTap(struct.pack("<xxH", length) + present + bytes(range(start, length)))
    signal = header.dBm_AntSignal or 0
    if signal and fields & HOP_SET:  # two aligned bytes that scapy does not know
        signal += 2 + signal % 2
    return Layout(int(header.Flags or 0), (header.ChannelFrequency or 0) & 0xFF, signal)


def tuning(frame: bytes) -> tuple[Layout, int, int] | None:
    """A frame's layout, where its 802.11 part starts, and the MHz that the radio was on (or 0). None if damaged."""
    if len(frame) < 8:
        return None
    version, start, fields = RADIOTAP_START.unpack_from(frame)
    if version or not 8 <= start <= len(frame):
        return None
    lists = 1
    while frame[4 * lists + 3] & MORE_FIELDS:
        lists += 1
        if lists > MAX_FIELD_LISTS or 4 * lists + 4 > start:
            return None
    layout = _layout(fields & FIELDS_TO_SIGNAL, lists)
    if max(layout.flags, layout.freq + 1, layout.signal) >= start:
        return None
    return layout, start, frame[layout.freq] | frame[layout.freq + 1] << 8 if layout.freq else 0


class _Heard:
    __slots__ = ("count", "elements", "freq", "last", "on_channel", "total")

    def __init__(self, freq: int, on_channel: bool, elements: bytes) -> None:
        self.freq = freq
        self.on_channel = on_channel
        self.elements = elements
        self.total = self.count = 0
        self.last = 0.0


class Beacons:
    """The beacons of one scan."""

    def __init__(self) -> None:
        self._heard: dict[bytes, _Heard] = {}

    def add(self, frame: bytes, layout: Layout, start: int, tuned: int, moment: float) -> str | None:
        """Take a frame with its `tuning`. Returns what is wrong with a beacon that it cannot use."""
        if len(frame) <= start or frame[start] != BEACON:
            return None
        flags = frame[layout.flags] if layout.flags else 0
        if flags & BAD_CHECKSUM or len(frame) < start + ELEMENTS_AT:
            return DAMAGED
        if frame[start + CAPABILITY_AT] & ieee80211.AD_HOC_CAPABILITY:
            return AD_HOC
        if not layout.signal or frame[layout.signal] < 128:  # as a signed byte, 0 or more is no reading
            return NO_DBM
        elements = frame[start + ELEMENTS_AT : -CHECKSUM_BYTES if flags & HAS_CHECKSUM else None]
        freq = tuned
        if tuned <= ieee80211.LAST_2_GHZ_MHZ and (channel := ieee80211.element(elements, ieee80211.CHANNEL_ELEMENT)):
            freq = ieee80211.frequency(channel[0])
        # 2.4 GHz channels overlap. An AP sounds weaker from the next one, so that counts only for want of better.
        on_channel = freq == tuned
        bssid = frame[start + BSSID_AT : start + BSSID_AT + 6]
        heard = self._heard.get(bssid)
        if heard is None and len(self._heard) >= limits.MAX_APS_PER_SCAN:
            return "beacons past the limit of APs in a scan"
        if heard is None or on_channel > heard.on_channel:
            heard = self._heard[bssid] = _Heard(freq, on_channel, elements)
        if on_channel == heard.on_channel:
            heard.total += frame[layout.signal] - 256
            heard.count += 1
            heard.last = moment
        return None

    def readings(self, ended: float) -> list[Reading]:
        """Each AP's mean signal."""
        by_bssid = {
            bssid: Reading(
                bssid.hex(":"),
                round(heard.total / heard.count, 1),
                heard.freq or None,
                name,
                round(max(ended - heard.last, 0.0), 3),
            )
            for sender, heard in self._heard.items()
            for bssid, name in ieee80211.networks(sender, heard.elements)
        }
        return list(by_bssid.values())[: limits.MAX_APS_PER_SCAN]
