"""The parts of 802.11 that every radio source needs: channels, and what an access point says of itself."""

from __future__ import annotations

SSID_ELEMENT = 0
CHANNEL_ELEMENT = 3  # "DSSS parameter set"
AD_HOC_CAPABILITY = 0x0002  # set by laptops and phones, which move and are not ours to record

LAST_2_GHZ_MHZ = 2484
FIRST_6_GHZ_MHZ = 5935


def element(elements: bytes, wanted: int, start: int = 0) -> bytes:
    """The body of an information element, or nothing if it is missing or cut short."""
    while start + 2 <= len(elements):
        end = start + 2 + elements[start + 1]
        if elements[start] == wanted:
            return elements[start + 2 : end] if end <= len(elements) else b""
        start = end
    return b""


def frequency(channel: int) -> int:
    """A 2.4 or 5 GHz channel number in MHz."""
    if channel == 14:
        return LAST_2_GHZ_MHZ
    return (2407 if channel < 14 else 5000) + 5 * channel


def band(freq: int) -> str:
    """In GHz, as people name it."""
    return "2.4" if freq <= LAST_2_GHZ_MHZ else "5" if freq < FIRST_6_GHZ_MHZ else "6"


def is_always_scanned(freq: int) -> bool:
    """On 6 GHz most programs visit only every fourth ("preferred") channel, and those that other bands point to."""
    return freq < FIRST_6_GHZ_MHZ or freq % 80 == 5975 % 80
