import pytest

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.errors import DamagedSurvey, WifilocError
from wifiloc.positioning.geo import Anchor
from wifiloc.positioning.model.recipe import Recipe, recipe_of
from wifiloc.positioning.scan import Reading, Scan
from wifiloc.positioning.site import editing, floorplans, undo
from wifiloc.positioning.site.anchors import anchors_of, set_anchor
from wifiloc.positioning.site.coverage import coverage, visits
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.schema import RECIPE_SETTING
from wifiloc.positioning.surveying import checks

A, B = Cell("", "a", 0, 0), Cell("", "b", 9, 0)


def test_a_merge_carries_everything_once(laptop, pi):
    anchor = Anchor(x=0, y=0, lat=50, lon=8, bearing=0)
    pi.visit(A, "1")
    pi.visit(A, "check", pending=True)
    editing.save_cells(pi.store, [B], "the plan")
    set_anchor(pi.store, "", anchor)
    pi.add_plan("", b"picture")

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
    assert [list(laptop.merge(pi).renamed.values()) for _ in range(2)] == [["a@2"], []]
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
    pi.add_plan("", b"picture")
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
    assert laptop.cells == pi.cells == {A, Cell("", "a@30,0", 30, 0)}
    pi.visit(Cell("", "a@30,0", 30, 0), "3")
    laptop.merge(pi)
    assert laptop.scans == pi.scans == {"1": ("a", 0, 0), "2": ("a@30,0", 30, 0), "3": ("a@30,0", 30, 0)}


@pytest.mark.parametrize("merged_before", [False, True])
@pytest.mark.parametrize("mover_first", [False, True])
def test_a_move_takes_along_the_other_sites_scans(laptop, pi, merged_before, mover_first):
    laptop.visit(Cell("", "a", 0, 0, 2), "1")
    if merged_before:
        pi.merge(laptop)
    pi.visit(Cell("", "a", 0, 0, 2), "2")
    editing.move_cell(laptop.store, Cell("", "a", 40, 0, 3), gather=True)
    editing.move_cell(pi.store, Cell("", "a", 0, 0, 2, "hall"), gather=False)
    for one, other in [(laptop, pi), (pi, laptop)][:: 1 if mover_first else -1]:
        assert not one.merge(other).conflicts
    assert laptop.cells == pi.cells == {Cell("", "a", 40, 0, 3, "hall")}
    assert laptop.scans == pi.scans == {"1": ("a", 40, 0), "2": ("a", 40, 0)}


@pytest.mark.parametrize("renamer_first", [False, True])
def test_scans_and_corrections_under_an_old_name_follow_the_renaming(laptop, pi, renamer_first):
    laptop.visit(A, "1")
    set_anchor(laptop.store, "", anchor := Anchor(x=0, y=0, lat=50, lon=8, bearing=0))
    pi.merge(laptop)
    editing.rename_place(laptop.store, "", "home")
    pi.visit(A, "2")
    editing.move_cell(pi.store, Cell("", "a", 1, 1), gather=True)
    for one, other in [(laptop, pi), (pi, laptop)][:: 1 if renamer_first else -1]:
        one.merge(other)
    assert laptop.cells == pi.cells == {Cell("home", "a", 1, 1)}
    assert laptop.scans == pi.scans == {"1": ("a", 1, 1), "2": ("a", 1, 1)}
    assert anchors_of(laptop.store) == anchors_of(pi.store) == {"home": anchor}


def test_a_removed_scan_and_its_cell_leave_no_trace_in_a_site_that_never_had_them(laptop, pi):
    pi.visit(A, "1")
    secret = Scan(id="secret-id", cell="secret-cell", device="secret-pi", aps=[Reading("secret-ap", -40)])
    check = checks.Check(time=1, visit="secret-check", cell=Cell("", "secret-cell"), error=None, fault=None)
    checks.keep(pi.store, check, [secret])
    editing.remove_cells(pi.store, [Cell("", "secret-cell")])
    laptop.merge(pi)
    assert b"secret" not in laptop.bytes
    pi.undo()
    assert laptop.merge(pi).added == 1


def test_an_undone_merge_takes_nothing_from_the_other_site_and_can_be_made_again(laptop, pi):
    laptop.visit(A, "1")
    pi.merge(laptop)
    editing.remove_cells(pi.store, [A])
    pi.visit(B, "2")
    set_anchor(pi.store, "", Anchor(x=0, y=0, lat=50, lon=8, bearing=0))
    laptop.merge(pi)
    laptop.undo()
    assert (laptop.scans, laptop.cells, anchors_of(laptop.store)) == ({"1": ("a", 0, 0)}, {A}, {})
    assert pi.merge(laptop).removed == 0
    laptop.merge(pi)
    assert laptop.scans == pi.scans == {"2": ("b", 9, 0)}


@pytest.mark.parametrize("damage", ["readings = x'00'", "cell = 9"])
def test_damage_in_the_other_site_is_not_blamed_on_this_one(laptop, pi, damage):
    pi.visit(A, "1" * 24)
    pi.store.db.execute(f"UPDATE scans SET {damage}")
    with pytest.raises(DamagedSurvey, match=r"other site|pi/survey"):
        laptop.merge(pi)
    assert not laptop.cells
