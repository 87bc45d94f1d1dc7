import math
from statistics import fmean

import numpy as np
import pytest
from msgspec.structs import asdict, replace

from wifiloc.positioning.model import elsewhere
from wifiloc.positioning.scan import Reading, Scan
from wifiloc.scanners.simulated import Building, Device, Spot

HOMES = [(3, 1, 6, 10), (2, 2, 8, 15), (3, 2, 14, 20)]  # columns, rows, APs, scans a room


@pytest.mark.parametrize("reach", [0, 0.4], ids=["surveyed sitting", "surveyed walking"])
@pytest.mark.parametrize(("columns", "rows", "aps", "scans"), HOMES)
def test_a_home_knows_its_rooms_on_another_day(fit, in_room, columns, rows, aps, scans, reach):
    answers = []
    for seed in range(6):
        home, rooms = Building(seed, columns=columns, rows=rows, room_size=4, aps=aps), range(columns * rows)
        model = fit(scan for room in rooms for scan in in_room(home, room, scans, reach=reach))
        device = Device(gain=(-6, 5)[seed % 2])
        answers += [(model.locate(scan), scan.cell) for room in rooms for scan in in_room(home, room, 40, device)]
    fixes = [(position.confidence, position.room == room) for position, room in answers if position.state == "fix"]
    claimed, right = np.mean(fixes, axis=0)
    assert len(fixes) >= 0.99 * len(answers)
    assert right > 0.85
    assert abs(claimed - right) < 0.06


def test_rooms_without_coordinates_are_unknown_from_down_the_corridor(fit, in_room):
    states = []
    for seed in range(6):
        building = Building(seed, columns=8, rows=1, room_size=4, aps=20)
        model = fit(scan for room in range(3) for scan in in_room(building, room, 15))
        states += [model.locate(scan) for room in (5, 6, 7) for scan in in_room(building, room, 20)]
    assert fmean(position.state == "unknown" for position in states) > 0.9
    assert all(position.guess.cell for position in states if position.state == "unknown")


def test_an_unsurveyed_wing_is_unknown(fit):
    building = Building(1, columns=10, aps=40)
    model = fit(scan for scan in building.survey() if scan.x < 24)
    away = [model.locate(building.scan(spot)) for spot in building.grid(2) if spot.x > 39]
    assert fmean(position.state == "unknown" for position in away) > 0.95


def test_a_site_may_mix_cells_with_and_without_coordinates(fit, building, in_room):
    model = fit([scan for scan in building.survey() if scan.x < 18] + in_room(building, 3, 15))
    track = model.track()
    for spot, room, mapped in [
        (Spot(3, 3), "lobby", True),
        (Spot(21, 3), "studio", False),
        (Spot(15, 9), "lounge", True),
    ]:
        scans = list(building.scans(spot, 20))
        for position in [model.locate(scans), *[track.update(scan) for scan in scans][2:]]:
            assert (position.state, position.room) == ("fix", room)
            assert (position.x is not None, position.radius is not None) == (mapped, mapped)
            assert not mapped or math.dist((position.x, position.y), spot[:2]) < position.radius


def tiny(cells, scans, aps, coordinates):
    for cell in range(cells):
        where = {"x": 4.0 * cell, "y": 0.0} if coordinates == "all" or (coordinates == "one" and not cell) else {}
        for number in range(scans):
            readings = [Reading(f"ap {ap}", -40.0 - 9 * ((cell + ap) % 6)) for ap in range(aps)]
            yield Scan(time=100.0 * cell + number, cell=f"cell {cell}", aps=readings, **where)


@pytest.mark.parametrize("coordinates", ["all", "one", "none"])
@pytest.mark.parametrize("aps", [1, 8])
@pytest.mark.parametrize("scans", [1, 4])
@pytest.mark.parametrize("cells", [1, 2, 6])
def test_tiny_sites_know_their_own_scans_and_never_answer_nan(fit, cells, scans, aps, coordinates):
    survey = list(tiny(cells, scans, aps, coordinates))
    model = fit(survey)
    for scan in survey:
        assert model.locate(scan).state == "fix"
        assert aps == 1 or model.locate(scan).cell == scan.cell
    odd = [
        Scan(aps=[Reading(f"ap {ap}", level if ap % 2 else other) for ap in range(heard)], channels=channels)
        for heard in (1, 8)
        for level in (-1.0, -120.0)
        for other in (-0.01, -110.0)
        for channels in (None, (5180,))
    ]
    track = model.track()
    for position in [*map(model.locate, odd), model.locate(odd), *map(track.update, 5 * (survey + odd))]:
        fields = asdict(position) | asdict(position.guess or position)
        assert fields["cell"] or position.reason == elsewhere.REASON
        assert all(math.isfinite(value) for value in fields.values() if isinstance(value, float))
        assert position.state == "unknown" or 0 <= position.confidence <= 1


def test_coordinates_far_from_their_origin_lose_nothing(fit, building, anywhere, mean_error):
    def shifted(scans):
        return [replace(scan, x=scan.x + 500_000, y=scan.y - 900_000) for scan in scans]

    survey, test = list(building.survey()), anywhere(building)
    error = mean_error(fit(shifted(survey)).track().update, shifted(test))
    assert error == pytest.approx(mean_error(fit(survey).track().update, test), rel=0.02)


def test_each_place_answers_for_itself(fit, in_room):
    homes = {"home": Building(1, columns=3, rows=1), "office": Building(2, columns=3, rows=1)}
    model = fit(
        replace(scan, place=name)
        for name, home in homes.items()
        for room in range(3)
        for scan in in_room(home, room, 9)
    )
    track = model.track()
    for name, home in homes.items():
        assert {track.update(replace(scan, time=None)).place for scan in in_room(home, 1, 5)} == {name}


def test_a_real_wing_left_out_is_unknown_but_a_library_two_years_on_is_not(fit, real):
    def unknown(survey, test):
        model = fit(real(f"{survey}.survey"))
        return fmean(model.locate(scan).state == "unknown" for scan in real(f"{test}.test"))

    assert unknown("tampere-away", "tampere-away") >= 0.85
    assert unknown("library", "library-2-years") <= 0.08
