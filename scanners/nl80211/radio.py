"""The system's Wi-Fi interfaces: what each can do, and why it cannot scan."""

from __future__ import annotations

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from wifiloc.scanners.base import RadioUnavailable
from wifiloc.scanners.nl80211.netlink import Attr, Command, Netlink, nested, number

SYS_NET = Path("/sys/class/net")
IFF_UP = 1

STATION, ACCESS_POINT, MONITOR = 2, 3, 6  # interface types
BANDS = (0, 1, 3)  # 2.4, 5 and 6 GHz
BAND_CHANNELS = 1
CHANNEL_MHZ, CHANNEL_DISABLED, CHANNEL_NO_20_MHZ = 1, 2, 16
SET_SCAN_DWELL = 1 << 5  # in the first byte of the extended features
REALTEK_NAME = re.compile(r"(rtl|r)?8[0-9][0-9x]{2}", re.IGNORECASE)  # such as 88x2bu, rtl88XXau and r8188eu


class Interface(NamedTuple):
    name: str
    ifindex: int
    wiphy: int  # the radio, which may have several interfaces
    kind: int

    @property
    def up(self) -> bool:
        return bool(int(self.read("flags") or "0", 16) & IFF_UP)

    @property
    def connected(self) -> bool:
        """Whether it carries traffic: joined to a network, or serving one."""
        return self.kind != MONITOR and self.read("carrier") == "1"

    @property
    def driver(self) -> str | None:
        link = SYS_NET / self.name / "device/driver"
        return link.resolve().name if link.exists() else None

    def read(self, name: str) -> str:
        """One of its files in sysfs. They vanish with the interface, and some cannot be read while it is down."""
        with suppress(OSError):
            for path in (SYS_NET / self.name).glob(name):
                return path.read_text().strip()
        return ""

    def obstacle(self, *, must_be_up: bool = True) -> RadioUnavailable | None:
        """What stops it from scanning, if anything does."""
        if self.read("ifindex") != str(self.ifindex):
            return RadioUnavailable(f"{self.name} is gone", "plug the adapter back in")
        if self.read("phy80211/rfkill*/hard") == "1":
            return RadioUnavailable(f"{self.name} is switched off (rfkill)", "use the Wi-Fi switch or key")
        if self.read("phy80211/rfkill*/soft") == "1":
            return RadioUnavailable(
                f"{self.name} is switched off (rfkill)",
                "run `sudo rfkill unblock wifi`; a Raspberry Pi needs its Wi-Fi country set in `sudo raspi-config`",
            )
        if must_be_up and not self.up:
            return RadioUnavailable(f"{self.name} is down", f"run `sudo ip link set {self.name} up`")
        return None


class Abilities(NamedTuple):
    channels: frozenset[int]  # in MHz, as the regulatory domain allows now
    monitor: bool
    sets_dwell: bool  # a scan may say how long to listen; older kernels refuse that of other drivers
    mac80211: bool  # the driver is built on the kernel's own 802.11 stack


def has_realtek_vendor_driver(interface: Interface, abilities: Abilities) -> bool:
    """Realtek's own drivers, as from DKMS, have the names of their chips. So have some of the kernel's."""
    return not abilities.mac80211 and REALTEK_NAME.match(interface.driver or "") is not None


async def interfaces(netlink: Netlink) -> list[Interface]:
    """Oldest first, so that the choice among equals is the same each time."""
    found = [
        Interface(
            reply[Attr.IFNAME].rstrip(b"\0").decode(errors="replace"),
            number(reply[Attr.IFINDEX]),
            number(reply[Attr.WIPHY]),
            number(reply[Attr.IFTYPE]),
        )
        for reply in await netlink.dump(Command.GET_INTERFACE)
        if Attr.IFINDEX in reply  # a Wi-Fi Direct device has no network interface
    ]
    return sorted(found, key=lambda interface: interface.ifindex)


def candidates(found: list[Interface], name: str | None) -> list[Interface]:
    """The interface that the user named, or all of them."""
    if not found:
        raise RadioUnavailable("there is no Wi-Fi interface", "plug in an adapter, or see `sudo dmesg` for its driver")
    named = [interface for interface in found if name in (None, interface.name)]
    if not named:
        others = ", ".join(interface.name for interface in found)
        raise RadioUnavailable(f"there is no Wi-Fi interface {name}", f"plug it in, or choose from {others}")
    return named


async def abilities(netlink: Netlink, wiphy: int) -> Abilities:
    channels, monitor, sets_dwell, mac80211 = set(), False, False, False
    # Only a split dump has the 6 GHz band. It comes a channel a message.
    for reply in await netlink.dump(Command.GET_WIPHY, wiphy=wiphy, split_wiphy_dump=b""):
        monitor |= MONITOR in nested(reply.get(Attr.SUPPORTED_IFTYPES, b""))
        mac80211 |= MONITOR in nested(reply.get(Attr.SOFTWARE_IFTYPES, b""))
        sets_dwell |= bool(number(reply.get(Attr.EXT_FEATURES, b"")[:1]) & SET_SCAN_DWELL)
        bands = nested(reply.get(Attr.WIPHY_BANDS, b""))
        for band in bands.keys() & BANDS:
            for channel in map(nested, nested(nested(bands[band]).get(BAND_CHANNELS, b"")).values()):
                if CHANNEL_MHZ in channel and not channel.keys() & {CHANNEL_DISABLED, CHANNEL_NO_20_MHZ}:
                    channels.add(number(channel[CHANNEL_MHZ]))
    return Abilities(frozenset(channels), monitor, sets_dwell, mac80211)


async def is_privileged(netlink: Netlink) -> bool:
    """Whether this process may scan. The kernel checks that before it finds the request to name no interface."""
    try:
        await netlink.request(Command.TRIGGER_SCAN)
    except OSError as error:
        return error.errno != errno.EPERM
    return True


@contextmanager
def explained(interface: Interface | None = None, *, must_be_up: bool = True) -> Iterator[None]:
    """Turn the kernel's refusals into their likely cause."""
    try:
        yield
    except OSError as error:
        cause = interface.obstacle(must_be_up=must_be_up) if interface else None
        name = interface.name if interface else "Wi-Fi"
        raise cause or RadioUnavailable(f"{name} cannot scan ({error.strerror})", "see `sudo dmesg`") from None
