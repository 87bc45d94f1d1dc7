"""Invented homes, cafés and hotspots, in which a sure answer would be a wrong one."""

from functools import cache
from pathlib import Path
from statistics import fmean

import pytest
from msgspec.structs import replace

from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.methods import METHODS
from wifiloc.positioning.model import elsewhere
from wifiloc.positioning.model.training import fit_model
from wifiloc.positioning.scan import Reading, Scan
from wifiloc.scanners.formats import ScanFile


def read(*names):
    folder = Path(__file__).parents[2] / "fixtures/answers"
    return [scan for name in names for scan in ScanFile(folder / f"{name}.jsonl.xz")]


@cache
def trained(*names, method="radiomap"):
    scans = read(*names)
    if method == "svr":  # it needs coordinates
        rooms = list(dict.fromkeys(scan.cell for scan in scans))
        scans = [replace(scan, x=4.0 * rooms.index(scan.cell), y=0.0) for scan in scans]
    return fit_model(Survey.from_scans(scans), method, estimate=False).model


def both_ways(model, scans):
    return [*map(model.locate, scans), *map(model.track().update, scans)]


def strangers(count, freq=2437):
    return [Reading(f"02:99:00:00:00:{number:02x}", -70.0, freq) for number in range(count)]


@pytest.mark.parametrize(
    ("survey", "scans"),
    [
        ("home-hotspot-one-room", "cafe-hotspot"),
        ("home-phone-on-desk", "cafe-hotspot"),
        ("home-pocket2", "cafe-hotspot"),
        ("home-pocket-52", "cafe-hotspot-52"),
        ("home", "newhome-same-router"),
    ],
)
def test_a_surveyed_ap_among_strangers_is_nowhere(survey, scans):
    assert {(one.state, one.guess) for one in both_ways(trained(survey), read(scans))} == {("unknown", None)}


@pytest.mark.parametrize("method", METHODS)
def test_no_method_finds_home_in_a_cafe(method):
    model = trained("home-phone-on-desk", method=method)
    assert {one.reason for one in both_ways(model, read("cafe-hotspot"))} == {elsewhere.REASON}
    assert model.locate(read("home-phone-on-desk")[:8]).state == "fix"


def test_a_hotspot_alone_in_a_car_is_nowhere():
    (hotspot,) = [ap for ap in read("cafe-hotspot")[0].aps if ap.bssid.endswith("dd:ee")]
    assert trained("home-phone-on-desk").locate(Scan(aps=[hotspot])).reason == elsewhere.REASON


def test_new_neighbours_leave_a_home_what_it_is():
    crowded = [replace(scan, aps=scan.aps + strangers(40)) for scan in read("home")]
    model = trained("home")
    assert [model.locate(scan).room for scan in crowded] == [model.locate(scan).room for scan in read("home")]


def test_a_band_that_the_survey_never_heard_is_no_evidence():
    router = Reading("02:00:00:00:00:01", -50.0, 2412)
    model = fit_model(Survey.from_scans([Scan(time=1.0, cell="hut", aps=[router])])).model
    assert model.locate(Scan(aps=[router, *strangers(12, 5180)])).room == "hut"
    assert model.locate(Scan(aps=[router, *strangers(12)])).reason == elsewhere.REASON


def test_a_hotspot_that_was_on_in_one_room_outvotes_nothing():
    model, scans = trained("home-hotspot-one-room"), read("kitchen-with-hotspot")
    without = [replace(scan, aps=[ap for ap in scan.aps if not ap.bssid.endswith("dd:ee")]) for scan in scans]
    assert [model.locate(scan).room for scan in scans] == [model.locate(scan).room for scan in without]
    assert {position.room for position in map(model.track().update, scans)} == {"kitchen"}


def test_surveying_one_room_for_longer_spoils_no_other():
    test = read("long-room.test")
    even, longer = (
        fmean(position.room == scan.cell for position, scan in zip(both_ways(model, test), 2 * test, strict=True))
        for model in (trained("long-room.survey"), trained("long-room.survey", "long-room.more"))
    )
    assert even > 0.9
    assert longer == pytest.approx(even, abs=0.03)
