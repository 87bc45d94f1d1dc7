import re
import stat
from html.parser import HTMLParser

import numpy as np
import pytest
from msgspec.structs import replace

from wifiloc.agent.report.accuracy import Cdf
from wifiloc.agent.report.findings import study
from wifiloc.agent.report.floors import floors
from wifiloc.agent.report.render import render
from wifiloc.agent.report.signals import USUAL_APS, signals
from wifiloc.agent.text import plain
from wifiloc.positioning.cell import Cell
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.model.recipe import Recipe
from wifiloc.positioning.model.training import train
from wifiloc.positioning.scan import Reading, Scan
from wifiloc.positioning.site import floorplans
from wifiloc.positioning.site.editing import save_cells
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.store import Store
from wifiloc.scanners.simulated import Building, Spot


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, text):
        self.text += text


def fill(site, scans):
    with Store.open(site, create=True) as store:
        add_scans(store, scans)


def section(html, name):
    return Parsed(re.search(f'<section id="{name}">.*?</section>', html, re.DOTALL)[0]).text


def test_the_report_is_one_private_file_and_changes_nothing(surveyed, wifiloc, tmp_path):
    before = {path: path.read_bytes() for path in surveyed.folder.iterdir()}
    wifiloc("report", "-o", output := tmp_path / "report.html")
    assert {path: path.read_bytes() for path in surveyed.folder.iterdir()} == before
    assert stat.S_IMODE(output.stat().st_mode) == 0o600
    page = Parsed(output.read_text())
    for heading in ("Coverage", "Mean error", "Error CDF", "Confused cells", "Signals", "net-13"):
        assert heading in page.text
    assert {value[0] for name, value in page.attributes if name in ("href", "src")} == {"#"}
    assert "Error CDF" in wifiloc("report").stdout


def test_it_refuses_to_overwrite_other_files_and_to_report_on_nothing(site, wifiloc, tmp_path):
    (trace := tmp_path / "survey.jsonl").write_text("precious")
    assert ".html" in wifiloc("report", "-o", trace, status=1).stderr
    assert trace.read_text() == "precious"
    assert "no survey yet" in wifiloc("report", status=1).stderr
    assert not site.folder.exists()


@pytest.mark.parametrize("recipe", [Recipe(), Recipe("knn")])
def test_its_figures_are_those_of_the_sites_own_recipe(surveyed, recipe):
    expected = train(surveyed, recipe).model.summary.expected
    assert study(surveyed).errors[1].mean() == pytest.approx(expected.mean_error, abs=0.001)  # it is rounded
    assert f"<strong>{expected.mean_error:.1f} m</strong>mean error" in render(surveyed)


def test_a_home_of_rooms_gets_tables_and_its_twin_rooms_are_named(site, building):
    rooms = {"hall": Spot(3, 3), "bed": Spot(21, 9), "bath": Spot(21, 9)}
    fill(site, (replace(scan, cell=room) for room, spot in rooms.items() for scan in building.scans(spot, 60)))
    html = render(site)
    confused = section(html, "confused")
    assert ("bed" in confused, "bath" in confused, "hall" in confused) == (True, True, False)
    assert re.search(r"hall\s*100\s*$", section(html, "room-table"))
    assert "net-0" in section(html, "signals")
    assert 'class="map"' not in html
    assert "mean error" not in html


def test_planned_cells_and_a_single_scan_still_give_coverage(site, building):
    with Store.open(site, create=True) as store:
        save_cells(store, [Cell("", "a", 0, 0), Cell("", "b", 0, 0), Cell("", "hall")], "a plan")
    assert "0 of 3" in render(site)
    fill(site, [replace(building.scan(Spot(0, 0)), cell="a")])
    html = render(site)
    assert "Accuracy is not known" in html
    assert 'class="thin" d=' in html
    assert not re.search(r"\b(nan|inf|None)\b", html)


def test_strangers_text_stays_text(site, building):
    name = '"><script>alert(1)</script>{{7*7}}\u202e\x1b'
    building.aps = [ap._replace(ssid=name, bssid=f"{name}{number}") for number, ap in enumerate(building.aps)]
    scans = [replace(scan, cell=name + scan.cell, room=name + scan.room, place=name) for scan in building.survey(6)]
    fill(site, scans + [replace(scan, cell=name) for scan in building.scans(Spot(3, 3), 9)])
    html = render(site)
    assert "script" not in Parsed(html).tags
    assert plain(name) in Parsed(html).text
    assert not {"\u202e", "\x1b"} & set(html)


@pytest.mark.parametrize("mirrored", [False, True])
def test_y_points_the_plans_way_and_the_plan_lies_under_its_cells(site, mirrored):
    with Store.open(site, create=True) as store:
        save_cells(store, cells := [Cell("", "low", 0, 0), Cell("", "high", 10, 20)], "a plan")
        plan = floorplans.FloorPlan("", None, floorplans.digest_of(b"picture"), 400, 300)
        pins = map(floorplans.Pin, pixels := ((50, 40), (350, 200)), ((0, 0), (10, 20)))
        floorplans.save_plan(store, plan.pinned(*pins, mirrored), b"picture")
    (floor,) = floors(study(site))
    assert (floor.points[cells[1]][1] > floor.points[cells[0]][1]) == mirrored
    matrix = np.array(floor.picture["transform"][7:-1].split(), dtype=float).reshape(3, 2)
    assert np.linalg.det(matrix[:2]) > 0  # the picture is never flipped
    for pixel, cell in zip(pixels, cells, strict=True):
        assert np.array([*pixel, 1]) @ matrix == pytest.approx(floor.points[cell], abs=2)
    assert render(site).count("data:image/webp") == 1


def test_a_signal_is_the_mean_where_it_was_heard():
    heard = [("a", {"x": -40, "y": -80}), ("a", {"x": -50}), ("b", {"x": -70})]
    scans = [Scan(cell=cell, aps=[Reading(*one) for one in levels.items()]) for cell, levels in heard]
    found = [
        (one.bssid, {cell.name: dbm for cell, dbm in one.levels.items()}) for one in signals(Survey.from_scans(scans))
    ]
    assert found == [("x", {"a": -45, "b": -70}), ("y", {"a": -80})]


def test_a_large_site_draws_its_main_aps_or_those_asked_for(site, wifiloc):
    fill(site, Building(columns=12, rows=8, floors=5, aps=200).survey(spacing=6, scans=3))
    html = render(site)
    assert html.count("<figure>") == USUAL_APS
    assert len(html) < 150_000
    assert render(site, ["net-7", "02-51-00-00-00-09"]).count("<figure>") == 2
    assert "no access point" in wifiloc("report", "--ap", "nowhere", status=1).stderr


def test_the_curve_is_the_share_within_each_distance():
    cdf = Cdf(np.array([1.0, 1.0, 3.0, 4.0]))
    end = cdf.ticks[-1][0]
    points = [[float(part) for part in point.split(",")] for point in cdf.points.split()]
    shares = {round(x / cdf.width * end, 2): 1 - y / cdf.height for x, y in points}
    assert [shares[metres] for metres in (0.5, 2, 3.5, 4)] == [0, 0.5, 0.75, 1]
