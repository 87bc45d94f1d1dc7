"""A second building with the same room names must not merge into the first, and nothing else may be held up."""

import os
import pty
import re
from itertools import count

import pytest

from wifiloc.agent.settings import load_settings
from wifiloc.agent.surveying.visit import survey_cell
from wifiloc.positioning.cell import Cell
from wifiloc.positioning.scan import Reading, Scan
from wifiloc.positioning.site.store import Store
from wifiloc.positioning.surveying.second_building import SecondBuilding

CLOCK = count(1_800_000_000, 5)


def aps(prefix, number):
    return [f"{prefix}{n}" for n in range(number)]


HOME, FLAT, CARRIED = aps("home", 10), aps("flat", 10), aps("phone", 2)


def heard(bssids, number=4, **labels):
    times = [next(CLOCK) for _ in range(number)]
    return [Scan(time=t, aps=[Reading(one, -50 - t % 7) for one in bssids], **labels) for t in times]


def visit(name, bssids, place="", **options):
    """Whether it went ahead."""
    try:
        return list(survey_cell(load_settings(), Cell(place, name), heard(bssids), live=False, **options))[-1].kept == 4
    except SecondBuilding:
        return False


def stored(site):
    with Store.open(site) as store:
        return [(scan.place, scan.cell) for scan in store.scans()]


@pytest.mark.parametrize(
    ("before", "now", "goes_ahead"),
    [
        pytest.param(HOME, FLAT, False, id="another building"),
        pytest.param(HOME + CARRIED, FLAT + CARRIED, False, id="the router moved house too"),
        pytest.param(HOME, HOME[2:] + aps("mesh", 12), True, id="a mesh replaced the router"),
        pytest.param(HOME[:2], aps("router", 2), True, id="a new router, and no neighbours"),
        pytest.param(HOME[:4], HOME[:4] + aps("5GHz", 20), True, id="a radio with a band more"),
    ],
)
def test_a_known_room_is_judged_by_which_aps_it_hears(site, before, now, goes_ahead):
    visit("kitchen", before)
    assert visit("kitchen", now) == goes_ahead
    assert len(stored(site)) == 4 + 4 * goes_ahead


def test_a_far_room_is_welcome_but_does_not_vouch_for_the_known_ones():
    visit("kitchen", HOME + CARRIED)
    assert visit("shed", FLAT + CARRIED)
    assert not visit("kitchen", FLAT + CARRIED)


def test_one_answer_settles_that_all_the_wifi_is_new():
    visit("kitchen", HOME)
    visit("bedroom", HOME)
    assert visit("kitchen", FLAT, same_place=True)
    assert visit("bedroom", FLAT)


def test_a_new_room_that_sounds_like_another_place_is_held_up():
    visit("kitchen", HOME)
    visit("kitchen", FLAT, "flat")
    assert not visit("study", FLAT)
    assert visit("study", FLAT, "flat")


def test_without_a_terminal_it_refuses_and_the_same_file_serves_again(wifiloc, site, write_trace):
    visit("kitchen", HOME)
    words = "survey", "--cell", "kitchen", "--no-train", "--replay", write_trace(heard(FLAT))
    assert "another building" in wifiloc(*words, input="", status=1).stderr
    wifiloc(*words, "--place", "flat")
    assert stored(site) == [(None, "kitchen")] * 4 + [("flat", "kitchen")] * 4


def test_a_refusal_sets_aside_the_scans_that_cannot_be_read_again(
    wifiloc, site, write_trace, start_daemon, socket_path
):
    visit("kitchen", HOME)
    start_daemon("--replay", write_trace(heard(FLAT, 2000)), "--speed", 50)
    said = wifiloc("--socket", socket_path, "survey", "--cell", "kitchen", input="", status=1).stderr
    assert len(stored(site)) == 4
    wifiloc("cells", "restore", re.search(r"cells restore (\d+)", said)[1], "--no-train")
    assert len(stored(site)) == 6


@pytest.mark.parametrize(("answer", "place"), [("Flat 2", "Flat 2"), ("Same", None)])
def test_a_terminal_is_asked_and_every_scan_goes_where_it_says(spawn, site, write_trace, answer, place):
    visit("kitchen", HOME)
    keyboard, terminal = pty.openpty()
    survey = spawn("survey", "--cell", "kitchen", "--no-train", "--replay", write_trace(heard(FLAT)), stdin=terminal)
    said = ""
    while not said.endswith("has changed:"):
        said += survey.stderr.read(1) or pytest.fail(said)
    os.write(keyboard, f"{answer}\n".encode())
    assert survey.wait() == 0
    os.close(keyboard)
    os.close(terminal)
    assert stored(site)[4:] == [(place, "kitchen")] * 4


@pytest.mark.parametrize("as_site", [False, True])
def test_an_import_from_another_building_is_refused_whole(wifiloc, site, write_trace, tmp_path, as_site):
    visit("kitchen", HOME)
    source = write_trace(heard(FLAT, cell="hall") + heard(FLAT, cell="Kitchen"))
    if as_site:
        wifiloc("--site", tmp_path / "other", "import", source)
        source = tmp_path / "other"
    assert "--place NAME" in wifiloc("import", source, status=1).stderr
    assert len(stored(site)) == 4
    wifiloc("import", source, "--same-place")
    assert len(stored(site)) == 12
