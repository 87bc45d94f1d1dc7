import math
from statistics import fmean

import numpy as np
import pytest
from msgspec.structs import replace

from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.model.training import fit_model
from wifiloc.scanners.formats import ScanFile
from wifiloc.scanners.simulated import Spot


@pytest.fixture(scope="session")
def fit():
    return lambda scans: fit_model(Survey.from_scans(scans)).model


@pytest.fixture
def model(fit, building):
    return fit(building.survey())


@pytest.fixture(scope="session")
def real(shared):
    return lambda name: list(ScanFile(shared / f"data/{name}.jsonl.xz"))


@pytest.fixture(scope="session")
def anywhere():
    """Scans at random spots of a building, each with its true x and y."""

    def scans(building, count=200, device=None):
        points = np.random.default_rng(0).uniform(0.5, (building.width - 0.5, building.depth - 0.5), (count, 2))
        return [replace(building.scan(Spot(x, y), device), x=x, y=y) for x, y in points.tolist()]

    return scans


@pytest.fixture(scope="session")
def walk():
    """Scans on a walk between random points, at 1.2 m/s, each with its true x and y."""

    def scans(building, count=300, device=None, seconds=2.0):
        chance, start, taken = np.random.default_rng(0), building.time, []
        at = goal = np.array([1.0, 1.0])
        for number in range(count):
            while (metres := math.dist(at, goal)) < 1.2 * seconds:
                goal = chance.uniform(1, (building.width - 1, building.depth - 1))
            at = at + (goal - at) * 1.2 * seconds / metres
            x, y = at.tolist()
            taken.append(replace(building.scan(Spot(x, y), device), x=x, y=y, time=start + number * seconds))
        building.time = start + count * seconds
        return taken

    return scans


@pytest.fixture(scope="session")
def mean_error():
    """Of `locate` or of a track's `update`. An `unknown` counts by its guess."""

    def metres(locate, scans):
        answers = [(position := locate(scan)).guess or position for scan in scans]
        return fmean(math.dist((one.x, one.y), (scan.x, scan.y)) for one, scan in zip(answers, scans, strict=True))

    return metres


@pytest.fixture(scope="session")
def in_room():
    """Scans from all over one room, or from so far around its middle, labelled with the room's name alone."""

    def scans(building, number, count, device=None, reach=0.4):
        chance = np.random.default_rng([number, count])
        row, column = divmod(number, building.columns)
        points = (np.array([column, row]) + 0.5 + chance.uniform(-reach, reach, (count, 2))) * building.room_size
        spots = [Spot(x, y) for x, y in points.tolist()]
        return [replace(building.scan(spot, device), cell=building.room_at(spot)) for spot in spots]

    return scans
