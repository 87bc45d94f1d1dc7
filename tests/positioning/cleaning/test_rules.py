import math

import numpy as np
import pytest
from msgspec.structs import replace

from wifiloc.positioning import Reading, Scan, WifilocError
from wifiloc.positioning.cleaning import rule_class
from wifiloc.positioning.cleaning.lognormal import LogNormalFit, scans_needed
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.model.pipeline import Pipeline
from wifiloc.positioning.model.training import fit_model
from wifiloc.scanners.simulated import Building, Spot

FREQS = {"a": 2412, "b": 2412, "c": 5180}


def scans_of(*rows, **labels):
    return [
        Scan(time=time, aps=[Reading(ap, rssi, FREQS[ap]) for ap, rssi in row.items()], **{"cell": "1"} | labels)
        for time, row in enumerate(rows)
    ]


def readings(survey, heard):
    return {survey.aps.bssids[ap]: round(float(rssi), 2) for ap, rssi in zip(heard.ap, heard.rssi, strict=True)}


def cleaned(name, survey, **params):
    kind = rule_class(name)
    result, arrays = kind.fit(survey, kind.params_type(**params))
    return result, kind(arrays, kind.params_type(**params), survey.aps)


def offline(name, scans, **params):
    survey, _ = cleaned(name, Survey.from_scans(scans), **params)
    return [readings(survey, survey.heard(row)) for row in range(len(survey))]


def online(name, scans, **params):
    survey = Survey.from_scans(scans)
    _, rule = cleaned(name, survey, **params)
    return [readings(survey, heard) for heard in rule.clean([survey.aps.hear(scan) for scan in scans])]


SOUND = [{"a": -50, "b": -70}, {"a": -52, "b": -70}] * 10
LOST, STRAY, ABNORMAL = {"a": -51}, {"a": -51, "b": -70, "c": -90}, {"a": -80, "b": -70}
FAULTY = scans_of(*SOUND, LOST, STRAY, ABNORMAL)


def test_the_literal_filter_drops_scans_with_a_lost_a_stray_or_an_abnormal_reading():
    assert offline("log-normal", FAULTY, filter="literal") == SOUND


def test_the_default_filter_mends_just_those_readings():
    assert offline("log-normal", FAULTY) == SOUND + [{"a": -51, "b": -70}] * 3


def test_losses_that_are_usual_stay_unless_asked():
    scans = scans_of(*SOUND[:3], LOST)
    assert offline("log-normal", scans)[-1] == LOST
    assert offline("log-normal", scans, rare=1)[-1] == {"a": -51, "b": -70}


def test_a_channel_that_was_not_scanned_is_no_loss():
    scans = scans_of(*[{"a": -50, "c": -60}] * 2, channels=(2412, 5180))
    scans += [replace(scan, time=scan.time + 9) for scan in scans_of(*[{"a": -50}] * 4, channels=(2412,))]
    assert len(offline("log-normal", scans, filter="literal")) == 6
    for rule in ("log-normal", "averaging", "drop-lowest"):
        assert online(rule, scans) == [{"a": -50, "c": -60}]


@pytest.mark.parametrize("scans", [1, 6])
def test_the_default_filter_keeps_every_scan_among_hundreds_of_aps(scans):
    survey = Survey.from_scans(Building(aps=300).survey(6, scans))
    assert np.array_equal(cleaned("log-normal", survey, rare=1)[0].cell, survey.cell)


def test_the_literal_filter_says_so_when_it_leaves_nothing():
    with pytest.raises(WifilocError, match="rejects every scan"):
        cleaned("log-normal", Survey.from_scans(Building(aps=300).survey(6, 6)), filter="literal")


def test_scans_with_no_ap_in_common_are_not_emptied():
    rows = [{"a": -50}, {"b": -60}, {"c": -70}]
    assert offline("log-normal", scans_of(*rows), rare=1) == rows
    assert online("log-normal", scans_of(*rows)) == rows


def test_k_scans_become_the_mean_of_the_valid_readings_of_aps_in_range():
    assert online("log-normal", FAULTY) == [{"a": -51, "b": -70}]


def test_the_chance_of_a_valid_reading_is_that_of_the_log_normal():
    rssi = -np.random.default_rng(0).lognormal(math.log(60), 0.08, 20_000)
    pair = np.zeros(len(rssi), dtype=int)
    spread = LogNormalFit.of(pair, rssi, 1.2)
    assert spread.expected[0] == pytest.approx(-rssi.mean(), abs=0.01)
    assert spread.chance_valid()[0] == pytest.approx(spread.valid(pair, rssi).mean(), abs=0.01)


@pytest.mark.parametrize(("chance", "eta"), [(0.475, 0.99), (0.9, 0.95), (0.3, 0.9), (1.0, 0.99)])
def test_k_is_the_least_that_meets_the_bound(chance, eta):
    k = scans_needed(chance, eta)
    assert 1 - (1 - chance) ** k >= eta > 1 - (1 - chance) ** (k - 1)


def test_k_comes_from_the_surveys_worst_ap_in_range():
    steady, lossy = scans_of(*[{"a": -50, "b": -70}] * 4), scans_of(*[{"a": -50, "b": -70}, {"a": -50}] * 2)
    assert [cleaned("log-normal", Survey.from_scans(scans))[1].k for scans in (steady, lossy)] == [1, 7]


def test_averaging_counts_a_lost_reading_as_not_heard_and_drop_lowest_drops_it():
    scans = scans_of({"a": -50, "b": -60}, {"a": -52, "b": -60}, {"a": -54, "b": -60}, {"a": -80})
    for clean in (offline, online):
        assert clean("averaging", scans) == [{"a": -59, "b": -70}]
        assert clean("drop-lowest", scans) == [{"a": -52, "b": -60}]


def test_groups_never_mix_cells_or_devices():
    scans = scans_of({"a": -40}) + scans_of({"a": -50}, cell="2") + scans_of({"a": -60}, cell="2", device="pi")
    assert offline("averaging", scans) == [{"a": -40}, {"a": -50}, {"a": -60}]


def test_kdda_gives_a_live_scan_the_features_that_it_has_in_the_survey(building):
    survey = Survey.from_scans(building.survey(6, 6))
    seen, rule = cleaned("kdda", survey)
    for row in (0, 17, 40):
        assert rule.clean([survey.heard(row)])[0].rssi == pytest.approx(seen.heard(row).rssi, abs=0.01)


def test_kdda_features_separate_cells_and_are_uncorrelated_within_them(building):
    seen, _ = cleaned("kdda", Survey.from_scans(building.survey(6, 12)), features=4)
    features = seen.rssi.reshape(8, 12, 5)[..., :4].astype(float)
    within = (features - features.mean(axis=1, keepdims=True)).reshape(-1, 4)
    assert np.corrcoef(within.T) == pytest.approx(np.eye(4), abs=1e-3)
    assert (features.mean(axis=1).std(axis=0) > 2 * within.std(axis=0)).all()


def test_behind_kdda_a_methods_doubts_are_not_passed_on(building):
    pipeline = fit_model(Survey.from_scans(building.survey(6, 4)), cleaning="kdda").model.method
    position = pipeline.calibrated(pipeline.inner.cells[2].fix().doubted("unlike the survey"))
    assert (position.state, position.cell) == ("fix", "3")


def test_kdda_needs_two_cells():
    with pytest.raises(WifilocError, match="two cells"):
        cleaned("kdda", Survey.from_scans(FAULTY))


def test_the_tracker_cleans_the_last_k_scans(building):
    model = fit_model(Survey.from_scans(building.survey()), "knn", {"group": 3}, "averaging").model
    scans, track = [building.scan(Spot(x, 3)) for x in (2, 8, 14, 20)], model.track()
    positions = [track.update(scan) for scan in scans]
    assert [position.scans for position in positions] == [1, 2, 3, 3]
    assert positions[-1].x == model.locate(scans[1:]).x
    track.restart()
    assert track.update(scans[0]).scans == 1


def test_the_default_method_runs_with_nothing_in_front_of_it(building):
    assert not isinstance(fit_model(Survey.from_scans(building.survey(6, 3))).model.method, Pipeline)
