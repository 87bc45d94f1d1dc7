"""The parts of 802.11 that every radio source needs: channels, and what an access point says of itself."""

from __future__ import annotations

from collections.abc import Iterator

from wifiloc.positioning.scan import ssid_text

SSID_ELEMENT = 0
CHANNEL_ELEMENT = 3  # "DSSS parameter set"
MULTIPLE_BSSID_ELEMENT, BSSID_INDEX_ELEMENT = 71, 85
PROFILE = 0  # a part of the first, which describes one network
BSSID_BYTES, SSID_BYTES = 6, 32
MOST_INDEX_BITS, LAST_INDEX = 8, 46  # as the kernel has them
AD_HOC_CAPABILITY = 0x0002  # set by laptops and phones, which move and are not ours to record

LAST_2_GHZ_MHZ = 2484
FIRST_6_GHZ_MHZ = 5935
DWELL_MS = 120  # to listen on a channel: APs send a beacon every 102.4 ms, late when the channel is busy


def each_element(elements: bytes, wanted: int) -> Iterator[bytes]:
    """The bodies of the information elements of one kind, up to any that is cut short."""
    start, size = 0, len(elements)
    while start + 2 <= size and (end := start + 2 + elements[start + 1]) <= size:
        if elements[start] == wanted:
            yield elements[start + 2 : end]
        start = end


def element(elements: bytes, wanted: int) -> bytes:
    return next(each_element(elements, wanted), b"")


def networks(bssid: bytes, elements: bytes) -> Iterator[tuple[bytes, str | None]]:
    """The BSSID and name of each network that a beacon announces.

    A Wi-Fi 6 AP may announce several in one beacon. iwlwifi, rtw89 and ath11k list them all, but brcmfmac, mt7921 and
    a capture only the first. Listing them here lets one device use the survey of another.
    """
    yield bssid, _name(elements)
    for body in each_element(elements, MULTIPLE_BSSID_ELEMENT) if MULTIPLE_BSSID_ELEMENT in elements else ():
        bits = body[0] if body and body[0] <= MOST_INDEX_BITS else 0
        for profile in each_element(body[1:], PROFILE):
            index, mask = int.from_bytes(element(profile, BSSID_INDEX_ELEMENT)[:1]), (1 << bits) - 1
            if 0 < index <= min(mask, LAST_INDEX):
                yield bssid[:-1] + bytes([bssid[-1] & ~mask | (bssid[-1] + index) & mask]), _name(profile)


def _name(elements: bytes) -> str | None:
    """Of a name that is too long, the end stays, since that may opt out."""
    return ssid_text(element(elements, SSID_ELEMENT)[-SSID_BYTES:])


def frequency(channel: int) -> int:
    """A 2.4 or 5 GHz channel number in MHz."""
    if channel == 14:
        return LAST_2_GHZ_MHZ
    return (2407 if channel < 14 else 5000) + 5 * channel


def band(freq: int) -> str:
    """In GHz, as people name it."""
    return "2.4" if freq <= LAST_2_GHZ_MHZ else "5" if freq < FIRST_6_GHZ_MHZ else "6"


def is_6_ghz(freq: int) -> bool:
    return freq >= FIRST_6_GHZ_MHZ


def is_always_scanned(freq: int) -> bool:
    """On 6 GHz most programs visit only every fourth ("preferred") channel, and those that other bands point to."""
    return freq < FIRST_6_GHZ_MHZ or freq % 80 == 5975 % 80
