"""Nothing that a stranger's AP sends, or that a driver makes of it, may end the daemon."""

import random
import struct
from contextlib import suppress

import pytest

from wifiloc.agent import protocol
from wifiloc.positioning.scan import Scan
from wifiloc.scanners import RadioUnavailable
from wifiloc.scanners.beacons import Beacons, tuning
from wifiloc.scanners.live import Piece, joined
from wifiloc.scanners.nl80211.netlink import Attr, Command, Message, nested
from wifiloc.scanners.nl80211.results import Cache

from .fake_kernel import beacon_frame, multiple_bssid, pack

ROUNDS = 4000
CHANNELS = frozenset({2412, 2437, 5180})
ELEMENTS = (
    b"\0\4home\3\1\6" + multiple_bssid([b"guest", b"", b"x" * 32]),
    b"\0\xff" + b"\xfe" * 255,  # a name of 255 bytes, each of which takes four letters
    b"\0\0\3\0" + bytes([71, 0, 71, 1, 255]),
)


def mutated(chance, data):
    data = bytearray(data)
    for _ in range(chance.randrange(4)):
        at = chance.randrange(len(data) + 1)
        edge = bytes([chance.choice([0, 1, 4, 0x7F, 0x80, 0xFF])])
        data[at : at + chance.choice([0, 1, 1, 1, 4, 999])] = chance.choice([edge, chance.randbytes(1), b"", edge * 9])
    return bytes(data)


def survives_the_socket(readings):
    """The number of readings, once a client has checked them."""
    scan = joined([Piece(0, 1, CHANNELS, readings)])
    assert protocol.decode_message(protocol.line(protocol.Sweep(scan))).scan == scan
    assert len(Scan.from_dict(scan.to_dict()).aps) == len(scan.aps)
    return len(scan.aps)


@pytest.mark.usefixtures("kernel")
def test_netlink_replies_and_their_elements():
    chance, heard = random.Random(1), 0
    for _ in range(ROUNDS):
        network = {1: b"123456", 2: 2412, 5: 1, 6: mutated(chance, chance.choice(ELEMENTS)), 7: -5000, 10: 5, 15: 10**8}
        network.pop(chance.randrange(20), None)
        body = pack({Attr.BSS: mutated(chance, pack(network))})
        message = Message.parse(
            struct.pack("I12xB3x", 20 + len(body), Command.NEW_SCAN_RESULTS) + mutated(chance, body)
        )
        with suppress(RadioUnavailable):  # for a driver without dBm
            heard += survives_the_socket(Cache([message.attributes], 1).readings(CHANNELS, 0, 1))
    assert heard > ROUNDS / 10


@pytest.mark.usefixtures("kernel")
def test_radiotap_headers_and_beacons():
    chance, heard = random.Random(2), 0
    for _ in range(ROUNDS):
        frame, beacons = beacon_frame(), Beacons()
        frame = mutated(chance, frame[:15]) + mutated(chance, frame[15:-5] + chance.choice(ELEMENTS))
        if found := tuning(frame):
            beacons.add(frame, *found, 0.5)
        heard += survives_the_socket(beacons.readings(1))
    assert heard > ROUNDS / 10


def test_a_scanner_lives_through_garbled_lists_of_networks_and_stations(using, kernel, monkeypatch):
    async def garbled(command, **attributes):
        replies = await dump(command, **attributes)
        if command in (Command.GET_SCAN, Command.GET_STATION):
            return [nested(mutated(chance, pack(reply))) for reply in replies]
        return replies

    async def steps(scanner):
        heard = 0
        for _ in range(100):
            await scanner.link_signal()
            heard += len((await scanner.scan()).aps)
        return heard

    chance, dump = random.Random(3), kernel.dump
    monkeypatch.setattr(kernel, "dump", garbled)
    kernel.peer, kernel.keyed = 2, True
    assert using("nl80211", steps) > 50
