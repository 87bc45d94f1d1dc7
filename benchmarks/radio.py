"""What the daemon costs the radio and the connection, and how soon it shows a move. It needs the lab's radios:

tests/lab/run.sh -- /opt/lab/bin/python benchmarks/radio.py [air] [moves] [joins]
"""

import argparse
import random
import re
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from itertools import cycle, islice
from pathlib import Path

from measuring import ENVIRONMENT, WIFILOC, Table

from wifiloc.agent.client.blocking import Client

ROOMS = {
    "kitchen": (-45, -58, -67, -74, -63, -85),
    "office": (-70, -42, -56, -60, -82, -66),
    "bedroom": (-84, -73, -48, -44, -72, -47),
}
MANAGERS = ("wpa_supplicant", "NetworkManager", "iwd")
SITE = Path(tempfile.gettempdir(), "radio-benchmark")
SOCKET = SITE / "socket"
COMMAND = (WIFILOC, "--site", SITE, "--socket", SOCKET)
SPAN_S = 1080  # long enough to hold three of the daemon's periodic sweeps
ROOM_S = 20
REST_S = (90, 110)  # the daemon has slowed down by then, and a move falls anywhere in its pause
MOVES = 12
OFFLINE_S = (1, 8)  # between leaving the network and joining it again
HOLD_S = 10  # an AP gives up on a handshake within this


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True, env=ENVIRONMENT).stdout


def succeeds(*command):
    return subprocess.run(command, capture_output=True).returncode == 0


def stand_in(room):
    for ap, dbm in enumerate(ROOMS[room], 1):
        output("lab-rssi", str(ap), str(dbm))


@contextmanager
def running(*words):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*COMMAND, *words], env=ENVIRONMENT, **quiet) as process:
        try:
            time.sleep(60)  # past the first sweep
            yield process
            assert process.poll() is None, f"`wifiloc {words[0]}` ended"
        finally:
            process.terminate()


@contextmanager
def joined(manager):
    output("lab-manager", manager, "start")
    try:
        time.sleep(30)  # for its first scan
        output("lab-manager", manager, "join")
        # Until wpa_supplicant has seen one scan end, it cuts its own short at 10 s. The lab's take 13 s.
        while not succeeds("iw", "dev", "wlan0", "scan", "freq", "2437"):
            time.sleep(1)
        yield
    finally:
        output("lab-manager", manager, "stop")
        stand_in("kitchen")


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
        scan_events = "".join(line for line in log if " scan " in line)
    pairs = re.findall(r"([\d.]+): wlan0 .*scan started\n([\d.]+): wlan0 .*scan finished", scan_events)
    spans += [float(end) - float(start) for start, end in pairs]


def iw_scan(freqs, *mode):
    with radio_time() as spans:
        for _ in range(5):
            output("iw", "dev", "wlan0", "scan", "freq", *freqs, *mode)
    return sum(spans) / len(spans)


def per_fix(rooms):
    """Seconds of radio time per fix, and the share of the time spent scanning."""
    fixes = 0
    with Client(SOCKET) as client, radio_time() as spans:
        positions = iter(client)
        next(positions)  # the latest, from before
        began = moved = time.monotonic()
        while (now := time.monotonic()) - began < SPAN_S:
            fixes += next(positions).state == "fix"
            if rooms and now - moved > ROOM_S:
                stand_in(next(rooms))
                moved = now
    return sum(spans) / fixes, sum(spans) / SPAN_S


def air(table, _):
    listed = re.findall(r"\* (\d+)(?:\.0)? MHz \[\d+\] \((?!disabled)", output("iw", "phy"))
    freqs = sorted({freq for freq in listed if 2400 < int(freq) < 5930})
    active = iw_scan(freqs)
    table.add("iw", f"{len(freqs)} channels of 2.4 and 5 GHz, active", f"{active:.2f} s")
    table.add("iw", "the same, passive", f"{iw_scan(freqs, 'passive'):.2f} s")
    with running("daemon") as daemon:
        for name, rooms in (("at rest", None), ("walking", cycle(ROOMS))):
            seconds, share = per_fix(rooms)
            table.add("wifiloc", f"{name}: radio time per fix, sweeps included", f"{seconds:.2f} s")
            table.add("wifiloc", f"{name}: share of the time spent scanning", f"{share:.1%}")
            table.require("wifiloc", f"{name}: against iw's active scan", seconds / active, "<=", 0.33)
        memory = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{daemon.pid}/status").read_text())[1]
        table.add("wifiloc", "the daemon's peak memory", f"{int(memory) * 1024 / 1e6:.0f} MB")


def seconds_to_show(room):
    with Client(SOCKET) as client:
        stand_in(room)
        began = time.monotonic()
        next(position for position in client if position.cell == room)
        return time.monotonic() - began


def moves(table, _):
    stand_in("kitchen")
    rests, delays = random.Random(0), []
    with joined("NetworkManager"), running("daemon"):
        table.add("connected", "at rest: share of the time spent scanning", f"{per_fix(None)[1]:.1%}")
        for room in islice(cycle(["office", "bedroom", "kitchen", "bedroom", "office", "kitchen"]), MOVES):
            time.sleep(rests.uniform(*REST_S))
            delays.append(seconds_to_show(room))
    table.add("connected", "seconds until each move after a rest shows", " ".join(f"{s:.1f}" for s in delays))
    table.require("connected", "the slowest", max(delays), "<=", 6)


def timed_joins(manager, count):
    """The seconds of each join that held."""
    waits, seconds = random.Random(0), []
    changes = Path("/sys/class/net/wlan0/carrier_changes")
    for _ in range(count):
        succeeds("lab-manager", manager, "leave")
        time.sleep(waits.uniform(*OFFLINE_S))
        began = time.monotonic()
        done = succeeds("lab-manager", manager, "join")
        took, before = time.monotonic() - began, changes.read_text()
        time.sleep(HOLD_S)
        if done and changes.read_text() == before and "Connected" in output("iw", "dev", "wlan0", "link"):
            seconds.append(took)
    return seconds


def joins(table, options):
    stand_in("kitchen")
    # `record` keeps the daemon sweeping, as a survey does.
    beside = {"alone": None, "daemon": ["daemon"], "survey": ["record", SITE / "sweeps.jsonl"]}
    for manager in options.manager or MANAGERS:
        with joined(manager), ExitStack() as started:
            for name, words in beside.items():
                if words:
                    started.enter_context(running(*words))
                seconds = timed_joins(manager, options.joins)
                table.require(name, f"{manager}: joins that held", len(seconds), ">=", options.joins)
                mean, slowest = statistics.fmean(seconds or [0]), max(seconds, default=0)
                table.add(name, f"{manager}: mean and slowest join", f"{mean:.1f} s, {slowest:.1f} s")
                if words is None:
                    alone = slowest
                else:
                    table.require(name, f"{manager}: seconds added to the slowest", slowest - alone, "<=", 2)
        (SITE / "sweeps.jsonl").unlink(missing_ok=True)


def main():
    parts = {part.__name__: part for part in (air, moves, joins)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; all by default")
    parser.add_argument("--manager", action="append", choices=MANAGERS)
    parser.add_argument("--joins", type=int, default=30)
    options, table = parser.parse_args(), Table()
    for room in ROOMS:
        stand_in(room)
        output(*COMMAND, "survey", "--cell", room, "--scans", "4")
    for name in options.parts or parts:
        parts[name](table, options)
    raise SystemExit(table.missed)


if __name__ == "__main__":
    main()
