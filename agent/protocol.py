"""The socket's messages: JSON Lines, told apart by `type`. docs/protocol.md is their reference."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct, field

from wifiloc.positioning.health import MapHealth
from wifiloc.positioning.position import Position
from wifiloc.positioning.scan import Scan

PROTOCOL = 1
MAX_REQUEST_BYTES = 4096  # the longest request takes 25


class Hello(Struct, kw_only=True, tag="hello"):
    protocol: int = PROTOCOL
    version: str
    scanner: str
    site: str
    live: bool = True  # False while replaying or simulating

    def serves(self, site: Path) -> bool:
        return Path(self.site).resolve() == site.resolve()


class Status(Struct, kw_only=True, omit_defaults=True, tag="status"):
    uptime: float  # seconds
    scans: int
    clients: int
    interface: str | None = None
    notice: str | None = None  # how the scanner is limited, and the way to lift that
    radio_fault: str | None = None  # why there is no radio
    radio_fix: str | None = None
    channels: list[int] | None = None  # those scanned between sweeps; None if all
    interval: float | None = None  # the present pause between scans, in seconds
    model: str | None = None  # the id of the model in use
    model_site: str | None = None  # the id of the survey that it was trained on
    model_refused: str | None = None  # why the model file on disk is not the one in use
    model_trained: float | None = None  # Unix time
    health: MapHealth | None = None
    outputs: dict[str, str] = field(default_factory=dict)
    failing_outputs: list[str] = field(default_factory=list)
    position: Position | None = None


class Sweep(Struct, tag="scan"):
    scan: Scan


class Refusal(Struct, tag="error"):
    reason: str


class Request(Struct):
    type: Literal["status", "scans", "untracked"]


Message = Hello | Position | Status | Sweep | Refusal

decode_message = msgspec.json.Decoder(Message).decode
decode_request = msgspec.json.Decoder(Request).decode


def line(message: Message | Request) -> bytes:
    return msgspec.json.encode(message) + b"\n"
