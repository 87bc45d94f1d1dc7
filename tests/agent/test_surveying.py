import time
from itertools import cycle, islice, repeat

import pytest
from msgspec.structs import replace

from wifiloc.agent.settings import load_settings
from wifiloc.agent.sources import SourceFlags, open_source
from wifiloc.agent.surveying.visit import survey_cell
from wifiloc.agent.surveying.walk import Walk, ended_at
from wifiloc.positioning.cell import Cell
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.scan import Reading, Scan
from wifiloc.positioning.site.editing import save_cells
from wifiloc.positioning.site.store import Store
from wifiloc.positioning.surveying.route import route, seconds_needed
from wifiloc.scanners import Scanner

SPOT, ROOM = Cell("", "1", 0, 0), Cell("", "den")


def scans(swing=1, duration=4.0, prefix="ap", **fields):
    """Ten APs, whose levels go up and down by `swing` dB."""
    for n in range(1000):
        aps = [Reading(f"{prefix}{ap}", -50 - ap - swing * (n % 2)) for ap in range(10)]
        yield Scan(time=time.time() + n, duration=duration, aps=aps, **fields)


def visit(cell, source, **options):
    return list(survey_cell(load_settings(), cell, source, **options))


def stored(site):
    with Store.open(site) as store:
        return list(store.scans())


@pytest.mark.parametrize(
    ("cell", "swing", "duration", "needed"),
    [(SPOT, 1, 4, 4), (SPOT, 9, 4, 8), (ROOM, 1, 4, 8), (ROOM, 9, 4, 12), (ROOM, 1, 1, 20)],
)
def test_a_visit_lasts_as_long_as_more_scans_help(site, cell, swing, duration, needed):
    source = scans(swing, duration)
    assert visit(cell, source)[-1].kept == len(stored(site)) == needed
    assert len(list(source)) == 1000 - needed  # it waited for no sweep that it did not need


def test_each_step_is_on_disk_when_it_is_reported(site):
    steps = survey_cell(load_settings(), SPOT, scans(cell="other", x=7, y=7, room="r", place="p"), count=9)
    assert [(step.kept, len(stored(site))) for step in islice(steps, 3)] == [(1, 1), (2, 2), (3, 3)]
    assert {(scan.place, scan.cell, scan.x, scan.room) for scan in stored(site)} == {(None, "1", 0, None)}


@pytest.mark.parametrize(
    ("scan", "fault"),
    [(Scan(aps=[]), "hears no access points"), (Scan(duration=3, aps=[Reading("ap", -50, age=60)]), "frozen")],
)
def test_a_useless_radio_is_reported_at_once_and_then_given_up(site, scan, fault):
    steps = survey_cell(load_settings(), SPOT, repeat(scan))
    assert fault in next(steps).warning
    with pytest.raises(WifilocError, match=fault):
        list(steps)
    assert not stored(site)


def test_a_radio_that_froze_at_the_last_cell_puts_nothing_in_the_next(site):
    device = load_settings().device
    visit(SPOT, scans(swing=0, device=device), count=1)
    with pytest.raises(WifilocError, match="frozen"):
        visit(Cell("", "2", 9, 9), scans(swing=0, device=device))
    assert [scan.cell for scan in stored(site)] == ["1"]


def test_equal_scans_at_one_spot_are_kept_with_one_warning(site):
    steps = visit(SPOT, scans(swing=0), count=8)
    assert (len(stored(site)), ["frozen" in step.warning for step in steps if step.warning]) == (8, [True])


def test_a_looping_recording_ends_the_visit():
    assert visit(SPOT, cycle(islice(scans(), 3)), count=9, live=False)[-1].kept == 3


def test_a_few_steady_aps_are_not_a_frozen_radio():
    steps = visit(SPOT, (replace(scan, aps=scan.aps[:2]) for scan in scans(swing=0)))
    assert [(step.saved, step.warning) for step in steps] == [(True, None)] * 4


def test_a_known_room_among_strange_aps_is_doubted_even_if_the_place_is_named():
    visit(ROOM, scans())
    steps = visit(ROOM, scans(prefix="office"), same_place=True)
    assert ["another place" in step.warning for step in steps if step.warning] == [True]
    assert steps[-1].doubted


def test_a_route_starts_nearby_and_finishes_each_room_and_floor():
    west = [Cell("", f"w{y}", 0, y, 1, "west") for y in (0, 3, 6)]
    east = [Cell("", f"e{y}", 1, y, 1, "east") for y in (6, 3, 0)]
    below, attic = Cell("", "b", 0, 0, 0), Cell("", "attic", floor=1)
    plan = [below, attic, *sorted(west + east, key=lambda cell: cell.y)]
    assert route(plan, Cell("", "here", 0, -1, 1, "west")) == [*west, *east, attic, below]


def test_a_plan_in_a_good_order_keeps_it():
    plan = [Cell("", str(n), *xy) for n, xy in enumerate([(0, 0), (-2, 0), (1, 0), (4, 0), (20, 0)])]
    assert route(plan) == plan


def test_the_estimate_counts_sweeps_and_walking():
    near, far = [SPOT, Cell("", "2", 1, 0)], [SPOT, Cell("", "2", 61, 0)]
    assert seconds_needed(near, 17, 4) - seconds_needed(near, 7, 4) == 80
    assert seconds_needed(far, 5) - seconds_needed(near, 5) == 60


def test_a_walk_places_scans_by_when_they_were_heard(site):
    end, passed, behind_wall = Cell("", "2", 20, 0, room="hall"), Cell("", "3", 9, 0, room="hall"), Cell("", "4", 14, 1)
    start = replace(SPOT, room="hall")
    with Store.open(site, create=True) as store:
        save_cells(store, [start, end, passed, behind_wall], "the plan")
    walk = Walk(load_settings(), start, end)
    for ended, age in (120, 2), (131, 3), (143, 1):
        walk.hear(Scan(time=ended, duration=4, aps=[Reading("ap", -ended / 2, age=age)]), ended, live=True)
    with Store.open(site) as store:
        walk.arrive(store, 100, 140)
    assert [(scan.cell, scan.x, scan.room) for scan in stored(site)] == [
        ("3", 9, "hall"),
        ("14,0", 14, "hall"),
        ("2", 20, "hall"),
    ]


@pytest.mark.parametrize(
    ("end", "message"), [(ROOM, "no coordinates"), (Cell("", "2", 5, 5, 3), "same floor"), (SPOT, "different spots")]
)
def test_a_walk_needs_a_line(end, message):
    with pytest.raises(WifilocError, match=message):
        Walk(load_settings(), SPOT, end)


def test_a_wrong_clock_does_not_misplace_a_walks_scan():
    before = time.monotonic()
    assert before <= ended_at(Scan(time=1000, aps=[])) <= time.monotonic()


def test_a_command_says_that_it_waits_when_only_partial_scans_come(monkeypatch):
    class Partial(Scanner):
        offered = frozenset({2412, 2437})
        channels = iter([(2412,), (2412,), (2412, 2437)])

        async def scan(self, channels=None):
            return Scan(channels=next(self.channels), aps=[])

    monkeypatch.setattr("wifiloc.agent.sources.SCAN_DEADLINE_S", -1)
    monkeypatch.setattr("wifiloc.scanners.open_scanner", lambda name, options: Partial(options))
    said = []
    with open_source(load_settings(), SourceFlags(scanner="partial"), said.append) as source:
        assert next(source.scans).channels == (2412, 2437)
    assert ["Still waiting" in line for line in said] == [True]
