import shlex
import shutil

import pytest

from wifiloc.positioning.scan import Scan
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.store import Store

A = "02:00:00:00:01:00"


def scan(time, **labels):
    return {"time": time, **labels, "aps": [{"bssid": A, "rssi": -50}]}


@pytest.fixture
def stored(site):
    def scans():
        with Store.open(site) as store:
            return list(store.scans())

    return scans


def test_it_says_what_it_read_what_it_skipped_and_what_comes_next(wifiloc, site, tmp_path):
    path = tmp_path / "a.csv"
    rows = [f"1,a,{A},-50,", "1,a,b,440,", "1,a,c,-60,home_nomap", "2,a,,,", f"3,b,{A},-50,"]
    path.write_text("\n".join(["time,cell,bssid,rssi,ssid", *rows, ""]))
    assert wifiloc("import", path).stderr.splitlines() == [
        f"{path} (long CSV, 3 scans, 3 readings): added 2 scans in 2 cells.",
        "  Skipped 1 empty scan, 1 impossible reading, 1 reading of APs that opt out with _nomap.",
        "Next, run `wifiloc train`.",
    ]
    assert not site.model_path.exists()


def test_importing_again_adds_nothing_from_a_file_or_a_pipe(wifiloc, write_trace, stored):
    path = write_trace([scan(1, cell="a"), scan(2, cell="a"), scan(None, cell="a"), scan(None, cell="a")])
    wifiloc("import", path)
    again = wifiloc("import", "-", path, input=path.read_text()).stderr
    assert again.count("Skipped 4 scans already imported") == 2
    assert "train" not in again
    assert len(stored()) == 4


@pytest.mark.parametrize(
    ("scans", "cause"),
    [
        ([scan(3, cell="c"), {"aps": 1}], ", line 2: aps: "),
        ([scan(3, cell="c"), scan(4)], ", line 2: the scan has neither a cell nor coordinates; name the cell with"),
        ([scan(3, x=8.4661, y=49.4875), scan(4, x=8.4662, y=49.4875)], ": x and y all lie within"),
        ([{"cell": "c", "aps": [{"bssid": A, "rssi": 70}]}], ": it holds no readings in dBm"),
        ([scan(3, cell="c", place="p"), scan(4, cell="c", place="q")], ", line 2: the file has several places"),
        ([[]], ": it holds no scans"),
    ],
)
def test_a_bad_file_among_several_changes_nothing(wifiloc, write_trace, site, scans, cause):
    wifiloc("import", write_trace([scan(1, cell="a")]))
    before = site.survey_path.read_bytes()
    good, bad = write_trace([scan(2, cell="b")], "good"), write_trace(scans, "bad")
    (message,) = wifiloc("import", good, bad, "--place", "home", status=1).stderr.splitlines()
    assert message.startswith(f"wifiloc: {bad}{cause}")
    assert site.survey_path.read_bytes() == before


def test_a_mistyped_name_makes_no_site(wifiloc, site, tmp_path):
    assert "No such file" in wifiloc("import", tmp_path / "typo", status=1).stderr
    assert not site.folder.exists()


def test_flags_label_every_scan(wifiloc, write_trace, stored):
    wifiloc("import", write_trace([scan(1), scan(2, cell="a")]), "--cell", "hall", "--place", "home")
    assert [(one.place, one.cell) for one in stored()] == [("home", "hall")] * 2


def test_poses_place_scans_by_their_time(wifiloc, write_trace, stored, tmp_path):
    poses = tmp_path / "poses.csv"
    poses.write_text("Time;X;Y\n100;0;1,5\n110;10;1,5\n")
    said = wifiloc("import", write_trace([scan(104), scan(500)]), "--poses", poses).stderr
    assert [(one.x, one.y) for one in stored()] == [(4, 1.5)]
    assert "Skipped 1 scan from before the first pose or after the last" in said


@pytest.mark.parametrize("name", ["a b", "-1"])
def test_a_conflict_comes_with_the_command_that_settles_it(wifiloc, write_trace, site, name):
    wifiloc("import", write_trace([scan(1, place="home", cell=name, x=1, y=2, room="hall")]))
    said = wifiloc("import", write_trace([scan(2, place="home", cell=name, x=-5, y=2.5, room="den")])).stderr
    assert "is at 1,2 in hall here, but at -5,2.5 in den in the import" in said
    wifiloc(*shlex.split(said.partition("import's: wifiloc")[2].splitlines()[0]))
    with Store.open(site) as store:
        assert [(cell.x, cell.y, cell.room) for cell in store.cells().values()] == [(-5, 2.5, "den")]


def test_a_site_is_imported_or_replayed_by_its_folder_or_its_survey(wifiloc, write_trace, site, stored, tmp_path):
    other, copy = tmp_path / "other", tmp_path / "backup.db"
    wifiloc("--site", other, "import", write_trace([scan(1, cell="a"), scan(2, cell="b")]))
    shutil.copy(other / "survey.sqlite", copy)
    said = wifiloc("import", other, copy).stderr
    assert f"{other} (wifiloc site): added 2 scans" in said
    assert f"{copy} (wifiloc site): added 0 scans" in said
    assert [one.cell for one in stored()] == ["a", "b"]
    assert "this site itself" in wifiloc("import", site.folder, status=1).stderr
    for path in (other, copy):
        assert len(wifiloc("record", "-", "--replay", path).stdout.splitlines()) == 2


def test_the_quality_scale_serves_import_and_replay(wifiloc, stored, tmp_path):
    (tmp_path / "bed.txt").write_text(f'{{"lab {A}": 50}}\n')
    wifiloc("import", tmp_path, "--quality-scale", "nmcli")
    assert [(one.cell, one.aps[0].rssi) for one in stored()] == [("bed", -70)]
    assert '"rssi":-60' in wifiloc("record", "-", "--replay", tmp_path, "--quality-scale", "iwlist").stdout


def test_a_merge_that_removes_every_scan_removes_the_model(wifiloc, site, write_trace, tmp_path):
    wifiloc("import", write_trace([scan(1, cell="a")]))
    wifiloc("train")
    other = shutil.copytree(site.folder, tmp_path / "other")
    wifiloc("--site", other, "cells", "remove", "a", "--yes")
    assert "the model is removed" in wifiloc("import", other, "--yes").stderr
    assert not site.model_path.exists()


def test_typed_names_and_a_missing_place_go_by_the_rules_of_survey(wifiloc, write_trace, stored):
    wifiloc("import", write_trace([scan(1, cell="hall")]), "--place", "home")
    wifiloc("import", write_trace([scan(2)]), "--cell", "kitchen")
    wifiloc("import", write_trace([scan(3)]), "--cell", "Hall", "--place", "Home")
    wifiloc("import", write_trace([scan(4, cell="porch")]))
    assert [f"{one.place}/{one.cell}" for one in stored()] == ["home/hall", "home/kitchen", "home/hall", "home/porch"]
    wifiloc("import", write_trace([scan(5, cell="desk", place="office")]))
    assert "name one with --place" in wifiloc("import", write_trace([scan(6, cell="den")]), status=1).stderr


def test_files_that_each_count_their_scans_and_visits_from_one_lose_nothing(wifiloc, write_trace, stored):
    for start, cell in ((100, "kitchen"), (200, "bed"), (200, "bed")):
        wifiloc("import", write_trace([scan(start + number, id=number, visit=1, cell=cell) for number in range(2)]))
    assert [one.cell for one in stored()] == ["kitchen", "kitchen", "bed", "bed"]
    assert len({one.visit for one in stored()}) == 2


def test_an_ap_that_opts_out_is_dropped_also_where_it_has_no_name(wifiloc, write_trace, tmp_path, stored):
    b, c, d = (f"02:00:00:00:0{number}:00" for number in (2, 3, 4))
    (tmp_path / "wide.csv").write_text(f"cell,{A},Guest_nomap ({b})\na,-50,-60\n")
    named = [{"bssid": bssid, "rssi": -70, "ssid": "x_nomap"} for bssid in (c, d)]
    first, second = scan(1, cell="a"), scan(2, cell="a")
    first["aps"] += [{"bssid": c, "rssi": -40}, *named]
    second["aps"] += [{"bssid": d, "rssi": -40}]
    for path in (tmp_path / "wide.csv", write_trace([first], "1"), write_trace([second], "2")):
        wifiloc("import", path)
    assert [[ap.bssid for ap in one.aps] for one in stored()] == [[A]] * 3


def test_an_iw_sweep_keeps_its_first_channels_and_stale_readings_are_counted(wifiloc, tmp_path):
    heard = ((2412, 6500), (2437, 5900), (2437, 21000), (5180, 3000), (5745, 100))
    (tmp_path / "iw").write_text(
        "".join(
            f"BSS 02:00:00:00:0{number}:00(on wlan0)\n\tfreq: {freq}\n\tsignal: -50.00 dBm\n\tlast seen: {age} ms ago\n"
            for number, (freq, age) in enumerate(heard)
        )
    )
    assert "pass over 1 reading " in wifiloc("import", tmp_path / "iw", "--cell", "a").stderr
    assert "with 4 APs" in wifiloc("train").stderr


def test_undo_asks_before_it_reaches_past_scans_that_it_cannot_take_back(wifiloc, write_trace, site):
    wifiloc("import", write_trace([scan(1, cell="a")]))
    wifiloc("cells", "rename", "a", "b", "--no-train")
    with Store.open(site) as store:  # as 0.1.0 imported
        add_scans(store, [Scan.from_dict(scan(2, cell="c"))])
    assert "cannot be taken back" in wifiloc("cells", "undo", input="", status=1).stderr


def test_a_mislabelled_import_is_redone_after_removing_it(wifiloc, write_trace, stored):
    trace = write_trace([scan(1), scan(2)])
    wifiloc("import", trace, "--cell", "kitchn")
    assert "2 scans that the site has in another cell" in wifiloc("import", trace, "--cell", "kitchen").stderr
    wifiloc("cells", "remove", "kitchn", "--yes")
    assert "2 scans that were removed" in wifiloc("import", trace, "--cell", "kitchn").stderr
    wifiloc("import", trace, "--cell", "kitchen")
    assert [one.cell for one in stored()] == ["kitchen"] * 2


def test_scans_without_a_place_do_not_join_the_frame_of_those_with_one(wifiloc, write_trace):
    wifiloc("import", write_trace([scan(1, cell="a")]), "--place", "office")
    mixed = write_trace([scan(2, cell="b"), scan(3, cell="c", place="office")])
    assert "give each scan its place" in wifiloc("import", mixed, status=1).stderr


def test_a_plan_has_one_spelling_of_a_room_and_names_the_columns_it_skips(wifiloc, tmp_path):
    (tmp_path / "plan.csv").write_text("cell,room,flor\na,Hall,1\nb,hall,1\n")
    assert "flor" in wifiloc("cells", "load", tmp_path / "plan.csv").stderr
    assert wifiloc("cells", "--csv").stdout.count("Hall") == 2
    (tmp_path / "plan.xlsx").write_bytes(b"PK\3\4\xff")
    assert "save it as CSV" in wifiloc("cells", "load", tmp_path / "plan.xlsx", status=1).stderr
