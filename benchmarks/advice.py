"""Whether following the advice beats as many visits at random, in simulated buildings with a patchy survey.

python benchmarks/advice.py [BUILDINGS]
"""

import math
import sys
from statistics import fmean

import numpy as np
from msgspec.structs import replace

from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.model.advice import advise
from wifiloc.positioning.model.training import fit_model
from wifiloc.scanners.simulated import Building, Spot

VISIT_SCANS = 4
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


if __name__ == "__main__":
    rows = np.array([compare(seed) for seed in range(int(sys.argv[1]) if sys.argv[1:] else 20)])
    print("First survey {:.2f} m; at random {:.2f} m; at the marks {:.2f} m.".format(*rows.mean(axis=0)))
    print(f"The marks win in {(rows[:, 2] < rows[:, 1]).sum()} of {len(rows)} buildings.")
