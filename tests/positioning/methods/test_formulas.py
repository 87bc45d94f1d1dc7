"""The vectorised methods against their definitions, written out slowly, and against scikit-learn."""

import itertools
import math

import numpy as np
import pytest
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR

from wifiloc.positioning.dataset.levels import level_of
from wifiloc.positioning.dataset.subsets import level_matrix
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.methods.ann import INPUT_UNIT_DB
from wifiloc.positioning.methods.fingerprints import Fingerprints
from wifiloc.positioning.methods.ssap import SegmentIndex, SsapParams, segment
from wifiloc.positioning.model.training import fit_model
from wifiloc.scanners.simulated import Building, Spot

# Record S1 of the SSAP paper: the level of each AP, from AP 1.
WORKED_EXAMPLE = [-75, -76, -75, -74, -49, -49, -95, -95, -95, -73, -73, -74, -76]


@pytest.fixture(scope="module")
def survey():
    return Survey.from_scans(Building(columns=8).survey(4, 3))


@pytest.fixture(scope="module")
def queries(survey):
    building = Building(columns=8)
    return [survey.aps.hear(building.scan(Spot(x, 5))) for x in range(2, 48, 5)]


def matrix(survey):
    return level_matrix(survey, np.arange(len(survey.aps)))


def vector(survey, heard):
    levels = np.zeros(len(survey.aps))
    levels[heard.ap] = level_of(heard.rssi)
    return levels


def method_of(survey, name, **params):
    return fit_model(survey, name, params, "none", estimate=False).model.method.inner


def segments(levels, alpha, split):
    parts = segment(0, np.array(levels, dtype=float), alpha, split)
    runs = zip(parts.first, parts.size, parts.middle, strict=True)
    return [(set((parts.order[first : first + size] + 1).tolist()), middle) for first, size, middle in runs]


def slow_segments(heard, alpha, split):
    runs = []
    for level, ap in sorted(zip(level_of(heard.rssi).tolist(), heard.ap.tolist(), strict=True), reverse=True):
        if not runs or runs[-1][0 if split == "first" else -1][0] - level > alpha:
            runs.append([])
        runs[-1].append((level, ap))
    return [({ap for _, ap in run}, (run[0][0] + run[-1][0]) / 2) for run in runs]


def slow_similarity(one, other, params):
    pairs = zip(*(slow_segments(heard, params.alpha, params.split) for heard in (one, other)), strict=False)
    return sum(len(a & b) / len(a | b) for (a, u), (b, v) in pairs if abs(u - v) < params.beta)


@pytest.mark.parametrize("split", ["first", "adjacent"])
def test_the_ssap_papers_worked_example_has_its_three_segments(split):
    assert segments(WORKED_EXAMPLE, 12, split) == [
        ({5, 6}, -49),
        ({1, 2, 3, 4, 10, 11, 12, 13}, -74.5),
        ({7, 8, 9}, -95),
    ]


def test_the_two_split_rules_differ_on_an_even_slope():
    assert [aps for aps, _ in segments([-40, -52, -60, -70, -73], 12, "first")] == [{1, 2}, {3, 4}, {5}]
    assert [aps for aps, _ in segments([-40, -52, -60, -70, -73], 12, "adjacent")] == [{1, 2, 3, 4, 5}]


@pytest.mark.parametrize("shortlist", [1, 10])
@pytest.mark.parametrize("split", ["first", "adjacent"])
def test_ssap_takes_the_nearest_of_the_most_similar_scans(survey, queries, split, shortlist):
    params = SsapParams(alpha=6, beta=5, split=split)
    index = SegmentIndex(Fingerprints.unpack(Fingerprints.pack(survey), len(survey.aps)), params)
    method = method_of(survey, "ssap", alpha=6, beta=5, split=split, shortlist=shortlist)
    for heard in queries:
        similar = np.array([slow_similarity(heard, survey.heard(row), params) for row in range(len(survey))])
        assert index.similarities(heard.ap, level_of(heard.rssi)) == pytest.approx(similar, abs=1e-5)
        listed = np.flatnonzero(similar >= np.sort(similar)[-shortlist] - 1e-9)
        best = listed[np.linalg.norm(matrix(survey)[listed] - vector(survey, heard), axis=1).argmin()]
        assert method.locate([heard]).cell == survey.cells[survey.cell[best]].name


@pytest.mark.parametrize(
    ("name", "features"),
    [
        ("knn", lambda dbm: dbm),
        ("diff-nn", lambda dbm: [a - b for a, b in itertools.combinations(dbm, 2)]),
        ("hlf-nn", lambda dbm: [a / b for a, b in itertools.permutations(dbm, 2)]),
    ],
)
def test_the_algebra_gives_the_distances_between_all_pairs(survey, queries, name, features):
    measure = method_of(survey, name).measure(Fingerprints.unpack(Fingerprints.pack(survey), len(survey.aps)))
    rows = np.array([features(row - 100) for row in matrix(survey)])
    for heard in queries:
        slow = ((rows - features(vector(survey, heard) - 100)) ** 2).sum(axis=1)
        assert measure(heard.ap, level_of(heard.rssi)) == pytest.approx(slow)


def test_knn_weighs_its_neighbours_by_inverse_distance(survey, queries):
    distances = np.linalg.norm(matrix(survey) - vector(survey, queries[3]), axis=1)
    rows = distances.argsort()[:4]
    answer = method_of(survey, "knn", neighbours=4).locate([queries[3]])
    assert (answer.x, answer.y) == pytest.approx(np.average(survey.xy[rows], 0, 1 / distances[rows]), abs=0.01)


def test_probabilistic_scores_differ_as_the_cells_log_likelihoods_do(survey, queries):
    def log_likelihood(cell, heard):
        total, query = 0.0, vector(survey, heard)
        for ap, levels in enumerate(matrix(survey)[survey.cell == cell].T):
            seen = levels[levels > 0]
            chance, mean, variance = 0.02, 10, 100
            if len(seen):
                chance, mean, variance = (len(seen) + 1) / (len(levels) + 2), seen.mean(), seen.var() + 16
            density = math.exp(-((query[ap] - mean) ** 2) / (2 * variance)) / math.sqrt(variance)
            total += math.log(chance * density if ap in heard.ap else 1 - chance)
        return total

    slow = np.array([log_likelihood(cell, queries[2]) for cell in range(len(survey.cells))])
    scores = method_of(survey, "probabilistic").log_likelihoods(queries[2])
    assert scores - scores[0] == pytest.approx(slow - slow[0], abs=1e-3)


@pytest.mark.parametrize(
    ("kernel", "theirs"),
    [
        ("rbf", {"kernel": "rbf"}),
        ("linear", {"kernel": "linear"}),
        ("polynomial", {"kernel": "poly", "coef0": 1, "degree": 3}),
        ("sigmoid", {"kernel": "sigmoid"}),
    ],
)
def test_saved_svr_predicts_what_scikit_learn_does(survey, queries, kernel, theirs):
    method = method_of(survey, "svr", kernel=kernel, c=2, gamma=0.2, epsilon=0.3)
    levels, spread = matrix(survey), np.sqrt(survey.xy.var(axis=0).mean())
    centre, scale = levels.mean(axis=0), np.sqrt(levels.var(axis=0).sum())
    asked = (np.array([vector(survey, heard) for heard in queries]) - centre) / scale
    ours = np.array([method.regress(heard)[1] for heard in queries])
    for axis in range(2):
        machine = SVR(C=2, gamma=0.2, epsilon=0.3 / spread, **theirs)
        machine.fit((levels - centre) / scale, survey.xy[:, axis] / spread)
        assert ours[:, axis] == pytest.approx(machine.predict(asked) * spread, abs=0.05)  # the solver's tolerance


def test_svr_chooses_what_is_not_given_and_beats_a_poor_choice(survey):
    chosen = fit_model(survey, "svr", {"epsilon": 0.25}).model.summary
    poor = fit_model(survey, "svr", {"epsilon": 0.25, "c": 0.03, "gamma": 8}).model.summary
    assert chosen.params["epsilon"] == 0.25
    assert None not in (chosen.params["c"], chosen.params["gamma"])
    assert chosen.expected.mean_error < poor.expected.mean_error / 2


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_saved_ann_predicts_what_scikit_learn_does(survey, queries):
    network = method_of(survey, "ann", hidden=8, steps=20).networks["xy0"]
    centre, spread = survey.xy.mean(axis=0), np.sqrt(survey.xy.var(axis=0).mean())
    theirs = MLPRegressor(hidden_layer_sizes=(8,), solver="lbfgs", alpha=1.0, max_iter=20, random_state=0)
    theirs.fit(matrix(survey) / INPUT_UNIT_DB, (survey.xy - centre) / spread)
    for heard in queries:
        wanted = theirs.predict([vector(survey, heard) / INPUT_UNIT_DB])[0] * spread + centre
        assert network(heard.ap, level_of(heard.rssi)) == pytest.approx(wanted, abs=1e-3)
