"""The page asks before a second building's kitchen joins the first's."""

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from wifiloc.positioning.site.coverage import visits
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.store import Store
from wifiloc.scanners.simulated import Building, Spot


@pytest.fixture
def asked(site, phone, server):
    with Store.open(site, create=True) as store:
        add_scans(store, [replace(scan, cell="kitchen") for scan in Building(seed=1).scans(Spot(3, 3), 8)])
    phone.open(server)
    phone("#room-list button").first.tap()
    phone.press("Survey here")
    phone.says("#elsewhere-why", "This sounds like another building")
    assert places(site) == [""]


def places(site, removed=False):
    with Store.open(site) as store:
        return [visit.cell.place for visit in visits(store, removed=removed)]


@pytest.mark.parametrize(("button", "place"), [("Go on", "cabin"), ("Same one", "")])
def test_the_visit_goes_on_where_the_user_says(asked, site, phone, button, place):
    phone.page.reload()  # the question belongs to the server
    phone("#building-name").fill("cabin")
    phone.press(button)
    phone.says("#outcome-text", "scans in kitchen")
    assert (places(site), places(site, removed=True)) == (["", place], [])


def test_cancel_sets_the_scans_aside(asked, site, phone):
    phone.press("Cancel")
    expect(phone("#elsewhere")).to_be_hidden()
    assert (places(site), places(site, removed=True)) == ([""], [""])
