"""What programs call on a model: tables of scans, numpy's numbers, and the instant of a position."""

import numpy as np
import pytest
from msgspec.structs import replace

from wifiloc.positioning import Reading, Scan, WifilocError
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.methods.predictions import NO_CELL
from wifiloc.positioning.model.training import fit_model
from wifiloc.scanners.simulated import Building, Spot


@pytest.fixture(scope="module")
def survey():
    return Survey.from_scans(Building().survey(spacing=3.0, scans=3))


@pytest.fixture(scope="module")
def model(survey):
    return fit_model(survey).model


def heard(spot, building, **fields):
    return Scan(aps=[Reading(ap.bssid, ap.rssi) for ap in building.scan(spot).aps], **fields)


def table_of(scans):
    bssids = sorted({ap.bssid for scan in scans for ap in scan.aps})
    rows = [{ap.bssid: ap.rssi for ap in scan.aps} for scan in scans]
    return np.array([[row.get(bssid, np.nan) for bssid in bssids] for row in rows]), bssids


@pytest.mark.parametrize("method", ["radiomap", "knn"])
def test_a_table_is_located_as_its_scans_are_one_by_one(survey, method):
    model, building = fit_model(survey, method).model, Building()
    scans = [heard(spot, building) for spot in building.grid(5)]
    strangers = [Reading(f"02:99:00:00:00:{number:02x}", -45.0) for number in range(12)]
    scans.append(Scan(aps=[replace(scans[0].aps[0], rssi=-90.0), *strangers]))
    levels, bssids = table_of(scans)
    found = model.predict(levels, [bssid.upper().replace(":", "-") for bssid in bssids])
    for row, position in enumerate(map(model.locate, scans)):
        spot = position.guess or position
        name = None if found.cell[row] == NO_CELL else model.cells[found.cell[row]].name
        assert (found.fix[row], name) == (position.state == "fix", spot.cell)
        expected = spot.x, spot.y, position.radius, position.confidence, *(position.covariance or [None] * 3)
        got = *found.xy[row], found.radius[row], found.confidence[row], *found.covariance[row]
        assert got == pytest.approx(np.array(expected, float), abs=0.011, nan_ok=True)


def test_rows_that_heard_nothing_and_empty_tables_have_no_answer(model):
    bssids = list(model.aps.bssids)
    found = model.predict([[filler] * len(bssids) for filler in (np.nan, 100, 0)], bssids)
    assert (found.fix.tolist(), found.cell.tolist()) == ([False] * 3, [NO_CELL] * 3)
    assert np.isnan(found.xy).all()
    assert model.predict(np.empty((0, len(bssids))), bssids).xy.shape == (0, 2)


@pytest.mark.parametrize(
    ("levels", "bssids", "cause"),
    [
        ([[-50]], None, "name the AP of each column"),
        ([-50], ["a"], "a row for each scan"),
        ([[-50, "kitchen"]], ["a", "room"], "only levels in dBm"),
        ([[-50, -60]], ["02:00:00:00:01:00", "02-00-00-00-01-00"], "two columns are the AP 02:00"),
    ],
)
def test_a_table_that_cannot_be_read_is_refused(model, levels, bssids, cause):
    with pytest.raises(WifilocError, match=cause):
        model.predict(levels, bssids)


@pytest.mark.parametrize("wrong", [np.zeros((2, 3)), {"aps": []}, [{"aps": []}], None])
def test_locate_names_what_to_call_for_other_things_than_scans(model, wrong):
    with pytest.raises(WifilocError, match=r"`predict`.*`Scan\.from_dict`"):
        model.locate(wrong)


def test_a_scan_is_made_from_numpys_numbers():
    aps = [{"bssid": np.str_("a"), "rssi": np.float32(-58), "freq": np.int64(2412), "age": np.float64("nan")}]
    aps.append({"bssid": "not heard", "rssi": np.float64("nan")})
    fields = {"time": np.float64(5), "cell": np.int32(7), "floor": np.int8(2), "channels": np.array([2412]), "aps": aps}
    assert Scan.from_dict(fields) == Scan(time=5, cell="7", floor=2, channels=(2412,), aps=[Reading("a", -58, 2412)])


def test_time_is_when_the_readings_were_heard(model):
    plain = heard(Spot(3, 3), Building(), time=1000.0)
    aged = replace(plain, duration=11.0, aps=[replace(ap, age=8.0) for ap in plain.aps] + [Reading("old", -50, age=99)])
    assert model.locate(plain).time == 1000
    assert model.locate(replace(plain, duration=11.0)).time == 994.5
    assert model.locate(aged).time == model.track().update(aged).time == 992
    assert model.locate([aged, replace(aged, time=1012.0)]).time == 998
    assert model.locate(replace(plain, time=None)).time is None


@pytest.mark.parametrize(("k", "cleaning"), [(2, "none"), (1, "averaging")])
def test_a_window_of_scans_refers_to_its_middle(survey, k, cleaning):
    model, building = fit_model(survey, "knn", cleaning=cleaning, estimate=False).model, Building()
    model.method.inner.k = k
    track = model.track()
    positions = [track.update(heard(Spot(3, 3), building, time=time, duration=2.0)) for time in (10.0, 14.0)]
    assert [(position.scans, position.time) for position in positions] == [(1, 9), (2, 11)]


@pytest.mark.parametrize(("tracked", "seconds"), [(False, 0.5), (True, 1.5)])  # any filter trails a little
def test_a_slow_robot_is_where_its_positions_say_at_their_time(tracked, seconds):
    building, speed, age = Building(columns=12, rows=1, aps=40), 0.45, 5.5
    model = fit_model(Survey.from_scans(building.survey(spacing=2.0, scans=3))).model
    behind = []
    for direction, start in ((1, 2.0), (-1, building.width - 2)) * 4:
        locate = model.track().update if tracked else model.locate
        for end in np.arange(11, (building.width - 4) / speed, 11).tolist():
            scan = heard(Spot(start + direction * speed * (end - age), 2.5), building, time=end, duration=11.0)
            position = locate(replace(scan, aps=[replace(ap, age=age) for ap in scan.aps]))
            behind.append(direction * (start - (position.guess or position).x) + speed * position.time)
    assert abs(np.mean(behind)) < speed * seconds
