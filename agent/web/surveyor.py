"""Visits to cells. They belong to the server, so they carry on whatever becomes of the page that asked."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from queue import SimpleQueue

from msgspec.structs import replace

from wifiloc.agent.settings import Settings
from wifiloc.agent.sources import Source, SourceFlags, open_source
from wifiloc.agent.surveying.visit import Step, cell_in_place, set_aside, survey_cell
from wifiloc.agent.web.state import Live, VisitProgress
from wifiloc.agent.web.training import Trainer
from wifiloc.positioning.cell import Cell
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.scan import Scan
from wifiloc.positioning.site.store import Store
from wifiloc.positioning.surveying.route import instruction, next_cell
from wifiloc.positioning.surveying.second_building import SecondBuilding


class Surveyor:
    def __init__(self, settings: Settings, live: Live, trainer: Trainer, *, named_source: bool) -> None:
        """Unless the user has `named_source`, scans that are made up must not get into the survey."""
        self.task: asyncio.Task[None] | None = None
        self._settings, self._live, self._trainer, self._named_source = settings, live, trainer, named_source
        self._sweeps: _Sweeps | None = None
        self._held: tuple[Cell, list[Scan]] | None = None  # a visit that waits to hear which building it is in

    def next_cell(self, store: Store, place: str, floor: int | None) -> Cell | None:
        return next_cell(store, self._settings.device, place, floor)

    def refuse_if_busy(self) -> None:
        if self.task and (visit := self._live.state.visit):
            raise WifilocError(f"cell {visit.cell.label} is being surveyed: wait for it, or stop it")

    def start(self, cell: Cell, vouched: Sequence[Scan] = ()) -> None:
        """`vouched` are the first scans of a visit whose building the user has just named."""
        self.refuse_if_busy()
        self._live.change(visit=VisitProgress(cell=cell, advice=instruction(cell)))
        self._sweeps = _Sweeps()
        self.task = asyncio.create_task(self._visit(cell, self._sweeps, vouched))

    async def resume(self, place: str | None) -> Cell:
        """Go on with the visit that sounded like another building, in this place or, with None, where it began."""
        if not (held := self._held):
            raise WifilocError("no visit is waiting for the name of its building")
        cell = await asyncio.to_thread(cell_in_place, self._settings, held[0], place) if place else held[0]
        if held is self._held:  # another page may have answered meanwhile
            self._held = None
            self.start(cell, held[1])
        return cell

    async def stop(self) -> None:
        """What was saved stays."""
        if self.task and self._sweeps:
            self._sweeps.end()
            await asyncio.shield(self.task)
        if self._held:
            await self._set_aside()
            self._update(elsewhere=None)

    async def _set_aside(self) -> None:
        """The scans of a question that was not answered become a removed visit."""
        held, self._held = self._held, None
        if held:
            await asyncio.to_thread(set_aside, self._settings, *held)

    async def _visit(self, cell: Cell, sweeps: _Sweeps, vouched: Sequence[Scan]) -> None:
        loop, error = asyncio.get_running_loop(), None

        def warn(warning: str) -> None:
            if not sweeps.ended:
                loop.call_soon_threadsafe(self._warn, warning)

        def survey() -> None:
            if (source := sweeps.open(self._settings, warn)) is None:
                return
            if not self._named_source:
                source.refuse_made_up_daemon(self._settings.socket)
            for step in survey_cell(
                self._settings, cell, chain(vouched, sweeps), live=source.live, same_place=bool(vouched)
            ):
                loop.call_soon_threadsafe(self._note, step)

        try:
            await self._set_aside()
            await asyncio.to_thread(survey)
        except SecondBuilding as doubt:
            self._held = cell, doubt.scans
            self._update(elsewhere=str(doubt))
        except (WifilocError, OSError) as failure:
            error = str(failure)
        finally:
            sweeps.end()
            self.task = None
            self._update(scanning=False, error=error)
            self._live.site_changed()
        if self._live.state.visit and self._live.state.visit.kept:
            self._trainer.train()

    def _note(self, step: Step) -> None:
        self._update(id=step.visit, kept=step.kept, target=step.target, aps=step.aps)
        if step.warning:
            self._warn(step.warning)

    def _warn(self, warning: str) -> None:
        if (visit := self._live.state.visit) and warning not in visit.warnings:
            self._update(warnings=[*visit.warnings, warning])

    def _update(self, **fields: object) -> None:
        if visit := self._live.state.visit:
            self._live.change(visit=replace(visit, **fields))


class _Sweeps:
    """A source's scans, read by a thread of their own, so that Stop need not wait out a sweep or a silent radio."""

    def __init__(self) -> None:
        self.ended = False
        self._queue: SimpleQueue[Source | Scan | Exception | None] = SimpleQueue()

    def open(self, settings: Settings, notify: Callable[[str], None]) -> Source | None:
        threading.Thread(target=self._read, args=(settings, notify), daemon=True).start()
        return source if isinstance(source := self._next(), Source) else None

    def __iter__(self) -> Iterator[Scan]:
        while isinstance(scan := self._next(), Scan):
            yield scan

    def end(self) -> None:
        self.ended = True
        self._queue.put(None)

    def _next(self) -> Source | Scan | None:
        if isinstance(item := self._queue.get(), Exception):
            raise item
        return None if self.ended else item

    def _read(self, settings: Settings, notify: Callable[[str], None]) -> None:
        try:
            with open_source(settings, SourceFlags(), notify) as source:
                self._queue.put(source)
                for scan in source.scans:
                    if self.ended:
                        return
                    self._queue.put(scan)
            self._queue.put(None)
        except Exception as error:
            self._queue.put(error)
