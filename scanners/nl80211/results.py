"""From the kernel's list of networks, which is a cache, to the readings of one scan."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from wifiloc.positioning.scan import Reading
from wifiloc.scanners import ieee80211
from wifiloc.scanners.base import RadioUnavailable
from wifiloc.scanners.nl80211.netlink import Attr, Attributes, nested, number

# enum nl80211_bss
BSSID, FREQUENCY, CAPABILITY, ELEMENTS = 1, 2, 5, 6
SIGNAL_MBM, SIGNAL_UNSPEC, STATUS, SEEN_MS_AGO, LAST_SEEN_BOOTTIME = 7, 8, 9, 10, 15


class Cache:
    """The list as it was at `read_at`. The kernel keeps an AP in it for 30 s after hearing it.

    Flushing it before each scan would be simpler, but iwd abandons its own scan when another program does so.
    """

    def __init__(self, replies: Iterable[Attributes], read_at: float) -> None:
        listed = (nested(reply.get(Attr.BSS, b"")) for reply in replies)
        # The kernel leaves out a BSSID that is all zeros.
        self._networks = [each for each in listed if len(each.get(BSSID, b"")) == ieee80211.BSSID_BYTES]
        self._read_at = read_at
        if self._networks and all(SIGNAL_UNSPEC in network for network in self._networks):
            raise RadioUnavailable("this adapter's driver gives no signal strength in dBm", "use another adapter")

    def __len__(self) -> int:
        return len(self._networks)

    def channels_in_use(self) -> frozenset[int]:
        return frozenset(map(_channel, self._networks))

    def own_channels(self) -> frozenset[int]:
        """That of the AP that the station has joined, if it has."""
        return frozenset(_channel(network) for network in self._networks if STATUS in network)

    def readings(self, channels: Collection[int], since: float, ended: float) -> list[Reading]:
        """What was heard after `since`. An AP overheard from another channel has a new time and an old level."""
        names: dict[bytes, str] = {}
        latest: dict[bytes, tuple[float, Attributes]] = {}
        for network in self._networks:
            if _channel(network) not in channels or number(network.get(CAPABILITY, b"")) & ieee80211.AD_HOC_CAPABILITY:
                continue
            heard = self._heard_at(network)
            for bssid, name in ieee80211.networks(network[BSSID], network.get(ELEMENTS, b"")):
                # A hidden AP that someone has probed is listed twice, once with its name. That may end in _nomap.
                if name and (bssid not in names or heard >= since):
                    names[bssid] = name
                if SIGNAL_MBM in network and heard >= latest.get(bssid, (since,))[0]:
                    latest[bssid] = heard, network
        return [
            Reading(
                bssid.hex(":"),
                number(network[SIGNAL_MBM], signed=True) / 100,
                _channel(network),
                names.get(bssid),
                round(max(ended - heard, 0.0), 3),
            )
            for bssid, (heard, network) in latest.items()
        ]

    def _heard_at(self, network: Attributes) -> float:
        # The age in milliseconds can be wrong after an active scan, but it is all that rtw88, rtw89 and ath11k give.
        if LAST_SEEN_BOOTTIME in network:
            return number(network[LAST_SEEN_BOOTTIME]) / 1e9
        return self._read_at - number(network.get(SEEN_MS_AGO, b"")) / 1000


def _channel(network: Attributes) -> int:
    return number(network.get(FREQUENCY, b""))
