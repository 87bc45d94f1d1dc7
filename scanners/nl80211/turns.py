"""Taking turns on the radio with the network manager, which always goes first.

A scan takes the radio off its channel, so one that overlaps a join loses the handshake, and the AP drops the station.
mac80211 does not prevent that. And wpa_supplicant and iwd put off their own work until any scan has ended.
"""

from __future__ import annotations

import asyncio
import errno
import math
import os
import struct
from contextlib import suppress

from wifiloc.scanners import ieee80211
from wifiloc.scanners.base import RadioUnavailable
from wifiloc.scanners.live import LONGEST_PIECE_S, SUSPEND_S, now, slept
from wifiloc.scanners.nl80211.events import LEAST_CHANNEL_S, LEAST_PASSIVE_CHANNEL_S, KernelScan, Watcher
from wifiloc.scanners.nl80211.link import read_link
from wifiloc.scanners.nl80211.netlink import Command, Netlink, number_list
from wifiloc.scanners.nl80211.radio import ACCESS_POINT, Interface

# A manager waits for one request at most, so each must end within 1.5 s. A connected radio keeps returning to its
# own channel, and takes 0.3 s for each other one. Short requests also stay within the time limits of brcmfmac and ath.
CHANNELS_AT_ONCE, FEW_CHANNELS = 10, 5
# A manager that is asked for scans faster than a slow radio makes them leaves no gap. After this long a wait, an
# overdue sweep asks the moment that the radio is free, and for more channels.
STARVED_S, MOST_CHANNELS = 10.0, 16
# An AP is also heard, but fainter, from nearby channels. brcmfmac lets that level replace the true one, and cfg80211
# marks an old level as new. So channels of 2.4 GHz in one request are this far apart: 1, 6, 11, then 2, 7, 12.
APART_MHZ = 25
GAP_S = 0.1  # after any scan: a manager that is waiting takes the radio within this
SETTLE_S = 2.0  # after a step of a join, a resume or a new MAC address: the next step, or DHCP, comes within this
LONGEST_JOIN_S = 20.0  # a station without keys for longer is waiting for its user
TURN_WAIT_S = 1.0  # then the caller may have something better to do
BLIP_S = 1.0  # NetworkManager takes the link down for less, to change its MAC address
ATTEMPTS = 4  # firmware refuses or aborts a scan now and then; this many in a row is a fault
RETRY_S = 0.5  # also, the kernel aborts a scan before it marks the radio as blocked, down or gone
STUCK_S = 60.0  # no scan takes this long
SCAN_WHILE_AP = 1 << 2  # a scan flag
BUSY = (errno.EBUSY, errno.EAGAIN)  # brcmfmac says the second
UNSUPPORTED = (errno.EINVAL, errno.EOPNOTSUPP)


class ChannelsRefused(Exception):
    def __init__(self, code: int) -> None:
        self.code = code


class _Failed(Exception):
    """A scan went wrong, and the next may not."""


def next_request(channels: list[int], most: int) -> list[int]:
    """The first channel, and those after it that can go with it. 6 GHz goes alone, since it is never probed."""
    chosen: list[int] = []
    for freq in channels:
        near = freq <= ieee80211.LAST_2_GHZ_MHZ and any(abs(freq - other) < APART_MHZ for other in chosen)
        if not near and ieee80211.is_6_ghz(freq) == ieee80211.is_6_ghz(channels[0]):
            chosen.append(freq)
    return chosen[:most]


class Turns:
    def __init__(self, netlink: Netlink, station: Interface, watcher: Watcher, *, active: bool, sets_dwell: bool):
        self._netlink, self._station, self._watcher = netlink, station, watcher
        self._active, self._sets_dwell = active, sets_dwell
        self._began, self._slept = now(), slept()
        self._held_until = self._last_wait = -math.inf
        self._busy_since = math.inf  # since when every attempt has found the radio busy

    @property
    def starved(self) -> bool:
        """Never while disconnected: the manager's scans then lead to a join."""
        return now() - self._busy_since > STARVED_S and self._station.connected

    async def scan(self, channels: list[int], *, insist: bool) -> KernelScan | None:
        """Our own scan, or None if the radio is another's for now. Raises ChannelsRefused or RadioUnavailable."""
        for _ in range(ATTEMPTS):
            try:
                return await self._attempt(channels) if await self._await_turn(insist=insist) else None
            except _Failed as failure:
                reason = str(failure)
                await asyncio.sleep(RETRY_S)
        raise self._station.obstacle() or RadioUnavailable(reason, "if this goes on, see `sudo dmesg`")

    async def _await_turn(self, *, insist: bool) -> bool:
        watcher, give_up = self._watcher, now() + TURN_WAIT_S
        await self._sit_out_a_blip()
        while now() < give_up:
            if slept() - self._slept > SUSPEND_S:
                self._slept, self._held_until = slept(), now() + SETTLE_S
            if watcher.running:
                await self._wait_while_busy()
                return insist and not watcher.running and now() > watcher.link_changed + LONGEST_JOIN_S
            if (wait := self._free_at() - now()) > 0:
                await asyncio.sleep(min(wait, TURN_WAIT_S))
                continue
            link = await read_link(self._netlink, self._station)
            if link.joining and now() - max(watcher.link_changed, self._began) < LONGEST_JOIN_S:
                self._held_until = now() + SETTLE_S
            elif not watcher.running and now() >= self._free_at():  # events may have come with the reply
                return True
        return False

    def _free_at(self) -> float:
        return max(self._held_until, self._watcher.link_changed + SETTLE_S, self._watcher.last_ended + GAP_S)

    async def _sit_out_a_blip(self) -> None:
        give_up = now() + BLIP_S
        while obstacle := self._station.obstacle():
            if now() > give_up:
                raise obstacle
            await asyncio.sleep(GAP_S)
            self._held_until = now() + SETTLE_S

    async def _wait_while_busy(self) -> None:
        began = now()
        self._busy_since = min(self._busy_since, began) if began - self._last_wait < STUCK_S / 2 else began
        self._last_wait = began
        await self._watcher.until(lambda: self._watcher.last_ended >= began, TURN_WAIT_S)
        if now() - max(self._busy_since, self._watcher.last_ended) > STUCK_S:
            raise self._stuck(f"{self._station.name} has been busy for {STUCK_S:.0f} s")

    async def _attempt(self, channels: list[int]) -> KernelScan | None:
        name, asked = self._station.name, now()
        # iwlwifi refuses to probe on most 6 GHz channels, and rtw89 neither probes nor listens there.
        probes = self._active and not ieee80211.is_6_ghz(channels[0])
        try:
            await self._trigger(channels, probes=probes)
        except OSError as error:
            if error.errno in BUSY:
                await self._wait_while_busy()
                return None
            if error.errno in UNSUPPORTED:
                raise ChannelsRefused(error.errno) from None
            if error.errno == errno.ETIMEDOUT:
                raise
            raise _Failed(f"{name} cannot scan ({os.strerror(error.errno or 0)})") from None
        self._busy_since = math.inf
        scan = await self._await_end(asked)
        if scan is None:
            return None
        if scan.aborted:
            raise _Failed(f"scans on {name} keep being aborted")
        scan = scan._replace(started=asked, not_before=asked)
        if scan.too_quick(LEAST_CHANNEL_S if probes else LEAST_PASSIVE_CHANNEL_S):
            raise _Failed(f"the driver of {name} answers without scanning")
        return scan

    async def _trigger(self, channels: list[int], *, probes: bool) -> None:
        request: dict[str, object] = {"scan_frequencies": number_list(channels)}
        if probes:
            request["scan_ssids"] = [""]  # the wildcard; with no list the radio sends nothing
        elif self._sets_dwell:
            # Left alone, rtw88 and rtw89 listen for 45 ms, and ath11k for 30 ms on 6 GHz. rtw88 needs both attributes.
            request["measurement_duration"] = struct.pack("H", ieee80211.DWELL_MS)
            request["measurement_duration_mandatory"] = b""
        if self._station.kind == ACCESS_POINT:
            request["scan_flags"] = SCAN_WHILE_AP
        await self._netlink.request(Command.TRIGGER_SCAN, ifindex=self._station.ifindex, **request)

    async def _await_end(self, asked: float) -> KernelScan | None:
        """None if the scan had to make way for a join."""
        watcher = self._watcher

        def ended() -> bool:
            return watcher.last is not None and watcher.last.started >= asked

        try:
            in_time = await watcher.until(lambda: ended() or watcher.link_changed >= asked, LONGEST_PIECE_S)
        finally:
            if not ended():  # also when cancelled
                with suppress(OSError):
                    await self._netlink.request(Command.ABORT_SCAN, ifindex=self._station.ifindex)
        if not in_time:
            raise self._stuck(f"a scan on {self._station.name} did not end within {LONGEST_PIECE_S:.0f} s")
        return None if watcher.link_changed >= asked else watcher.last

    def _stuck(self, reason: str) -> RadioUnavailable:
        fix = "if this goes on, its firmware is stuck; reload the driver or reboot"
        return self._station.obstacle() or RadioUnavailable(reason, fix)
