import json
import pickle

import numpy as np
import pytest
from msgspec.structs import replace
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GroupKFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_limits

from wifiloc.positioning import Reading, Scan, WifilocError, load_model
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.estimators import PositionRegressor, RoomClassifier, mean_error
from wifiloc.positioning.methods import METHODS
from wifiloc.positioning.model.training import fit_model
from wifiloc.scanners.arrays import read_arrays
from wifiloc.scanners.simulated import Building

NO_POSITIONS = {"check_regressor_multioutput", "check_regressors_train"}
NEED_DBM = {"check_classifiers_train", "check_classifiers_classes"}


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):  # BLAS's threads wait for each other when tests share the cores
        yield


@pytest.fixture(scope="module")
def scans():
    return list(Building(floors=2).survey(spacing=3.0, scans=3))


@pytest.fixture(scope="module")
def data(scans, tmp_path_factory):
    path = tmp_path_factory.mktemp("arrays") / "survey.jsonl"
    path.write_bytes(b"".join(scan.to_json() + b"\n" for scan in scans))
    return read_arrays(path)


class InDbm:
    """The checks' numbers, squeezed into the range of levels, so that a real model is fitted."""

    def _fit(self, X, *rest):
        self._range = np.nanmean(X), np.nanstd(X) + 1e-3
        return super()._fit(X, *rest)

    def _levels(self, X):
        return (-60 + 12 * (X - self._range[0]) / self._range[1]).clip(-99, -21).astype(np.float32)


class RegressorInDbm(InDbm, PositionRegressor):
    pass


class ClassifierInDbm(InDbm, RoomClassifier):
    pass


@pytest.mark.filterwarnings("ignore:.*values of X are above 0", "ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    ("estimator", "excused"),
    [
        (PositionRegressor(), NO_POSITIONS),
        (RoomClassifier(), NEED_DBM),
        (RegressorInDbm(), NO_POSITIONS),
        (ClassifierInDbm(), set()),
    ],
    ids=lambda value: type(value).__name__,
)
def test_scikit_learns_checks_pass_but_for_those_that_the_docs_list(estimator, excused):
    results = check_estimator(estimator, on_fail=None)
    assert sum(result["status"] == "passed" for result in results) > 40
    failed = {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"}
    assert {name: error for name, error in failed.items() if name not in excused} == {}


@pytest.mark.parametrize("method", METHODS)
def test_an_estimator_answers_as_import_train_and_locate_do(scans, data, method):
    bare = [
        Scan(id=str(n), x=s.x, y=s.y, floor=s.floor, aps=[Reading(a.bssid, a.rssi) for a in s.aps])
        for n, s in enumerate(scans)
    ]
    model = fit_model(Survey.from_scans(bare[::2]), method, estimate=False).model
    expected = [(spot.x, spot.y, spot.floor) for p in map(model.locate, bare[1::14]) if (spot := p.guess or p)]
    estimator = PositionRegressor(method).fit(data.X[::2], np.column_stack((data.xy, data.floor))[::2])
    assert pickle.loads(pickle.dumps(estimator)).predict(data.X[1::14]) == pytest.approx(np.array(expected), abs=0.011)


def test_rooms_are_found_in_a_pipeline(data):
    loudest = SelectKBest(lambda X, y: np.nansum(X + 100, axis=0), k=12)
    fill = SimpleImputer(strategy="constant", fill_value=-110)
    for estimator in RoomClassifier(), make_pipeline(fill, loudest, RoomClassifier()):
        assert cross_val_score(estimator, data.X, data.room, groups=data.cell, cv=GroupKFold(3)).mean() > 0.7


@pytest.mark.parametrize("filler", [100, 0, -110, -200])
def test_other_marks_for_not_heard_give_the_same_answers(data, filler):
    expected = PositionRegressor().fit(data.X, data.xy).predict(data.X[:20])
    filled = np.nan_to_num(data.X, nan=filler)
    assert (PositionRegressor().fit(filled, data.xy).predict(filled[:20]) == expected).all()


def test_what_is_not_dbm_or_not_a_position_is_named(data):
    with pytest.warns(UserWarning, match="X must be dBm"):
        RoomClassifier().fit(data.X + 100, data.room)
    with pytest.raises(ValueError, match="whole floor number"):
        PositionRegressor().fit(data.X, np.column_stack((data.xy, data.floor + 0.5)))
    with pytest.raises(WifilocError, match="no parameter 'k'"):
        PositionRegressor("knn", params={"k": 3}).fit(data.X, data.xy)


def test_a_scan_that_hears_nothing_gets_the_centre_or_the_commonest_label(data):
    silent = np.full((1, len(data.bssids)), np.nan)
    regressor = PositionRegressor().fit(data.X, data.xy)
    assert regressor.predict(silent)[0] == pytest.approx(data.xy.mean(axis=0))
    assert regressor.locate(silent).fix.tolist() == [False]
    assert RoomClassifier().fit(data.X, np.where(data.xy[:, 0] < 3, 1, 7)).predict(silent).tolist() == [7]


@pytest.mark.parametrize("method", ["radiomap", "knn"])
def test_a_data_frame_fits_a_model_that_is_saved_for_the_daemon(scans, data, tmp_path, method):
    frame = pytest.importorskip("pandas").DataFrame(data.X, columns=[bssid.upper() for bssid in data.bssids])
    estimator = PositionRegressor(method, params={"neighbours": np.int64(3)} if method == "knn" else None)
    estimator.fit(frame, data.xy).save(tmp_path / "model.npz")
    model = load_model(tmp_path / "model.npz")
    position = model.locate(replace(scans[7], channels=None))
    assert position.radius
    assert [position.x, position.y] == pytest.approx(estimator.predict(frame[7:8])[0], abs=0.011)
    assert model.predict(frame).xy == pytest.approx(estimator.predict(frame))
    with pytest.raises(WifilocError, match="`predict`"):
        model.locate(frame)
    with pytest.raises(WifilocError, match="pass `bssids`"):
        clone(estimator).fit(data.X, data.xy).save(tmp_path / "nameless.npz")


@pytest.mark.parametrize("case", ["simulated", "mannheim"])
def test_cross_validation_by_spot_agrees_with_evaluate(request, wifiloc, write_trace, case):
    if case == "simulated":
        path = write_trace(Building().survey(spacing=2.0, scans=4))
    else:
        path = request.getfixturevalue("shared") / f"data/{case}.survey.jsonl.xz"
    wifiloc("import", path)
    report = json.loads(wifiloc("evaluate", "--split", "cells", "--method", "radiomap", "--json").stdout)
    data, folds = read_arrays(path), GroupKFold(5, shuffle=True, random_state=0)
    y = np.column_stack((data.xy, data.floor))
    found = cross_val_predict(PositionRegressor(), data.X, y, groups=data.cell, cv=folds)
    assert mean_error(y, found) == pytest.approx(report["results"][0]["mean_error"], rel=0.1)
