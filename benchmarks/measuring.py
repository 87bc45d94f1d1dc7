"""Running a command under measurement, and printing the results."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

WIFILOC = Path(sys.executable).with_name("wifiloc")
# As for a user: with cached bytecode and buffered output.
UNUSUAL = ("WIFILOC_", "PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED")
ENVIRONMENT = {key: value for key, value in os.environ.items() if not key.startswith(UNUSUAL)} | {
    "WIFILOC_CONFIG": os.devnull,
    "WIFILOC_SOCKET": "/nonexistent/wifiloc.sock",  # never the user's daemon
}
COLD_RUNS = 9


class Cost(NamedTuple):
    seconds: float
    mb: float  # peak resident memory

    def __str__(self):
        return f"{self.seconds:.3f} s, {self.mb:.0f} MB"


def run(*command):
    # A child's peak memory starts at its parent's, so the caller must stay small.
    with tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors, env=ENVIRONMENT)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            errors.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed: {errors.read().decode()}")
    return Cost(seconds, usage.ru_maxrss * 1024 / 1e6)


def fastest(*command):
    return min(run(*command) for _ in range(COLD_RUNS))


class Table:
    missed = 0

    def add(self, site, measure, result):
        print(f"{site:10}{measure:48}{result}", flush=True)

    def require(self, site, measure, value, relation, bound):
        met = value <= bound if relation == "<=" else value >= bound
        self.missed += not met
        self.add(site, measure, f"{value:.2f}  ({relation} {bound}: {'met' if met else 'MISSED'})")
