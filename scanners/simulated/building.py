"""Floors of equal rooms, and what a radio hears in them."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from wifiloc.positioning.scan import Reading, Scan

BAND_2G = tuple(range(2412, 2473, 5))
BAND_5G = (*range(5180, 5321, 20), *range(5500, 5721, 20), *range(5745, 5826, 20))
USUAL_CHANNELS = (2412, 2437, 2462, 2412, 2437, 2462, 5180, 5220, 5260, 5500, 5745)
ROOM_NAMES = ("lobby", "kitchen", "library", "studio", "office", "workshop", "lounge", "store")

# Typical of offices, by the usual multi-wall path-loss model.
LEVEL_AT_1_M_DBM = -38.0
LOSS_PER_DECADE_DB = 25.0
EXTRA_LOSS_5G_DB = 6.0
WALL_LOSS_DB = 4.0
FLOOR_LOSS_DB = 14.0
FLOOR_HEIGHT_M = 3.2
SHADOWING_SD_DB = 3.5  # fixed to the place: furniture and reflections
SHADOWING_LENGTH_M = 3.0
SHADOWING_WAVES = 8
FADING_SD_DB = 2.5  # new in every scan
SENSITIVITY_DBM = -89.0  # half the beacons are heard here
SENSITIVITY_WIDTH_DB = 2.0
LOST_BEACONS = 0.06  # the share lost to collisions, however loud
INAUDIBLE_DBM = -105.0
DWELL_S = 0.11  # a passive scan waits one beacon interval on each channel
START_TIME = 1.8e9  # any Unix time would do; a fixed one keeps runs equal


class Spot(NamedTuple):
    x: float
    y: float
    floor: int = 0


class AccessPoint(NamedTuple):
    bssid: str
    ssid: str
    freq: int
    x: float
    y: float
    floor: int


class Device(NamedTuple):
    name: str = "simulated"
    gain: float = 0.0  # dB
    channels: tuple[int, ...] = BAND_2G + BAND_5G


class Building:
    """`columns` by `rows` rooms on each floor, with a wall between any two. Assign to `aps` to change the building."""

    def __init__(
        self, seed: int = 0, *, columns: int = 4, rows: int = 2, floors: int = 1, room_size: float = 6.0, aps: int = 14
    ) -> None:
        self.columns, self.rows, self.floors, self.room_size = columns, rows, floors, room_size
        self.width, self.depth = columns * room_size, rows * room_size
        self.time = START_TIME  # when the last scan ended
        self._seed = seed
        self._random = np.random.default_rng(seed)
        self.aps = tuple(self.new_ap(number) for number in range(aps))

    @property
    def aps(self) -> tuple[AccessPoint, ...]:
        return self._aps

    @aps.setter
    def aps(self, aps: Iterable[AccessPoint]) -> None:
        self._aps = tuple(aps)
        self._xy = np.array([(ap.x, ap.y) for ap in self._aps]).reshape(-1, 2)
        self._floor = np.array([ap.floor for ap in self._aps])
        self._freq = np.array([ap.freq for ap in self._aps])
        # Seeded by the AP's place, so that it keeps its pattern when other APs come and go.
        seeds = [(self._seed, abs(hash((ap.x, ap.y, ap.floor)))) for ap in self._aps]
        waves = [np.random.default_rng(seed).normal(size=(SHADOWING_WAVES, 4)) for seed in seeds]
        self._waves = np.array(waves).reshape(-1, SHADOWING_WAVES, 4)

    def new_ap(self, number: int) -> AccessPoint:
        """An AP at a random spot. Its number makes its BSSID."""
        bssid = bytes([2, 0x51, self._seed % 256, *number.to_bytes(3)]).hex(":")
        x, y = self._random.uniform(0, (self.width, self.depth)).tolist()
        freq = USUAL_CHANNELS[number % len(USUAL_CHANNELS)]
        return AccessPoint(bssid, f"net-{number}", freq, x, y, number % self.floors)

    def room_at(self, spot: Spot) -> str:
        column = min(max(int(spot.x // self.room_size), 0), self.columns - 1)
        row = min(max(int(spot.y // self.room_size), 0), self.rows - 1)
        series, name = divmod((spot.floor * self.rows + row) * self.columns + column, len(ROOM_NAMES))
        return f"{ROOM_NAMES[name]} {series + 1}" if series else ROOM_NAMES[name]

    def grid(self, spacing: float) -> list[Spot]:
        xs, ys = (np.arange(spacing / 2, size, spacing).tolist() for size in (self.width, self.depth))
        return [Spot(x, y, floor) for floor in range(self.floors) for y in ys for x in xs]

    def scan(self, spot: Spot, device: Device | None = None, channels: Collection[int] | None = None) -> Scan:
        """One unlabelled scan. It moves `time` on by its duration."""
        return next(self.scans(spot, 1, device, channels))

    def scans(
        self, spot: Spot, count: int, device: Device | None = None, channels: Collection[int] | None = None
    ) -> Iterator[Scan]:
        device = device or Device()
        covered = tuple(freq for freq in device.channels if channels is None or freq in channels)
        numbers, usual = self._levels(spot, covered)
        duration = round(DWELL_S * len(covered), 2)
        for _ in range(count):
            levels = usual + device.gain + self._random.normal(0, FADING_SD_DB, len(usual))
            chance = (1 - LOST_BEACONS) / (1 + np.exp((SENSITIVITY_DBM - levels) / SENSITIVITY_WIDTH_DB))
            heard = self._random.random(len(usual)) < chance
            aps = [
                Reading(self._aps[number].bssid, min(level, -1.0), self._aps[number].freq, self._aps[number].ssid)
                for number, level in zip(numbers[heard].tolist(), levels[heard].round().tolist(), strict=True)
            ]
            self.time += duration
            yield Scan(time=round(self.time, 3), duration=duration, device=device.name, channels=covered, aps=aps)

    def survey(self, spacing: float = 3.0, scans: int = 8, device: Device | None = None) -> Iterator[Scan]:
        """Labelled scans at every spot of a grid, in cells named from "1"."""
        for number, spot in enumerate(self.grid(spacing), 1):
            room = self.room_at(spot)
            for scan in self.scans(spot, scans, device):
                yield replace(scan, cell=str(number), room=room, x=spot.x, y=spot.y, floor=spot.floor)

    def _levels(self, spot: Spot, channels: tuple[int, ...]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """The APs in range on these channels, and their levels before fading."""
        here = np.array([spot.x, spot.y])
        floors = np.abs(self._floor - spot.floor)
        metres = np.hypot(np.hypot(*(self._xy - here).T), floors * FLOOR_HEIGHT_M)
        walls = np.abs(self._xy // self.room_size - here // self.room_size).sum(axis=1)
        levels = LEVEL_AT_1_M_DBM - LOSS_PER_DECADE_DB * np.log10(np.maximum(metres, 1))
        levels -= WALL_LOSS_DB * walls + FLOOR_LOSS_DB * floors + EXTRA_LOSS_5G_DB * (self._freq >= BAND_5G[0])
        numbers = np.flatnonzero((levels > INAUDIBLE_DBM) & np.isin(self._freq, channels))
        phases = self._waves[numbers] @ np.array([*here / SHADOWING_LENGTH_M, spot.floor, math.tau])
        shadowing = SHADOWING_SD_DB * math.sqrt(2 / SHADOWING_WAVES) * np.cos(phases).sum(axis=1)
        return numbers, levels[numbers] + shadowing
