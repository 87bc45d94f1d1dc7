import json
import os
import re
import shutil
import signal
import subprocess

import pytest

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.model.summary import read_summary
from wifiloc.positioning.site.editing import save_cells
from wifiloc.positioning.site.store import Store
from wifiloc.scanners.simulated import Spot


@pytest.fixture
def heard_at(building, write_trace):
    return lambda x, y, count=12: write_trace(building.scans(Spot(x, y), count), f"{x}-{y}.jsonl")


@pytest.fixture
def planned(site):
    with Store.open(site, create=True) as store:
        save_cells(store, [Cell("", str(n), 3.0 * n, 3.0) for n in (1, 2, 3, 4)], "the plan")
    return site


def stored(site):
    with Store.open(site) as store:
        return [(scan.cell, scan.x, scan.y) for scan in store.scans()]


def test_two_rooms_are_surveyed_and_told_apart(wifiloc, heard_at):
    wifiloc("survey", "--cell", "kitchen", "--replay", heard_at(3, 3), "--no-train")
    assert "Warning" not in wifiloc("survey", "--cell", "study", "--replay", heard_at(21, 9)).stderr
    assert wifiloc("locate", "--replay", heard_at(21, 9, 1)).stdout == "study\n"


def test_a_cell_takes_the_plans_coordinates_and_others_are_refused(wifiloc, planned, heard_at):
    assert (
        "cells move 2 -1,5"
        in wifiloc("survey", "--cell", 2, "--at", "-1,5", "--replay", heard_at(6, 3), status=1).stderr
    )
    done = wifiloc("survey", "--cell", 2, "--scans", 3, "--replay", heard_at(6, 3), "--no-train")
    assert done.stderr.count("Saved scan") == 3
    assert stored(planned) == [("2", 6, 3)] * 3
    assert not planned.model_path.exists()


def test_ctrl_c_keeps_what_was_acknowledged(spawn, site, heard_at, start_daemon, socket_path):
    start_daemon("--replay", heard_at(3, 3, 900), "--speed", 40)
    survey = spawn("--socket", socket_path, "survey", "--cell", "1", "--at", "3,3", "--scans", 500)
    assert "Saved scan 2 " in [survey.stderr.readline() for _ in range(2)][-1]
    survey.send_signal(signal.SIGINT)
    rest = survey.stderr.read()
    assert survey.wait() == 130
    assert "Stopped, but kept" in rest
    assert len(stored(site)) >= 2 + rest.count("Saved scan")


def test_two_surveys_at_once_lose_nothing(spawn, site, heard_at):
    traces = {"a": heard_at(3, 3, 40), "b": heard_at(21, 9, 40)}
    surveys = [spawn("survey", "--cell", name, "--scans", 40, "--replay", trace) for name, trace in traces.items()]
    assert [survey.communicate()[1].count("Saved scan") for survey in surveys] == [40, 40]
    assert [survey.returncode for survey in surveys] == [0, 0]
    assert len(stored(site)) == read_summary(site.model_path).scans == 80


def test_a_visit_to_the_wrong_cell_is_noticed_and_relabelled(wifiloc, surveyed, heard_at):
    done = wifiloc("survey", "--cell", 1, "--scans", 4, "--replay", heard_at(22.5, 10.5), "--no-train")
    assert "Warning: This sounds like cell" in done.stderr
    wifiloc("cells", "relabel", 32)
    assert stored(surveyed)[-4:] == [("32", 22.5, 10.5)] * 4
    with Store.open(surveyed) as store:
        assert read_summary(surveyed.model_path).revision == store.revision


def test_training_names_the_rooms_that_sound_alike(wifiloc, heard_at):
    wifiloc("survey", "--cell", "den", "--scans", 30, "--replay", heard_at(3, 3, 30), "--no-train")
    done = wifiloc("survey", "--cell", "nook", "--scans", 30, "--replay", heard_at(3, 3, 30))
    assert re.search("Confused cells: (den taken for nook|nook taken for den)", done.stderr)


def test_next_skips_goes_back_quits_and_trains_once(wifiloc, planned, heard_at):
    done = wifiloc("survey", "--next", "--scans", 2, "--replay", heard_at(6, 3), input="\ns\n\nb\n\nq\n")
    assert "4 cells to go, about " in done.stderr
    assert done.stderr.count("Trained") == 1
    assert stored(planned) == [("1", 3, 3)] * 2 + [("3", 9, 3)] * 2
    assert "2 cells to go" in wifiloc("survey", "--next", "--scans", 2, "--replay", heard_at(6, 3), input="").stderr


def test_a_recorded_walk_is_spread_along_its_line_and_can_be_undone(wifiloc, planned, heard_at):
    wifiloc("survey", "--walk", 1, 4, "--replay", heard_at(6, 3, 3), "--no-train")
    assert [x for _, x, _ in stored(planned)] == [4.5, 7.5, 10.5]
    wifiloc("cells", "undo", "--yes")
    assert not stored(planned)


def test_a_live_walk_lasts_from_one_enter_to_the_next(spawn, planned, heard_at, start_daemon, socket_path, wifiloc):
    wifiloc("cells", "move", 2, "3.9,3")
    start_daemon("--replay", heard_at(3, 3, 900), "--speed", 40)
    words = "--socket", socket_path, "survey", "--walk", 1, 2, "--no-train"
    assert "is no walk" in wifiloc(*words[:4], 1, 4, input="\n\n", status=1).stderr
    early = len(stored(planned))
    walk = spawn(*words, stdin=subprocess.PIPE)
    os.write(walk.stdin.fileno(), b"\n")
    next(line for line in walk.stderr if line.startswith("Saved scan 8"))
    walk.communicate("\n")
    assert walk.returncode == 0
    along = [x for _, x, _ in stored(planned)[early:]]
    assert len(along) >= 8
    assert along == sorted(along)
    assert 3 <= along[0] <= along[-1] <= 3.9


def test_a_killed_walk_keeps_its_scans_and_trains_on_them_once_its_end_is_known(
    spawn, planned, heard_at, start_daemon, socket_path, wifiloc, tmp_path
):
    wifiloc("survey", "--cell", 4, "--scans", 2, "--replay", heard_at(12, 3))
    start_daemon("--replay", heard_at(3, 3, 900), "--speed", 40)
    walk = spawn("--socket", socket_path, "survey", "--walk", 1, 4, stdin=subprocess.PIPE)
    os.write(walk.stdin.fileno(), b"\n")
    next(line for line in walk.stderr if line.startswith("Saved scan 5"))
    walk.kill()
    walk.wait()
    assert len(stored(planned)) >= 2 + 5
    wifiloc("check", "--learn")
    assert read_summary(planned.model_path).scans == 2
    wifiloc("--site", tmp_path / "copy", "import", "-", input=wifiloc("export").stdout)
    assert "on 2 scans" in wifiloc("--site", tmp_path / "copy", "train").stderr
    wifiloc("cells", "relabel", 3)
    along = [x for _, x, _ in stored(planned)[2:]]
    assert along == sorted(set(along))
    assert 3 < along[0] < 4 < 8 < along[-1] < 9
    assert read_summary(planned.model_path).scans == 2 + len(along)
    wifiloc("cells", "undo", "--yes")
    assert len(stored(planned)) == 2


def test_a_model_copied_alone_serves_and_is_not_trained_away(
    wifiloc, surveyed, heard_at, start_daemon, tmp_path, monkeypatch
):
    (copy := tmp_path / "pi").mkdir()
    shutil.copy(surveyed.model_path, copy)
    monkeypatch.setenv("WIFILOC_SITE", str(copy))
    assert wifiloc("locate", "--replay", heard_at(21, 9, 1)).stdout == "store\n"
    daemon = start_daemon("--replay", heard_at(21, 9, 900), "--speed", 40)
    assert "32 cells" in wifiloc("status").stdout
    daemon.terminate()
    done = wifiloc("survey", "--cell", "den", "--scans", 260, "--replay", heard_at(3, 3, 260))
    assert "another device's survey" in done.stderr
    wifiloc("survey", "--cell", "desk", "--at", "3,3", "--scans", 1, "--replay", heard_at(3, 3, 1))
    wifiloc("anchor", "--point", "0,0", "52.516275,13.377704", "--bearing", 0)
    wifiloc("check", "--cell", "desk", "--learn", "--replay", heard_at(3, 3, 5))
    wifiloc("cells", "undo", "--yes")
    assert (copy / "model.npz").read_bytes() == surveyed.model_path.read_bytes()


def test_a_grid_is_listed_exported_and_loaded_again(wifiloc, tmp_path):
    wifiloc("cells", "grid", "-3,0", "0,-3", "--room", "=lab\x1b[2J", "--floor", -1)
    listed = wifiloc("cells")
    assert "4 unsurveyed" in listed.stderr
    assert "\x1b" not in listed.stdout
    (plan := tmp_path / "plan.csv").write_text(wifiloc("cells", "--csv").stdout)
    assert ",=lab" not in plan.read_text()
    wifiloc("--site", tmp_path / "other", "cells", "load", plan)
    cells = [json.loads(line) for line in wifiloc("--site", tmp_path / "other", "cells", "--json").stdout.splitlines()]
    assert [(cell["cell"], cell["x"], cell["y"]) for cell in cells] == [
        ("1", -3, 0),
        ("2", 0, 0),
        ("3", 0, -3),
        ("4", -3, -3),
    ]
    assert {(cell["floor"], cell["room"]) for cell in cells} == {(-1, "=lab\x1b[2J")}


def test_changes_that_lose_or_move_scans_ask_first(wifiloc, surveyed, tmp_path):
    before = stored(surveyed)
    (plan := tmp_path / "plan.csv").write_text("cell,x,y\n1,-5,-5\n")
    assert "add --yes" in wifiloc("cells", "remove", 1, input="", status=1).stderr
    wifiloc("cells", "rename", 1, 2, input="n\n", status=1)
    wifiloc("cells", "load", plan, input="\n", status=1)
    assert stored(surveyed) == before
    wifiloc("cells", "load", plan, "--no-train", input="y\n")
    assert stored(surveyed)[0] == ("1", -5, -5)


def test_removing_the_last_scans_removes_the_model_until_they_are_restored(wifiloc, site, heard_at):
    wifiloc("survey", "--cell", "den", "--replay", heard_at(3, 3))
    wifiloc("cells", "remove", "DEN", "--yes", "--no-train")
    assert not site.model_path.exists()
    assert "den" in wifiloc("cells", "visits", "den", "--removed").stdout
    wifiloc("cells", "restore", 1)
    assert read_summary(site.model_path).cells == 1


def test_next_returns_to_a_cell_whose_visit_was_cut_short(wifiloc, heard_at):
    wifiloc("cells", "grid", "0,0", "3,0")
    wifiloc("survey", "--cell", 1, "--replay", heard_at(1, 1, 2))
    assert "2 cells to go" in wifiloc("survey", "--next", "--replay", heard_at(1, 1, 2), input="q\n").stderr
    assert "1 cell to go" in wifiloc("survey", "--next", "--scans", 2, "--replay", heard_at(1, 1, 2), input="").stderr
