"""Microseconds a scan on one thread, in a batch and one call at a time, beside scikit-learn's k-NN.

batch.py FOLDER... takes each of its cases from the first folder that has it.
"""

import sys
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from measuring import Table
from sklearn.neighbors import KNeighborsRegressor
from threadpoolctl import threadpool_limits

from wifiloc.positioning import Reading, Scan
from wifiloc.positioning.estimators import PositionRegressor, RoomClassifier
from wifiloc.scanners.arrays import read_arrays

CASES = ("house", "mannheim", "tampere", "uji")
LEAST_GAINS = {"house": 3, "mannheim": 3}  # of our batch over our loop
SCANS = 1000
PEER_CALLS = 100
ROUNDS = 5
NOT_HEARD_DBM = -105


def microseconds(runs):
    """CPU time for each scan. The runs take turns, and each counts by its quickest round."""
    best = dict.fromkeys(runs, np.inf)
    for _ in range(ROUNDS):
        for name, (run, scans) in runs.items():
            started = time.process_time()
            run()
            best[name] = min(best[name], (time.process_time() - started) / scans * 1e6)
    return best


def measure(survey_path, test_path):
    survey = read_arrays(survey_path)
    test = np.array(list(islice(cycle(read_arrays(test_path, bssids=survey.bssids).X), SCANS)))
    if np.isnan(survey.xy).any():
        ours = RoomClassifier(bssids=survey.bssids).fit(survey.X, survey.room)
        targets = np.unique(survey.room, return_inverse=True)[1]  # the search is what takes the time
    else:
        targets = np.column_stack((survey.xy, np.nan_to_num(survey.floor)))
        ours = PositionRegressor(bssids=survey.bssids).fit(survey.X, targets)
    knn = KNeighborsRegressor(weights="distance").fit(np.nan_to_num(survey.X, nan=NOT_HEARD_DBM), targets)
    filled = np.nan_to_num(test, nan=NOT_HEARD_DBM)
    scans = [
        Scan(aps=[Reading(*ap) for ap in zip(survey.bssids, row, strict=True) if ap[1] < 0]) for row in test.tolist()
    ]
    return microseconds(
        {
            "wifiloc, in a batch": (lambda: ours.predict(test), SCANS),
            "k-NN, in a batch": (lambda: knn.predict(filled), SCANS),
            "wifiloc, one at a time": (lambda: list(map(ours.model_.locate, scans)), SCANS),
            "k-NN, one at a time": (lambda: list(map(knn.predict, filled[:PEER_CALLS, None])), PEER_CALLS),
        }
    )


def main(folders):
    table = Table()
    for case in CASES:
        if not (found := [folder for folder in folders if (folder / f"{case}.survey.jsonl.xz").exists()]):
            table.add(case, "predict", "skipped, as no folder has it")
            continue
        times = measure(*(found[0] / f"{case}.{part}.jsonl.xz" for part in ("survey", "test")))
        for name, value in times.items():
            table.add(case, name, f"{value:.1f} µs a scan")
        if case in LEAST_GAINS:
            gain = times["wifiloc, one at a time"] / times["wifiloc, in a batch"]
            table.require(case, "a batch, times faster than a loop", gain, ">=", LEAST_GAINS[case])
    return table.missed


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main(list(map(Path, sys.argv[1:]))))
