import numpy as np
import pytest
from msgspec.structs import replace

from wifiloc.positioning import Reading, WifilocError
from wifiloc.positioning.dataset.splits import fairest_split, split_by
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.dataset.trials import held_out_trials, trace_trial
from wifiloc.scanners.simulated import Device, Spot


def trials(survey, split):
    return list(held_out_trials(survey, split, np.inf))


def room_scans(building, rounds, scans=4):
    spots = building.grid(6) * rounds
    return [replace(scan, cell=building.room_at(spot)) for spot in spots for scan in building.scans(spot, scans)]


def test_cells_with_coordinates_are_held_out_whole_and_each_once(building):
    survey = Survey.from_scans(building.survey())
    split = fairest_split(survey)
    assert (split.name, split.optimistic) == ("held-out cells", None)
    assert sorted(row for trial in trials(survey, split) for row in trial.rows) == list(range(len(survey)))
    for trial in trials(survey, split):
        assert not set(trial.survey.cell) & set(trial.tested.cell)
        assert len({survey.cells[cell].room for cell in trial.survey.cell}) == 8


def test_rooms_are_held_out_by_visit_and_stay_in_the_survey(building):
    survey = Survey.from_scans(room_scans(building, rounds=2))
    split = fairest_split(survey)
    assert (split.name, split.optimistic) == ("held-out visits", None)
    for trial in trials(survey, split):
        assert not set(trial.survey.visit) & set(trial.tested.visit)
        assert set(trial.tested.cell) <= set(trial.survey.cell)


def test_a_single_visit_gives_up_its_end_and_is_called_optimistic(building):
    survey = Survey.from_scans(room_scans(building, rounds=1, scans=6))
    split = fairest_split(survey)
    assert "one visit" in split.optimistic
    assert [trial.rows[:4] for trial in trials(survey, split)] == [[4, 5, 10, 11]]


def test_a_walk_is_held_out_in_stretches(building):
    spots = [Spot(step / 25, 3 + step % 2 / 10) for step in range(500)]
    survey = Survey.from_scans(replace(building.scan(spot), x=spot.x, y=spot.y) for spot in spots)
    fold = fairest_split(survey).fold
    assert (fold.reshape(-1, 10) == fold[::10, None]).all()
    assert len(set(fold)) == 5


def test_devices_are_held_out_one_at_a_time(building):
    survey = Survey.from_scans(scan for name in "abc" for scan in building.survey(6, 2, Device(name)))
    held = trials(survey, split_by(survey, "devices"))
    assert [(set(trial.tested.device), len(set(trial.survey.device))) for trial in held] == [({n}, 2) for n in range(3)]


@pytest.mark.parametrize(
    ("kind", "needs"), [("auto", "3 scans"), ("cells", "coordinates"), ("visits", "second visit"), ("devices", "two")]
)
def test_a_split_that_the_survey_cannot_give_says_what_it_needs(building, kind, needs):
    with pytest.raises(WifilocError, match=needs):
        split_by(Survey.from_scans(room_scans(building, rounds=1, scans=2)), kind)


def test_an_ap_that_only_the_tested_scans_hear_is_a_stranger(building):
    scans = list(building.survey())
    scans[0].aps.append(Reading("only here", -40))
    survey = Survey.from_scans(scans)
    for trial in trials(survey, fairest_split(survey)):
        assert ("only here" in trial.survey.aps.numbers) == (0 not in trial.rows)


def test_k_scans_of_a_case_are_of_one_spot_and_carry_no_labels(building):
    scans = list(building.survey(6, 7))
    survey = Survey.from_scans(scans)
    cases = trace_trial(survey, survey).cases(3, 100)
    assert [case.row for case in cases[:4]] == [0, 3, 7, 10]
    assert [scan.time for scan in cases[2].scans] == [scan.time for scan in scans[7:10]]
    assert {(scan.cell, scan.x) for case in cases for scan in case.scans} == {(None, None)}
    assert len(trace_trial(survey, survey).cases(1, 5)) == 5


def test_a_trace_that_only_names_cells_gets_their_coordinates_and_place(building):
    survey = Survey.from_scans(replace(scan, place="office") for scan in building.survey())
    tested = Survey.from_scans([replace(building.scan(Spot(4.5, 1.5)), cell="2")])
    (case,) = trace_trial(survey, tested).cases(1, 9)
    assert case.truth == survey.cells[1]
