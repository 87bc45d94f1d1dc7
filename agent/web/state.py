"""All that changes while the page is open. Pages get the whole of it, so one that reconnects has missed nothing."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.position import Position

HEARTBEAT_S = 5.0  # link.js takes a longer silence for a dropped link


class VisitProgress(Struct, kw_only=True):
    cell: Cell
    advice: str
    scanning: bool = True
    id: str | None = None  # once it has had a scan
    kept: int = 0
    target: int | None = None
    aps: int | None = None  # in the last scan
    warnings: list[str] = []
    elsewhere: str | None = None  # why it has stopped to ask which building it is in
    error: str | None = None


class Training(Struct, kw_only=True):
    running: bool = False
    error: str | None = None


class State(Struct, kw_only=True):
    site: int = 0  # grows whenever the survey, a plan or the model may have changed
    position: Position | None = None
    notice: str | None = None  # about the source of scans
    visit: VisitProgress | None = None  # the latest, until the page makes another change
    training: Training = msgspec.field(default_factory=Training)


class Live:
    def __init__(self) -> None:
        self.state = State()
        self.pages: set[asyncio.Event] = set()

    def change(self, **fields: Any) -> None:
        self.state = msgspec.structs.replace(self.state, **fields)
        for page in self.pages:
            page.set()

    def site_changed(self) -> None:
        self.change(site=self.state.site + 1)

    async def follow(self) -> AsyncGenerator[State]:
        """The state now, and after each change or heartbeat. A slow reader skips states rather than queue them."""
        self.pages.add(changed := asyncio.Event())
        try:
            while True:
                changed.clear()
                yield self.state
                with suppress(TimeoutError):
                    async with asyncio.timeout(HEARTBEAT_S):
                        await changed.wait()
        finally:
            self.pages.remove(changed)
