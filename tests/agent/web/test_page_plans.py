"""Loading and placing floor plans on the page. `drawn_plan` has a red, a green and a blue landmark."""

import io

import pytest
from PIL import Image
from playwright.sync_api import expect

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.model.training import train
from wifiloc.positioning.site import floorplans
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.store import Store
from wifiloc.scanners.simulated import Spot

RED, BLUE = (6, 3), (18, 9)  # the landmarks' spots


@pytest.fixture
def plans(site):
    def read():
        with Store.open(site) as store:
            return floorplans.plans(store)

    return read


@pytest.fixture
def first_plan(phone, server, drawn_plan):
    """The page, with a plan whose bottom left corner is the origin."""
    phone.open(server)
    phone.load(drawn_plan())
    phone.measure("12")
    expect(phone("#hint")).to_be_visible()


def pair_landmarks(phone):
    """Each is tapped on the plan to line up with, and then on the one in hand."""
    for colour in ("red", "blue"):
        for step in ("Tap a", "Now tap"):
            phone.says("#align-step", step)
            phone.touch(phone.blobs(colour)[0])
    expect(phone("#checking")).to_be_visible()


def save(phone):
    phone.press("Save")
    expect(phone("#hint")).to_be_visible()


def test_a_new_picture_replaces_nothing_until_it_is_saved_and_can_be_undone(phone, first_plan, drawn_plan, plans):
    before = plans()
    for presses in (["Cancel"], ["Replace", "Cancel"]):
        phone.load(drawn_plan(margin=5))
        phone.says("#choose-title", "Replace the plan of this floor?")
        for name in presses:
            phone.press(name)
        assert plans() == before

    phone.load(drawn_plan(margin=5))
    phone.press("Replace")
    pair_landmarks(phone)
    save(phone)
    assert plans() != before
    assert phone.spot_at(phone.blobs("red")[0]) == pytest.approx(RED, abs=0.3)
    phone.press("Undo")
    phone.says("#told", "Undid the replacing")
    assert plans() == before
    assert phone.spot_at(phone.blobs("blue")[0]) == pytest.approx(BLUE, abs=0.3)


def test_the_picture_goes_to_the_floor_that_the_picker_was_opened_on(
    phone, site, run_daemon, start_web, device, drawn_plan
):
    with Store.open(site, create=True) as store:
        for floor, spot in enumerate((Spot(3, 3), Spot(21, 9))):
            scans = [device.building.scan(spot) for _ in range(8)]
            for scan in scans:
                scan.cell, scan.x, scan.y, scan.floor = f"on{floor}", spot.x, spot.y, floor
            add_scans(store, scans)
    train(site)
    run_daemon()
    phone.open(start_web())
    phone.says("#where-detail", "floor 0")
    with phone.page.expect_file_chooser() as picker:
        phone.menu("Load a floor plan…")
    device.spot = Spot(21, 9)
    phone.says("#where-detail", "floor 1")
    picker.value.set_files({"name": "plan.png", "mimeType": "image/png", "buffer": drawn_plan()})
    phone.measure("12")
    phone.says("#align-step", "where cell on0 is")


def test_a_floors_only_cell_keeps_its_spot_on_a_picture_with_wide_margins(phone, plan_cells, server, drawn_plan):
    plan_cells(Cell("", "a", *RED))
    phone.open(server)
    phone.load(drawn_plan(margin=5))
    phone.measure("12")
    phone.says("#align-step", "Now tap where cell a is")
    phone.touch(phone.blobs("red")[0])
    save(phone)
    assert phone.spot_at(phone.blobs("blue")[0]) == pytest.approx(BLUE, abs=0.4)


def test_a_spot_directly_upstairs_has_the_same_coordinates(phone, first_plan, drawn_plan, plans):
    phone.menu("Add a floor or place…")
    phone.press("Add")
    expect(phone("#floor option:checked")).to_have_text("Floor 1")
    phone.load(drawn_plan(margin=5))
    phone.says("#align-title", "Line up with floor 0")
    pair_landmarks(phone)
    save(phone)
    assert set(plans()) == {("", 0), ("", 1)}
    assert phone.spot_at(phone.blobs("green")[0]) == pytest.approx((18, 3), abs=0.3)


def test_a_floor_with_an_origin_of_its_own_moves_over_with_its_cells(phone, plan_cells, server, drawn_plan, stored):
    for floor, margin in enumerate((0, 5)):  # as 0.1.0 placed them
        server.place(drawn_plan(margin=margin), floor=floor, length={"pixels": [[0, 0], [400, 0]], "metres": 10})
    plan_cells(Cell("", "down", 1, 1, 0), Cell("", "up", 17, 11, 1))
    phone.open(server)
    phone("#floor").select_option(label="Floor 1")
    phone.menu("Line this floor up with floor 0")
    pair_landmarks(phone)
    phone.says("#check-detail", "1 cell will move")
    save(phone)
    assert (stored()["up"].cell.x, stored()["up"].cell.y) == pytest.approx((12, 6), abs=0.3)
    assert stored()["down"].cell == Cell("", "down", 1, 1, 0)


@pytest.mark.parametrize("y_runs_down", [False, True])
def test_a_plan_is_lined_up_with_cells_whichever_way_y_runs(phone, plan_cells, server, drawn_plan, y_runs_down):
    def frame(x, y):
        return x + 100, 12 - y if y_runs_down else y

    plan_cells(Cell("", "red", *frame(*RED)), Cell("", "blue", *frame(*BLUE)))
    phone.open(server)
    phone.load(drawn_plan())
    for index, colour in enumerate(("red", "blue")):
        phone.says("#align-step", "Tap a")
        phone.touch(phone.blobs("unsurveyed")[-index])  # a mark covers the first once it is tapped
        phone.says("#align-step", f"where cell {colour} is")
        phone.touch(phone.blobs(colour)[0])
    save(phone)
    red, green, blue = (phone.blobs(colour)[0] for colour in ("red", "green", "blue"))
    assert red[0] < green[0]  # the picture reads as it was drawn
    assert blue[1] < green[1]
    assert phone.spot_at(green) == pytest.approx(frame(18, 3), abs=0.3)


def test_a_new_scale_moves_cells_only_with_consent_and_can_be_undone(phone, first_plan, plan_cells, stored):
    plan_cells(Cell("", "a", 12, 6))
    phone.says("#coverage", "0 of 1")
    phone.menu("Correct the scale")
    phone.measure("24 m")
    phone.says("#question", "The coordinates of 1 cell change")
    assert stored()["a"].cell.x == 12
    phone.press("Change")
    phone.says("#outcome-text", "the change of scale")
    assert (stored()["a"].cell.x, stored()["a"].cell.y) == pytest.approx((24, 12), rel=0.03)
    phone.press("Undo")
    phone.says("#told", "Undid")
    assert stored()["a"].cell.x == 12


def test_a_page_of_a_pdf_is_chosen_and_placed(phone, server, drawn_plan):
    cover, plan = Image.new("RGB", (600, 800), "white"), Image.open(io.BytesIO(drawn_plan()))
    cover.save(pdf := io.BytesIO(), "PDF", save_all=True, append_images=[plan], quality=95)
    phone.open(server)
    phone.load(b"%PDF-1.7")
    phone.says("#error", "The PDF is damaged")
    phone.load(pdf.getvalue())
    phone("#pdf-page").select_option(label="Page 2")
    phone.press("Use it")
    phone.measure("12")
    expect(phone("#hint")).to_be_visible()
    assert phone.spot_at(phone.blobs("blue")[0]) == pytest.approx(BLUE, abs=0.3)


def test_a_picture_that_failed_to_load_is_fetched_again(phone, first_plan):
    phone.page.route("**/pictures/*", lambda route: route.abort())
    phone.page.reload()
    expect(phone(".missing")).to_be_visible()
    phone.page.unroute("**/pictures/*")
    expect(phone(".missing")).to_be_hidden()
    assert phone.blobs("red")


def test_a_picture_that_was_stored_without_a_scale_can_be_placed(phone, site, server, drawn_plan, plans):
    image = drawn_plan("WEBP")
    with Store.open(site, create=True) as store:
        floorplans.save_plan(store, floorplans.FloorPlan("", None, floorplans.digest_of(image), 960, 480), image)
    phone.open(server)
    phone.press("Place the plan")
    phone.measure("12")
    expect(phone("#hint")).to_have_text("Tap where you stand")
    assert plans()["", None].placement.scale == pytest.approx(1 / 40, rel=0.02)
