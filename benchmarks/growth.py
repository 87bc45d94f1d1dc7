"""Training's time and memory on surveys that grow without bound, each also at ten times its size.

As a script, it writes one such survey: growth.py robot|passing SCANS FILE.
"""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import WIFILOC, run

SURVEYS = {"robot": (20_000, 400), "passing": (2_000, 200)}  # the usual number of scans, and the most MB for it
TENFOLD_MB = 4  # times that bound, at ten times the size
PASSING_APS = 6  # in each scan, never heard again


def measure(table):
    for name, (scans, most_mb) in SURVEYS.items():
        for count, bound in ((scans, most_mb), (10 * scans, TENFOLD_MB * most_mb)):
            with tempfile.TemporaryDirectory() as folder:
                trace, command = Path(folder, "survey.jsonl"), (WIFILOC, "--site", Path(folder, "site"))
                subprocess.run([sys.executable, __file__, name, str(count), trace], check=True)
                run(*command, "import", trace)
                cost = run(*command, "train")
            table.add(name, f"train on {count:,} scans", cost)
            table.require(name, f"train on {count:,} scans, MB", cost.mb, "<=", bound)


def simulate(name, count):
    from msgspec.structs import replace

    from wifiloc.positioning import Reading
    from wifiloc.scanners.simulated import Building, Spot

    chance, building = random.Random(0), Building(1, columns=3, rows=3, room_size=4, aps=20)
    for number in range(count):
        if name == "robot":  # each scan at its own spot
            x, y = round(chance.uniform(0, 12), 3), round(chance.uniform(0, 10), 3)
            yield replace(building.scan(Spot(x, y)), x=x, y=y)
        else:  # five rooms beside a road
            row, column = divmod(5 * number // count, 3)
            spot = Spot(4 * (column + chance.random()), 4 * (row + chance.random()))
            passing = [Reading(chance.randbytes(6).hex(":"), -80.0) for _ in range(PASSING_APS)]
            scan = building.scan(spot)
            yield replace(scan, cell=building.room_at(spot), aps=scan.aps + passing)


if __name__ == "__main__":
    with Path(sys.argv[3]).open("wb") as file:
        file.writelines(scan.to_json() + b"\n" for scan in simulate(sys.argv[1], int(sys.argv[2])))
