"""Whether following the advice beats as many visits at random, in simulated buildings and in a real house.

python benchmarks/advice.py [HOUSE_FOLDER]

The folder has NAME.survey.jsonl.xz and NAME.test.jsonl.xz for each of HOUSES. Test scans come in stays of 25.
"""

import math
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import numpy as np
from msgspec.structs import replace

from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.model.advice import advise
from wifiloc.positioning.model.training import fit_model
from wifiloc.scanners.formats import ScanFile
from wifiloc.scanners.simulated import Building, Spot

BUILDINGS = 12
VISIT_SCANS = 4
HOUSES = "house", "house-one-router", "house-no-neighbours"
STAY_SCANS = 25
SPLITS = 10
FIRST_VISITS = 30
RANDOM_DRAWS = 3
TESTS = 300


def visit(building, spots):
    return [replace(scan, x=spot.x, y=spot.y) for spot in spots for scan in building.scans(spot, VISIT_SCANS)]


def anywhere(building, random, count):
    return [Spot(x, y) for x, y in random.uniform(0, (building.width, building.depth), (count, 2)).round(1).tolist()]


def mean_error(scans, tests):
    model = fit_model(Survey.from_scans(scans)).model
    answers = [(spot, position.guess or position) for spot, scan in tests for position in [model.locate(scan)]]
    return fmean(math.hypot(answer.x - spot.x, answer.y - spot.y) for spot, answer in answers if answer.x is not None)


def compare(seed, draws=RANDOM_DRAWS):
    """The mean error of the first survey, after visits at random, and after as many at the marks."""
    building, random = Building(seed, columns=6, rows=4, aps=30), np.random.default_rng(seed + 1000)
    first = visit(building, anywhere(building, random, FIRST_VISITS))
    tests = [(spot, building.scan(spot)) for spot in anywhere(building, random, TESTS)]
    marks, _ = advise(Survey.from_scans(first), None)
    at_random = [
        mean_error(first + visit(building, anywhere(building, random, len(marks))), tests) for _ in range(draws)
    ]
    advised = mean_error(first + visit(building, [Spot(mark.x, mark.y) for mark in marks]), tests)
    return mean_error(first, tests), fmean(at_random), advised


def rooms(folder, name):
    """The share of right rooms, as above and with all rooms revisited. Half of the test stays give the visits."""
    first, later = (list(ScanFile(folder / f"{name}.{part}.jsonl.xz")) for part in ("survey", "test"))
    stays = defaultdict(list)
    for start in range(0, len(later), STAY_SCANS):
        stays[later[start].cell].append(later[start : start + STAY_SCANS])
    trained = fit_model(Survey.from_scans(first))
    marked = [mark.cell for mark in advise(trained.survey, trained.held_out)[0]]

    def right(revisited):
        more = [scan for room in revisited for stay in stays[room][::2] for scan in stay[:VISIT_SCANS]]
        model = fit_model(Survey.from_scans(first + more)).model
        tests = [scan for own in stays.values() for stay in own[1::2] for scan in stay[::4]]
        return fmean((answer.guess or answer).room == scan.cell for scan in tests for answer in [model.locate(scan)])

    random, shares = np.random.default_rng(0), []
    for _ in range(SPLITS):
        for own in stays.values():
            random.shuffle(own)
        draws = [random.choice(list(stays), len(marked), replace=False) for _ in range(RANDOM_DRAWS)]
        shares.append((right([]), fmean(map(right, draws)), right(marked), right(stays)))
    return np.mean(shares, axis=0)


if __name__ == "__main__":
    rows = np.array([compare(seed) for seed in range(BUILDINGS)])
    print("First survey {:.2f} m; at random {:.2f} m; at the marks {:.2f} m.".format(*rows.mean(axis=0)))
    print(f"The marks win in {(rows[:, 2] < rows[:, 1]).sum()} of {len(rows)} buildings.")
    for name in HOUSES if sys.argv[1:] else ():
        shares = rooms(Path(sys.argv[1]), name)
        print("{}: first survey {:.1%} right; at random {:.1%}; at the marks {:.1%}; all {:.1%}.".format(name, *shares))
