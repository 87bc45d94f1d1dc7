"""A stand-in for the kernel, so that the live scanners run with no radio. tests/lab tries the real one."""

import asyncio
import errno
import os
import random
import selectors
import socket
import struct
from contextlib import asynccontextmanager, contextmanager

from wifiloc.scanners import ieee80211
from wifiloc.scanners.monitor import capture
from wifiloc.scanners.nl80211 import radio
from wifiloc.scanners.nl80211.netlink import Attr, Command, Message, nested, number

from .drivers import HWSIM

WIPHY = os.getpid()  # radios are locked by number, across the whole machine
BEACON_S = 0.1024
TUNING_S = 0.003
OVERHEARD_MHZ, OVERHEARD_LOSS_DB = 10, 15
HICCUP_EVERY = 7  # requests
HANDSHAKE_S = 0.5
ASSOCIATED = 1 << 7
AUTHORIZED = 1 << 1


def pack(attributes):
    parts = []
    for kind, value in attributes.items():
        body = pack(value) if isinstance(value, dict) else struct.pack("q", value) if isinstance(value, int) else value
        parts.append(struct.pack("HH", len(body) + 4, kind) + body + bytes(-len(body) % 4))
    return b"".join(parts)


def address(ap):
    return bytes([2, 0, 0, 0]) + ap.to_bytes(2)


def beacon_frame(ap=1, dbm=-50, freq=2412, ssid=b"net", *, first_byte=0x80, flags=0, capability=1, elements=b""):
    """As a monitor interface gives it, with flags, channel and signal in its radiotap header."""
    header = struct.pack("<xxHIBxHHb", 15, 0b101010, flags, freq, 0, dbm)
    fixed = bytes([first_byte, 0, 0, 0]) + b"\xff" * 6 + address(ap) * 2 + bytes(12) + struct.pack("<H", capability)
    return header + fixed + bytes([0, len(ssid)]) + ssid + elements


def multiple_bssid(names):
    """The element by which one beacon announces more networks, numbered from 1."""
    profiles = [bytes([83, 2, 1, 0, 0, len(name)]) + name + bytes([85, 1, n]) for n, name in enumerate(names, 1)]
    body = b"\3" + b"".join(bytes([0, len(profile)]) + profile for profile in profiles)
    return bytes([71, len(body)]) + body


class SkippingClock(selectors.DefaultSelector):
    """An event loop's selector that jumps over every wait, and the `time` module that goes with it."""

    CLOCK_BOOTTIME = None
    awake, suspended = 1000.0, 0.0

    def select(self, timeout=None):
        ready = super().select(0)
        self.awake += 1e-5 if ready else timeout + 1e-5  # no turn of the loop is free
        return ready

    def monotonic(self):
        return self.awake

    def clock_gettime(self, _=None):
        return self.awake + self.suspended

    def time(self):
        return 1.8e9 + self.clock_gettime()

    def close(self):
        """It outlives each loop."""

    def new_loop(self):
        loop = asyncio.SelectorEventLoop(self)
        loop.time = self.monotonic
        return loop


class Kernel:
    def __init__(self, sys_net):
        self.clock = SkippingClock()
        self.now = self.clock.clock_gettime
        self.air = {1: (-45, 2412), 2: (-58, 2437), 3: (-63, 5180)}  # by the end of the BSSID
        self.more_networks = {}  # the names that an AP announces besides its own
        self.hidden = set()  # APs that answer no probe
        self.lost_beacons = 0.0  # the share
        self.privileged = True
        self.outcome = Command.NEW_SCAN_RESULTS  # of a scan; with None it never ends
        self.busy = False
        self.peer = self.keyed = None  # the AP that the station has chosen, and whether the handshake is over
        self.requests, self.scans = [], []  # the second has each scan's start, end and channels
        self.open = 0
        self.links = {}
        self.cache = {}
        self._sys_net, self._events, self._air, self._scanning = sys_net, None, None, None
        self._random, self._kept, self._asked = random.Random(0), {}, 0
        self.add_link("wlan0", radio.STATION, flags="0x1")
        self.load(HWSIM)

    def load(self, driver):
        self.driver, self.channels = driver, list(driver.channels)
        self.write("wlan0", **{f"drivers/{driver.name}/bind": ""}, **{"device/uevent": ""})
        link = self._sys_net / "wlan0/device/driver"
        link.unlink(missing_ok=True)
        link.symlink_to(self._sys_net / "wlan0/drivers" / driver.name)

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

    def run(self, coroutine):
        with asyncio.Runner(loop_factory=self.clock.new_loop) as runner:
            return runner.run(coroutine)

    def level(self, ap):
        """Tests replace this to add fading."""
        return self.air[ap][0]

    # The network manager

    async def idle(self):
        while self.busy:
            await asyncio.sleep(0.02)

    async def join(self, ap, *, waits=True, handshake_s=HANDSHAKE_S):
        """Whether the handshake got through, which it does not if the radio is off its channel."""
        if waits:
            await self.idle()
        self.peer, self.keyed = ap, False
        self._announce(Command.NEW_STATION if self.driver.mac80211 else Command.CONNECT, {Attr.IFINDEX: 1})
        self.write("wlan0", carrier=1)
        await asyncio.sleep(0.05)
        began = self.now()
        await asyncio.sleep(handshake_s)
        self.keyed = True
        return not self.busy and not any(end > began for _, end, _ in self.scans)

    def leave(self):
        self.peer = None
        self.write("wlan0", carrier=0)
        self._announce(Command.DISCONNECT, {Attr.IFINDEX: 1})

    # Scans

    def start_scan(self, channels, flags=0, ssids=(), dwell_ms=None, pretend=False):
        facts = {
            Attr.SCAN_FREQUENCIES: dict(enumerate(channels)),
            Attr.SCAN_FLAGS: flags,
            Attr.SCAN_SSIDS: dict(enumerate(ssids)),
        }
        self.busy, self._facts, self._began, self._asked_for = True, facts, self.now(), channels
        self._announce(Command.TRIGGER_SCAN, facts)
        if self.outcome:
            self._scanning = asyncio.ensure_future(self._scan([] if pretend else channels, ssids, dwell_ms))

    def abort_scan(self):
        if self.busy and self._scanning:
            self._scanning.cancel()
            self._end_scan(Command.SCAN_ABORTED)

    async def _scan(self, channels, ssids, dwell_ms):
        driver, heard = self.driver, {}
        for step, freq in enumerate(channels):
            if self.peer and step:
                began = self.now()
                await asyncio.sleep(driver.home_ms / 1000)
                if driver.hears_at_home and self.peer:
                    for ap, dbm, on_channel in self._listen(self.air[self.peer][1], began, ()):
                        self._store(ap, dbm, self.air[ap][1], on_channel)
            passive_ms = driver.passive_6_ghz_ms if ieee80211.is_6_ghz(freq) else driver.passive_ms
            began = self.now()
            await asyncio.sleep((dwell_ms or (driver.active_ms if ssids else passive_ms)) / 1000)
            if self.now() - self._began > driver.time_limit_s:
                return self._end_scan(Command.SCAN_ABORTED)
            for ap, dbm, on_channel in self._listen(freq, began, ssids):
                if driver.keeps_aps_s:
                    old = self._kept.get(ap, (dbm,))[0]
                    self._kept[ap] = (old + (dbm - old) / 5 * on_channel, self.now(), self.air[ap][1])
                elif not driver.off_channel_level_wins:
                    self._store(ap, dbm, self.air[ap][1], on_channel)
                elif (ap in heard and not on_channel) or (ap not in heard and len(heard) < driver.most_aps):
                    heard[ap] = dbm, self.air[ap][1]
        self._kept = {ap: kept for ap, kept in self._kept.items() if self.now() - kept[1] < driver.keeps_aps_s}
        for ap, (dbm, freq) in (heard | {ap: (round(dbm), freq) for ap, (dbm, _, freq) in self._kept.items()}).items():
            self._store(ap, dbm, freq, True)
        return self._end_scan(self.outcome)

    def _listen(self, tuned, began, ssids):
        """Each AP sends beacons at its own moments, and they come late when the channel is busy."""
        for ap, (_, freq) in self.air.items():
            if freq != tuned and (abs(freq - tuned) > OVERHEARD_MHZ or freq > ieee80211.LAST_2_GHZ_MHZ):
                continue
            first = began + TUNING_S + (ap * 0.037 + self._random.uniform(0, 0.003) - began) % BEACON_S
            answers = ap not in self.hidden and (b"" in ssids or (ssids and ap == self.peer))
            dbm = self.level(ap) - OVERHEARD_LOSS_DB * (freq != tuned)
            if (answers or first < self.now()) and dbm > -90 and self._random.random() >= self.lost_beacons:
                yield ap, dbm, freq == tuned

    def _store(self, ap, dbm, freq, on_channel):
        """As cfg80211_update_known_bss: from another channel, an AP gets a new time and keeps its level."""
        names = self.more_networks.get(ap, ())
        if not on_channel and ap in self.cache:
            dbm = self.cache[ap][0]
        self.cache[ap] = dbm, freq, self.now(), b"\0\3net" + (multiple_bssid(names) if names else b"")
        for index, name in enumerate(names if self.driver.lists_all_bssids else (), 1):
            self.cache[ap & ~7 | (ap + index) & 7] = dbm, freq, self.now(), bytes([0, len(name)]) + name

    def _end_scan(self, outcome):
        self.busy = False
        self.scans.append((self._began, self.now(), self._asked_for))
        self._announce(outcome, self._facts)

    def _trigger(self, attributes):
        driver, asked = self.driver, [number(freq) for freq in nested(attributes["scan_frequencies"]).values()]
        channels, ssids = [freq for freq in asked if freq in self.channels], attributes.get("scan_ssids", ())
        (dwell_ms,) = struct.unpack("H", attributes.get("measurement_duration", b"\0\0"))
        self._asked += 1
        hiccup = driver.hiccup if self._asked % HICCUP_EVERY == 0 else None
        link, kind = self.links[attributes["ifindex"]]
        preferred = any(map(ieee80211.is_always_scanned, asked))
        for refused, code in (
            (self.busy, errno.EBUSY),
            (not self.up()[link], errno.ENETDOWN),
            (not channels, errno.EINVAL),
            (dwell_ms and not driver.dwell, errno.EOPNOTSUPP),  # as older kernels do
            (kind == radio.ACCESS_POINT and not driver.scans_as_hotspot, errno.EOPNOTSUPP),
            (self.peer and not self.keyed and driver.busy_joining, driver.busy_joining),
            (ssids and driver.refuses_probes_on_6_ghz and not preferred, errno.EINVAL),
            (hiccup, hiccup),
        ):
            if refused:
                raise OSError(code, os.strerror(code))
        obeys = ("obeys", "obeys if mandatory") if "measurement_duration_mandatory" in attributes else ("obeys",)
        self._announce(Command.SCAN_ABORTED, wiphy=WIPHY + 1)  # another radio's
        dwell_ms *= driver.dwell in obeys
        self.start_scan(channels, 0, [ssid.encode() for ssid in ssids], dwell_ms, pretend=hiccup == 0)

    # Netlink

    def _announce(self, command, attributes=None, wiphy=WIPHY):
        if self._events:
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
            await asyncio.sleep(0.001)  # a reply comes after the events that its request caused

    def _obey(self, command, attributes):
        if not (self.privileged and attributes):
            raise OSError(errno.EINVAL if self.privileged else errno.EPERM, "refused")
        self.requests.append((command, attributes))
        if command == Command.TRIGGER_SCAN:
            self._trigger(attributes)
        elif command == Command.ABORT_SCAN:
            if not self.driver.mac80211:
                raise OSError(errno.EOPNOTSUPP, "refused")
            self.abort_scan()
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
                    names = self.more_networks.get(ap)
                    self._air.send(beacon_frame(ap, dbm, freq, elements=multiple_bssid(names) if names else b""))

    async def dump(self, command, **attributes):
        replies = {
            Command.GET_INTERFACE: self._interfaces,
            Command.GET_WIPHY: self._wiphy,
            Command.GET_STATION: self._stations,
            Command.GET_SCAN: self._networks,
        }[command]()
        packed = [nested(pack(reply)) for reply in replies]
        await asyncio.sleep(0.001)
        return packed

    def _interfaces(self):
        for index, (name, kind) in self.links.items():
            yield {Attr.IFINDEX: index, Attr.IFNAME: name.encode(), Attr.WIPHY: WIPHY, Attr.IFTYPE: kind}

    def _wiphy(self):
        for channel in [{1: freq} for freq in self.channels] + [{1: 2484, radio.CHANNEL_DISABLED: b""}]:
            yield {Attr.WIPHY_BANDS: {0: {1: {0: channel}}}}
        yield {
            Attr.SUPPORTED_IFTYPES: {radio.MONITOR: b""} if self.driver.monitor else {},
            Attr.SOFTWARE_IFTYPES: {radio.MONITOR: b""} if self.driver.mac80211 else {},
            Attr.EXT_FEATURES: b"\x20\xff" if self.driver.dwell else b"\xdf\xff",
        }

    def _stations(self):
        if self.peer and not self.driver.keeps_aps_s:
            flags = struct.pack("II", ASSOCIATED | AUTHORIZED, ASSOCIATED | AUTHORIZED * self.keyed)
            yield {Attr.STA_INFO: {17: flags, 7: struct.pack("b", round(self.level(self.peer)))}}

    def _networks(self):
        self.cache = {ap: entry for ap, entry in self.cache.items() if self.now() - entry[2] < 30}
        for ap, (dbm, freq, heard, elements) in self.cache.items():
            network = {2: freq, 7: round(dbm) * 100, 6: elements, 10: int((self.now() - heard) * 1000)}
            network |= {1: address(ap)} if ap else {}  # AP 0 stands for the BSSID that is all zeros
            network |= {15: int(heard * 1e9)} if self.driver.stamps != "age" else {}
            yield {Attr.BSS: network | ({9: 1} if ap == self.peer else {})}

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
