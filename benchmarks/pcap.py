"""Frames a second from a capture of a busy building, beside tshark: `python benchmarks/pcap.py [FRAMES]`."""

import random
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import WIFILOC, Table, run

APS = 300
FREQS = (2412, 2437, 2462, 5180, 5260, 5500, 5745)
FRAMES_A_SECOND = 2000
# Rates, traffic map, country, RSN and HT capabilities, as most APs send.
ELEMENTS = bytes.fromhex(
    "010882848b960c121824 050400010000 0706555320010b1e 30140100000fac040100000fac040100000fac020c00 2d1a"
) + bytes(26)
TSHARK_FIELDS = ("frame.time_epoch", "wlan.bssid", "radiotap.dbm_antsignal", "radiotap.channel.freq", "wlan.ssid")


def write_capture(path, count):
    """All beacons, the worst case, from a radio with two antennas that hops every quarter of a second."""
    draw = random.Random(0)
    with path.open("wb") as file:
        file.write(struct.pack("<IHHIIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 127))
        for number in range(count):
            moment = number / FRAMES_A_SECOND
            channel = int(moment * 4) % len(FREQS)
            ap, dbm = draw.randrange(channel, APS, len(FREQS)), draw.randint(-90, -40)
            lists = 0xA000002F, 0xA0000820, 0x820
            radiotap = struct.pack("<xxH3IQBBHHb", 35, *lists, number, 0, 2, FREQS[channel], 0, dbm)
            radiotap += struct.pack("bBbB", dbm - 1, 0, dbm - 3, 1)
            bssid, ssid = b"\2\0\0\0" + ap.to_bytes(2), b"network %d" % ap
            beacon = b"\x80\0\0\0" + b"\xff" * 6 + bssid * 2 + bytes(10) + b"\x64\0\1\0" + bytes([0, len(ssid)]) + ssid
            frame = radiotap + beacon + ELEMENTS
            file.write(
                struct.pack("<4I", 1_800_000_000 + int(moment), int(moment % 1 * 1e6), *[len(frame)] * 2) + frame
            )


def main(count=200_000):
    if not shutil.which("tshark"):
        sys.exit("this needs tshark: sudo apt install tshark")
    table = Table()
    with tempfile.TemporaryDirectory() as folder:
        pcap, pcapng = Path(folder, "busy.pcap"), Path(folder, "busy.pcapng")
        write_capture(pcap, count)
        subprocess.run(["editcap", "-F", "pcapng", pcap, pcapng], check=True)
        for path in (pcap, pcapng):
            kind = path.suffix[1:]
            ours = run(WIFILOC, "--site", Path(folder, kind), "import", path, "--cell", "hall")
            fields = [word for field in TSHARK_FIELDS for word in ("-e", field)]
            theirs = run("tshark", "-n", "-r", path, "-Y", "wlan.fc.type_subtype == 8", "-T", "fields", *fields)
            table.add(kind, "wifiloc import", f"{count / ours.seconds:,.0f} frames/s ({ours})")
            table.add(kind, "tshark, printing the same fields", f"{count / theirs.seconds:,.0f} frames/s ({theirs})")
            table.require(kind, "times tshark's speed", theirs.seconds / ours.seconds, ">=", 2)
    sys.exit(table.missed)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
