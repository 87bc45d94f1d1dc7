"""Positions as a GPS receiver would send them: on a Unix socket for geoclue, and on a loopback port for gpsd."""

from __future__ import annotations

import math
import os
import socket
import time
from contextlib import ExitStack, closing, suppress
from functools import reduce
from operator import xor

from wifiloc.agent.daemon.listener import UnixListener
from wifiloc.agent.daemon.supervisor import Supervisor
from wifiloc.agent.outputs.feed import Feed, News, Surveyed
from wifiloc.agent.settings import Settings
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.position import Position

PERIOD_S = 1.0  # a receiver's usual rate; readers take a silent one for dead
LEAST_GAP_S = 0.05  # gpsd takes a second GGA with the same time stamp for a lost fix
IDLE_S = 60.0  # with no reader there is nothing to send, and a new one ends the wait
MAX_READERS = 64  # the unit's FileDescriptorStoreMax is the same
SATELLITES = "03"  # there are none, but gpsd takes fewer than three for no fix; three means one without a height
MINUTE_STEPS = 100_000  # five decimals of a minute are 2 cm
UNKNOWN_RADIUS_M = 50.0  # for a method that gives none: somewhere in the building
GPSD_METRES_PER_HDOP = 19.0  # how gpsd works out `eph`
RADIUS_90_TO_95 = 1.14  # gpsd's errors hold 19 times in 20; this is the ratio for a round normal scatter
WORST_HDOP = 50.0
GEOCLUE_3_M_HDOP, GEOCLUE_50_M_HDOP = 5.0, 10.0  # geoclue has no step between these
GEOCLUE_MIDPOINT_M = math.sqrt(3 * 50)


def gpsd_hdop(position: Position) -> float:
    """NMEA has no radius that both readers use, and each reads HDOP in its own way."""
    radius = UNKNOWN_RADIUS_M if position.radius is None else position.radius
    return min(max(radius * RADIUS_90_TO_95 / GPSD_METRES_PER_HDOP, 0.01), WORST_HDOP)


def geoclue_hdop(surveyed: Surveyed | None) -> float:
    """One step for the whole site: after a finer one, geoclue ignores every coarser position nearby."""
    coarse = surveyed and (surveyed.p90_error or 0) > GEOCLUE_MIDPOINT_M
    return GEOCLUE_50_M_HDOP if coarse else GEOCLUE_3_M_HDOP


def sentences(position: Position, now: float, hdop: float) -> bytes:
    """RMC and GGA. Anything but a fix in an anchored place is sent as no fix."""
    utc = time.gmtime(now)
    clock, date = f"{time.strftime('%H%M%S', utc)}.{int(now % 1 * 100):02}", time.strftime("%d%m%y", utc)
    if position.state != "fix" or position.lat is None or position.lon is None:
        return _sentence(f"GPRMC,{clock},V,,,,,,,{date},,,N") + _sentence(f"GPGGA,{clock},,,,,0,00,,,,,,,")
    spot = f"{_angle(position.lat, 2, 'NS')},{_angle(position.lon, 3, 'EW')}"
    return _sentence(f"GPRMC,{clock},A,{spot},,,{date},,,A") + _sentence(
        f"GPGGA,{clock},{spot},1,{SATELLITES},{hdop:.2f},,,,,,"
    )


def run(settings: Settings, feed: Feed) -> None:
    assert settings.nmea
    path = settings.nmea.socket or settings.socket.with_name(f"{settings.socket.stem}-nmea.sock")
    readers = Readers(feed.supervisor)
    with ExitStack() as stack:
        listeners, serving = [], f"serving {path}"
        if port := settings.nmea.port:
            try:
                listeners.append(stack.enter_context(socket.create_server(("127.0.0.1", port))))
            except OSError as error:
                raise WifilocError(f"port {port}: {os.strerror(error.errno or 0)}; choose another") from None
            listeners[0].setblocking(False)
            serving += f" and tcp://127.0.0.1:{port}"
        unix = stack.enter_context(closing(UnixListener(path)))
        listeners.append(unix.socket)
        while not feed.closed:
            if not unix.reachable:
                raise WifilocError(f"{path} was deleted, and will be made again")
            surveyed = feed.latest().surveyed
            unanchored = surveyed and not surveyed.anchored
            feed.report(f"{serving}, but with no fix until you run `wifiloc anchor`" if unanchored else serving)
            readers.send(feed.latest())
            for listener in feed.wait(PERIOD_S if feed.supervisor.kept else IDLE_S, listeners):
                readers.accept(listener)
        readers.send(feed.latest())
        readers.close()


class Readers:
    """The supervisor keeps their connections open: geoclue 2.7.2 spins once one closes, and 2.6 never comes back."""

    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor
        self._told_no_fix: set[socket.socket] = set()
        self._sent = -math.inf

    def accept(self, listener: socket.socket) -> None:
        with suppress(BlockingIOError, ConnectionError):
            while True:
                reader, _ = listener.accept()
                if len(self._supervisor.kept) < MAX_READERS:
                    self._supervisor.keep(reader)
                else:
                    reader.close()

    def send(self, news: News) -> None:
        if not self._supervisor.kept:
            return
        time.sleep(max(self._sent + LEAST_GAP_S - time.monotonic(), 0))
        now, self._sent = time.time(), time.monotonic()
        position = news.position
        for_geoclue = sentences(position, now, geoclue_hdop(news.surveyed))
        for_gpsd = sentences(position, now, gpsd_hdop(position))
        for reader in list(self._supervisor.kept):
            if reader.family != socket.AF_UNIX:
                self._write(reader, for_gpsd)
            else:
                # geoclue 2.6 warns of each sentence without a fix. An empty write still finds a closed reader.
                self._write(reader, b"" if position.lat is None and reader in self._told_no_fix else for_geoclue)
        self._told_no_fix = set(self._supervisor.kept) if position.lat is None else set()

    def close(self) -> None:
        """Only this process's ends: systemd's copies stay open."""
        while self._supervisor.kept:
            self._supervisor.kept.pop().close()

    def _write(self, reader: socket.socket, text: bytes) -> None:
        with suppress(OSError):
            if reader.send(text, socket.MSG_DONTWAIT) == len(text):
                return
        self._supervisor.drop(reader)  # it left, or stopped reading


def _angle(degrees: float, digits: int, sides: str) -> str:
    # Rounded once, in whole steps, so that 59.999999 minutes carry into the degrees.
    whole, steps = divmod(round(abs(degrees) * 60 * MINUTE_STEPS), 60 * MINUTE_STEPS)
    return f"{whole:0{digits}}{steps / MINUTE_STEPS:08.5f},{sides[degrees < 0]}"


def _sentence(body: str) -> bytes:
    return f"${body}*{reduce(xor, body.encode()):02X}\r\n".encode()
