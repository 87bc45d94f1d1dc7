"""The station's connection, as the kernel knows it. Asking costs no air time."""

from __future__ import annotations

from typing import NamedTuple

from wifiloc.scanners.nl80211.netlink import Attr, Command, Netlink, nested, number
from wifiloc.scanners.nl80211.radio import STATION, Interface

FLAGS = 17  # enum nl80211_sta_info
SIGNALS = (30, 13, 7)  # of the same, steadiest first: the mean of beacons, the mean of all frames, the last frame
AUTHORIZED, DIRECT_PEER = 1 << 1, 1 << 6  # station flags


class Link(NamedTuple):
    joining: bool = False  # it has chosen an AP, but has no keys yet
    signal: int | None = None  # dBm


async def read_link(netlink: Netlink, station: Interface) -> Link:
    """Some drivers list no AP, and old firmware of the Raspberry Pi refuses to."""
    try:
        peers = await netlink.dump(Command.GET_STATION, ifindex=station.ifindex) if station.kind == STATION else []
    except OSError:
        return Link()
    for peer in peers:
        facts = nested(peer.get(Attr.STA_INFO, b""))
        reported, flags = number(facts.get(FLAGS, b"")[:4]), number(facts.get(FLAGS, b"")[4:])
        if not flags & DIRECT_PEER:
            levels = (number(facts.get(kind, b""), signed=True) for kind in SIGNALS)
            return Link(bool(reported & ~flags & AUTHORIZED), next((dbm for dbm in levels if dbm < 0), None))
    return Link()
