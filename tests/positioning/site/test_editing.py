import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.scan import Reading, Scan
from wifiloc.positioning.site import editing, undo
from wifiloc.positioning.site.coverage import coverage, visits
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.store import Store

A, B, C = Cell("", "a", 0, 0), Cell("", "b", 9, 0), Cell("", "c", 0, 9)


def scan(id_, cell, visit, **fields):
    fields = {"x": cell.x, "y": cell.y} | fields
    return Scan(id=id_, cell=cell.name, visit=visit, aps=[Reading("ap", -50)], **fields)


def fill(store):
    editing.save_cells(store, [A, B, C], "the plan")
    for cell in A, B:
        with undo.undoable(store, "the visit", visit=cell.name):
            add_scans(store, [scan(f"{cell.name}{n}", cell, cell.name) for n in (1, 2)])


@pytest.fixture
def store():
    with Store.in_memory() as store:
        fill(store)
        yield store


def where(store):
    return {scan.id: (scan.cell, scan.x, scan.y) for scan in store.scans()}


def take_back(store):
    undo.undo(store, undo.last_change(store))


def test_a_renamed_cell_keeps_its_spot_and_scans(store):
    editing.rename_cell(store, A, Cell("", "hall", 0, 0))
    assert where(store)["a1"] == ("hall", 0, 0)
    assert {cell.name for cell in store.cells().values()} == {"hall", "b", "c"}


def test_scans_joined_to_another_cell_take_its_coordinates(store):
    editing.rename_cell(store, A, B)
    assert set(where(store).values()) == {("b", 9, 0)}


def test_a_move_takes_along_scans_that_stood_still_but_not_those_on_the_move(store):
    add_scans(store, [scan("theirs", A, "v", x=5, y=5), scan("walk", A, "w", visit_kind="walk", x=1, y=0)])
    add_scans(store, [scan(f"robot{x}", A, "r", x=x, y=2) for x in (1, 2)])
    editing.move_cell(store, Cell("", "a", -3, 4), gather=True)
    spots = {id_: spot[1:] for id_, spot in where(store).items() if spot[0] == "a"}
    assert spots == {
        "a1": (-3, 4),
        "a2": (-3, 4),
        "theirs": (-3, 4),
        "walk": (1, 0),
        "robot1": (1, 2),
        "robot2": (2, 2),
    }


def test_a_walk_cannot_be_relabelled_as_one_cell(store):
    add_scans(store, [scan("w1", A, "w"), scan("w2", B, "w")])
    with pytest.raises(WifilocError, match="passed through 2 cells"):
        editing.relabel_visit(store, visits(store)[-1], C)


def test_relabelling_drops_a_mistyped_cell_and_keeps_a_planned_one(store):
    with undo.undoable(store, "the visit", visit="v"):
        add_scans(store, [scan("v1", Cell("", "typo"), "v")])
    editing.relabel_visit(store, visits(store)[-1], C)
    editing.relabel_visit(store, visits(store)[0], C)
    assert [(one.cell.name, one.scans) for one in coverage(store)] == [("a", 0), ("b", 2), ("c", 3)]


def test_restored_scans_return_to_their_own_spot_though_the_name_is_in_use_elsewhere(store):
    editing.remove_cells(store, [A])
    editing.save_cells(store, [Cell("", "a", 50, 50)], "the plan")
    editing.restore_visits(store, visits(store, removed=True))
    assert where(store)["a1"] == ("a", 0, 0)


def test_removed_scans_are_not_imported_again(store):
    editing.remove_visits(store, visits(store)[:1])
    assert add_scans(store, [scan("a1", A, "a")]).gone == 1
    assert set(where(store)) == {"b1", "b2"}


def test_only_changes_to_surveyed_cells_outdate_the_model(store):
    revision = store.revision
    editing.save_cells(store, [Cell("", "d", 1, 1)], "the plan")
    editing.move_cell(store, Cell("", "c", 2, 2), gather=True)
    editing.remove_cells(store, [C])
    assert store.revision == revision
    editing.move_cell(store, Cell("", "a", 0, 0, room="hall"), gather=False)
    assert store.revision > revision


def test_undoing_a_plan_keeps_the_cells_that_have_imported_scans(store):
    take_back(store)
    take_back(store)
    add_scans(store, [scan("imported", C, "i")])
    take_back(store)
    assert list(store.cells().values()) == [C]
    with pytest.raises(WifilocError, match="nothing to undo"):
        take_back(store)


def test_visits_keep_their_numbers_when_others_are_removed(store):
    editing.remove_visits(store, visits(store)[:1])
    assert [(one.number, one.cell) for one in visits(store)] == [(2, B)]
    assert [(one.number, one.cell) for one in visits(store, removed=True)] == [(1, A)]


@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 9), st.sampled_from("abcd")), max_size=6))
def test_undo_retraces_any_changes(steps):
    with Store.in_memory() as store:
        fill(store)
        states = []
        for kind, pick, name in steps:
            before, last = (where(store), store.cells()), undo.last_change(store)
            cells = list(store.cells().values())
            target = next((cell for cell in cells if cell.name == name), Cell("", name, pick, 7))
            cell, kept, removed = cells and cells[pick % len(cells)], visits(store), visits(store, removed=True)
            if kind == 0 and cell and cell != target:
                editing.rename_cell(store, cell, target)
            elif kind == 1 and cell:
                editing.remove_cells(store, [cell])
            elif kind == 2:
                editing.move_cell(store, Cell("", name, pick, -1), gather=True)
            elif kind == 3 and kept:
                editing.relabel_visit(store, kept[pick % len(kept)], target)
            elif kind == 4 and kept:
                editing.remove_visits(store, [kept[pick % len(kept)]])
            elif kind == 5 and removed:
                editing.restore_visits(store, removed)
            if undo.last_change(store) != last:
                states.append(before)
        for state in reversed(states):
            take_back(store)
            assert (where(store), store.cells()) == state
        assert list(store.cells().values()) == [A, B, C]


def test_undo_restores_the_settings_that_a_change_set(store):
    store.put("kept", 1)
    with undo.undoable(store, "the change"):
        store.put("kept", 2)
        store.put("new", 3)
    take_back(store)
    assert (store.get("kept", int), store.get("new", int)) == (1, None)
