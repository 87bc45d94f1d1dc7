"""Time the commands that correct a survey, at two sizes, and fail if one grows faster than the survey."""

import json
import os
import sys
import tempfile
from pathlib import Path

from measuring import WIFILOC, Table, run

VISITS = 2000, 20_000  # of one scan each, as a robot's are; the second is ten times the first
MOST_GROWTH = 15  # a quadratic command would take 100 times as long


def cpu_seconds(*command):
    before = os.times()
    run(*command)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def time_edits(folder, visits):
    trace, site = folder / f"{visits}.jsonl", folder / str(visits)
    with trace.open("w") as file:
        for number in range(visits):
            aps = [{"bssid": f"ap{ap}", "rssi": -40 - (number * ap) % 50} for ap in range(1, 11)]
            print(json.dumps({"time": number, "x": number % 200, "y": number // 200, "aps": aps}), file=file)
    numbers = [str(number) for number in range(1, visits + 1)]
    cells = WIFILOC, "--site", site, "cells"
    quietly = "--yes", "--no-train"
    run(WIFILOC, "--site", site, "import", trace)
    run(*cells, "remove", *quietly, *(f"--visit={number}" for number in numbers))
    return {
        "cells restore of every visit": cpu_seconds(*cells, "restore", "--no-train", *numbers),
        "cells rename-place": cpu_seconds(*cells, "rename-place", *quietly, "hall"),
        "import of the site": cpu_seconds(WIFILOC, "--site", folder / f"{visits}-copy", "import", site),
        "cells undo of that import": cpu_seconds(
            WIFILOC, "--site", folder / f"{visits}-copy", "cells", "undo", *quietly
        ),
        "cells erase of the place": cpu_seconds(*cells, "erase", *quietly, "--place", "hall"),
    }


def measure(table):
    with tempfile.TemporaryDirectory() as folder:
        small, large = (time_edits(Path(folder), visits) for visits in VISITS)
    for label in small:
        for visits, cost in zip(VISITS, (small[label], large[label]), strict=True):
            table.add(f"{visits:,}", label, f"{cost:.2f} s of CPU")
        table.require("", "at ten times the size, times as long", large[label] / small[label], "<=", MOST_GROWTH)


if __name__ == "__main__":
    measure(table := Table())
    sys.exit(f"{table.missed} requirements missed" if table.missed else 0)
