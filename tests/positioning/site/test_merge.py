import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.geo import Anchor
from wifiloc.positioning.model.recipe import Recipe, recipe_of
from wifiloc.positioning.scan import Reading, Scan
from wifiloc.positioning.site import editing, floorplans, undo
from wifiloc.positioning.site.anchors import anchors_of, set_anchor
from wifiloc.positioning.site.coverage import coverage, visits
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.keys import RECIPE_SETTING
from wifiloc.positioning.site.merge import merge_site
from wifiloc.positioning.site.store import Store
from wifiloc.positioning.surveying import checks

A, B = Cell("", "a", 0, 0), Cell("", "b", 9, 0)


class Device:
    def __init__(self, folder, store):
        self.site, self.store = Site(folder), store
        store.db.execute("PRAGMA synchronous = OFF")

    def visit(self, cell, id_, *, pending=False, ssid=None):
        aps = [Reading("ap", -50), Reading("other", -60, ssid=ssid)]
        fields = {"place": cell.place, "cell": cell.name, "x": cell.x, "y": cell.y, "floor": cell.floor}
        add_scans(self.store, [Scan(id=id_, visit=id_, visit_kind="pending" if pending else None, aps=aps, **fields)])

    def merge(self, other, **options):
        return merge_site(self.store, other.site, **options)

    @property
    def scans(self):
        return {scan.id: (scan.cell, scan.x, scan.y) for scan in self.store.scans()}

    @property
    def cells(self):
        return set(self.store.cells().values())


@pytest.fixture
def laptop(tmp_path):
    with Store.open(Site(tmp_path / "laptop"), create=True) as store:
        yield Device(tmp_path / "laptop", store)


@pytest.fixture
def pi(tmp_path):
    with Store.open(Site(tmp_path / "pi"), create=True) as store:
        yield Device(tmp_path / "pi", store)


def test_a_merge_carries_everything_once(laptop, pi):
    anchor = Anchor(x=0, y=0, lat=50, lon=8, bearing=0)
    pi.visit(A, "1")
    pi.visit(A, "check", pending=True)
    editing.save_cells(pi.store, [B], "the plan")
    set_anchor(pi.store, "", anchor)
    floorplans.add_plan(pi.store, "", None, b"picture", (10, 10))

    first = laptop.merge(pi)
    assert (first.added, first.new_cells) == (2, 2)
    assert list(laptop.store.scans()) == list(pi.store.scans())
    assert [(one.cell, one.scans, one.pending) for one in coverage(laptop.store)] == [(A, 1, 1), (B, 0, 0)]
    assert anchors_of(laptop.store) == {"": anchor}
    assert floorplans.plans(laptop.store) == floorplans.plans(pi.store)

    revisions = laptop.store.revision, pi.store.revision
    assert [(tally.added, tally.known) for tally in (laptop.merge(pi), pi.merge(laptop))] == [(0, 2)] * 2
    assert (laptop.store.revision, pi.store.revision) == revisions


def test_a_removal_spreads_and_so_does_its_undoing(laptop, pi):
    pi.visit(A, "1")
    laptop.merge(pi)
    editing.remove_cells(laptop.store, [A])
    laptop.merge(pi)
    assert pi.merge(laptop).removed == 1
    assert not (laptop.scans or pi.scans or laptop.cells or pi.cells)
    undo.undo(laptop.store, undo.last_change(laptop.store))
    laptop.merge(pi)
    pi.merge(laptop)
    assert laptop.scans == pi.scans == {"1": ("a", 0, 0)}


def test_a_tombstone_keeps_out_a_scan_that_arrives_later(laptop, pi):
    pi.visit(A, "1")
    editing.remove_cells(pi.store, [A])
    laptop.merge(pi)
    laptop.visit(A, "1")
    assert not (laptop.scans or laptop.cells)


def test_a_relabelling_spreads_and_outdates_the_model(laptop, pi):
    pi.visit(A, "1")
    laptop.merge(pi)
    editing.relabel_visit(pi.store, visits(pi.store)[0], B)
    revision = laptop.store.revision
    assert laptop.merge(pi).changed == 1
    assert laptop.scans == {"1": ("b", 9, 0)}
    assert laptop.store.revision > revision


def test_a_removed_cell_stays_for_the_scans_that_the_remover_never_saw(laptop, pi):
    pi.visit(A, "1")
    laptop.merge(pi)
    laptop.visit(A, "2")
    editing.remove_cells(pi.store, [A])
    laptop.merge(pi)
    assert (laptop.scans, laptop.cells) == ({"2": ("a", 0, 0)}, {A})


def test_removing_a_cell_leaves_its_namesake_at_another_spot(laptop, pi):
    editing.save_cells(laptop.store, [A], "the plan")
    pi.visit(elsewhere := Cell("", "a", 3, 3), "1")
    editing.remove_cells(pi.store, [elsewhere])
    assert not laptop.merge(pi).conflicts
    assert laptop.cells == {A}


def test_conflicting_coordinates_are_reported_until_a_move_settles_them(laptop, pi):
    laptop.visit(A, "1")
    pi.visit(theirs := Cell("", "a", 3, 3), "2")
    assert laptop.merge(pi).conflicts == laptop.merge(pi).conflicts == {A: theirs}
    assert laptop.scans == {"1": ("a", 0, 0), "2": ("a", 3, 3)}
    editing.move_cell(laptop.store, theirs, gather=True)
    assert not laptop.merge(pi).conflicts
    assert set(laptop.scans.values()) == {("a", 3, 3)}


def test_a_cell_on_another_floor_is_named_apart_once(laptop, pi):
    laptop.visit(Cell("", "a", 0, 0, 1), "1")
    pi.visit(Cell("", "a", 0, 0, 2), "2")
    for _ in range(2):
        assert laptop.merge(pi).conflicts
    assert laptop.cells == {Cell("", "a", 0, 0, 1), Cell("", "a@2", 0, 0, 2)}


def test_a_site_merges_into_a_named_place_but_several_places_do_not(laptop, pi):
    laptop.visit(Cell("home", "a"), "1")
    pi.visit(A, "2", ssid="mine_nomap")
    pi.visit(B, "3")
    assert not laptop.merge(pi, place="office").conflicts
    assert {cell.label for cell in laptop.cells} == {"home/a", "office/a", "office/b"}
    with pytest.raises(WifilocError, match="2 places"):
        pi.merge(laptop, place="all")


def test_aps_that_only_the_other_site_may_map_stay_out(laptop, pi):
    aps = [Reading("ap", -50), Reading("own", -40, ssid="own_nomap")]
    add_scans(pi.store, [Scan(id="1", cell="a", aps=aps)], allow_nomap=["own_nomap"])
    assert laptop.merge(pi).opted_out == 1
    assert [beacon[0] for beacon in laptop.store.beacons().values()] == ["ap"]


@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 6), st.integers(0, 2)), min_size=4, max_size=14))
def test_two_sites_agree_after_merging_both_ways_whatever_each_did(steps):
    plan = [A, B, Cell("", "c", 0, 9)]
    with tempfile.TemporaryDirectory() as folder:
        folders = Path(folder, "0"), Path(folder, "1")
        with Store.open(Site(folders[0]), create=True) as one, Store.open(Site(folders[1]), create=True) as other:
            devices = Device(folders[0], one), Device(folders[1], other)
            for number, (side, kind, pick) in enumerate(steps):
                device, cell = devices[side], plan[pick]
                store = device.store
                if kind <= 1:
                    device.visit(cell, str(number))
                elif kind == 2:
                    device.merge(devices[1 - side])
                elif kind == 3 and cell in device.cells:
                    editing.remove_cells(store, [cell])
                elif kind == 4 and visits(store):
                    editing.relabel_visit(store, visits(store)[0], cell)
                elif kind == 5 and (removed := visits(store, removed=True)):
                    editing.restore_visits(store, removed)
                elif kind == 6 and cell in device.cells:
                    editing.rename_cell(store, cell, plan[pick - 1])
            devices[0].merge(devices[1])
            devices[1].merge(devices[0])
            assert (devices[0].scans, devices[0].cells) == (devices[1].scans, devices[1].cells)


@pytest.mark.parametrize(("in_use", "method", "threshold"), [(False, "knn", 4.0), (True, "radiomap", None)])
def test_only_a_site_without_scans_takes_the_others_method_and_threshold(laptop, pi, in_use, method, threshold):
    pi.visit(A, "1")
    pi.store.put(RECIPE_SETTING, Recipe("knn"))
    checks.set_threshold(pi.store, 4.0)
    if in_use:
        laptop.visit(B, "2")
    laptop.merge(pi)
    assert recipe_of(laptop.store).method == method
    assert laptop.store.get(checks.THRESHOLD_SETTING, float) == threshold


def test_a_removed_anchor_or_plan_does_not_come_back(laptop, pi):
    set_anchor(pi.store, "", Anchor(x=0, y=0, lat=50, lon=8, bearing=0))
    floorplans.add_plan(pi.store, "", None, b"picture", (10, 10))
    laptop.merge(pi)
    set_anchor(laptop.store, "", None)
    floorplans.remove_plan(laptop.store, "", None)
    laptop.merge(pi)
    assert (anchors_of(laptop.store), floorplans.plans(laptop.store)) == ({}, {})


def test_different_scans_with_one_counted_id_are_both_kept(laptop, pi):
    add_scans(laptop.store, [Scan(id="1", cell="a", aps=[Reading("ap", -50)])])
    add_scans(pi.store, [Scan(id="1", cell="b", aps=[Reading("ap", -80)])])
    assert [laptop.merge(pi).added for _ in range(2)] == [1, 0]
    assert [(scan.cell, scan.aps[0].rssi) for scan in laptop.store.scans()] == [("a", -50), ("b", -80)]


def test_names_that_differ_only_in_case_are_one_cell(laptop, pi):
    laptop.visit(Cell("", "Kitchen"), "1")
    pi.visit(Cell("", "kitchen"), "2")
    assert laptop.merge(pi).new_cells == 0
    assert [name for name, _, _ in laptop.scans.values()] == ["Kitchen"] * 2


def test_two_distant_spots_with_one_name_stay_two_cells(laptop, pi):
    laptop.visit(A, "1")
    pi.visit(Cell("", "a", 30, 0), "2")
    for _ in range(2):
        laptop.merge(pi)
        pi.merge(laptop)
    assert laptop.cells == {A, Cell("", "a@30,0", 30, 0)}
    assert pi.cells == {Cell("", "a", 30, 0), Cell("", "a@0,0", 0, 0)}
