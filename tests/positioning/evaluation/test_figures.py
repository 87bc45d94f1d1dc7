import math

import pytest

from wifiloc.positioning import Position, WifilocError
from wifiloc.positioning.cell import Cell
from wifiloc.positioning.dataset.scoring import Grader, accuracy_of
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.evaluation.comparison import clearly_better, compare
from wifiloc.positioning.evaluation.plan import plan_trials, plan_variants
from wifiloc.positioning.evaluation.similarity import device_similarity, histogram, match_histograms
from wifiloc.positioning.evaluation.studies import Variant
from wifiloc.positioning.model.recipe import Recipe
from wifiloc.scanners.simulated import Building, Device

A, B = Cell("", "a", 0, 0, 0, "hall"), Cell("", "b", 4, 0, 0, "den")
UPSTAIRS, AWAY = Cell("", "c", 0, 0, 1, "loft"), Cell("home", "a", 0, 0, 0, "hall")


@pytest.fixture(scope="module")
def survey():
    return Survey.from_scans(Building().survey())


def run(survey, study, method="knn", **options):
    variants = plan_variants(Recipe(), survey, [method], study=study, **options)
    return compare(variants, plan_trials(survey, None).trials, 100)


def test_figures_count_wrong_floors_places_and_missing_answers():
    grader = Grader([A, B, UPSTAIRS, AWAY])
    answers = [A.fix(1, 0), B.fix().doubted("unsure"), UPSTAIRS.fix(0, 1), AWAY.fix(), Position(state="unknown")]
    accuracy = accuracy_of([grader.grade(answer, A) for answer in answers])
    assert (accuracy.mean_error, accuracy.median_error, accuracy.p90_error) == (2, 1, 3.4)
    assert (accuracy.within_3m, accuracy.right_cell, accuracy.right_room) == (0.4, 0.2, 0.2)
    assert (accuracy.right_floor, accuracy.right_place, accuracy.unknown) == (0.4, 0.6, 0.4)


def test_at_an_unsurveyed_spot_the_nearest_cell_is_right():
    grader, spot = Grader([A, B, UPSTAIRS]), Cell("", "new", 1, 0, 0, "porch")
    grades = [grader.grade(cell.fix(), spot) for cell in (A, B, UPSTAIRS)]
    assert [grade.cell for grade in grades] == [True, False, False]
    assert grades[0].room is None  # no method could have named it


def test_a_random_split_flatters_and_says_so(survey):
    fair, random = plan_trials(survey, None), plan_trials(survey, None, "scans")
    errors = [compare([Variant("", Recipe("knn"))], plan.trials, 200)[0].accuracy.mean_error for plan in (fair, random)]
    assert errors[1] < 0.75 * errors[0]
    assert (fair.optimistic, bool(random.optimistic)) == (None, True)


def test_more_aps_and_more_scans_help(survey):
    for study in ("aps", "size"):
        first, *_, last = run(survey, study)
        assert first.accuracy.mean_error > last.accuracy.mean_error
        assert first.sizes[0] < last.sizes[0]


def test_k_stops_at_the_scans_that_a_spot_has(survey):
    assert [result.k for result in run(survey, "k")] == [*range(1, 9), 8, 8, 8, 8]


def test_the_filter_study_has_the_papers_four_combinations(survey):
    figures = [result.figures() for result in run(survey, "filter")]
    assert {("off", 1), ("off", 8), ("literal", 1), ("literal", 8)} < {(f["params"]["filter"], f["k"]) for f in figures}


def test_a_parameter_goes_to_the_methods_that_have_it(survey):
    variants = plan_variants(Recipe("ssap", {"beta": 5}), survey, ["ssap", "knn", "ann"], params={"neighbours": 2})
    assert [variant.recipe.params for variant in variants] == [{"beta": 5, "neighbours": 2}, {"neighbours": 2}, {}]
    with pytest.raises(WifilocError, match="no parameter 'kernel'"):
        plan_variants(Recipe(), survey, ["knn"], study="kernels")


def test_only_a_clear_gain_is_recommended(survey):
    variants = [Variant("", Recipe("knn", {"neighbours": count})) for count in (5, 6, 200)]
    good, alike, poor = compare(variants, plan_trials(survey, None).trials, 200)
    assert clearly_better([good, poor], poor) is good
    assert clearly_better([good, alike], good) is clearly_better([good, alike], alike) is None


def test_histogram_bins_are_the_best_three_clusters():
    levels = {"a": -40, "b": -44, "c": -60, "d": -63, "e": -66, "f": -90}
    assert histogram(levels) == ({"a", "b"}, {"c", "d", "e"}, {"f"})
    assert histogram({"a": -40, "b": -40, "c": -60}) is None


def test_likeness_follows_the_papers_equations():
    one, other = ({"a"}, {"b", "c"}, {"d"}), ({"a", "b"}, {"c"}, {"d"})
    assert match_histograms(one, one) == (1, 0)
    assert match_histograms(one, other) == pytest.approx((2 / 3, 2 / 3 * math.sqrt(1 - (2 * math.sqrt(2) + 1) / 4)))
    assert match_histograms(one, ({"x"}, {"y"}, {"z"})) == (0, 0)  # the flaw of equation 2


def test_devices_at_one_spot_overlap_more_than_two_spots_do(survey, building):
    with pytest.raises(WifilocError, match="two devices"):
        device_similarity([survey])
    other = Survey.from_scans(building.survey(3, 1, Device("phone", -6)))
    devices, _, spots = (kind.figures() for kind in device_similarity([survey, other]))
    assert devices["pairs"] == 32 * 2
    assert devices["mean_overlap"] > 1.5 * spots["mean_overlap"]
