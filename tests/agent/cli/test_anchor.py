import json

import pytest
from msgspec.structs import replace

from wifiloc.agent.geojson import cells_geojson
from wifiloc.positioning import WifilocError, load_model
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.store import Store

GATE = "52.516275,13.377704"


def geojson(site, place=None):
    with Store.open(site) as store:
        return cells_geojson(store, place)


def test_an_anchor_reaches_positions_and_geojson_and_can_be_removed(surveyed, building, wifiloc):
    scan = building.scan(building.grid(6)[0])
    with pytest.raises(WifilocError, match="wifiloc anchor"):
        geojson(surveyed)
    done = wifiloc("anchor", "--point", "1", GATE, "--point", "21.5,1.5", "52.516275, 13.377999")
    assert "+x points east and +y north" in done.stderr
    position = load_model(surveyed.folder).locate(scan)
    assert position.lat == pytest.approx(52.516275 + (position.y - 1.5) / 111_277, abs=1e-6)
    assert position.lon == pytest.approx(13.377704 + (position.x - 1.5) / 67_885, abs=1e-6)
    first = geojson(surveyed)["features"][0]
    assert first["geometry"] == {"type": "Point", "coordinates": pytest.approx([13.377704, 52.516275], abs=1e-6)}
    assert first["properties"] == {"cell": "1", "room": "lobby", "floor": 0, "x": 1.5, "y": 1.5, "scans": 8}
    assert "52.5162750" in wifiloc("anchor").stdout
    wifiloc("anchor", "--remove")
    assert load_model(surveyed.folder).locate(scan).lat is None


def test_each_place_has_its_own_anchor(site, building, wifiloc):
    scans = list(building.survey(spacing=6, scans=4))
    with Store.open(site, create=True) as store:
        add_scans(store, [replace(scan, place="home" if scan.x < 12 else "office") for scan in scans])
    words = "anchor", "--point", "-3,0", "-33.44889,-70.669265", "--bearing", -90
    assert "--place: home, office" in wifiloc(*words, status=1).stderr
    assert json.loads(wifiloc(*words, "--place", "office", "--json").stdout)["office"]["bearing"] == 270
    located = {(one["properties"]["place"], bool(one["geometry"])) for one in geojson(site)["features"]}
    assert located == {("home", False), ("office", True)}
    assert len(geojson(site, "office")["features"]) == 4
    with pytest.raises(WifilocError, match="no place named shed"):
        geojson(site, "shed")


def test_a_mistake_gets_a_message_and_changes_nothing(surveyed, wifiloc):
    mistakes = {
        "looks swapped": ("--point", "0,0", "139.7454,35.6586", "--bearing", 0),
        "not a latitude": ("--point", "0,0", "nan,1", "--bearing", 0),
        "once with --bearing": ("--point", "0,0", GATE),
        "neither X,Y nor a cell": ("--point", "porch", GATE, "--bearing", 0),
        "on the map": ("--point", "0,0", GATE, "--point", "20,0", GATE),
        "shed has no cells": ("--point", "0,0", GATE, "--bearing", 0, "--place", "shed"),
        "has no anchor": ("--remove",),
    }
    for message, words in mistakes.items():
        done = wifiloc("anchor", *words, status=None)
        assert done.returncode and message in done.stderr
    assert wifiloc("anchor", "--json").stdout == "{}\n"
