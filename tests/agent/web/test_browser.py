"""The page in real Chromium, on a phone's screen."""

import math

import pytest
from playwright.sync_api import expect

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.site import floorplans
from wifiloc.positioning.site.editing import save_cells
from wifiloc.positioning.site.store import Store
from wifiloc.scanners.simulated import Spot

MARKUP = "<img src=x onerror=alert(1)>"


def plan_cells(site, *cells):
    with Store.open(site, create=True) as store:
        save_cells(store, cells, "a plan")


def open_page(phone, server):
    phone.goto(server.url)
    expect(phone.locator("#hint")).to_be_visible()


def tap(phone, point):
    phone.touchscreen.tap(*point)


def on_picture(phone, right, down):
    """The screen's point of a picture twice as wide as high, just fitted; `right` and `down` are shares of it."""
    box = phone.locator("canvas").bounding_box()
    width = box["width"] - 44
    return 22 + right * width, box["y"] + box["height"] / 2 + (down - 0.5) * width / 2


def spot_at(phone, point):
    """The coordinates that the page reads off a tap."""
    tap(phone, point)
    text = phone.locator("#picked-detail").inner_text()
    phone.tap("#picked .cancel")
    return [float(part) for part in text.partition("at ")[2].partition(" m")[0].split(", ")]


def load_picture(phone, png):
    phone.set_input_files("#picture", {"name": "plan.png", "mimeType": "image/png", "buffer": png})


def measure(phone, metres):
    """The distance across the middle half of the picture."""
    expect(phone.locator("#measuring")).to_be_visible()
    phone.tap("#zoom-fit")
    for point in [on_picture(phone, right, 0.5) for right in (0.25, 0.75)]:
        tap(phone, point)
    phone.fill("#metres", metres)


def survey_picked(phone, name):
    phone.get_by_role("button", name="Survey here").tap()
    expect(phone.locator("#outcome-text")).to_contain_text(name)
    expect(phone.locator("#undo")).to_be_visible()


def dot(phone):
    box = phone.locator("#core").bounding_box()
    return box and (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def test_three_tapped_cells_are_surveyed_and_the_dot_follows(phone, server, device, picture, stored, eventually):
    open_page(phone, server)
    load_picture(phone, picture())
    measure(phone, "12,0")
    phone.tap("#set-scale")
    expect(phone.locator("#hint")).to_have_text("Tap where you stand")
    expect(phone.locator("#ruler")).to_be_visible()
    spots = {"1": Spot(3, 3), "2": Spot(12, 9), "3": Spot(21, 3)}
    phone.tap("#zoom-fit")
    points = {name: on_picture(phone, spot.x / 24, 1 - spot.y / 12) for name, spot in spots.items()}
    for name, device.spot in spots.items():
        tap(phone, points[name])
        survey_picked(phone, f"cell {name}")
    for name, one in stored().items():
        assert (one.cell.x, one.cell.y) == pytest.approx(spots[name][:2], abs=0.3)
    assert [one.state for one in stored().values()] == ["surveyed"] * 3
    expect(phone.locator("#coverage")).to_have_text("3 of 3 cells surveyed")

    assert server.trained()["error"] is None
    for name, device.spot in spots.items():
        expect(phone.locator("#where-name")).to_have_text(f"Cell {name}")
        eventually(lambda name=name: (centre := dot(phone)) and math.dist(centre, points[name]) < 3 * 346 / 24)
    assert phone.locator("#radius").bounding_box()["width"] > 0


def test_rooms_need_no_map_and_their_names_stay_text(phone, server, device, stored):
    open_page(phone, server)
    phone.tap("#show-rooms")
    for name, device.spot in (("kitchen", Spot(3, 3)), (MARKUP, Spot(21, 9))):
        phone.tap("#add-room")
        phone.fill("#cell-name", name)
        survey_picked(phone, name)
    expect(phone.locator("#room-list .here")).to_contain_text(MARKUP)
    expect(phone.locator("#where-name")).to_have_text(MARKUP)
    assert phone.locator("img").count() == 0

    phone.tap("#undo")
    expect(phone.locator("#room-list button")).to_have_count(1)
    assert list(stored()) == ["kitchen"]
    phone.reload()
    expect(phone.locator("#room-list button")).to_be_visible()


def test_a_tap_snaps_to_a_planned_cell_of_the_chosen_floor(phone, site, server, stored):
    plan_cells(site, Cell("", "low", 5, 5, 1), Cell("", "high", 5, 5, 2, "attic"), Cell("home", "far", 5, 5))
    open_page(phone, server)
    expect(phone.locator("#floor option")).to_have_count(3)
    phone.select_option("#floor", label="Floor 2")
    x, y = on_picture(phone, 0.5, 0.5)
    tap(phone, (x + 10, y - 10))
    expect(phone.locator("#picked-title")).to_have_text("Cell high")
    survey_picked(phone, "cell high")
    assert {name: one.cell for name, one in stored().items() if one.scans} == {
        "high": Cell("", "high", 5, 5, 2, "attic")
    }

    phone.select_option("#floor", label="Floor 1")
    phone.tap("#next")
    expect(phone.locator("#picked-title")).to_have_text("Cell low")


def test_a_drag_pans_and_a_pinch_zooms_and_neither_picks_a_cell(phone, server):
    def touch(*frames):
        for kind, points in (("touchStart", frames[0]), *(("touchMove", one) for one in frames[1:]), ("touchEnd", [])):
            fingers = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(points)]
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        expect(phone.locator("#picked")).to_be_hidden()

    open_page(phone, server)
    screen = phone.context.new_cdp_session(phone)
    left, right = spot_at(phone, (100, 250)), spot_at(phone, (200, 250))
    touch([(100, 250)], [(150, 250)], [(200, 250)])
    assert spot_at(phone, (200, 250)) == pytest.approx(left, abs=0.11)
    touch([(160, 250), (240, 250)], [(140, 250), (260, 250)], [(120, 250), (280, 250)])
    assert spot_at(phone, (300, 250))[0] - left[0] == pytest.approx((right[0] - left[0]) / 2, abs=0.16)


def test_a_survey_ends_while_the_link_is_down_and_the_page_comes_back(phone, server, device, stored):
    open_page(phone, server)
    device.silent = True
    tap(phone, (200, 250))
    phone.get_by_role("button", name="Survey here").tap()
    expect(phone.locator("#visiting")).to_be_visible()
    phone.route("**/*", lambda route: route.abort())
    phone.evaluate("document.dispatchEvent(new Event('visibilitychange'))")  # as on waking, it drops the old stream
    expect(phone.locator("#offline")).to_contain_text("Reconnecting")
    device.silent = False
    server.until(lambda state: state["visit"]["state"] == "over")
    phone.unroute("**/*")
    expect(phone.locator("#outcome-text")).to_contain_text(f"Kept {stored()['1'].scans} scans")
    expect(phone.locator("#offline")).to_be_hidden()


def test_a_plan_is_lined_up_with_cells_and_rescaled_only_with_consent(phone, site, server, picture, stored):
    plan_cells(site, Cell("", "a", 0, 0), Cell("", "b", 30, 15))
    open_page(phone, server)
    load_picture(phone, b"%PDF-1.7")
    expect(phone.locator("#error")).to_contain_text("screenshot")
    load_picture(phone, picture())
    expect(phone.locator("#aligning")).to_be_visible()
    phone.tap("#zoom-fit")
    # Until it is placed, a picture just covers the cells, so they are on its corners.
    for point in [on_picture(phone, *shares) for shares in ((0, 1), (0.25, 0.75), (1, 0), (0.75, 0.25))]:
        tap(phone, point)
    expect(phone.locator("#hint")).to_have_text("Tap where you stand")
    with Store.open(site) as store:
        assert floorplans.plans(store)["", None].placement.metres((600, 100)) == pytest.approx((30, 15), abs=0.5)

    phone.tap("#open-menu")
    phone.tap("#measure")
    measure(phone, "60 m")
    phone.tap("#set-scale")
    assert stored()["b"].cell.x == 30
    phone.check("#stretch-cells")
    phone.tap("#set-scale")
    expect(phone.locator("#hint")).to_be_visible()
    assert (stored()["b"].cell.x, stored()["b"].cell.y) == pytest.approx((60, 30), rel=0.03)
