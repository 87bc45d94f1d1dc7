"""Radio time per fix, beside `iw scan`. It needs the lab's simulated radios:

tests/lab/run.sh -- /opt/wifiloc/bin/python benchmarks/radio.py
"""

import re
import subprocess
import tempfile
import time
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

from measuring import ENVIRONMENT, WIFILOC, Table

from wifiloc.agent.client.blocking import Client

ROOMS = {
    "kitchen": (-45, -58, -67, -74, -63, -85),
    "office": (-70, -42, -56, -60, -82, -66),
    "bedroom": (-84, -73, -48, -44, -72, -47),
}
SPAN_S = 620  # long enough to hold two of the daemon's periodic sweeps
ROOM_S = 20


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True, env=ENVIRONMENT).stdout


def stand_in(room):
    for ap, dbm in enumerate(ROOMS[room], 1):
        output("lab-rssi", str(ap), str(dbm))


@contextmanager
def radio_time():
    """Afterwards the list holds each scan's seconds, from the kernel's own events."""
    spans = []
    with tempfile.TemporaryFile("w+") as log:
        with subprocess.Popen(["iw", "event", "-t"], stdout=log) as events:
            time.sleep(0.5)
            yield spans
            time.sleep(0.1)
            events.terminate()
        log.seek(0)
        pairs = re.findall(r"([\d.]+): wlan0 .*scan started\n([\d.]+): wlan0 .*scan finished", log.read())
    spans += [float(end) - float(start) for start, end in pairs]


def iw_scan(freqs, *mode):
    with radio_time() as spans:
        for _ in range(5):
            output("iw", "dev", "wlan0", "scan", "freq", *freqs, *mode)
    return sum(spans) / len(spans)


def per_fix(socket, rooms):
    fixes = 0
    with Client(socket) as client, radio_time() as spans:
        positions = iter(client)
        next(positions)  # the latest, from before
        began = moved = time.monotonic()
        while (now := time.monotonic()) - began < SPAN_S:
            fixes += next(positions).state == "fix"
            if now - moved > ROOM_S:
                stand_in(next(rooms))
                moved = now
    return sum(spans) / fixes, sum(spans) / SPAN_S


def main():
    table = Table()
    listed = re.findall(r"\* (\d+)(?:\.0)? MHz \[\d+\] \((?!disabled)", output("iw", "phy", "phy0", "info"))
    freqs = [freq for freq in listed if 2400 < int(freq) < 5930]
    active = iw_scan(freqs)
    table.add("iw", f"{len(freqs)} channels of 2.4 and 5 GHz, active", f"{active:.2f} s")
    table.add("iw", "the same, passive", f"{iw_scan(freqs, 'passive'):.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "socket")
        wifiloc = [WIFILOC, "--site", folder, "--socket", socket]
        for room in ROOMS:
            stand_in(room)
            output(*wifiloc, "survey", "--cell", room, "--scans", "4")
        with subprocess.Popen([*wifiloc, "daemon"], env=ENVIRONMENT, stderr=subprocess.DEVNULL) as daemon:
            time.sleep(30)  # past its first sweep
            for name, rooms in (("walking", ROOMS), ("at rest", ["office"])):
                seconds, share = per_fix(socket, cycle(rooms))
                table.add("wifiloc", f"{name}: radio time per fix, sweeps included", f"{seconds:.2f} s")
                table.add("wifiloc", f"{name}: share of the time spent scanning", f"{share:.0%}")
                table.require("wifiloc", f"{name}: against iw's active scan", seconds / active, "<=", 0.33)
            memory = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{daemon.pid}/status").read_text())[1]
            table.add("wifiloc", "the daemon's peak memory", f"{int(memory) * 1024 / 1e6:.0f} MB")
            daemon.terminate()
    raise SystemExit(table.missed)


if __name__ == "__main__":
    main()
