"""Moving about the page's map, and what it draws."""

import json
import math

import pytest
from playwright.sync_api import expect

from wifiloc.positioning.cell import Cell
from wifiloc.scanners.simulated import Spot


def drag(phone, *frames):
    """Each frame has the points of all fingers."""
    screen = phone.page.context.new_cdp_session(phone.page)
    for kind, points in (("touchStart", frames[0]), *(("touchMove", one) for one in frames[1:]), ("touchEnd", [])):
        fingers = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(points)]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    expect(phone("#picked")).to_be_hidden()


def test_a_drag_pans_and_a_pinch_zooms_and_neither_picks_a_cell(phone, server):
    phone.open(server)
    left, right = phone.spot_at((100, 250)), phone.spot_at((200, 250))
    drag(phone, [(100, 250)], [(150, 250)], [(200, 250)])
    assert phone.spot_at((200, 250)) == pytest.approx(left, abs=0.11)
    drag(phone, [(160, 250), (240, 250)], [(140, 250), (260, 250)], [(120, 250), (280, 250)])
    assert phone.spot_at((300, 250))[0] - left[0] == pytest.approx((right[0] - left[0]) / 2, abs=0.16)


def test_the_map_follows_the_dot_until_it_is_dragged(phone, surveyed, server, device, eventually):
    def off_centre():
        return math.dist(phone.centre(".core"), phone.centre("#map"))

    phone.open(server)
    expect(phone("#where-name")).to_have_text("lobby")
    for _ in range(3):
        phone.press("Zoom in")
    phone("#where").tap()
    device.spot = Spot(21, 9)
    expect(phone("#where-name")).to_have_text(device.building.room_at(device.spot))
    eventually(lambda: off_centre() < 20)

    drag(phone, [(100, 250)], [(110, 250)], [(120, 250)])
    device.spot = Spot(3, 3)
    expect(phone("#where-name")).to_have_text("lobby")
    eventually(lambda: off_centre() > 400)


def test_the_ellipse_is_drawn_and_the_dot_hides_no_cell(phone, plan_cells, server):
    plan_cells(Cell("", "a", 0, 0), Cell("", "b", 20, 0))
    live = server.until(bool)
    # Variances of 4 and 1 m², the larger along the diagonal from bottom left to top right.
    live["position"] = {"state": "fix", "cell": "a", "x": 0, "y": 0, "radius": 4, "covariance": [2.5, 1.5, 2.5]}
    event = json.dumps({"data": json.dumps(live)})
    phone.page.add_init_script(f"EventSource = class {{ close() {{}} set onmessage(tell) {{ tell({event}) }} }}")
    phone.open(server)
    a, b = phone.blobs("unsurveyed")
    metre = math.dist(a, b) / 20
    style = phone(".region").evaluate("({ style }) => [style.width, style.height, style.rotate].map(parseFloat)")
    assert style == pytest.approx([2 * math.sqrt(4.6 * 4) * metre, 2 * math.sqrt(4.6) * metre, -math.pi / 4], rel=0.02)
    assert math.dist(phone.centre(".core"), a) < 2
    assert phone.colour_at(a) == (255, 255, 255)  # the middle of a planned cell
    assert phone.colour_at((a[0] + 9, a[1]))[2] > 200 > phone.colour_at((a[0] + 9, a[1]))[0]  # the blue dot round it


def test_on_a_small_phone_the_sheet_never_covers_the_tapped_spot(phone, server, drawn_plan):
    def is_in_sight(point):
        return phone.page.evaluate("(point) => document.elementFromPoint(...point).className", point) == "overlay"

    phone.page.set_viewport_size({"width": 320, "height": 500})
    phone.open(server)
    phone.touch((60, phone("aside").bounding_box()["y"] - 5))
    expect(phone("#picked")).to_be_visible()
    x, y = phone.blobs("pin")[0]
    assert is_in_sight((x, y - 10))
    assert is_in_sight((x, y + 25))

    phone.load(drawn_plan())
    expect(phone("#measuring")).to_be_visible()
    for x in (40, 100):
        phone.touch((x, phone("aside").bounding_box()["y"] - 5))
    expect(phone("#metres")).to_be_visible()
    assert is_in_sight(phone.blobs("live")[0])


def test_a_long_label_is_cut_between_whole_characters(phone, server):
    phone.open(server)
    shortened = "async (name) => (await import('./drawing.js')).shortened(name)"
    family = "👨‍👩‍👧"
    assert phone.page.evaluate(shortened, f"a{family * 11}") == f"a{family * 11}"
    assert phone.page.evaluate(shortened, f"0123456789{family * 3}") == f"0123456789{family}…"


def test_a_reload_keeps_the_floor_even_an_empty_one(phone, plan_cells, server, stored):
    plan_cells(Cell("", "a", 5, 5))
    phone.open(server)
    phone.menu("Add a floor or place…")
    phone.press("Add")
    expect(phone("#floor option")).to_have_text(["Floor 0", "Floor 1"])
    assert stored()["a"].cell.floor == 0  # so its positions carry a floor from now on
    phone.press("Rooms")
    phone.page.reload()
    expect(phone("#floor option:checked")).to_have_text("Floor 1")
    expect(phone("#add-room")).to_be_visible()


def test_an_unnumbered_floor_among_others_is_offered_a_number(phone, plan_cells, server, stored):
    plan_cells(Cell("", "a", 5, 5), Cell("", "b", 5, 5, 1))
    phone.open(server)
    phone.press("Number it")
    phone("#old-floor-number").fill("-1")
    phone.press("Save")
    expect(phone("#floor option")).to_have_text(["Floor -1", "Floor 1"])
    assert stored()["a"].cell.floor == -1
