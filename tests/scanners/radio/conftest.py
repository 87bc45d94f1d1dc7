"""A stand-in for the kernel, so that the live scanners run with no radio. tests/lab tries the real one."""

import asyncio
import errno
import os
import socket
import struct
from contextlib import asynccontextmanager, contextmanager

import pytest

from wifiloc.scanners import ScannerOptions, open_scanner
from wifiloc.scanners.live import now
from wifiloc.scanners.monitor import capture
from wifiloc.scanners.monitor import scanner as monitor
from wifiloc.scanners.nl80211 import Nl80211Scanner, monitor_interface, netlink, radio
from wifiloc.scanners.nl80211.netlink import Attr, Command, Message, nested, number

WIPHY = os.getpid()  # radios are locked by number, across the whole machine


def pack(attributes):
    parts = []
    for kind, value in attributes.items():
        body = pack(value) if isinstance(value, dict) else struct.pack("q", value) if isinstance(value, int) else value
        parts.append(struct.pack("HH", len(body) + 4, kind) + body + bytes(-len(body) % 4))
    return b"".join(parts)


def beacon_frame(ap=1, dbm=-50, freq=2412, ssid=b"net", *, first_byte=0x80, flags=0, capability=1, elements=b""):
    """As a monitor interface gives it, with flags, channel and signal in its radiotap header."""
    header = struct.pack("<xxHIBxHHb", 15, 0b101010, flags, freq, 0, dbm)
    bssid = bytes([2, 0, 0, 0]) + ap.to_bytes(2)
    fixed = bytes([first_byte, 0, 0, 0]) + b"\xff" * 6 + bssid * 2 + bytes(12) + struct.pack("<H", capability)
    return header + fixed + bytes([0, len(ssid)]) + ssid + elements


class Kernel:
    def __init__(self, sys_net):
        self.air = {1: (-45, 2412), 2: (-58, 2437), 3: (-63, 5180)}  # by the last byte of the BSSID
        self.channels = [2412, 2437, 2462, 5180]
        self.privileged = self.can_monitor = True
        self.outcome = Command.NEW_SCAN_RESULTS  # of a scan; with None it never ends
        self.busy = False
        self.requests = []
        self.open = 0
        self.links = {}
        self._sys_net, self._cache, self._events, self._air = sys_net, {}, None, None
        self.add_link("wlan0", radio.STATION, flags="0x1")

    def add_link(self, name, kind, **files):
        index = max(self.links, default=0) + 1
        self.links[index] = name, kind
        self.write(name, **{"ifindex": index, "flags": "0x0", "ifalias": ""} | files)

    def write(self, name, **files):
        for file, text in files.items():
            path = self._sys_net / name / file
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{text}\n")

    def up(self):
        return {name: (self._sys_net / name / "flags").read_text() == "0x1\n" for name, _ in self.links.values()}

    def start_scan(self, channels, flags=0, seconds=0.01):
        self.busy = True
        self._announce(Command.TRIGGER_SCAN)
        if self.outcome:
            asyncio.get_running_loop().call_later(seconds, self._end_scan, channels, flags)

    def _end_scan(self, channels, flags):
        self.busy = False
        for ap, (dbm, freq) in self.air.items():
            if freq in channels:
                self._cache[ap] = {1: bytes([2, 0, 0, 0, 0, ap]), 2: freq, 7: dbm * 100, 15: int(now() * 1e9)}
        self._announce(self.outcome, {Attr.SCAN_FREQUENCIES: dict(enumerate(channels)), Attr.SCAN_FLAGS: flags})

    def _announce(self, command, attributes=None, wiphy=WIPHY):
        self._events.put_nowait(Message(command, nested(pack({Attr.WIPHY: wiphy} | (attributes or {})))))

    def subscribe(self, group):
        self._events = asyncio.Queue()

    async def events(self):
        while True:
            yield await self._events.get()

    async def request(self, command, **attributes):
        try:
            self._obey(command, attributes)
        finally:
            await asyncio.sleep(0)  # a reply comes after the events that its request caused

    def _obey(self, command, attributes):
        if not (self.privileged and attributes):
            raise OSError(errno.EINVAL if self.privileged else errno.EPERM, "refused")
        self.requests.append((command, attributes))
        if command == Command.TRIGGER_SCAN:
            if self.busy:
                raise OSError(errno.EBUSY, "busy")
            self._announce(Command.SCAN_ABORTED, wiphy=WIPHY + 1)  # another radio's
            self.start_scan([number(freq) for freq in nested(attributes["scan_frequencies"]).values()])
        elif command == Command.NEW_INTERFACE:
            self.add_link(attributes["ifname"], attributes["iftype"])
        elif command == Command.DEL_INTERFACE:
            del self.links[attributes["ifindex"]]
        elif command == Command.SET_WIPHY:
            if self.up()["wlan0"]:
                raise OSError(errno.EBUSY, "busy")
            self._air.send(beacon_frame(99, first_byte=0x40))  # a phone's probe request
            for ap, (dbm, freq) in self.air.items():
                if freq == attributes["wiphy_freq"]:
                    self._air.send(beacon_frame(ap, dbm, freq))

    async def dump(self, command, **attributes):
        if command == Command.GET_INTERFACE:
            replies = [
                {Attr.IFINDEX: index, Attr.IFNAME: name.encode(), Attr.WIPHY: WIPHY, Attr.IFTYPE: kind}
                for index, (name, kind) in self.links.items()
            ]
        elif command == Command.GET_WIPHY:
            channels = [{1: freq} for freq in self.channels] + [{1: 2484, radio.CHANNEL_DISABLED: b""}]
            replies = [{Attr.WIPHY_BANDS: {0: {1: {0: channel}}}} for channel in channels]
            replies.append({Attr.SUPPORTED_IFTYPES: {radio.MONITOR: b""} if self.can_monitor else {}})
        else:
            replies = [{Attr.BSS: network} for network in self._cache.values()]
        return [nested(pack(reply)) for reply in replies]

    @asynccontextmanager
    async def connect(self):
        self.open += 1
        try:
            yield self
        finally:
            self.open -= 1

    async def set_link(self, ifindex, state=None, **files):
        self.write(self.links[ifindex][0], **files | ({"flags": hex(state == "up")} if state else {}))

    @contextmanager
    def open_capture(self, interface):
        self._air, receiver = socket.socketpair(type=socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        with self._air, receiver:
            capture.keep_only_beacons(receiver)
            yield receiver


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    kernel = Kernel(tmp_path / "net")
    monkeypatch.setattr(radio, "SYS_NET", tmp_path / "net")
    monkeypatch.setattr(netlink, "connect", kernel.connect)
    monkeypatch.setattr(monitor_interface, "set_link", kernel.set_link)
    monkeypatch.setattr(capture, "open_capture", kernel.open_capture)
    monkeypatch.setattr(monitor, "DWELL_S", 0.002)
    monkeypatch.setattr(Nl80211Scanner, "_cut_off", set())
    return kernel


@pytest.fixture
def using(kernel):
    """Enters a scanner, and returns what `steps` makes of it; by default, one sweep."""

    def run(name, steps=lambda scanner: scanner.scan(), **options):
        async def main():
            async with open_scanner(name, ScannerOptions(**options)) as scanner:
                return await steps(scanner)

        return asyncio.run(main())

    return run


@pytest.fixture(scope="session")
def beacon():
    return beacon_frame


@pytest.fixture(scope="session")
def packed():
    return pack
