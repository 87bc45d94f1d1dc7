"""The report, in a browser of a small phone's size."""

from itertools import combinations

import pytest
from msgspec.structs import replace

from wifiloc.agent.report.render import render
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.store import Store

# Each piece of text that is shown, with its size on the screen, and whether its box cuts it.
TEXTS = """(selector) => [...document.querySelectorAll(selector)]
    .filter((one) => one.checkVisibility() && [...one.childNodes].some((node) => node.data?.trim()))
    .map((one) => ({
        text: one.textContent.trim(),
        pixels: parseFloat(getComputedStyle(one).fontSize) * (one.getScreenCTM?.().a ?? 1),
        cut: !one.getScreenCTM && one.clientWidth > 0 && one.scrollWidth > one.clientWidth + 1,
        box: one.getBoundingClientRect().toJSON(),
    }))"""
LONG_NAME = "Meeting room on the north side 👩‍👩‍👧‍👦 {}"


@pytest.fixture
def report(site, building, phone):
    def show(name="{}", width=320, keep=lambda scan: True):
        with Store.open(site, create=True) as store:
            add_scans(store, (replace(one, room=name.format(one.room)) for one in building.survey(2, 4) if keep(one)))
        phone.page.set_viewport_size({"width": width, "height": 568})
        phone.page.set_content(render(site))
        return lambda selector: phone.page.evaluate(TEXTS, selector)

    return show


def overlap(one, other):
    return all(
        one[low] < other[high] and other[low] < one[high] for low, high in (("left", "right"), ("top", "bottom"))
    )


@pytest.mark.parametrize("name", ["{}", LONG_NAME])
def test_all_text_is_large_enough_and_the_page_fits_the_screen(report, phone, name):
    texts = report(name)("body *")
    assert len(texts) > 100
    assert [one for one in texts if one["pixels"] < 11 or one["cut"]] == []
    assert phone.page.evaluate("document.documentElement.scrollWidth") == 320


@pytest.mark.parametrize(("name", "width"), [("{}", 320), (LONG_NAME, 320), ("{}", 1200), (LONG_NAME, 1200)])
def test_room_names_are_whole_and_apart(report, name, width):
    texts = report(name, width)
    on_map = texts(".coverage .room span")
    assert len({one["text"] for one in on_map}) == 8
    assert not any(overlap(one["box"], other["box"]) for one, other in combinations(on_map, 2))
    for selector in (".coverage :is(.name, li)", "#room-table tr:first-child span"):
        assert any(one["text"].endswith(name.format("kitchen")) for one in texts(selector))


def test_numbered_marks_lie_in_the_gap_and_match_the_list(report, phone):
    texts = report(keep=lambda scan: not (14 < scan.x < 22 and 2 < scan.y < 10))
    marks, drawing = texts(".coverage .advice"), phone.page.locator(".coverage .map").bounding_box()
    assert [one["text"] for one in marks] == [one["text"] for one in texts("#suggestions .advice")] != []
    assert all(0.55 < (one["box"]["x"] + 9 - drawing["x"]) / drawing["width"] < 0.9 for one in marks)
