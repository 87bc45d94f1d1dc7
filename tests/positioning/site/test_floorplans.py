import math

import pytest

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.geo import Anchor
from wifiloc.positioning.scan import Reading, Scan
from wifiloc.positioning.site import floorplans, undo
from wifiloc.positioning.site.anchors import anchors_of, set_anchor
from wifiloc.positioning.site.coverage import coverage, unfinished
from wifiloc.positioning.site.editing import save_cells
from wifiloc.positioning.site.floorplans import FloorPlan, Length, Pin
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.merge import merge_store
from wifiloc.positioning.site.store import Store

PLAN = FloorPlan("", None, "0" * 24, 800, 400)


@pytest.fixture
def store():
    with Store.in_memory() as store:
        yield store


def load(store, floor, image, place=""):
    plan = FloorPlan(place, floor, floorplans.digest_of(image), 800, 400).measured(Length(((0, 0), (100, 0)), 5))
    floorplans.save_plan(store, plan, image)
    return plan


def take_back(store):
    undo.undo(store, undo.last_change(store))


def test_a_first_scale_puts_the_origin_bottom_left_with_y_up():
    placement = PLAN.measured(Length(((100, 100), (300, 100)), 10)).placement
    assert placement.metres((0, 400)) == pytest.approx((0, 0))
    assert placement.metres((800, 0)) == pytest.approx((40, 20))


@pytest.mark.parametrize(("mirrored", "top_left"), [(False, (80, 50)), (True, (120, 50))])
def test_pinning_turns_a_plan(mirrored, top_left):
    placement = PLAN.pinned(Pin((0, 400), (100, 50)), Pin((800, 400), (100, 90)), mirrored).placement
    assert placement.angle == pytest.approx(90)
    assert placement.metres((0, 0)) == pytest.approx(top_left)
    assert placement.pixel(placement.metres((70, 30))) == pytest.approx((70, 30))


@pytest.mark.parametrize(("far_spot", "angle"), [((40, 1), 0), ((-1, 40), 90), ((40, 40), 45)])
def test_a_plan_that_is_nearly_square_to_another_is_made_so(far_spot, angle):
    like = floorplans.Placement(1, 0, 0)
    placement = PLAN.pinned_like(Pin((0, 0), (0, 0)), Pin((800, 0), far_spot), like).placement
    assert placement.angle == pytest.approx(angle)
    assert placement.metres((400, 0)) == pytest.approx((far_spot[0] / 2, far_spot[1] / 2))


@pytest.mark.parametrize(("third", "mirrored"), [((20, 15), True), ((20, -5), False), ((20, 5), False)])
def test_a_third_cell_reveals_that_y_runs_down(third, mirrored):
    assert PLAN.looks_mirrored(Pin((0, 100), (0, 5)), Pin((800, 100), (40, 5)), [third]) == mirrored


@pytest.mark.parametrize(
    ("other", "metres"), [((1, 1), 5), ((100, 0), 0), ((100, 0), 5000), ((100, 0), math.nan), ((math.nan, 0), 5)]
)
def test_an_absurd_scale_is_refused(other, metres):
    with pytest.raises(WifilocError):
        PLAN.measured(Length(((0, 0), other), metres))


def test_undo_brings_back_a_replaced_or_removed_picture(store):
    first, second = load(store, 1, b"first"), load(store, 1, b"second")
    assert not floorplans.picture(store, first.picture)
    floorplans.remove_plan(store, "", 1)
    for plan, image in ((second, b"second"), (first, b"first")):
        take_back(store)
        assert floorplans.plans(store) == {("", 1): plan}
        assert floorplans.picture(store, plan.picture) == image
    assert store.revision == 0


def test_a_picture_stays_while_another_floor_shows_it(store):
    for floor in (1, 2):
        plan = load(store, floor, b"alike")
    floorplans.remove_plan(store, "", 1)
    assert floorplans.picture(store, plan.picture) == b"alike"


def test_a_merge_copies_only_the_plans_that_are_missing(store):
    load(store, 1, b"mine", "office")
    with Store.in_memory() as other:
        for floor in (1, 2):
            load(other, floor, b"theirs", "office")
        assert [merge_store(store, other).frames for _ in range(2)] == [1, 0]
    shown = {key: floorplans.picture(store, plan.picture) for key, plan in floorplans.plans(store).items()}
    assert shown == {("office", 1): b"mine", ("office", 2): b"theirs"}


def test_a_new_scale_changes_all_floors_of_one_place_as_one_change(store):
    set_anchor(store, "", Anchor(x=10, y=4, lat=50, lon=8, bearing=0))
    save_cells(store, cells := [Cell("", "up", 1, 2, 2), Cell("home", "far", 1, 2, 2)], "the plan")
    before = [load(store, 1, b"a"), load(store, 2, b"b"), load(store, 2, b"c", "home")]
    floorplans.rescale(store, "", 2)
    assert anchors_of(store)[""].lat_lon(20, 8) == (50, 8)
    assert [(cell.x, cell.y) for cell in store.cells().values()] == [(2, 4), (1, 2)]
    assert [plan.placement.scale for plan in floorplans.plans(store).values()] == [0.1, 0.1, 0.05]
    take_back(store)
    assert (list(store.cells().values()), list(floorplans.plans(store).values())) == (cells, before)
    assert anchors_of(store)[""].x == 10


def test_numbering_a_floor_takes_its_plan_along_but_replaces_none(store):
    save_cells(store, [Cell("", "a", 1, 2), Cell("home", "b")], "the plan")
    for floor in (None, 1):
        load(store, floor, b"picture")
    with pytest.raises(WifilocError, match="floor 1 has a plan already"):
        floorplans.number_floor(store, "", 1)
    floorplans.number_floor(store, "", 0)
    assert [cell.floor for cell in store.cells().values()] == [0, None]
    assert set(floorplans.plans(store)) == {("", 0), ("", 1)}


def test_a_merge_spreads_a_new_scale_with_its_cells_and_earlier_edits_can_still_be_undone(store):
    save_cells(store, [cell := Cell("", "a", 1, 2, 1)], "the plan")
    load(store, 1, b"a")
    with Store.in_memory() as other:
        merge_store(other, store)
        save_cells(store, [Cell("", "a", 3, 2, 1)], "the move")
        floorplans.rescale(store, "", 2)
        merge_store(other, store)
        assert (other.cells(), floorplans.plans(other)) == (store.cells(), floorplans.plans(store))
    take_back(store)
    take_back(store)
    assert list(store.cells().values()) == [cell]


def test_imported_spots_do_not_turn_thin_under_a_new_scale(store):
    add_scans(
        store, [Scan(x=1.5, y=-2, floor=floor, aps=[Reading("ap", -50 - n)]) for n, floor in enumerate([None, -1])]
    )
    floorplans.rescale(store, "", 2)
    assert ([one.state for one in coverage(store)], unfinished(store)) == (["surveyed"] * 2, [])
