"""Surveying on the page, in real Chromium on a phone's screen."""

import math

import pytest
from playwright.sync_api import expect

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.model.summary import read_summary
from wifiloc.positioning.model.training import train
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.store import Store
from wifiloc.scanners.simulated import Spot

MARKUP = "<img src=x onerror=alert(1)>"


def test_three_tapped_cells_are_surveyed_and_the_dot_follows(phone, server, device, drawn_plan, stored, eventually):
    phone.open(server)
    phone.load(drawn_plan())
    phone.measure("12,0")
    expect(phone("#hint")).to_have_text("Tap where you stand")
    expect(phone(".ruler")).to_be_visible()
    spots = {"1": Spot(3, 3), "2": Spot(12, 9), "3": Spot(21, 3)}
    for name, device.spot in spots.items():
        phone.touch(phone.on_plan(device.spot))
        phone.survey(f"cell {name}")
    for name, one in stored().items():
        assert (one.cell.x, one.cell.y) == pytest.approx(spots[name][:2], abs=0.3)
    assert [one.state for one in stored().values()] == ["surveyed"] * 3
    expect(phone("#coverage")).to_have_text("3 of 3 cells surveyed")

    assert server.trained()["error"] is None
    for name, device.spot in spots.items():
        expect(phone("#where-name")).to_have_text(f"Cell {name}")
        eventually(lambda: math.dist(phone.centre(".core"), phone.on_plan(device.spot)) < 3 * 346 / 24)
    assert phone(".region").bounding_box()["width"] > 0


def test_rooms_need_no_map_and_their_names_stay_text(phone, server, device, stored):
    phone.open(server)
    phone.press("Rooms")
    for name, device.spot in (("kitchen", Spot(3, 3)), (MARKUP, Spot(21, 9))):
        phone.press("+ Add a room")
        phone("#cell-name").fill(name)
        phone.survey(name)
    expect(phone("#room-list .here")).to_contain_text(MARKUP)
    expect(phone("#where-name")).to_have_text(MARKUP)
    assert phone("img").count() == 0

    phone.press("Undo")
    expect(phone("#room-list button")).to_have_count(1)
    assert list(stored()) == ["kitchen"]


def test_a_tap_snaps_to_a_planned_cell_of_the_chosen_floor(phone, plan_cells, server, stored):
    plan_cells(Cell("", "low", 5, 5, 1), Cell("", "high", 5, 5, 2, "attic"), Cell("home", "far", 5, 5))
    phone.open(server)
    expect(phone("#floor option")).to_have_count(3)
    phone("#floor").select_option(label="Floor 2")
    x, y = phone.centre("#map")
    phone.touch((x + 10, y - 10))
    phone.says("#picked-title", "Cell high")
    phone.survey("cell high")
    assert [one.cell for one in stored().values() if one.scans] == [Cell("", "high", 5, 5, 2, "attic")]

    phone.press("Next cell to survey")  # this floor is done
    phone.says("#picked-title", "Cell low")
    expect(phone("#floor option:checked")).to_have_text("Floor 1")


def test_a_double_tap_presses_one_button(phone, plan_cells, server, device):
    def tap_again_on(button):
        """As soon as it appears, whatever the load on this machine."""
        phone.page.evaluate(
            """(selector) => {
                const button = document.querySelector(selector);
                window.tapped = new Promise((done) => new MutationObserver((_, observer) => {
                    if (!button.offsetParent) return;
                    observer.disconnect();
                    done(button.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true, detail: 1 })));
                }).observe(document.querySelector("aside"), { attributes: true, subtree: true }));
            }""",
            button,
        )

    plan_cells(Cell("", "a", 0, 0), Cell("", "b", 9, 0))
    device.silent = True
    phone.open(server)
    tap_again_on("#picked .primary")
    phone.press("Next cell to survey")
    phone.page.evaluate("tapped")
    expect(phone("#picked .primary")).to_be_enabled()
    assert server.until(bool)["visit"] is None

    tap_again_on("#stop")
    phone.press("Survey here")
    phone.page.evaluate("tapped")
    expect(phone("#stop")).to_be_enabled()
    assert server.until(bool)["visit"]["scanning"]
    phone.press("Stop")
    phone.says("#outcome-notes", "No scans were kept in cell a")


def test_a_new_room_cannot_take_a_map_cells_name(phone, plan_cells, server, stored):
    plan_cells(Cell("", "12", 5, 5))
    phone.open(server)
    phone.press("Rooms")
    phone.press("+ Add a room")
    phone("#cell-name").fill("12")
    phone.press("Survey here")
    phone.says("#error", "already a cell 12 on the map")
    assert stored()["12"].scans == 0


def test_a_picked_cell_that_is_renamed_meanwhile_does_not_come_back(phone, plan_cells, server, wifiloc, stored):
    plan_cells(cell := Cell("", "a", 5, 5))
    phone.open(server)
    phone.press("Next cell to survey")
    expect(phone("#picked")).to_be_visible()
    wifiloc("cells", "rename", "a", "b")
    phone.says("#error", "Cell a was changed meanwhile")
    expect(phone("#picked")).to_be_hidden()
    assert b"changed meanwhile" in server.ask("revisit", {"cell": cell}).body  # from a page that has not heard yet
    assert list(stored()) == ["b"]


def test_next_goes_where_the_command_would_after_a_restart(
    phone, plan_cells, start_web, write_trace, building, wifiloc
):
    plan_cells(*(Cell("", name, x, 3) for name, x in zip("abcd", (0, 5, 10, 20), strict=True)))
    for name, scans in (("c", 1), ("d", 12)):
        trace = write_trace(building.scan(Spot(10, 3)) for _ in range(scans))
        wifiloc("survey", "--cell", name, "--replay", trace, "--no-train")
    phone.open(start_web("--scanner", "simulated"))
    expect(phone("#coverage")).to_have_text("1 of 4 cells surveyed · 1 needs more")
    phone.press("Next cell to survey")
    phone.says("#picked-title", "Cell c")


def test_the_last_change_and_undo_follow_the_command_line(phone, server, wifiloc, stored):
    phone.open(server)
    phone.touch((200, 250))
    phone.survey("cell 1")
    wifiloc("cells", "rename", "1", "hall", "--no-train")
    phone.says("#outcome-text", "Last change: the renaming of cell 1 to hall")
    phone.press("Undo")
    phone.says("#told", "Undid the renaming")
    assert stored()["1"].scans
    wifiloc("cells", "undo", "--yes", "--no-train")
    expect(phone("#outcome")).to_be_hidden()


def test_an_old_visit_is_undone_only_after_a_question(phone, server, start_web, socket_path, stored):
    server.survey(name="hall")
    phone.open(start_web(before=("--socket", socket_path)))
    phone.press("Undo")
    phone.says("#question", f"removes its {stored()['hall'].scans} scans")
    phone.press("Cancel")
    assert stored()["hall"].scans


def test_an_import_is_undone_only_after_a_question(phone, server, wifiloc, write_trace, building):
    wifiloc("import", write_trace(building.scan(Spot(3, 3)) for _ in range(5)), "--cell", "hall")
    phone.open(server)
    phone.press("Undo")
    phone.says("#question", "removes its 5 scans")
    phone("#yes").tap()
    expect(phone("#room-list button")).to_have_count(0)


def test_until_there_is_a_model_the_page_names_no_command(phone, server, device):
    phone.open(server)
    phone.page.evaluate(
        """window.said = new Set();
        const detail = document.getElementById("where-detail");
        new MutationObserver(() => said.add(detail.textContent)).observe(detail, { childList: true });"""
    )
    phone.touch((200, 250))
    phone.survey("cell 1")
    expect(phone("#where-name")).to_have_text("Cell 1")
    said = phone.page.evaluate("[...said]")
    assert "Training the model…" in said
    assert not [line for line in said if "wifiloc" in line]


def test_a_survey_ends_while_the_link_is_down_and_the_page_comes_back(phone, server, device, stored):
    phone.open(server)
    device.silent = True
    phone.touch((200, 250))
    phone.press("Survey here")
    expect(phone("#visiting")).to_be_visible()
    phone.page.route("**/*", lambda route: route.abort())
    phone.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")  # as on waking, it drops the stream
    phone.says("#offline", "Reconnecting")
    device.silent = False
    server.until(lambda state: not state["visit"]["scanning"])
    phone.page.unroute("**/*")
    phone.says("#outcome-text", f"Kept {stored()['1'].scans} scans")
    expect(phone("#offline")).to_be_hidden()


def test_with_the_server_gone_it_promises_nothing_and_the_old_address_explains(phone, server, device, start_web):
    phone.open(server)
    device.silent = True
    phone.touch((200, 250))
    phone.press("Survey here")
    phone.says("#visit-title", "Surveying")
    server.process.kill()
    phone.says("#offline", "it has stopped")
    phone.says("#visit-title", "Last seen surveying")
    expect(phone("#stop")).to_be_disabled()

    phone.page.goto(f"http://127.0.0.1:{start_web().port}/{server.token}/")
    phone.says("h1", "This address is old")
    assert phone("h1").bounding_box()["x"] == 24  # its own styles apply, at the phone's width


def test_a_numbered_mark_leads_to_a_gap_and_surveying_there_clears_it(phone, site, building, server, device, stored):
    with Store.open(site, create=True) as store:
        add_scans(store, [scan for scan in building.survey() if not (6 < scan.x < 18 and scan.y < 6)])
    train(site)
    gap = next(mark for mark in read_summary(site.model_path).marks if mark.cell is None)
    phone.open(server)
    for mark in phone.blobs("advised"):
        phone.touch(mark)
        phone.says("#picked-why", "Mark ")
        if f"{gap.x:.1f}, {gap.y:.1f} m" in phone("#picked-detail").inner_text():
            break
        phone.press("Cancel")
    phone.says("#picked-why", gap.why)
    name, device.spot = phone("#cell-name").input_value(), Spot(gap.x, gap.y)
    phone.survey(f"cell {name}")
    assert (stored()[name].cell.x, stored()[name].cell.y) == pytest.approx((gap.x, gap.y), abs=0.01)
    server.trained()
    assert [mark for mark in server.site()["advice"] if (mark["x"], mark["y"]) == (gap.x, gap.y)] == []


def test_a_typo_is_corrected_and_a_cell_moved_in_one_change(phone, plan_cells, server, stored):
    plan_cells(*(cells := [Cell("", "a", 0, 0, room="kitchn"), Cell("", "b", 10, 0, room="kitchn")]))
    scans = server.survey(name="a", at=[0, 0])["kept"]
    phone.open(server)
    phone.touch(phone.blobs("surveyed")[0])
    phone.press("Edit")
    phone("#edit-name").fill("sink")
    phone("#edit-room").fill("kitchen")
    phone("#whole-room").check()
    (ax, y), (bx, _) = phone.blobs("surveyed")[0], phone.blobs("unsurveyed")[0]
    phone.touch(((ax + bx) / 2, y))
    phone.press("Save")
    phone.says("#outcome-text", "the renaming of cell a to sink")
    assert {name: (one.cell.room, one.scans) for name, one in stored().items()} == {
        "b": ("kitchen", 0),
        "sink": ("kitchen", scans),
    }
    assert stored()["sink"].cell.x == pytest.approx(5, abs=0.2)
    phone.press("Undo")
    phone.says("#told", "Undid")
    assert [one.cell for one in stored().values()] == cells


def test_rooms_are_joined_and_removed_after_a_question(phone, server, stored):
    scans = sum(server.survey(name=name)["kept"] for name in ("kitchen", "kitchn"))
    phone.open(server)
    phone("[value=kitchn]").tap()
    phone.press("Edit")
    phone("#edit-name").fill("Kitchen")
    phone.press("Save")
    phone.press("Join")
    expect(phone("#room-list button")).to_have_count(1)
    assert stored()["kitchen"].scans == scans

    phone("#room-list button").tap()
    phone.press("Edit")
    phone.press("Remove")
    phone.says("#question", f"Its {scans} scans will go too")
    phone("#yes").tap()
    expect(phone("#room-list button")).to_have_count(0)
    phone.press("Undo")
    expect(phone("#room-list button")).to_have_count(1)


def test_the_keyboard_alone_surveys_a_spot(laptop, server, device, stored):
    def press(*keys):
        for key in keys:
            laptop.page.keyboard.press(key)

    laptop.open(server)
    press("Tab", "Tab", "Tab")
    expect(laptop(".overlay")).to_be_focused()
    expect(laptop(".crosshair")).to_be_visible()
    press("Enter")
    laptop.says("#picked-detail", "at 5.0, 5.0 m")
    press("Escape")
    expect(laptop("#picked")).to_be_hidden()
    expect(laptop(".overlay")).to_be_focused()

    device.silent = True
    press("ArrowRight", "ArrowUp", "ArrowUp", "Enter", "Enter")
    expect(laptop("#stop")).to_be_focused()
    device.silent = False
    laptop.says("#outcome-text", "in cell 1")
    expect(laptop(".overlay")).to_be_focused()
    cell = stored()["1"].cell
    assert cell.x > 5
    assert cell.y - 5 == pytest.approx(2 * (cell.x - 5), abs=0.02)
