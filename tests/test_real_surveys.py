"""Runs where the public surveys are at hand."""

import math
from statistics import fmean

import pytest
from msgspec.structs import replace

from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.model.training import fit_model
from wifiloc.scanners.formats import ScanFile


def mean_error(model, scans, place):
    errors = []
    for scan in scans:
        position = model.locate(scan)
        answer = position if position.state == "fix" else position.guess
        assert answer.place == place
        errors.append(math.hypot(answer.x - scan.x, answer.y - scan.y))
    return fmean(errors)


def test_two_places_with_overlapping_coordinates_locate_as_well_as_alone(shared):
    def read(name, part):
        return [replace(scan, place=name) for scan in ScanFile(shared / f"data/{name}.{part}.jsonl.xz")]

    names = "engr0-phones", "glover-phones"
    surveys = {name: read(name, "survey") for name in names}
    together = fit_model(Survey.from_scans(scan for name in names for scan in surveys[name])).model
    for name in names:
        alone, test = fit_model(Survey.from_scans(surveys[name])).model, read(name, "test")
        assert mean_error(together, test, name) == pytest.approx(mean_error(alone, test, name), rel=0.03)


# Metres, or the share of wrong rooms, on every third test scan. The bound is tight enough that switching off any
# term of the score breaks it. A change that gains must update the table.
EXPECTED = {
    "data/mannheim": 1.81,
    "data/hcxy": 2.07,
    "data/library": 2.316,
    "data/glover-phones": 0.819,
    "data/tampere": 6.12,
    "lived/house": 0.244,
    "lived/offices": 0.4085,
}


@pytest.mark.parametrize("case", EXPECTED)
def test_the_error_is_as_expected(shared, case):
    survey, test = (list(ScanFile(shared / f"{case}.{part}.jsonl.xz")) for part in ("survey", "test"))
    model, test = fit_model(Survey.from_scans(survey)).model, test[::3]
    if test[0].x is None:
        error = fmean(model.locate(scan).room != scan.cell for scan in test)
    else:
        error = mean_error(model, [scan for scan in test if len(model.aps.hear(scan).ap)], None)
    assert error == pytest.approx(EXPECTED[case], rel=0.01)
