"""What every method, behind every cleaning rule, must do."""

import io
import math
import subprocess
import sys
from functools import cache
from statistics import fmean

import pytest
from msgspec.structs import replace

from wifiloc.positioning import Reading, Scan, WifilocError, load_model
from wifiloc.positioning.cleaning import RULES
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.methods import METHODS
from wifiloc.positioning.model.training import fit_model
from wifiloc.scanners.simulated import Building, Device, Spot
from wifiloc.scanners.simulated.building import BAND_2G

OTHERS = [name for name in METHODS if name != "radiomap"]
QUICK = {"ann": {"steps": 60, "hidden": 16}, "svr": {"c": 3, "gamma": 0.5, "epsilon": 0.1}}
BETWEEN_CELLS = [Spot(x, y) for x in (2.5, 8, 10, 14.5, 21) for y in (2, 4, 8, 10)]


def fitted(scans, method, cleaning=None, **options):
    return fit_model(Survey.from_scans(scans), method, QUICK.get(method), cleaning, **options).model


@cache
def usual_survey():
    return Survey.from_scans(Building().survey())


@cache
def usual_model(method, cleaning=None):
    return fit_model(usual_survey(), method, QUICK.get(method), cleaning, estimate=cleaning is None).model


def errors(model, k=1, device=None):
    building = Building()
    answers = [model.locate(building.scans(spot, k, device)) for spot in BETWEEN_CELLS]
    spots = [answer.guess or answer for answer in answers]
    return [math.hypot(answer.x - spot.x, answer.y - spot.y) for answer, spot in zip(spots, BETWEEN_CELLS, strict=True)]


@pytest.mark.parametrize("cleaning", RULES)
@pytest.mark.parametrize("method", METHODS)
def test_it_locates_and_tracks_the_same_after_saving(method, cleaning, building, tmp_path):
    model = usual_model(method, cleaning)
    assert fmean(errors(model, k=4)) < 3  # the building's middle would be 7 m off
    model.write(file := io.BytesIO())
    (tmp_path / "model.npz").write_bytes(file.getvalue())
    loaded, scans = load_model(tmp_path), list(building.scans(Spot(21, 3), 9))
    assert loaded.locate(scans) == model.locate(scans)
    track = loaded.track()
    last = [track.update(scan) for scan in scans][-1]
    assert (last.guess or last).room == building.room_at(Spot(21, 3))
    assert track.update(Scan(aps=[Reading("elsewhere", -50)])).state == "unknown"
    assert not any(name.startswith("feature") for name in track.health().ignored)


@pytest.mark.parametrize("method", OTHERS)
def test_its_estimate_radius_and_confidence_hold_on_new_scans(method, building):
    model = usual_model(method)
    expected, position = model.summary.expected, model.locate(building.scan(Spot(3, 3)))
    assert (expected.split, expected.optimistic) == ("held-out cells", False)
    assert 0.7 < expected.mean_error / fmean(errors(model)) < 4  # a held-out cell leaves a wider gap
    assert fmean(error <= position.radius for error in errors(model)) >= 0.85
    assert position.confidence == pytest.approx(expected.right_room, abs=0.01)


@pytest.mark.parametrize(("method", "cleaning"), [*((name, None) for name in OTHERS), ("knn", "kdda")])
def test_aps_on_channels_that_were_not_scanned_are_no_evidence(method, cleaning):
    model, building = usual_model(method, cleaning), Building()
    scans = {spot: building.scan(spot, Device(channels=BAND_2G)) for spot in BETWEEN_CELLS}

    def mean_error(**changes):
        answers = {spot: model.locate(replace(scan, **changes)) for spot, scan in scans.items()}
        return fmean(math.hypot(answer.x - spot.x, answer.y - spot.y) for spot, answer in answers.items())

    assert mean_error() < min(4, 0.9 * mean_error(channels=None))


@pytest.mark.parametrize("method", OTHERS)
def test_places_floors_and_cells_without_coordinates_are_kept_apart(method):
    office, home, shed = Building(1, floors=2), Building(2), Building(3)

    def far_apart(scan):  # so that any mixing of floors would show
        return replace(scan, place="office", x=scan.x + 1000 * scan.floor)

    scans = [far_apart(scan) for scan in office.survey(4, 4)]
    scans += [replace(scan, place="home", y=scan.y - 500) for scan in home.survey(4, 4)]
    scans += [replace(scan, place="home", cell="shed") for scan in shed.scans(Spot(9, 6), 6)]
    model = fitted(scans, method, estimate=False)
    floors = []
    for spot in [spot._replace(floor=floor) for spot in BETWEEN_CELLS for floor in (0, 1)]:
        answer = model.locate(office.scan(spot))
        assert answer.place == "office"
        assert 0 < answer.x - 1000 * answer.floor < 24
        floors.append(answer.floor == spot.floor)
    assert fmean(floors) > 0.9
    at_home, in_shed = model.locate(home.scan(Spot(9, 3))), model.locate(shed.scan(Spot(9, 6)))
    assert at_home.place == "home"
    assert math.hypot(at_home.x - 9, at_home.y + 497) < 5
    assert (in_shed.cell, in_shed.x) == ("shed", None)


@pytest.mark.parametrize("rooms", [1, 2, 4])
@pytest.mark.parametrize("method", OTHERS)
def test_rooms_without_coordinates_are_served_or_refused_with_a_reason(method, rooms, building):
    spots = {building.room_at(spot): spot for spot in [Spot(3, 3), Spot(21, 9), Spot(15, 3), Spot(9, 9)][:rooms]}
    scans = [replace(scan, cell=room) for room, spot in spots.items() for scan in building.scans(spot, 9)]
    if method == "svr":
        with pytest.raises(WifilocError, match="no surveyed cell has any"):
            fitted(scans, method)
        return
    model = fitted(scans, method)
    answers = [model.locate(building.scans(spot, 2)) for spot in spots.values()]
    assert [answer.room for answer in answers] == list(spots)
    assert model.summary.expected.optimistic if rooms > 1 else model.summary.expected is None
    assert {answer.confidence for answer in answers} == {None}  # one visit cannot vouch for it


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cleaning", ["none", "log-normal", "drop-lowest"])
@pytest.mark.parametrize("method", OTHERS)
def test_one_scan_of_one_ap_is_enough_at_any_level(method, cleaning):
    model = fitted([Scan(cell="desk", x=1, y=2, aps=[Reading("a", -110)])], method, cleaning)
    for level in (-0.01, -60, -128):
        heard = Scan(aps=[Reading("a", level)])
        for answer in (model.locate(heard), model.locate([heard, heard])):
            assert (answer.cell, answer.x, answer.y) == ("desk", 1, 2)


def test_locating_imports_neither_scikit_learn_nor_scipy(tmp_path):
    recipes = [*((method, "none") for method in METHODS), *(("svr", rule) for rule in RULES)]
    for method, rule in recipes:
        with (tmp_path / f"{method}-{rule}.npz").open("wb") as file:
            usual_model(method, rule).write(file)
    program = """
import pathlib, sys
from wifiloc.positioning import load_model
from wifiloc.scanners.simulated import Building, Spot
scans = list(Building().scans(Spot(3, 3), 3))
for path in pathlib.Path().glob("*.npz"):
    load_model(path).locate(scans), load_model(path).track().update(scans[0])
    print(path)
assert not {"sklearn", "scipy"} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert len(done.stdout.split()) == len(set(recipes))


@pytest.mark.parametrize("method", OTHERS)
def test_more_scans_give_a_better_position(method):
    assert fmean(errors(usual_model(method), k=8)) < fmean(errors(usual_model(method)))


def test_a_scan_that_hears_nothing_is_no_fix_behind_kdda(building):
    track = fitted(list(building.survey()), "radiomap", "kdda").track()
    states = [
        track.update(scan).state for scan in (building.scan(Spot(3, 3)), replace(building.scan(Spot(3, 3)), aps=[]))
    ]
    assert states == ["fix", "unknown"]
