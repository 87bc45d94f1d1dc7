import pytest

from wifiloc.positioning.cell import Cell
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.site.names import cell_to_survey, find_cell, natural_order
from wifiloc.positioning.surveying.plan import compare_plan, grid

HOME, OFFICE, LAB = Cell("home", "kitchen"), Cell("office", "kitchen"), Cell("office", "42", 3, 7.5, 2, "Lab")
CELLS = [HOME, OFFICE, LAB]


@pytest.mark.parametrize(
    ("name", "facts", "expected"),
    [
        ("42", {}, LAB),
        ("42", {"at": (3.01, 7.5), "floor": 2, "room": "lab"}, LAB),
        ("KITCHEN", {"place": "Home"}, HOME),
        ("office/kitchen", {"floor": 1}, Cell("office", "kitchen", floor=1)),
        ("office/43", {"room": "LAB"}, Cell("office", "43", room="Lab")),
        ("42", {"place": "home"}, Cell("home", "42")),
        ("a/b", {"place": "shop", "at": (-1, -2)}, Cell("shop", "a/b", -1, -2)),
    ],
)
def test_a_typed_name_finds_its_cell_or_makes_one(name, facts, expected):
    assert cell_to_survey(CELLS, name, **facts) == expected


@pytest.mark.parametrize(
    ("name", "facts", "message"),
    [
        ("kitchen", {}, "in home and in office"),
        ("new", {}, "several places"),
        ("42", {"at": (-9, 9)}, "is at 3,7.5.*cells move office/42 -9,9"),
        ("42", {"floor": 3}, "is on floor 2"),
        ("42", {"room": "hall"}, "is in the room Lab"),
    ],
)
def test_what_is_ambiguous_or_contradicts_the_plan_is_refused(name, facts, message):
    with pytest.raises(WifilocError, match=message):
        cell_to_survey(CELLS, name, **facts)


def test_the_only_place_is_the_default_and_the_unnamed_one_wins():
    assert cell_to_survey([LAB], "43").place == "office"
    assert cell_to_survey([OFFICE, Cell("", "kitchen")], "kitchen").place == ""


def test_names_that_differ_only_by_case_can_each_be_typed():
    cells = [Cell("", "Hall"), Cell("", "hall")]
    assert [find_cell(cells, name) for name in ("Hall", "hall")] == cells
    with pytest.raises(WifilocError, match="Hall or hall"):
        find_cell(cells, "HALL")


def test_a_slip_gets_a_suggestion():
    with pytest.raises(WifilocError, match="did you mean kitchen"):
        find_cell(CELLS, "kitchn")


def test_numbers_in_names_sort_by_value():
    cells = [Cell("", name) for name in ("2", "10", "a9", "A10")]
    assert sorted([cells[n] for n in (3, 1, 2, 0)], key=natural_order) == cells


def test_a_grid_goes_to_and_fro_and_numbers_on_around_the_cells_there_are():
    cells = grid([Cell("", "7", 0.2, 0)], (0.6, 0), (0, 0.2), 0.2, Cell("", ""))
    assert [(cell.name, cell.x, cell.y) for cell in cells] == [
        *[("8", 0.6, 0), ("9", 0.4, 0), ("10", 0, 0)],
        *[("11", 0, 0.2), ("12", 0.2, 0.2), ("13", 0.4, 0.2), ("14", 0.6, 0.2)],
    ]


def test_a_grid_in_the_wrong_unit_is_refused():
    with pytest.raises(WifilocError, match="past the limit"):
        grid([], (0, 0), (1e8, 1e8), 0.1, Cell("", ""))


def test_a_plan_adds_updates_and_keeps_what_it_leaves_empty():
    rows = [Cell("", "42", 4, 7.5), Cell("", "KITCHEN"), Cell("", "42", 0, 0, 3), Cell("", "1"), Cell("", "1")]
    new, changed, unchanged = compare_plan([OFFICE, LAB], [("plan.csv", row) for row in rows])
    assert new == [Cell("office", "42@3", 0, 0, 3), Cell("office", "1")]
    assert (changed, unchanged) == ({LAB: Cell("office", "42", 4, 7.5, 2, "Lab")}, 1)


def test_a_plan_that_puts_one_cell_at_two_spots_is_refused():
    with pytest.raises(WifilocError, match="line 3: cell 1 is listed earlier"):
        compare_plan([], [("line 2", Cell("", "1", 0, 0)), ("line 3", Cell("", "1", 5, 0))])
