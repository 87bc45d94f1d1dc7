"""How far checks mend a map after 3 of the simulated building's 14 APs were moved and 2 replaced.

Usage: python benchmarks/retraining.py
"""

import math
import random
from statistics import fmean

from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from wifiloc.positioning.dataset.superseded import without_outdated
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.model.training import fit_model
from wifiloc.scanners.simulated import Building, Device, Spot

METHODS = ("radiomap", "svr", "knn")
CHECKED_CELLS = (3, 6, 32)
BUILDINGS = 5
TESTED_SPOTS = 150


def mean_errors(survey, tests):
    errors = []
    for method in METHODS:
        model = fit_model(survey, method, estimate=False).model
        answers = [(spot, model.locate(scan)) for spot, scan in tests]
        errors.append(fmean(math.dist(spot[:2], ((one.guess or one).x, (one.guess or one).y)) for spot, one in answers))
    return errors


def one_building(seed):
    building, chance = Building(seed), random.Random(seed)
    old, grid, aps = list(building.survey()), building.grid(3), building.aps
    spots = [Spot(chance.uniform(1, 23), chance.uniform(1, 11)) for _ in range(TESTED_SPOTS)]
    rows = {"Before the change": mean_errors(Survey.from_scans(old), [(spot, building.scan(spot)) for spot in spots])}
    moved = [ap._replace(x=(ap.x + 12) % 24, y=12 - ap.y) for ap in aps[:3]]
    building.aps = [*moved, building.new_ap(100), building.new_ap(101), *aps[5:]]
    tests = [(spot, building.scan(spot)) for spot in spots]
    rows["After it"] = mean_errors(Survey.from_scans(old), tests)
    for count in CHECKED_CELLS:
        checks = [
            replace(scan, cell=str(number + 1), visit_kind="check")
            for number in chance.sample(range(len(grid)), count)
            for scan in building.scans(grid[number], 5, Device("another", gain=-4))
        ]
        survey = Survey.from_scans(old + checks)
        rows[f"{count} cells checked, scans merely added"] = mean_errors(survey, tests)
        rows[f"{count} cells checked and learned"] = mean_errors(without_outdated(survey).survey, tests)
    return rows


if __name__ == "__main__":
    with threadpool_limits(1):
        runs = [one_building(seed) for seed in range(BUILDINGS)]
    print(f"| Mean error, m | {' | '.join(METHODS)} |\n|{' --- |' * (len(METHODS) + 1)}")
    for label in runs[0]:
        means = (f"{fmean(errors):.2f}" for errors in zip(*(rows[label] for rows in runs), strict=True))
        print(f"| {label} | {' | '.join(means)} |")
