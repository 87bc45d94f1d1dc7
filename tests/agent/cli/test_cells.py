"""Naming places, erasing, and undoing imports, as users type them."""

import json
import shutil

import pytest


def scan(time, cell=None, **labels):
    aps = [{"bssid": f"02:00:00:00:0{number}:00", "rssi": -40 - (time * number) % 40} for number in range(1, 6)]
    return {"time": time, "cell": cell, "aps": aps, **labels}


@pytest.fixture
def labels(wifiloc):
    def listed():
        cells = map(json.loads, wifiloc("cells", "--json").stdout.splitlines())
        return {"/".join(filter(None, (cell.get("place"), cell["cell"]))): cell for cell in cells}

    return listed


@pytest.fixture
def home(wifiloc, write_trace):
    wifiloc("import", write_trace([scan(1, "kitchen"), scan(2, "hall")], "home.jsonl"))


def test_a_place_is_named_before_its_name_is_used(home, wifiloc, write_trace, labels):
    more = write_trace([scan(3)])
    for words in (
        ("survey", "--cell", "Kitchen", "--place", "home", "--replay", more),
        ("survey", "--cell", "home/kitchen", "--replay", more),
        ("import", more, "--cell", "kitchen", "--place", "home"),
        ("cells", "rename", "hall", "home/hall"),
    ):
        assert "wifiloc cells rename-place home`" in wifiloc(*words, status=1).stderr
    wifiloc("cells", "rename-place", "home")
    wifiloc("import", more, "--cell", "kitchen", "--place", "home")
    wifiloc("import", write_trace([scan(4, "desk")]), "--place", "ofice")
    wifiloc("cells", "rename-place", "ofice", "office")
    wifiloc("cells", "rename", "hall", "Office/lobby")
    assert {name: cell["scans"] for name, cell in labels().items()} == {
        "home/kitchen": 2,
        "office/desk": 1,
        "office/lobby": 1,
    }
    assert "add --yes" in wifiloc("cells", "rename-place", "office", "HOME", input="", status=1).stderr


def test_a_name_may_start_with_a_minus_but_a_mistyped_option_is_no_name(wifiloc, write_trace, labels):
    wifiloc("import", write_trace([scan(1, x=-23.5, y=-10.75), scan(2, x=-1, y=0), scan(3, x=-2, y=0)]))
    assert "-23.5,-10.75" in wifiloc("cells", "visits", "-23.5,-10.75").stdout
    wifiloc("cells", "remove", "-23.5,-10.75", "-y")
    wifiloc("cells", "rename", "-1,0", "-1b")
    wifiloc("cells", "move", "-2,0", "-4,-1", "--floor", "-1")
    wifiloc("cells", "rename", "-1b", "--yse", status=2)
    assert labels().keys() == {"-1b", "-2,0"}
    assert labels()["-2,0"]["state"] == "surveyed"  # a moved spot is still a spot, not a thin cell


def test_a_room_has_one_spelling(home, wifiloc, labels):
    wifiloc("cells", "move", "hall", "--room", "Kitchen")
    wifiloc("cells", "grid", "0,0", "3,0", "--room", "KITCHEN")
    assert {cell.get("room") for cell in labels().values()} == {None, "kitchen"}


def test_an_import_is_undone_and_made_again_with_other_poses(home, wifiloc, write_trace, tmp_path, labels):
    robot, poses = write_trace([scan(11), scan(12)], "robot.jsonl"), tmp_path / "poses.csv"
    poses.write_text("time,x,y\n10,0,0\n14,4,0\n")
    wifiloc("import", robot, "--poses", poses)
    assert "import of robot.jsonl, and take out its 2 scans" in wifiloc("cells", "undo", input="y\n").stderr
    assert labels().keys() == {"kitchen", "hall"}
    poses.write_text("time,x,y\n10,0,5\n14,4,5\n")
    assert "added 2 scans" in wifiloc("import", robot, "--poses", poses).stderr
    assert labels().keys() == {"kitchen", "hall", "1,5", "2,5"}
    for _ in range(2):
        wifiloc("cells", "undo", "--yes")
    assert not labels()


def test_an_import_asks_before_it_removes_scans(home, site, wifiloc, tmp_path, labels):
    other = shutil.copytree(site.folder, tmp_path / "other")
    wifiloc("--site", other, "cells", "remove", "hall", "--yes")
    assert "add --yes" in wifiloc("import", other, input="", status=1).stderr
    assert labels().keys() == {"kitchen", "hall"}
    assert "removed 1 scan" in wifiloc("import", other, input="y\n").stderr
    assert labels().keys() == {"kitchen"}
    wifiloc("cells", "undo")
    assert labels().keys() == {"kitchen", "hall"}


def test_locate_warns_of_a_model_that_is_behind_and_erasing_reaches_the_model(home, site, wifiloc, write_trace):
    wifiloc("train")
    locate = "locate", "--json", "--replay", write_trace([scan(2)])
    assert not wifiloc(*locate).stderr
    wifiloc("cells", "remove", "hall", "--yes", "--no-train")
    assert "wifiloc train" in wifiloc(*locate).stderr
    assert "add --yes" in wifiloc("cells", "erase", "hall", input="", status=1).stderr
    assert "Erased cell hall, with 1 scan" in wifiloc("cells", "erase", "hall", "--yes").stderr
    assert "hall" not in wifiloc(*locate).stdout
    assert b"hall" not in site.survey_path.read_bytes()
    wifiloc("cells", "erase", "kitchen", "--yes")
    assert not site.model_path.exists()
