"""The scan loop: from the radio to the board, through every fault of the radio."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

from wifiloc.agent.daemon.board import Board
from wifiloc.agent.daemon.clients import Clients
from wifiloc.agent.daemon.clock import SUSPEND_S, Clock
from wifiloc.agent.daemon.locator import Locator
from wifiloc.agent.daemon.pace import Pace
from wifiloc.agent.settings import Settings
from wifiloc.agent.sources import own_scan
from wifiloc.positioning.model.channel_plan import ChannelPlan
from wifiloc.positioning.scan import Scan
from wifiloc.scanners.base import SCAN_DEADLINE_S, EndOfScans, RadioUnavailable, Scanner

log = logging.getLogger(__name__)

FIRST_RETRY_S = 1.0
LONGEST_RETRY_S = 15.0  # a radio that is back is in use again within this
LONGEST_WAIT_S = 20.0  # between signs of life to the watchdog
HUNG_S = SCAN_DEADLINE_S + 5  # a scanner that breaks its own deadline
UNPACED_VALID_S = 30.0  # when the next scan is up to someone else: a walk across a building


class ScanLoop:
    def __init__(
        self,
        settings: Settings,
        new_scanner: Callable[[], Scanner],
        locator: Locator,
        board: Board,
        clients: Clients,
        clock: Clock,
        alive: Callable[[], None],
    ) -> None:
        self.scanner: Scanner | None = None  # while the radio works
        self.pace = Pace(settings.interval, settings.max_interval)
        self.plan: ChannelPlan | None = None
        self.scans = 0
        self._settings, self._new_scanner, self._locator, self._board = settings, new_scanner, locator, board
        self._clients, self._clock, self._alive = clients, clock, alive
        self._wake = clients.sweep_asked
        self._slept = clock.slept()
        self._resumes = 0
        self._trouble: str | None = None
        self._retry_s = FIRST_RETRY_S

    async def run(self) -> None:
        """Until a recording ends."""
        while True:
            try:
                async with self._new_scanner() as self.scanner:
                    self._start_afresh()
                    while True:
                        await self._step(self.scanner)
            except EndOfScans:
                return
            except RadioUnavailable as error:
                self.scanner = None
                if str(error) != self._trouble:
                    log.warning("no radio: %s", error)
                self._trouble = str(error)
                self._board.post_state("no-radio", self._trouble)
            await self._wait(self._retry_s)
            self._retry_s = min(2 * self._retry_s, LONGEST_RETRY_S)

    def look_around(self) -> None:
        """Notice a resume or a new model."""
        slept = self._clock.slept()
        if resumed := slept - self._slept > SUSPEND_S:
            log.info("resumed after %.0f s", slept - self._slept)
            self._slept = slept
            self._resumes += 1
            if self._locator.track:
                self._locator.track.restart()
            if self._locator.model and not self._trouble:
                self._board.post_state("stale", "the device was suspended")
        if self._locator.refresh() or resumed:
            self._start_afresh()
            self._wake.set()
            shown = self._board.current()
            if self._locator.problem and not self._trouble:
                self._board.post_state("no-model", self._locator.problem)
            elif shown and shown.state == "no-model":
                self._board.post_state("stale", "waiting for the first scan with the new model")

    def _start_afresh(self) -> None:
        self.pace.restart()
        model, scanner = self._locator.model, self.scanner
        self.plan = None
        if model and scanner and not (scanner.paced or model.method.needs_sweeps):
            self.plan = ChannelPlan(model, scanner.offered)

    async def _step(self, scanner: Scanner) -> None:
        self._alive()
        self.look_around()
        if self._locator.model or self._clients.want_sweeps or scanner.paced or self._trouble:
            await self._scan_once(scanner)
            await self._wait(0 if scanner.paced or self._clients.want_sweeps else self.pace.pause)
        else:
            await self._wait(LONGEST_WAIT_S)  # nobody has a use for a scan

    async def _scan_once(self, scanner: Scanner) -> None:
        self._wake.clear()
        began, resumes = self._clock.now(), self._resumes
        sweep = self._clients.want_sweeps or self.pace.sweep_due(began)
        channels = None if sweep or self.plan is None else self.plan.channels
        try:
            async with asyncio.timeout(HUNG_S):
                scan = await scanner.scan(channels)
        except TimeoutError:
            raise RadioUnavailable(f"the scanner gave no answer in {HUNG_S:.0f} s") from None
        self._alive()
        self._retry_s = FIRST_RETRY_S
        if self._trouble:
            log.info("the radio is back")
            self._trouble = None
            if scan is None or self._locator.problem:
                problem = self._locator.problem
                self._board.post_state("no-model" if problem else "stale", problem or "waiting for a scan")
        self.look_around()
        if scan is None or resumes != self._resumes:
            return  # one that spans a suspend was heard somewhere else
        self.scans += 1
        scan = own_scan(scan, scanner, self._settings)
        if scanner.is_sweep(scan):
            since = self._clock.now() - (scan.duration or 0) if scanner.paced and scanner.live else began
            self._clients.send_sweep(scan, since)
        if not self._locate(scanner, scan, asked_for_sweep=channels is None, took=self._clock.now() - began):
            await self._scan_once(scanner)

    def _locate(self, scanner: Scanner, scan: Scan, *, asked_for_sweep: bool, took: float) -> bool:
        """False if it takes a sweep to tell whether the device is lost, or an AP has changed channel."""
        model, track = self._locator.model, self._locator.track
        if model is None or track is None:
            return True
        lost_an_ap = self.plan is not None and self.plan.follow(scan)
        alone = model.locate(scan)
        if not asked_for_sweep and (lost_an_ap or self.pace.just_lost(alone)):
            self.pace.doubt()
            if self.pace.sweep_due(self._clock.now()):
                return False
        tracked = track.update(scan)
        self.pace.note(self._clock.now(), tracked, alone, took if asked_for_sweep else None)
        if self.plan:
            self.plan.centre_on(tracked)
        tracked.valid_for = alone.valid_for = UNPACED_VALID_S if scanner.paced else self.pace.valid_for
        self._board.post(tracked, alone)
        return True

    async def _wait(self, seconds: float) -> None:
        """Cut short by a request for sweeps, a resume or a new model."""
        while seconds > 0 and not self._wake.is_set():
            self._alive()
            with suppress(TimeoutError):
                async with asyncio.timeout(min(seconds, LONGEST_WAIT_S)):
                    await self._wake.wait()
            seconds -= LONGEST_WAIT_S
        self._wake.clear()
        await asyncio.sleep(0)  # with no pause at all, clients still get their turn
