"""How fast each format is read: `python benchmarks/formats.py [SCANS] [FOLDER]`. FOLDER keeps the files."""

import json
import math
import random
import sys
import tempfile
import time
from pathlib import Path

from measuring import Table

from wifiloc.positioning.scan import Reading, Scan
from wifiloc.scanners.formats import ScanFile, long_csv

USUAL_SCANS, ROUNDS = 20_000, 3
APS, HEARD = 520, 20  # as in UJIIndoorLoc
BSSIDS = [f"02:00:00:00:{ap >> 8:02x}:{ap & 255:02x}" for ap in range(APS)]


def survey(count):
    draw = random.Random(0)
    for number in range(count):
        aps = [Reading(bssid, float(draw.randint(-95, -30)), 2412) for bssid in draw.sample(BSSIDS, HEARD)]
        spot = number // 20
        yield Scan(time=1.8e9 + 2 * number, device="pi", x=spot % 100 * 1.5, y=spot // 100 * 1.5, floor=0, aps=aps)


def write_trace(file, scans):
    file.writelines(scan.to_json().decode() + "\n" for scan in scans)


def write_wide(file, scans):
    print("time,x,y,floor", *BSSIDS, sep=",", file=file)
    for scan in scans:
        levels = dict.fromkeys(BSSIDS, "100") | {ap.bssid: f"{ap.rssi:.0f}" for ap in scan.aps}
        print(scan.time, scan.x, scan.y, scan.floor, ",".join(levels.values()), sep=",", file=file)


def write_find3(file, scans):
    for scan in scans:
        wifi = {ap.bssid: int(ap.rssi) for ap in scan.aps}
        print(json.dumps({"t": int(scan.time * 1000), "d": "pi", "l": f"{scan.x}", "s": {"wifi": wifi}}), file=file)


def write_mannheim(file, scans):
    for scan in scans:
        aps = ";".join(f"{ap.bssid}={ap.rssi:.0f},2.412E9,3" for ap in scan.aps)
        print(f"t={scan.time * 1000:.0f};pos={scan.x},{scan.y},0.0;id=pi;{aps}", file=file)


WRITERS = {
    "survey.jsonl": write_trace,
    "long.csv": long_csv.write,
    "wide.csv": write_wide,
    "find3.jsons": write_find3,
    "mannheim.trace": write_mannheim,
}


def main(count, folder):
    for name, write in WRITERS.items():
        with (folder / name).open("w") as text:
            write(text, survey(count))
    seconds, table = {}, Table()
    for name in list(WRITERS) * (ROUNDS if count <= USUAL_SCANS else 1):
        file, started = ScanFile(folder / name), time.process_time()
        readings = sum(len(scan.aps) for scan in file)
        seconds[file.format] = min(seconds.get(file.format, math.inf), time.process_time() - started)
        assert (file.scans, readings) == (count, count * HEARD)
    for kind, took in seconds.items():
        table.add(f"{count:,}", f"reading {kind}", f"{count / took:,.0f} scans a second")
    table.require(f"{count:,}", "long CSV, times a trace's time", seconds["long CSV"] / seconds["trace"], "<=", 3)
    return table.missed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(
            main(int(sys.argv[1]) if sys.argv[1:] else USUAL_SCANS, Path(sys.argv[2] if sys.argv[2:] else scratch))
        )
