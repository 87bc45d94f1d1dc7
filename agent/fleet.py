"""Every device on the broker, as its topics tell it. Anyone who can publish there wrote them, so nothing is trusted."""

from __future__ import annotations

import math
import re
import threading
from collections import Counter
from contextlib import suppress
from typing import Literal

import msgspec
from msgspec import Struct

from wifiloc.agent.health import DeviceHealth
from wifiloc.agent.outputs.broker import Received
from wifiloc.agent.outputs.topics import ONLINE
from wifiloc.agent.text import plain
from wifiloc.positioning.position import Position

PARTS = "availability", "health", "position"  # the topics of a device that are read
MAX_DEVICES = 10_000
MAX_TEXT_CHARS = 256  # the longest name that a survey takes
MAX_METRES = 1e8  # more than any coordinate on Earth, and less than overflows a drawing
DEVICE_ID = re.compile(r"[A-Za-z0-9_-]{1,80}")

_decode_position, _decode_health = (msgspec.json.Decoder(kind).decode for kind in (Position, DeviceHealth))


class DeviceRow(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One device as the page shows it. An offline one keeps its last place."""

    id: str
    name: str
    condition: Literal["located", "lost", "offline"]
    reason: str | None = None  # why it is lost
    place: str | None = None
    floor: int | None = None
    room: str | None = None
    x: float | None = None
    y: float | None = None
    radius: float | None = None
    version: str | None = None
    model: str | None = None
    site: str | None = None
    warning: str | None = None  # about its map or model


class _Device:
    def __init__(self, device_id: str) -> None:
        self.id = device_id
        self.parts: set[str] = set()
        self.position: Position | None = None
        self.health: DeviceHealth | None = None
        self.connected_until = -math.inf
        self._row: DeviceRow | None = None

    def take(self, part: str, message: Received, now: float) -> None:
        self._row = None
        # An empty message deletes a retained one.
        self.parts = self.parts | {part} if message.payload else self.parts - {part}
        if part == "availability":
            # A connected device's messages expire, `offline` too. Its last will does not, nor does 0.1.0's `online`.
            if message.expiry is None:
                self.connected_until = math.inf if message.payload == ONLINE.encode() else -math.inf
            else:
                self.connected_until = now + message.expiry
            return
        setattr(self, part, None)
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            setattr(self, part, (_decode_position if part == "position" else _decode_health)(message.payload))

    def row(self, now: float) -> DeviceRow:
        connected = now <= self.connected_until
        if self._row is None or connected == (self._row.condition == "offline"):
            self._row = self._new_row(connected)
        return self._row

    def _new_row(self, connected: bool) -> DeviceRow:
        position = self.position or Position(state="stale")
        health = self.health or DeviceHealth(device=self.id, version="", state=position.state)
        located = position.state == "fix"
        spot = position if located else Position(state="stale")
        drawable = all(one is not None and abs(one) <= MAX_METRES for one in (spot.x, spot.y))
        return DeviceRow(
            id=self.id,
            name=_text(health.device) or self.id,
            condition="offline" if not connected else "located" if located else "lost",
            reason=None if located or not self.position else _text(f"{position.state}: {position.reason or ''}"),
            place=spot.place and spot.place[:MAX_TEXT_CHARS],  # unescaped, since it must match the survey's
            floor=spot.floor,
            room=_text(spot.where),
            x=spot.x if drawable else None,
            y=spot.y if drawable else None,
            radius=spot.radius if spot.radius and 0 < spot.radius <= MAX_METRES else None,
            version=_text(health.version),
            model=_text(health.model),
            site=_text(health.site),
            warning=_text(health.model_refused or health.map_aged),
        )


class Fleet:
    """One thread gives it messages, and another reads its rows. Times are seconds on any one clock."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.problem: str | None = None  # why the broker cannot be read
        self.overflowed = False
        self._devices: dict[str, _Device] = {}
        self._lock = threading.Lock()

    def take(self, message: Received, now: float) -> None:
        device_id, _, part = message.topic.removeprefix(f"{self.root}/").partition("/")
        if part not in PARTS or not DEVICE_ID.fullmatch(device_id):
            return
        with self._lock:
            if device_id not in self._devices and len(self._devices) >= MAX_DEVICES:
                self.overflowed = True
                return
            device = self._devices.get(device_id) or self._devices.setdefault(device_id, _Device(device_id))
            device.take(part, message, now)
            if not device.parts:
                del self._devices[device_id]

    def reconnected(self) -> None:
        """A broker that restarted may have lost the last wills: each device must show again that it is there."""
        with self._lock:
            self.problem = None
            for device in self._devices.values():
                device.connected_until = -math.inf

    def rows(self, now: float) -> dict[str, DeviceRow]:
        with self._lock:
            return {device_id: device.row(now) for device_id, device in self._devices.items()}


def commonest_model(rows: dict[str, DeviceRow]) -> str | None:
    """Of two that are as common, the newer: an id begins with its date."""
    counts = Counter(row.model for row in rows.values() if row.model)
    return max(counts, key=lambda model: (counts[model], model), default=None)


def _text(text: str | None) -> str | None:
    return plain(text[:MAX_TEXT_CHARS]) if text else None
