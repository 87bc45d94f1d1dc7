"""The daemon's memory, its rest, and how quickly a scan reaches many clients."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from statistics import median, quantiles

from measuring import ENVIRONMENT, fastest

SETTLING_SCANS = 5000
LONG_RUN_SCANS = 100_000
CLIENTS = 200
TIMED_SCANS = 1000
REST_S = 30


@contextmanager
def daemon(case, path, *words):
    script = Path(__file__).with_name("recorded_radio.py")
    command = [sys.executable, script, case.test, "--site", case.site, "--socket", path, "daemon", *words]
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=ENVIRONMENT) as process:
        try:
            next(line for line in process.stderr if line.startswith(b"listening"))
            yield Path("/proc", str(process.pid))
        finally:
            process.terminate()


def connect(stack, path):
    client = stack.enter_context(socket.socket(socket.AF_UNIX))
    client.connect(str(path))
    return stack.enter_context(client.makefile("rb"))


def number(file, key):
    return next(int(line.split()[1]) for line in file.read_text().splitlines() if line.startswith(f"{key}:"))


def cpu_seconds(process):
    return sum(map(int, (process / "stat").read_text().rpartition(")")[2].split()[11:13])) / os.sysconf("SC_CLK_TCK")


def pace(seconds):
    return "--interval", str(seconds), "--max-interval", str(seconds)


def measure(table, case, path):
    scans = LONG_RUN_SCANS if case.name == "uji" else SETTLING_SCANS
    with daemon(case, path, *pace(0)) as process, ExitStack() as stack:
        lines, megabytes = connect(stack, path), []
        for wanted in (SETTLING_SCANS, scans):
            assert sum(1 for _ in islice(lines, wanted)) == wanted
            megabytes.append(number(process / "status", "VmRSS") * 1024 / 1e6)
    table.add(case.name, f"daemon, before and after {scans:,} scans", "{:.1f} MB, {:.1f} MB".format(*megabytes))
    if case.name == "uji":
        table.require(case.name, "daemon, MB", megabytes[1], "<=", 65)
        table.require(case.name, "daemon's growth, MB", megabytes[1] - megabytes[0], "<=", 1)
        measure_rest(table, case, path)

    with daemon(case, path, *pace(0.02)), ExitStack() as stack:
        connect(stack, path)  # it never reads
        readers = [connect(stack, path) for _ in range(CLIENTS - 1)]
        delays, began = [], time.time()
        while len(delays) < TIMED_SCANS:
            heard = json.loads(readers[0].readline()).get("time", 0)
            if heard > began:
                for reader in readers[1:]:
                    while str(heard).encode() not in reader.readline():
                        pass
                delays.append(1000 * (time.time() - heard))
        table.add(case.name, f"scan to the last of {CLIENTS} clients, median", f"{median(delays):.2f} ms")
        table.require(case.name, "the same, 99th percentile, ms", quantiles(delays, n=100)[-1], "<=", 10)


def measure_rest(table, case, path):
    with daemon(case, path) as process:
        table.add(case.name, "status, with the daemon", fastest(*case.command("--socket", path, "status")))
        cpu, written = cpu_seconds(process), number(process / "io", "write_bytes")
        time.sleep(REST_S)
        table.require(
            case.name, "daemon's CPU at its default pace, %", (cpu_seconds(process) - cpu) / REST_S * 100, "<=", 1
        )
        table.require(case.name, "bytes written meanwhile", number(process / "io", "write_bytes") - written, "<=", 0)
