import pytest

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.geo import Anchor
from wifiloc.positioning.scan import Reading, Scan
from wifiloc.positioning.site import editing, floorplans
from wifiloc.positioning.site.anchors import anchors_of, set_anchor
from wifiloc.positioning.site.ap_choices import ignore_aps
from wifiloc.positioning.site.coverage import visits
from wifiloc.positioning.site.erase import erase, plan_erasure
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.learned import Learned, LearnedAp, LearnedSpot, change_learned, read_learned
from wifiloc.positioning.surveying import checks

KEPT, SECRET = Cell("home", "a", 0, 0), Cell("secret-place", "secret-cell", 9, 0, room="secret-room")


def secret_scans():
    aps = [Reading("ap", -50), Reading("secret-ap", -40, ssid="secret-ssid")]
    labels = {"place": SECRET.place, "cell": "secret-typo", "x": 9, "y": 0, "room": SECRET.room}
    return [Scan(id=f"secret-{n}", device="secret-pi", time=n, aps=aps, **labels) for n in range(300)]


@pytest.fixture
def filled(laptop):
    store = laptop.store
    store.db.execute("PRAGMA secure_delete = OFF")  # as 0.1.0 may have left the file
    laptop.visit(KEPT, "1")
    add_scans(store, secret_scans())
    editing.rename_cell(store, Cell(SECRET.place, "secret-typo", 9, 0, room=SECRET.room), SECRET)
    check = checks.Check(time=1, visit="secret-check", cell=SECRET, error=1, fault=None)
    checks.keep(store, check, [Scan(time=1000, aps=[Reading("secret-ap", -45)])])
    ignore_aps(store, ["secret-ap"])
    spots = [LearnedSpot(cell.place, cell.name, 0, 0) for cell in (KEPT, SECRET)]
    aps = [LearnedAp(bssid, None, 2412, "learned", None, b"11", b"11", b"dd") for bssid in ("ap", "secret-ap")]
    with change_learned(laptop.site) as write:
        write(Learned(spots=spots, aps=aps))
    return laptop


def frame(device):
    set_anchor(device.store, SECRET.place, Anchor(x=0, y=0, lat=51.234567, lon=8, bearing=0))
    device.add_plan(SECRET.place, b"picture!!")


@pytest.mark.parametrize("what", ["cell", "place", "removed"])
def test_what_is_erased_leaves_no_trace_and_never_returns(filled, pi, what):
    store = filled.store
    if what == "place":
        frame(filled)
    pi.merge(filled)
    if what == "removed":
        editing.remove_cells(store, [SECRET])
    erasure = plan_erasure(
        store, [SECRET] * (what == "cell"), SECRET.place if what == "place" else None, removed=what == "removed"
    )
    assert erasure.scans == 301
    erase(store, erasure)
    assert "secret" not in repr(read_learned(filled.site))
    assert [ap.bssid for ap in read_learned(filled.site).aps] == ["ap"]

    editing.remove_cells(pi.store, [SECRET])
    pi.undo()  # more edits than the erased copies had
    if what == "removed":
        editing.relabel_visit(pi.store, visits(pi.store)[1], KEPT)
        editing.remove_cells(pi.store, [SECRET])
    assert filled.merge(pi).added == 0
    assert add_scans(store, secret_scans(), redo=True).barred == 300
    assert (filled.scans, filled.cells) == ({"1": ("a", 0, 0)}, {KEPT})
    assert not [trace for trace in (b"secret", b"51.234567", b"cGljdHVyZSEh") if trace in filled.bytes]


def test_a_site_that_imports_an_erasure_loses_the_scans_but_can_undo_the_import(filled, pi):
    frame(filled)
    pi.merge(filled)
    erase(filled.store, plan_erasure(filled.store, place=SECRET.place))
    tally = pi.merge(filled)
    assert (tally.removed, tally.erased, pi.cells, anchors_of(pi.store)) == (301, 301, {KEPT}, {})
    assert not visits(pi.store, removed=True)
    pi.undo()
    assert (len(pi.scans), len(anchors_of(pi.store)), len(floorplans.plans(pi.store))) == (302, 1, 1)


def test_an_erased_cells_name_can_be_surveyed_again(filled, pi):
    erase(filled.store, plan_erasure(filled.store, [SECRET]))
    pi.merge(filled)
    editing.save_cells(filled.store, [SECRET], "the plan")
    pi.merge(filled)
    assert SECRET in pi.cells


def test_learning_follows_a_renamed_cell_and_its_undoing(filled):
    editing.rename_place(filled.store, "home", "flat")
    assert read_learned(filled.site).spots[0].place == "flat"
    filled.undo()
    assert read_learned(filled.site).spots[0].place == "home"


def test_erasing_an_undone_import_leaves_the_other_sites_scans_and_lets_it_be_made_again(filled, pi):
    pi.merge(filled)
    pi.undo()
    erase(pi.store, plan_erasure(pi.store, removed=True))
    assert b"secret" not in pi.bytes
    assert filled.merge(pi).removed == 0
    assert pi.merge(filled).added == 302


def test_a_name_from_an_undone_renaming_goes_too(filled):
    store = filled.store
    editing.rename_place(store, SECRET.place, "elsewhere")
    filled.undo()
    editing.rename_cell(store, SECRET, Cell(SECRET.place, "secret-undone", 9, 0))
    filled.undo()
    erase(store, plan_erasure(store, [SECRET]))
    assert filled.cells == {KEPT}
    assert b"secret" not in filled.bytes
