"""Surveying and locating through the page's requests."""

import signal

from msgspec.structs import replace

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.model.summary import read_summary
from wifiloc.positioning.site.editing import remove_cells
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.store import Store
from wifiloc.scanners.simulated import Spot


def in_room(room):
    return lambda state: (state["position"] or {}).get("room") == room


def test_with_no_daemon_it_scans_by_itself_and_leaves_the_socket_free(surveyed, start_web, socket_path):
    server = start_web("--scanner", "simulated", "--speed", 60)
    assert "simulated" in server.until(in_room("kitchen"))["notice"]
    assert server.survey(name="new", at=[1, 1], floor=0)["kept"] >= 3
    assert not socket_path.exists()
    assert b"Error CDF" in server.ask("report").body


def test_a_simulating_daemon_is_followed_but_not_surveyed_from_unless_named(surveyed, run_daemon, start_web, stored):
    daemon = run_daemon()
    server = start_web()
    server.until(in_room("lobby"))
    assert "not hearing real Wi-Fi" in server.survey(name="new")["error"]
    assert "new" not in stored()

    daemon.stop()
    server.until(lambda state: state["position"]["state"] == "stale")
    run_daemon()
    server.until(in_room("lobby"))


def test_a_daemon_of_another_site_lends_its_scans_but_not_its_positions(surveyed, run_daemon, start_web, tmp_path):
    run_daemon(tmp_path / "other")
    start_web().until(in_room("lobby"))


def test_a_site_that_cannot_be_used_fails_before_an_address_is_printed(site, wifiloc):
    site.create()
    site.survey_path.write_text("not a survey" * 100)
    for folder, cause in ((site.folder, "not a database"), (site.survey_path, "is a file")):
        done = wifiloc("--site", folder, "web", "--port", 0, "--scanner", "simulated", status=1)
        assert cause in done.stderr
        assert not done.stdout


def test_stop_needs_no_scan_and_one_visit_runs_at_a_time(server, device):
    device.silent = True
    server.do("visit", {"name": "a"})
    assert b"cell a is being surveyed" in server.ask("visit", {"name": "b"}).body
    server.do("stop")
    assert not server.until(bool)["visit"]["scanning"]
    assert server.site()["cells"] == []


def test_a_deaf_radio_is_told_at_once(server, device):
    device.deaf = True
    server.do("visit", {"name": "a"})
    assert "hears no access points" in server.until(lambda state: state["visit"]["warnings"])["visit"]["warnings"][0]


def test_undoing_the_only_visit_takes_its_cell_and_the_model(server, site):
    server.survey(name="a", at=[1, 2])
    assert server.trained()["error"] is None
    assert site.model_path.exists()
    assert b"already a cell a" in server.ask("visit", {"name": "A", "at": [9, 9]}).body
    change = {key: server.site()["change"][key] for key in ("id", "what")}
    assert b"nothing was undone" in server.ask("undo", change | {"what": "an earlier one"}).body
    server.do("undo", change)
    assert server.trained()["error"] is None
    assert server.site()["cells"] == []
    assert not site.model_path.exists()


def test_a_model_copied_from_another_device_is_not_trained_over(surveyed, server):
    surveyed.survey_path.unlink()
    server.survey(name="a")
    assert "another device" in server.trained()["error"]
    assert read_summary(surveyed.model_path).cells > 1


def test_after_a_hang_up_the_visit_and_its_training_still_finish(server, device, site, stored):
    device.silent = True
    server.do("visit", {"name": "a"})
    server.process.send_signal(signal.SIGHUP)
    server.site()
    device.silent = False
    assert server.process.wait(120) == 0
    assert stored()["a"].state == "surveyed"
    assert read_summary(site.model_path).scans == stored()["a"].scans


def test_a_new_scale_moves_all_that_is_in_the_place_and_retrains(site, building, server, picture, stored):
    scans = [
        replace(building.scan(Spot(x, 2)), cell=name, x=x, y=2.0, floor=floor)
        for name, x, floor in (("a", 1.0, 1), ("a", 1.5, 1), ("gone", 3.0, 1), ("above", 4.0, 2))
    ]
    seen = server.until(bool)["site"]
    with Store.open(site, create=True) as store:
        add_scans(store, scans)
        remove_cells(store, [stored()["gone"].cell])
    server.until(lambda state: state["site"] > seen)  # another command's change reaches the page
    length = {"pixels": [[0, 0], [100, 0]], "metres": 5}
    server.place(picture(), floor=1, length=length)
    assert stored()["a"].cell.x == 1  # the first scale only places the picture

    shown = server.site()["plans"][0]["picture"]
    server.do("rescale", {"floor": 1, "picture": shown, "length": length | {"metres": 10}})
    with Store.open(site) as store:
        assert [(scan.x, scan.y) for scan in store.scans()] == [(2, 4), (3, 4), (8, 4)]
        server.trained()
        assert read_summary(site.model_path).revision == store.revision


def test_a_cell_that_is_renamed_during_its_visit_does_not_come_back(server, plan_cells, device, wifiloc, stored):
    plan_cells(cell := Cell("", "a", 3, 3))
    device.silent = True
    server.do("revisit", {"cell": cell})
    wifiloc("cells", "rename", "a", "b")
    device.silent = False
    server.until(lambda state: not state["visit"]["scanning"])
    assert list(stored()) == ["b"]
    assert server.survey(name="a", at=[9, 9])["kept"] == stored()["a"].scans  # the old name is free again
