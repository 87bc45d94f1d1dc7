"""Positions as a GPS receiver would send them: on a Unix socket for geoclue, and on a loopback port for gpsd."""

from __future__ import annotations

import math
import os
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import reduce
from operator import xor

from wifiloc.agent.daemon.listener import listening_socket
from wifiloc.agent.outputs.feed import Feed
from wifiloc.agent.settings import Settings
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.position import Position

PERIOD_S = 1.0  # a receiver's usual rate; readers take a silent one for dead
LEAST_GAP_S = 0.05  # gpsd takes a second GGA with the same time stamp for a lost fix
IDLE_S = 60.0  # with no reader there is nothing to send, and a new one ends the wait
MAX_READERS = 64
SATELLITES = "03"  # there are none, but gpsd takes fewer than three for no fix; three means one without a height
MINUTE_STEPS = 100_000  # five decimals of a minute are 2 cm
UNKNOWN_RADIUS_M = 50.0  # for a method that gives none: somewhere in the building
GPSD_METRES_PER_HDOP = 19.0  # how gpsd works out `eph`
RADIUS_90_TO_95 = 1.14  # gpsd's errors hold 19 times in 20; this is the ratio for a round normal scatter
GEOCLUE_HDOPS = ((1.0, 2.0), (3.0, 5.0), (50.0, 10.0), (100.0, 20.0))  # the accuracy in metres that it reads from each
WORST_HDOP = 50.0

Hdop = Callable[[float], float]  # NMEA has no radius that both readers use, and each reads HDOP its own way


def gpsd_hdop(radius: float) -> float:
    return min(max(radius * RADIUS_90_TO_95 / GPSD_METRES_PER_HDOP, 0.01), WORST_HDOP)


def geoclue_hdop(radius: float) -> float:
    """The step that claims no more accuracy than there is."""
    return next((hdop for metres, hdop in GEOCLUE_HDOPS if radius <= metres), WORST_HDOP)


def sentences(position: Position, now: float, hdop: Hdop) -> bytes:
    """RMC and GGA. Anything but a fix in an anchored place is sent as no fix."""
    utc = time.gmtime(now)
    clock, date = f"{time.strftime('%H%M%S', utc)}.{int(now % 1 * 100):02}", time.strftime("%d%m%y", utc)
    if position.state != "fix" or position.lat is None or position.lon is None:
        return _sentence(f"GPRMC,{clock},V,,,,,,,{date},,,N") + _sentence(f"GPGGA,{clock},,,,,0,00,,,,,,,")
    spot = f"{_angle(position.lat, 2, 'NS')},{_angle(position.lon, 3, 'EW')}"
    dilution = hdop(UNKNOWN_RADIUS_M if position.radius is None else position.radius)
    return _sentence(f"GPRMC,{clock},A,{spot},,,{date},,,A") + _sentence(
        f"GPGGA,{clock},{spot},1,{SATELLITES},{dilution:.2f},,,,,,"
    )


def run(settings: Settings, feed: Feed) -> None:
    assert settings.nmea
    path = settings.nmea.socket or settings.socket.with_name(f"{settings.socket.stem}-nmea.sock")
    with ExitStack() as stack:
        listeners: dict[socket.socket, Hdop] = {}
        serving = f"serving {path}"
        if port := settings.nmea.port:
            try:
                listeners[stack.enter_context(socket.create_server(("127.0.0.1", port)))] = gpsd_hdop
            except OSError as error:
                raise WifilocError(f"port {port}: {os.strerror(error.errno or 0)}; choose another") from None
            serving += f" and tcp://127.0.0.1:{port}"
        listeners[stack.enter_context(listening_socket(path))] = geoclue_hdop
        for listener in listeners:
            listener.setblocking(False)
        readers = Readers()
        stack.callback(readers.close)
        while not feed.closed:
            unanchored = feed.surveyed and not feed.surveyed.anchored
            feed.report(f"{serving}, but with no fix until you run `wifiloc anchor`" if unanchored else serving)
            for listener in feed.wait(PERIOD_S if readers.hdops else IDLE_S, listeners):
                readers.accept(listener, listeners[listener])
            readers.send(feed.latest())
        readers.send(feed.latest())


class Readers:
    def __init__(self) -> None:
        self.hdops: dict[socket.socket, Hdop] = {}
        self._sent = -math.inf

    def accept(self, listener: socket.socket, hdop: Hdop) -> None:
        with suppress(BlockingIOError, ConnectionError):
            while True:
                reader, _ = listener.accept()
                if len(self.hdops) < MAX_READERS:
                    reader.setblocking(False)
                    self.hdops[reader] = hdop
                else:
                    reader.close()

    def send(self, position: Position) -> None:
        if not self.hdops:
            return
        time.sleep(max(self._sent + LEAST_GAP_S - time.monotonic(), 0))
        now, self._sent = time.time(), time.monotonic()
        for reader, hdop in list(self.hdops.items()):
            text = sentences(position, now, hdop)
            try:
                whole = reader.send(text) == len(text)
            except OSError:
                whole = False
            if not whole:  # it left, or stopped reading
                del self.hdops[reader]
                reader.close()

    def close(self) -> None:
        for reader in self.hdops:
            reader.close()


def _angle(degrees: float, digits: int, sides: str) -> str:
    # Rounded once, in whole steps, so that 59.999999 minutes carry into the degrees.
    whole, steps = divmod(round(abs(degrees) * 60 * MINUTE_STEPS), 60 * MINUTE_STEPS)
    return f"{whole:0{digits}}{steps / MINUTE_STEPS:08.5f},{sides[degrees < 0]}"


def _sentence(body: str) -> bytes:
    return f"${body}*{reduce(xor, body.encode()):02X}\r\n".encode()
