"""The time for one scan in process, by wifiloc or by a peer: fix.py wifiloc|forest|knn SITE_OR_SURVEY TEST."""

import json
import resource
import sys
import time
from pathlib import Path
from statistics import median

from wifiloc.positioning import load_model
from wifiloc.scanners.formats import ScanFile

PEER_SCANS = 300
ROUNDS = 3
NOT_HEARD_DBM = -105


def milliseconds(function, inputs):
    """The median over the inputs, in the quickest round."""

    def once(value):
        started = time.perf_counter()
        function(value)
        return 1000 * (time.perf_counter() - started)

    return min(median(map(once, inputs)) for _ in range(ROUNDS))


def ours(site, test):
    model = load_model(site)
    return {"fix_ms": milliseconds(model.locate, test), "track_ms": milliseconds(model.track().update, test)}


def peer(name, survey_path, test):
    """Peers get their input as a ready vector, which spares them work that wifiloc's time includes."""
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.neighbors import KNeighborsRegressor

    def levels(scans):
        return [{ap.bssid: ap.rssi - NOT_HEARD_DBM for ap in scan.aps} for scan in scans]

    survey = list(ScanFile(survey_path))
    vectors = DictVectorizer(sparse=False)
    features = vectors.fit_transform(levels(survey))
    if name == "forest":  # whereami's classifier
        estimator = RandomForestClassifier(n_estimators=100, class_weight="balanced")
        targets = [f"{scan.x} {scan.y} {scan.floor}" for scan in survey]
    else:
        estimator, targets = KNeighborsRegressor(weights="distance"), [(scan.x, scan.y) for scan in survey]
    started = time.perf_counter()
    estimator.fit(features, targets)
    return {
        "fit_s": time.perf_counter() - started,
        "fix_ms": milliseconds(estimator.predict, vectors.transform(levels(test[:PEER_SCANS]))[:, None]),
        "mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6,
    }


if __name__ == "__main__":
    who, known, scans = sys.argv[1], Path(sys.argv[2]), list(ScanFile(Path(sys.argv[3])))
    print(json.dumps(ours(known, scans) if who == "wifiloc" else peer(who, known, scans)))
