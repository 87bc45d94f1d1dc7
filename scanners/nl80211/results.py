"""From the kernel's list of networks, which is a cache, to the readings of one scan."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from wifiloc.positioning.scan import Reading, Scan, ssid_text
from wifiloc.scanners import ieee80211
from wifiloc.scanners.base import RadioUnavailable
from wifiloc.scanners.live import finished_scan
from wifiloc.scanners.nl80211.netlink import Attr, Attributes, nested, number

# enum nl80211_bss
BSSID, FREQUENCY, CAPABILITY, ELEMENTS = 1, 2, 5, 6
SIGNAL_MBM, SIGNAL_UNSPEC, SEEN_MS_AGO, LAST_SEEN_BOOTTIME = 7, 8, 10, 15


class Part(NamedTuple):
    """One scan by the kernel. Times are on the clock of `now`."""

    started: float
    ended: float
    channels: frozenset[int]
    readings: list[Reading]


def joined(parts: list[Part]) -> Scan:
    """Parts that followed each other, as one scan. An AP that was heard twice keeps its later reading."""
    ended = parts[-1].ended
    readings = {
        reading.bssid: replace(reading, age=round((reading.age or 0.0) + ended - part.ended, 3))
        for part in parts
        for reading in part.readings
    }
    started = min([parts[0].started, *(ended - (reading.age or 0.0) for reading in readings.values())])
    return finished_scan(started, ended, {freq for part in parts for freq in part.channels}, readings.values())


def fresh_readings(replies: Iterable[Attributes], since: float, ended: float, read_at: float) -> list[Reading]:
    """What was heard after `since`. The kernel lists an AP for 30 s after it has gone.

    Flushing that cache would be simpler, but iwd abandons its own scan when another program does so.
    """
    networks = [nested(reply[Attr.BSS]) for reply in replies if Attr.BSS in reply]
    if networks and all(SIGNAL_UNSPEC in network for network in networks):
        raise RadioUnavailable("this adapter's driver does not report signal strength in dBm", "use another adapter")
    names: dict[bytes, str] = {}
    latest: dict[bytes, tuple[float, Attributes]] = {}
    for network in networks:
        bssid, heard = network[BSSID], _heard_at(network, read_at)
        # A hidden AP that someone has probed is listed twice, once with its name. That name may end in _nomap.
        name = ssid_text(ieee80211.element(network.get(ELEMENTS, b""), ieee80211.SSID_ELEMENT))
        if name and (bssid not in names or heard >= since):
            names[bssid] = name
        ad_hoc = number(network.get(CAPABILITY, b"")) & ieee80211.AD_HOC_CAPABILITY
        if SIGNAL_MBM in network and not ad_hoc and heard >= latest.get(bssid, (since,))[0]:
            latest[bssid] = heard, network
    return [
        Reading(
            bssid.hex(":"),
            number(network[SIGNAL_MBM], signed=True) / 100,
            number(network[FREQUENCY]),
            names.get(bssid),
            round(max(ended - heard, 0.0), 3),
        )
        for bssid, (heard, network) in latest.items()
    ]


def _heard_at(network: Attributes, read_at: float) -> float:
    # The age in milliseconds can be wrong after an active scan, but it is all that some drivers give.
    if LAST_SEEN_BOOTTIME in network:
        return number(network[LAST_SEEN_BOOTTIME]) / 1e9
    return read_at - number(network.get(SEEN_MS_AGO, b"")) / 1000
