"""The daemon's parts, put together and run."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import closing

from wifiloc.agent import __version__
from wifiloc.agent.daemon.board import Board
from wifiloc.agent.daemon.clients import Clients
from wifiloc.agent.daemon.clock import Clock
from wifiloc.agent.daemon.locator import Locator
from wifiloc.agent.daemon.scanning import ScanLoop
from wifiloc.agent.daemon.server import Server
from wifiloc.agent.daemon.supervisor import Supervisor
from wifiloc.agent.outputs.base import Outputs
from wifiloc.agent.protocol import Hello, Status
from wifiloc.agent.settings import Settings
from wifiloc.positioning.position import Position
from wifiloc.positioning.site.folder import Site
from wifiloc.scanners.base import Scanner

HEARTBEAT_S = 2.0  # how often a state without a position is repeated, and a resume or new model looked for


class Daemon:
    def __init__(
        self,
        settings: Settings,
        scanner_name: str,
        new_scanner: Callable[[], Scanner],
        supervisor: Supervisor | None = None,
        clock: Clock | None = None,
    ) -> None:
        site = Site(settings.site)
        hello = Hello(version=__version__, scanner=scanner_name, site=str(site.folder), live=new_scanner().live)
        self._socket_path = settings.socket
        self._supervisor = supervisor or Supervisor()
        self._clock = clock or Clock()
        self._started = self._clock.now()
        self._locator = Locator(settings, live=hello.live)
        self.board = Board(self._clock)
        self.board.listeners.append(self._tell_supervisor)
        self._clients = Clients(hello, self.board, self._clock, self.status)
        self._outputs = Outputs(
            settings,
            self.board,
            self._supervisor,
            live=hello.live,
            model=lambda: self._locator.model,
            status=self.status,
        )
        self._scanning = ScanLoop(
            settings, new_scanner, self._locator, self.board, self._clients, self._clock, self._supervisor.alive
        )
        self.listening = asyncio.Event()

    async def run(self) -> None:
        """Until cancelled, or a recording ends."""
        with closing(Server(self._socket_path, self._supervisor.inherited_socket, self._clients)) as server:
            self._scanning.look_around()
            await server.start()
            self._supervisor.ready()
            self.listening.set()
            tasks = [
                asyncio.create_task(job) for job in (self._scanning.run(), self._beat(server), self._outputs.run())
            ]
            try:
                done, _ = await asyncio.wait(tasks[:2], return_when=asyncio.FIRST_COMPLETED)
                done.pop().result()
            finally:
                self._supervisor.stopping()
                server.stop_accepting()
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)
                self._locator.save()
                await self._clients.close()

    def status(self) -> Status:
        scanning, model = self._scanning, self._locator.model
        scanner = scanning.scanner
        return Status(
            uptime=round(self._clock.now() - self._started, 1),
            scans=scanning.scans,
            clients=len(self._clients.connections),
            interface=scanner.interface if scanner else None,
            notice=scanner.notice if scanner else None,
            radio_fault=scanning.trouble.reason if scanning.trouble else None,
            radio_fix=scanning.trouble.fix if scanning.trouble else None,
            channels=list(scanning.plan.channels) if scanning.plan and scanning.plan.channels else None,
            interval=round(scanning.pace.pause, 1) if model and scanner and not scanner.paced else None,
            model=model.summary.id if model else None,
            model_site=model.summary.site if model else None,
            model_refused=self._locator.refused,
            model_trained=model.summary.trained if model else None,
            health=self._locator.health(),
            outputs=self._outputs.states,
            failing_outputs=self._outputs.failing,
            position=self.board.current(),
        )

    async def _beat(self, server: Server) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_S)
            await server.keep_reachable()
            self._clients.drop_closed()
            self._scanning.look_around()
            self._locator.tend(self._clock.now())
            shown = self.board.current()
            if shown is None:
                self.board.post_state("stale", "waiting for the first scan")
            elif shown.valid_for is None:
                self.board.post_state(shown.state, shown.reason)

    def _tell_supervisor(self, position: Position, _: Position) -> None:
        # Anyone can read a unit's status, so it must not even say whether the device is at home.
        if position.valid_for:
            self._supervisor.status("locating")
        else:
            self._supervisor.status(position.state, position.reason)
