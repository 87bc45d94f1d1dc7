"""A scan as methods see it: fresh readings, by the survey's AP numbers."""

from __future__ import annotations

from collections.abc import Collection, Container, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wifiloc.positioning.limits import WEAKEST_RSSI_DBM
from wifiloc.positioning.scan import OPT_OUT_SUFFIX, Reading, Scan, canonical_bssid, oldest_fresh_age

UNKNOWN_FREQ = 0
BAND_MHZ = 1000  # whole gigahertz tell the bands apart
REMEMBERED_CHANNEL_SETS = 32  # a daemon uses two or three; other programs' scans can bring any number

_NUMBER, _LEVEL = np.dtype(np.intp), np.dtype(np.float32)  # numpy would look these up for each scan


class Heard(NamedTuple):
    ap: NDArray[np.intp]  # the surveyed APs that were heard, each once
    rssi: NDArray[np.float32]  # dBm
    age: Sequence[float]  # seconds before `time`; 0 where not known
    scanned: NDArray[np.bool_] | None  # for every surveyed AP, whether its channel was scanned; None if all were
    strangers: Sequence[Reading] = ()  # APs that the survey does not have
    time: float | None = None
    device: str | None = None
    lag: float = 0.0  # seconds from when the readings were heard, on average, to `time`


def time_heard(scans: Sequence[Heard]) -> float | None:
    """The instant that a position from these scans refers to: the mean time of their readings."""
    if len(scans) == 1 and not scans[0].lag:
        return scans[0].time
    times = [heard.time - heard.lag for heard in scans if heard.time is not None]
    return round(sum(times) * 1000 / len(times)) / 1000 if times else None


class ApIndex:
    """The surveyed APs, numbered from 0, and the channel that each was last heard on."""

    def __init__(self, bssids: Sequence[str], freqs: NDArray[np.int32]) -> None:
        self.bssids = bssids
        self.freqs = freqs  # MHz, or UNKNOWN_FREQ
        self.numbers = {bssid: number for number, bssid in enumerate(bssids)}
        self.allowed_nomap: Collection[str] = self.numbers  # BSSIDs and SSIDs that count though they end in `_nomap`
        self.familiar: Container[str] = ()  # APs that are not mapped, but are no sign of being elsewhere
        self._bands = {freq // BAND_MHZ for freq in freqs.tolist() if freq}
        self._scanned: dict[tuple[int, ...], NDArray[np.bool_] | None] = {}

    def __len__(self) -> int:
        return len(self.bssids)

    def covers_band(self, freq: int | None) -> bool:
        """A survey by a 2.4 GHz card says nothing about APs on 5 GHz."""
        return not (freq and self._bands) or freq // BAND_MHZ in self._bands

    def hear(self, scan: Scan) -> Heard:
        oldest, numbers = oldest_fresh_age(scan.duration), self.numbers
        aps, levels, ages, strangers = [], [], [], []
        for reading in scan.aps:
            age, rssi = reading.age or 0.0, reading.rssi
            # A caller's own Scan may hold NaN, or spell a BSSID another way.
            if age > oldest or not WEAKEST_RSSI_DBM <= rssi < 0.0:
                continue
            if (ssid := reading.ssid) and OPT_OUT_SUFFIX in ssid and self._opts_out(ssid, reading.bssid):
                continue
            if (bssid := reading.bssid) in numbers or (bssid := canonical_bssid(bssid)) in numbers:
                aps.append(numbers[bssid])
                levels.append(rssi)
                ages.append(age)
            elif bssid not in self.familiar:
                strangers.append(reading)
        return Heard(
            np.array(aps, _NUMBER),
            np.array(levels, _LEVEL),
            ages,
            self.scanned(scan.channels),
            strangers,
            scan.time,
            scan.device,
            scan.lag() if scan.duration or any(ages) else 0.0,
        )

    def _opts_out(self, ssid: str, bssid: str) -> bool:
        allowed = self.allowed_nomap
        return ssid.endswith(OPT_OUT_SUFFIX) and ssid not in allowed and canonical_bssid(bssid) not in allowed

    def scanned(self, channels: tuple[int, ...] | None) -> NDArray[np.bool_] | None:
        """Which APs a scan of these channels could have heard. Equal channels give the same array: do not change it."""
        if not channels:
            return None
        if channels not in self._scanned:
            if len(self._scanned) >= REMEMBERED_CHANNEL_SETS:
                self._scanned.clear()
            mask = np.isin(self.freqs, (UNKNOWN_FREQ, *channels))
            self._scanned[channels] = None if mask.all() else mask
        return self._scanned[channels]

    def follow(self, scan: Scan) -> None:
        """Note the APs that this scan heard on a new channel."""
        for reading in scan.aps:
            number = self.numbers.get(reading.bssid)
            if number is not None and reading.freq and reading.freq != self.freqs[number]:
                self.freqs[number] = reading.freq
                self._scanned.clear()
