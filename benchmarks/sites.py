"""The sites that speed is measured on. As a script, it writes one simulated site's traces."""

import lzma
import random
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from measuring import WIFILOC

NAMES = ("home", "mannheim", "uji", "campus")
REAL = ("mannheim", "uji")
TEST_SCANS = 1000


class Case(NamedTuple):
    name: str
    site: Path
    survey: Path
    test: Path
    one_scan: Path

    def command(self, *words):
        return WIFILOC, "--site", self.site, *words


def prepare(names, data, scratch):
    cases = {}
    for name in names:
        case = Case(name, scratch / name, *(scratch / f"{name}.{part}.jsonl" for part in ("survey", "test", "one")))
        if name not in REAL:
            subprocess.run([sys.executable, __file__, name, case.survey, case.test], check=True)
        elif data and data.is_dir():
            for path in (case.survey, case.test):
                with lzma.open(data / f"{path.name}.xz") as packed, path.open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
        else:
            print(f"{name}: skipped, as no data folder was given")
            continue
        with case.test.open() as lines:
            case.one_scan.write_text(max(lines, key=len))
        cases[name] = case
    return cases


def simulate(name, survey_path, test_path):
    from msgspec.structs import replace

    from wifiloc.scanners.simulated import Building, Device, Spot

    if name == "home":
        building = Building(1, columns=3, rows=1, room_size=4, aps=12)
        survey = (
            replace(scan, cell=scan.room, room=None, x=None, y=None, floor=None) for scan in building.survey(2, 3)
        )
    else:  # 9,000 cells, 5,000 APs and 198,000 scans
        building = Building(1, columns=60, rows=30, floors=5, room_size=9, aps=5000)
        survey = building.survey(spacing=9, scans=22)
    with Path(survey_path).open("wb") as file:
        file.writelines(scan.to_json() + b"\n" for scan in survey)
    chance, other = random.Random(0), Device("other", gain=-3)
    with Path(test_path).open("wb") as file:
        for _ in range(TEST_SCANS // 10):
            spot = Spot(
                chance.uniform(0, building.width), chance.uniform(0, building.depth), chance.randrange(building.floors)
            )
            file.writelines(scan.to_json() + b"\n" for scan in building.scans(spot, 10, other))


if __name__ == "__main__":
    simulate(*sys.argv[1:])
