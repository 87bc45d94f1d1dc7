"""The scan loop: from the radio to the board, through every fault of the radio."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from wifiloc.agent.daemon.board import Board
from wifiloc.agent.daemon.clients import Clients
from wifiloc.agent.daemon.clock import Clock
from wifiloc.agent.daemon.locator import Locator
from wifiloc.agent.daemon.motion import POLL_S, MotionSensor
from wifiloc.agent.daemon.pace import Pace
from wifiloc.agent.settings import Settings
from wifiloc.agent.sources import own_scan
from wifiloc.positioning.model.channel_plan import ChannelPlan
from wifiloc.positioning.position import Position
from wifiloc.positioning.scan import Scan
from wifiloc.scanners.base import SCAN_DEADLINE_S, EndOfScans, RadioUnavailable, Scanner
from wifiloc.scanners.live import SUSPEND_S

log = logging.getLogger(__name__)

FIRST_RETRY_S = 1.0
LONGEST_RETRY_S = 15.0  # a radio that is back is in use again within this
LONGEST_WAIT_S = 20.0  # between signs of life to the watchdog
HUNG_S = SCAN_DEADLINE_S + 5  # a scanner that breaks its own deadline
UNPACED_VALID_S = 30.0  # when the next scan is up to someone else: a walk across a building
LEAST_PIECE_S = 0.1  # a scanner that has nothing, and says so at once, must not be asked in a tight loop
LONGEST_RENEWAL_S = 60.0  # a steady link is no proof of rest, so it stands in for scans only this long


@dataclass
class _RunningSweep:
    began: float
    for_clients: bool
    longest_piece: float = 0.0  # seconds


@dataclass
class _Posted:
    tracked: Position
    alone: Position
    scan_began: float
    posted: float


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
        self.trouble: RadioUnavailable | None = None  # until it has scanned again
        self.pace = Pace(settings.interval, settings.max_interval)
        self.plan: ChannelPlan | None = None
        self.scans = 0
        self._settings, self._new_scanner, self._locator, self._board = settings, new_scanner, locator, board
        self._clients, self._clock, self._alive = clients, clock, alive
        self._wake = clients.sweep_asked
        self._slept = clock.slept()
        self._resumes = 0
        self._retry_s = FIRST_RETRY_S
        self._new_channels: tuple[int, ...] = ()  # of APs that are yet to be learned
        self._sweep: _RunningSweep | None = None
        self._posted: _Posted | None = None
        self._doubting = False  # the last scan gave no fix, and was held back until a sweep has looked further
        self._sweeps_turn = False  # so that even with no pause between scans, a sweep gets on

    async def run(self) -> None:
        """Until a recording ends."""
        while True:
            try:
                async with self._new_scanner() as self.scanner:
                    self._start_afresh()
                    await self._use(self.scanner)
            except EndOfScans:
                return
            except RadioUnavailable as error:
                self.scanner = None
                if str(error) != str(self.trouble):
                    log.warning("no radio: %s", error)
                self.trouble = RadioUnavailable(error.reason, error.fix)  # without the frames of the old scanner
                self._board.post_state("no-radio", str(error))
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
            if self._locator.model and not self.trouble:
                self._board.post_state("stale", "the device was suspended")
        if self._locator.refresh() or resumed:
            self._start_afresh()
            self._wake.set()
            shown = self._board.current()
            if self._locator.problem and not self.trouble:
                self._board.post_state("no-model", self._locator.problem)
            elif shown and shown.state == "no-model":
                self._board.post_state("stale", "waiting for the first scan with the new model")

    def _start_afresh(self) -> None:
        self.pace.restart()
        self._posted, self._doubting, self._sweeps_turn = None, False, False
        if self._sweep and not self._sweep.for_clients:
            self._sweep = None
        self._make_plan()

    def _make_plan(self) -> None:
        model, scanner = self._locator.model, self.scanner
        self.plan = None
        if model and scanner and not (scanner.paced or model.method.needs_sweeps):
            self.plan = ChannelPlan(model, scanner.offered, self._new_channels)
            if self._posted:
                self.plan.centre_on(self._posted.tracked)

    async def _use(self, scanner: Scanner) -> None:
        self._sweep = None
        watching = asyncio.create_task(self._watch_link(scanner))
        try:
            while True:
                await self._step(scanner)
                if watching.done():
                    watching.result()
        finally:
            watching.cancel()
            await asyncio.wait([watching])

    async def _step(self, scanner: Scanner) -> None:
        """One scan, one piece of a sweep, or a wait."""
        self._alive()
        self.look_around()
        self._wake.clear()
        now, wanted, pace = self._clock.now(), self._clients.want_sweeps, self.pace
        if not (self._locator.model or wanted or scanner.paced or self.trouble):
            self._sweep = None
            return await self._wait(LONGEST_WAIT_S)  # nobody has a use for a scan
        channels = self.plan.channels if self.plan else None
        if wanted and not (self._sweep and self._sweep.for_clients):
            self._sweep = None  # a sweep that began before they asked is of no use to them
        if not self._sweep and (
            wanted or scanner.paced or (pace.sweep_due(now) if channels else now >= pace.next_scan())
        ):
            self._sweep = _RunningSweep(now, wanted)
            if not scanner.paced:
                await scanner.start_sweep()
        due = pace.next_scan(sweep_first=bool(self._sweep) and (wanted or self._doubting or not pace.has_fix))
        if channels and now >= due and not (self._sweep and self._sweeps_turn and not pace.hurried):
            await self._scan_planned(scanner, channels)
        elif self._sweep:
            await self._sweep_on(scanner, self._sweep)
            self._sweeps_turn = False
        else:
            self._sweeps_turn = False
            return await self._wait(due - now)
        return await asyncio.sleep(0)  # with no pause at all, clients still get their turn

    async def _scan_planned(self, scanner: Scanner, channels: tuple[int, ...]) -> None:
        began, resumes = self._clock.now(), self._resumes
        scan = await self._take(scanner, scanner.scan(channels))
        if resumes == self._resumes:
            self.pace.scanned(self._clock.now())
            self._sweeps_turn = True
        if scan is None or not (self._locator.model and self.plan):
            return
        lost_an_ap, alone = self.plan.follow(scan), self._locator.model.locate(scan)
        if alone.state != "fix" and not (scanner.is_sweep(scan) or set(channels).issubset(scan.channels or ())):
            return  # a part of another program's scan cannot show that the device is lost
        lost = self.pace.just_lost(alone)
        if lost or lost_an_ap:
            self.pace.doubt()
        if lost and not self._doubting and self.pace.sweep_due(self._clock.now()):
            self._doubting = True
            if self._posted and self._sweep and not self._sweep.for_clients:
                self._sweep = None  # its first pieces were heard somewhere else
        else:
            self._post(scanner, scan, alone, began)

    async def _sweep_on(self, scanner: Scanner, sweep: _RunningSweep) -> None:
        began, resumes = self._clock.now(), self._resumes
        scan = await self._take(scanner, scanner.scan() if scanner.paced else scanner.continue_sweep())
        if resumes != self._resumes:
            self._sweep = None
            return
        took = self._clock.now() - began
        sweep.longest_piece = max(sweep.longest_piece, took)
        if scan is None:
            await self._wait(LEAST_PIECE_S - took)
            return
        self._sweep, self.pace.longest_scan = None, sweep.longest_piece
        if scanner.is_sweep(scan):
            overheard = scanner.paced and scanner.live
            self._clients.send_sweep(scan, self._clock.now() - (scan.duration or 0) if overheard else sweep.began)
        if self.plan:
            self.plan.follow(scan)
            self._new_channels = self.plan.channels_of_new_aps(scan) if self._settings.learn else ()
            self._make_plan()  # the radio may have other channels now
        # With a fix, the planned scans that were made meanwhile are newer than the rest of the sweep.
        has_better = self.plan and self.plan.channels and self.pace.has_fix and not self._doubting
        if self._locator.model and (sweep.for_clients or not has_better):
            self.pace.scanned(self._clock.now())
            self._post(scanner, scan, self._locator.model.locate(scan), sweep.began)
        self.pace.swept(self._clock.now())

    async def _take(self, scanner: Scanner, scanning: Awaitable[Scan | None]) -> Scan | None:
        resumes = self._resumes
        try:
            async with asyncio.timeout(HUNG_S):
                scan = await scanning
        except TimeoutError:
            raise RadioUnavailable(f"the scanner gave no answer in {HUNG_S:.0f} s") from None
        self._alive()
        self._retry_s = FIRST_RETRY_S
        if self.trouble:
            log.info("the radio is back")
            self.trouble = None
            if scan is None or self._locator.problem:
                problem = self._locator.problem
                self._board.post_state("no-model" if problem else "stale", problem or "waiting for a scan")
        self.look_around()
        if scan is None or resumes != self._resumes:
            return None  # a scan that spans a suspend was heard somewhere else
        self.scans += 1
        return own_scan(scan, scanner, self._settings)

    def _post(self, scanner: Scanner, scan: Scan, alone: Position, began: float) -> None:
        if self._locator.track is None:
            return
        model, tracked = self._locator.model, self._locator.track.update(scan)
        if self._locator.model is not model:
            self._make_plan()
        self._doubting = False
        self.pace.note(began, tracked, alone)
        if self.plan:
            self.plan.centre_on(tracked)
        tracked.valid_for = alone.valid_for = UNPACED_VALID_S if scanner.paced else self.pace.valid_for
        self._posted = _Posted(tracked, alone, began, self._clock.now())
        self._board.post(tracked, alone)

    async def _watch_link(self, scanner: Scanner) -> None:
        """Scan at once when the link's signal changes. While it does not, keep the position through a busy radio."""
        sensor = MotionSensor()
        while not scanner.paced:
            await asyncio.sleep(POLL_S)
            signal = await scanner.link_signal() if self._locator.model else None
            now, last = self._clock.now(), self._posted
            if sensor.moved(now, signal):
                self.pace.moved(now)
                self._wake.set()
            elif (
                last
                and max(sensor.steady_since, now - LONGEST_RENEWAL_S) <= last.scan_began
                and now + 2 * POLL_S > last.posted + (last.tracked.valid_for or 0)
                and self._board.current() is last.tracked
            ):
                last.posted = now
                self._board.post(last.tracked, last.alone)

    async def _wait(self, seconds: float) -> None:
        """Cut short by a request for sweeps, a resume, a new model or a move."""
        while seconds > 0 and not self._wake.is_set():
            self._alive()
            with suppress(TimeoutError):
                async with asyncio.timeout(min(seconds, LONGEST_WAIT_S)):
                    await self._wake.wait()
            seconds -= LONGEST_WAIT_S
        self._wake.clear()
