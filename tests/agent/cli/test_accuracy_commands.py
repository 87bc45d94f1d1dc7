"""`train`, `evaluate` and `check`, as users run them."""

import json
from itertools import islice

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from wifiloc.agent import Client, cli
from wifiloc.positioning import WifilocError
from wifiloc.positioning.methods import METHODS
from wifiloc.positioning.model.summary import read_summary
from wifiloc.scanners.simulated import Device, Spot


def run(*words):
    """In this process, which spares each command the import of scikit-learn."""
    result = CliRunner().invoke(cli.wifiloc, [str(word) for word in words], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def run_json(*words):
    return json.loads(run(*words, "--json").stdout)


def test_the_site_remembers_its_method_rule_and_parameters(surveyed):
    def recipe():
        summary = read_summary(surveyed.model_path)
        return summary.method, summary.cleaning, summary.params["neighbours"], summary.cleaning_params.get("group")

    said = run("train", "--method", "KNN", "--clean", "averaging", "-p", "neighbours = 3", "--param", "group=2").stderr
    assert "Expect: " in said
    assert "rest on 2 scans" in said
    run("train")
    assert recipe() == ("knn", "averaging", 3, 2)
    run("train", "-p", "group=default")
    assert recipe() == ("knn", "averaging", 3, 4)
    run("train", "--clean", "none")
    assert recipe() == ("knn", "none", 3, None)
    run("train", "--method", "knn")
    assert recipe() == ("knn", "none", 5, None)


@pytest.mark.parametrize(
    ("param", "cause"),
    [
        ("kernel=cubic", "choose from linear, polynomial, rbf, sigmoid"),
        ("c=nan", "c=nan is not valid"),
        ("gamma=inf", "gamma=inf is not valid"),
        ("rows=1,5", "rows=1,5 is not valid"),
        ("colour=red", "no parameter 'colour': its parameters are kernel, c, "),
    ],
)
def test_a_bad_parameter_is_named_and_changes_nothing(surveyed, param, cause):
    before = surveyed.model_path.read_bytes()
    with pytest.raises(WifilocError, match=cause):
        run("train", "--method", "svr", "-p", param)
    assert surveyed.model_path.read_bytes() == before


def test_evaluate_measures_every_method_on_a_trace_and_changes_nothing(surveyed, building, write_trace, tmp_path):
    before = {path: path.read_bytes() for path in surveyed.folder.iterdir()}
    trace = write_trace(replace(scan, cell=None) for scan in building.survey(4, 2, Device("phone", -3)))
    report = run_json("evaluate", "--test", trace, "--plot", tmp_path / "errors.png")
    assert not report["optimistic"]
    assert [row["method"] for row in report["results"]] == list(METHODS)
    for row in report["results"]:
        assert row["positions"] == 36
        assert 0 < row["median_error"] < row["p90_error"] < 7
        assert row["model_bytes"] > 1000
        assert {"within_3m", "right_cell", "right_room", "fix_seconds", "train_seconds"} < set(row)
    assert (tmp_path / "errors.png").read_bytes().startswith(b"\x89PNG")
    assert {path: path.read_bytes() for path in surveyed.folder.iterdir()} == before


def test_evaluate_gives_the_errors_that_locate_does(surveyed, building, write_trace):
    scans = list(building.survey(4, 2))
    trace = write_trace(scans)
    run("train", "--method", "ssap", "--clean", "drop-lowest")
    answers = map(json.loads, run("locate", "--replay", trace, "-k", 2, "--json").stdout.splitlines())
    errors = [abs(complex(one["x"] - scan.x, one["y"] - scan.y)) for one, scan in zip(answers, scans[::2], strict=True)]
    (row,) = run_json("evaluate", "--test", trace, "--method", "ssap", "-k", 2)["results"]
    assert row["mean_error"] == pytest.approx(sum(errors) / len(errors), abs=1e-3)


def test_testing_on_the_survey_itself_is_called_optimistic(surveyed, tmp_path):
    (trace := tmp_path / "own.jsonl").write_text(run("export").stdout)
    assert "optimistic: 256 of the tested scans" in run("evaluate", "--test", trace, "--method", "knn").stdout


def test_a_test_scan_without_labels_is_named(surveyed, building, write_trace):
    with pytest.raises(WifilocError, match="line 1: the scan has neither a cell nor coordinates"):
        run("evaluate", "--test", write_trace([building.scan(Spot(1, 1))]))


def test_on_rooms_svr_is_left_out_with_its_reason(building, write_trace, tmp_path):
    rooms = [replace(scan, cell=scan.room, x=None, y=None) for scan in building.survey(6, 6)]
    run("import", write_trace(rooms))
    result = run("evaluate", "--method", "svr", "--method", "knn", "--plot", tmp_path / "rooms.svg")
    assert "This is optimistic" in result.stdout
    assert "Room" in result.stdout
    assert "Mean" not in result.stdout
    assert "Left out svr: svr regresses coordinates" in result.stderr
    assert "Right room" in (tmp_path / "rooms.svg").read_text()


@pytest.mark.parametrize(("study", "rows"), [("kernels", 4), ("cleaning", 5), ("aps", 7), ("similarity", 3)])
def test_studies_give_a_table_and_a_plot(surveyed, building, write_trace, tmp_path, study, rows):
    trace = write_trace(building.survey(3, 1, Device("phone", -3)))
    quick = {"kernels": ["-p", "c=1", "-p", "gamma=0.1"], "similarity": []}.get(study, ["--method", "knn"])
    report = run_json("evaluate", "--study", study, "--test", trace, "--plot", tmp_path / "study.svg", *quick)
    assert len({row["label"] for row in report["results"]}) == rows
    assert "<svg" in (tmp_path / "study.svg").read_text()


@pytest.fixture
def check_at(building, write_trace):
    def check(number, *words):
        trace = write_trace(building.scans(building.grid(3)[number - 1], 5))
        return run_json("check", "--cell", number, "--replay", trace, *words)

    return check


def test_right_checks_keep_their_scans_and_leave_the_model(surveyed, check_at):
    before = surveyed.model_path.read_bytes()
    for number in (2, 12, 23):
        report = check_at(number)
        assert (report["right"], report["kept"], report["retrained"]) == (True, 5, False)
        assert report["error"] < report["threshold"]
    assert surveyed.model_path.read_bytes() == before
    assert run("check").stdout.count("right: ") == 3
    assert check_at(5, "--learn")["retrained"]
    assert read_summary(surveyed.model_path).scans == 256 + 20


def test_the_same_scans_count_once(surveyed, building, write_trace):
    trace = write_trace(building.scans(Spot(22, 10), 5))
    results = [run("check", "--cell", 1, "--replay", trace) for _ in range(3)]
    assert all(result.stdout.startswith("Wrong: ") for result in results)
    assert "does not count" in results[-1].stderr
    assert "1 of 1 recent check wrong" in results[-1].stderr


def test_the_site_remembers_its_threshold(surveyed):
    usual = run_json("check")["threshold"]
    run("check", "--threshold", 7.5)
    assert run_json("check")["threshold"] == 7.5 != usual == run_json("check", "--threshold", 0)["threshold"]


def test_wrong_checks_retrain_and_the_daemon_takes_the_new_model(
    surveyed, building, check_at, write_trace, start_daemon, socket_path, eventually
):
    run("train", "--method", "knn", "--clean", "log-normal")
    building.aps = [building.new_ap(100 + number) for number in range(14)]
    here = write_trace(building.scans(building.grid(3)[11], 20), "here.jsonl")
    start_daemon("--replay", here, "--loop", "--speed", 100)

    def answer():
        with Client(socket_path) as client:
            return next(islice(client.positions(), 1, None))

    eventually(lambda: answer().state == "unknown")
    assert [check_at(number)["retrained"] for number in (1, 12, 32)] == [False, False, True]
    eventually(lambda: answer().cell == "12")


def test_checks_at_a_mistyped_cell_do_not_retrain_by_themselves(surveyed, building, write_trace):
    before = surveyed.model_path.read_bytes()
    for cell in (1, 2, 9):
        result = run("check", "--cell", cell, "--replay", write_trace(building.scans(Spot(22.5, 10.5), 5)))
        assert "sounds just like" in result.stderr
    assert surveyed.model_path.read_bytes() == before
    assert run_json("check", "--learn")["retrained"]


def test_a_test_trace_keeps_the_aps_that_the_settings_allow(wifiloc, building, write_trace, tmp_path, monkeypatch):
    survey, test = list(building.survey(6, 4)), [building.scan(spot) for spot in building.grid(6)]
    test = [
        replace(scan, x=spot.x, y=spot.y, floor=spot.floor) for scan, spot in zip(test, building.grid(6), strict=True)
    ]
    monkeypatch.setenv("WIFILOC_ALLOW_NOMAP", "ours_nomap")
    figures = []
    for ssid in "ours", "ours_nomap":
        for ap in (ap for scan in survey + test for ap in scan.aps):
            ap.ssid = ssid
        site = "--site", tmp_path / ssid
        wifiloc(*site, "import", write_trace(survey))
        done = wifiloc(*site, "evaluate", "--method", "knn", "--test", write_trace(test), "--json")
        figures.append(json.loads(done.stdout)["results"][0]["mean_error"])
    assert figures[0] == figures[1]
