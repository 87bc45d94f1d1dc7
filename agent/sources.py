"""Where a command's scans come from: a file, a running daemon, or the radio itself."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from wifiloc import scanners
from wifiloc.agent.settings import Settings
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.position import Position
from wifiloc.positioning.scan import Scan, tidy
from wifiloc.scanners.base import SCAN_DEADLINE_S, EndOfScans, Scanner, ScannerOptions

if TYPE_CHECKING:
    from wifiloc.agent.client.blocking import Client

RADIO_PATIENCE_S = 20.0  # a daemon gets over an aborted scan within this; a longer outage needs the user
SILENCE_S = SCAN_DEADLINE_S + 5  # a daemon that says nothing for longer is frozen


class SourceFlags(NamedTuple):
    """What the user's flags asked for."""

    scanner: str | None = None
    interface: str | None = None
    replay: Path | None = None
    quality_scale: str | None = None
    active: bool | None = None
    speed: float = math.inf
    loop: bool = False

    @property
    def names_a_source(self) -> bool:
        """If not, a running daemon's scans will do."""
        return bool(self.replay or self.scanner or self.interface or self.active is not None)

    def scanner_name(self, settings: Settings) -> str:
        return "replay" if self.replay else self.scanner or settings.scanner or scanners.DEFAULT

    def new_scanner(self, settings: Settings) -> Scanner:
        options = ScannerOptions(
            interface=self.interface or settings.interface,
            active=settings.active if self.active is None else self.active,
            path=self.replay,
            quality_scale=self.quality_scale,
            speed=self.speed,
            loop=self.loop,
        )
        return scanners.open_scanner(self.scanner_name(settings), options)


class Source(NamedTuple):
    scans: Iterator[Scan]  # live ones are full sweeps that began after the source was opened
    name: str  # for messages
    live: bool  # it hears the real surroundings
    daemon: bool = False

    def gave_no_scans(self, that: str = "") -> WifilocError:
        return WifilocError(f"{self.name} gave no scans{that}")

    def refuse_made_up_daemon(self, socket: Path) -> None:
        """Its scans must not get into a survey by accident."""
        if self.daemon and not self.live:
            raise WifilocError(f"{self.name} is not hearing real Wi-Fi: stop it, or name it with --socket {socket}")


@contextmanager
def open_source(settings: Settings, wanted: SourceFlags, notify: Callable[[str], None]) -> Iterator[Source]:
    """A running daemon, unless the flags name a source. `notify` gets what the user should know meanwhile."""
    if wanted.replay:
        from wifiloc.scanners.formats import ReadOptions, ScanFile

        file = ScanFile(wanted.replay, ReadOptions(quality_scale=wanted.quality_scale), ids=True)
        yield Source(iter(file), str(wanted.replay), live=False)
        return
    from wifiloc.agent.client.blocking import Client, NoDaemon

    with ExitStack() as stack:
        client = None
        if not wanted.names_a_source:
            try:
                client = stack.enter_context(Client(settings.socket))
            except NoDaemon:
                client = None
        if client:
            name = f"the daemon ({client.hello.scanner})"
            yield Source(_from_daemon(client, notify), name, client.hello.live, daemon=True)
        else:
            scanner = wanted.new_scanner(settings)
            scans = stack.enter_context(_from_scanner(scanner, settings, notify))
            yield Source(scans, scanner.interface or wanted.scanner_name(settings), scanner.live)


def own_scan(scan: Scan, scanner: Scanner, settings: Settings) -> Scan:
    """A live scan carries this device's name. It is checked as a file's is, since it may be another package's."""
    tidy(scan)
    return replace(scan, device=settings.device) if scanner.live and not scan.device else scan


class _Wait:
    """For one sweep. Other programs' scans may all be partial, and a silent command would seem to hang."""

    def __init__(self, notify: Callable[[str], None]) -> None:
        self._notify, self._due = notify, time.monotonic() + SCAN_DEADLINE_S

    def goes_on(self) -> None:
        if time.monotonic() > self._due:
            self._notify("Still waiting for a scan of every channel; `wifiloc doctor` checks the radio.")
            self._due = math.inf


def _from_daemon(client: Client, notify: Callable[[str], None]) -> Iterator[Scan]:
    from wifiloc.agent.protocol import Request, Status, Sweep

    client.send(Request("scans"))
    client.send(Request("status"))
    down_since, wait = None, _Wait(notify)
    for message in client.messages(SILENCE_S if client.hello.live else math.inf):
        if isinstance(message, Sweep):
            down_since = None
            yield message.scan
            wait = _Wait(notify)
        elif isinstance(message, Position) and message.state != "no-radio":
            wait.goes_on()
        elif isinstance(message, Status) and message.notice:
            notify(message.notice)
        elif isinstance(message, Position):
            if down_since is None:
                down_since = time.monotonic()
                notify(f"Waiting for the daemon's radio: {message.reason}")
            elif time.monotonic() - down_since > RADIO_PATIENCE_S:
                raise WifilocError(f"the daemon has no radio: {message.reason}")
    if client.hello.live:
        raise WifilocError("the daemon stopped")


@contextmanager
def _from_scanner(scanner: Scanner, settings: Settings, notify: Callable[[str], None]) -> Iterator[Iterator[Scan]]:
    import asyncio

    def sweeps() -> Iterator[Scan]:
        told = None
        asked, wait = time.monotonic(), _Wait(notify)
        while True:
            if scanner.notice and scanner.notice != told:
                notify(told := scanner.notice)
            try:
                scan = runner.run(scanner.scan())
            except EndOfScans:
                return
            if scan is None or not scanner.is_sweep(scan):
                wait.goes_on()
                continue
            if not (scanner.live and scanner.paced) or time.monotonic() - (scan.duration or 0) >= asked:
                yield own_scan(scan, scanner, settings)
                wait = _Wait(notify)

    with asyncio.Runner() as runner:
        runner.run(scanner.__aenter__())
        try:
            yield sweeps()
        finally:
            runner.run(scanner.__aexit__(None, None, None))
