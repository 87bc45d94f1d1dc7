import csv
import json
import os
import subprocess
from collections import Counter

import pytest

from wifiloc.positioning.geo import Anchor
from wifiloc.positioning.scan import Scan
from wifiloc.positioning.site import export
from wifiloc.positioning.site.anchors import set_anchor
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.store import Store

SSIDS = ["=HYPERLINK(1)", "-2+3", "@x", "\x1b[2J\r\n", ' café, "1" ', "a;=1", "'=", "null", "", None]
APS = [
    {"bssid": f"02:00:00:00:00:0{n}", "rssi": -40.25 - n, "freq": 2412, "ssid": ssid, "age": 0.125}
    for n, ssid in enumerate(SSIDS)
]
LABELS = {"place": "+office", "cell": "007", "room": "Küche", "x": -3.125, "y": 1e6, "floor": -1}
SCANS = [
    {"time": 1798910000.25, "duration": 0.7, "device": "pi", "channels": [2412, 5180], **LABELS, "aps": APS},
    {"time": 1798910000.25, "device": "pi", **LABELS, "x": -3, "aps": APS[:1]},
    {"cell": "=1+1", "aps": [{"bssid": "WAP1", "rssi": -90}]},
]


@pytest.fixture
def filled(site):
    with Store.open(site, create=True) as store:
        add_scans(store, map(Scan.from_dict, SCANS))
    return site


def content(site):
    with Store.open(site) as store:
        return list(store.scans()), store.cells()


@pytest.mark.parametrize("kind", ["trace", "csv"])
def test_export_then_import_loses_nothing(wifiloc, filled, spawn, tmp_path, kind):
    other = Site(tmp_path / "other")
    export = spawn("export", "--format", kind, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    wifiloc("--site", other.folder, "import", "-", stdin=export.stdout)
    assert content(other) == content(filled)
    assert [ap.ssid for ap in content(other)[0][0].aps] == SSIDS


def test_csv_holds_no_formula_and_no_escape_sequence(wifiloc, filled):
    lines = wifiloc("export", "--format", "csv").stdout.splitlines()
    assert len(lines) == 13
    assert all(line.isprintable() for line in lines)
    texts = [row[name] for row in csv.DictReader(lines) for name in ("place", "cell", "ssid")]
    assert [text for text in texts if text.startswith(("=", "+", "-", "@"))] == []


def test_one_place_alone(wifiloc, filled):
    lines = wifiloc("export", "--place", "+Office").stdout.splitlines()
    assert [json.loads(line)["cell"] for line in lines] == ["007", "007"]
    assert "choose from +office" in wifiloc("export", "--place", "home", status=1).stderr


def test_geojson_has_the_cells(wifiloc, filled):
    with Store.open(filled) as store:
        set_anchor(store, "+office", Anchor(x=-3.125, y=1e6, lat=49.5, lon=8.5, bearing=0))
    (feature,) = json.loads(wifiloc("export", "--format", "geojson", "--place", "+office").stdout)["features"]
    assert (feature["properties"]["cell"], feature["geometry"]["coordinates"]) == ("007", [8.5, 49.5])


def test_a_missing_or_empty_site_says_what_to_run(wifiloc, site):
    assert "wifiloc survey" in wifiloc("export", status=1).stderr
    with Store.open(site, create=True):
        assert "wifiloc survey" in wifiloc("export", status=1).stderr


def test_a_closed_pipe_is_quiet(filled, spawn):
    reading, writing = os.pipe()
    os.close(reading)
    export = spawn("export", "--format", "csv", stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert export.communicate()[1] == ""


def test_a_slow_reader_gets_every_scan_and_does_not_lock_the_survey(filled, monkeypatch):
    monkeypatch.setattr(export, "BATCH_SCANS", 2)
    monkeypatch.setattr("wifiloc.positioning.site.patience.MOST_TRIES", 1)
    expected, scans = content(filled)[0], export.scans_of(filled, Counter())
    first = next(scans)
    with Store.open(filled) as store:
        add_scans(store, [Scan.from_dict(SCANS[0] | {"time": 5})])
    assert [first, *scans] == expected


@pytest.mark.parametrize("kind", ["trace", "csv"])
def test_a_check_that_was_not_learned_from_stays_so(surveyed, wifiloc, building, write_trace, tmp_path, kind):
    wifiloc("check", "--cell", 32, "--replay", write_trace(building.scans(building.grid(6)[0], 5)))
    exported, copy = wifiloc("export", "--format", kind).stdout, ("--site", tmp_path / "copy")
    assert "pass over 5 scans of checks" in wifiloc(*copy, "import", "-", input=exported).stderr
    assert "on 256 scans" in wifiloc(*copy, "train").stderr
    assert "Learning from 5 scans" in wifiloc(*copy, "check", "--learn").stderr
