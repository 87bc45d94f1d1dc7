import math

import pytest

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.geo import Anchor
from wifiloc.positioning.site import floorplans
from wifiloc.positioning.site.anchors import anchors_of, set_anchor
from wifiloc.positioning.site.editing import save_cells
from wifiloc.positioning.site.floorplans import FloorPlan
from wifiloc.positioning.site.store import Store

PLAN = FloorPlan("", None, "0" * 24, 800, 400)


@pytest.fixture
def store():
    with Store.in_memory() as store:
        yield store


def test_a_first_scale_puts_the_origin_bottom_left_with_y_up():
    placement = PLAN.measured((100, 100), (300, 100), 10).placement
    assert placement.metres((0, 400)) == pytest.approx((0, 0))
    assert placement.metres((800, 0)) == pytest.approx((40, 20))


def test_a_new_scale_multiplies_every_coordinate_alike():
    old = PLAN.pinned(((10, 20), (700, 300)), ((5, 5), (-3, 30)))
    new = old.measured((0, 0), (100, 0), 200 * old.placement.scale)
    assert new.placement.metres((700, 300)) == pytest.approx((-6, 60))


def test_pinning_turns_a_plan_without_mirroring_it():
    placement = PLAN.pinned(((0, 400), (800, 400)), ((100, 50), (100, 90))).placement
    assert placement.angle == pytest.approx(90)
    assert placement.metres((0, 0)) == pytest.approx((80, 50))


@pytest.mark.parametrize(
    ("other", "metres"), [((1, 1), 5), ((100, 0), 0), ((100, 0), 5000), ((100, 0), math.nan), ((math.nan, 0), 5)]
)
def test_an_absurd_scale_is_refused(other, metres):
    with pytest.raises(WifilocError):
        PLAN.measured((0, 0), other, metres)


def test_a_new_picture_needs_a_new_scale_and_frees_the_old_one(store):
    first = floorplans.add_plan(store, "", 1, b"first", (800, 400))
    floorplans.save_plan(store, first.measured((0, 0), (100, 0), 5))
    assert floorplans.add_plan(store, "", 1, b"first", (800, 400)).placement
    second = floorplans.add_plan(store, "", 1, b"second", (800, 400))
    assert floorplans.plans(store) == {("", 1): second}
    assert second.placement is None
    assert not floorplans.picture(store, first.picture)
    assert store.revision == 0


def test_a_picture_stays_while_another_floor_shows_it(store):
    for floor in (1, 2):
        plan = floorplans.add_plan(store, "", floor, b"alike", (8, 4))
    floorplans.remove_plan(store, "", 1)
    assert floorplans.picture(store, plan.picture) == b"alike"


def test_a_merge_copies_only_the_plans_that_are_missing(store):
    floorplans.add_plan(store, "office", 1, b"mine", (8, 4))
    with Store.in_memory() as other:
        for floor in (1, 2):
            floorplans.add_plan(other, "", floor, b"theirs", (8, 4))
        assert [floorplans.copy_missing_plans(store, other, "office") for _ in range(2)] == [1, 0]
    shown = {key: floorplans.picture(store, plan.picture) for key, plan in floorplans.plans(store).items()}
    assert shown == {("office", 1): b"mine", ("office", 2): b"theirs"}


def test_a_new_scale_keeps_the_anchor_on_its_spot(store):
    set_anchor(store, "", Anchor(x=10, y=4, lat=50, lon=8, bearing=0))
    plan = floorplans.add_plan(store, "", 1, b"picture", (800, 400))
    floorplans.stretch_cells(store, plan, 2)
    assert anchors_of(store)[""].lat_lon(20, 8) == (50, 8)
    save_cells(store, [Cell("", "upstairs", 0, 0, 2)], "the plan")
    with pytest.raises(WifilocError, match="other floors share"):
        floorplans.stretch_cells(store, plan, 2)
