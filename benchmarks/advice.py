"""Whether following the advice beats as many visits at random, in simulated buildings and in a real house.

python benchmarks/advice.py [HOUSE_FOLDER]

The folder has house.survey.jsonl.xz and house.test.jsonl.xz, whose scans come in stays of 25.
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
STAY_SCANS = 25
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


def rooms(folder, half):
    """The share of right rooms, in the same three ways. Half of the test's stays give the second visits."""
    first, later = (list(ScanFile(folder / f"house.{part}.jsonl.xz")) for part in ("survey", "test"))
    stays = defaultdict(list)
    for start in range(0, len(later), STAY_SCANS):
        stays[later[start].cell].append(later[start : start + STAY_SCANS])
    tests = [scan for own in stays.values() for stay in own[1 - half :: 2] for scan in stay[::3]]

    def right(revisited):
        more = [scan for room in revisited for stay in stays[room][half::2] for scan in stay[:VISIT_SCANS]]
        model = fit_model(Survey.from_scans(first + more)).model
        return fmean(
            (position.guess or position).room == scan.cell for scan in tests for position in [model.locate(scan)]
        )

    trained, random = fit_model(Survey.from_scans(first)), np.random.default_rng(half)
    marked = [mark.cell for mark in advise(trained.survey, trained.held_out)[0]]
    draws = [random.choice(list(stays), len(marked), replace=False) for _ in range(4 * RANDOM_DRAWS)]
    return right([]), fmean(map(right, draws)), right(marked)


if __name__ == "__main__":
    rows = np.array([compare(seed) for seed in range(BUILDINGS)])
    print("First survey {:.2f} m; at random {:.2f} m; at the marks {:.2f} m.".format(*rows.mean(axis=0)))
    print(f"The marks win in {(rows[:, 2] < rows[:, 1]).sum()} of {len(rows)} buildings.")
    for folder in sys.argv[1:]:
        shares = np.mean([rooms(Path(folder), half) for half in (0, 1)], axis=0)
        print("The house: first survey {:.1%} right; at random {:.1%}; at the marks {:.1%}.".format(*shares))
