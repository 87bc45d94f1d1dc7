"""Neither the report nor `train` says more than the survey shows."""

import re

from msgspec.structs import replace

from wifiloc.agent.report.accuracy import room_table
from wifiloc.agent.report.findings import study
from wifiloc.agent.report.render import render
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.store import Store
from wifiloc.scanners.simulated import Spot


def fill(site, scans):
    with Store.open(site, create=True) as store:
        add_scans(store, scans)


def test_a_room_left_with_one_cell_is_marked_and_not_painted_best(site, building):
    fill(site, (scan for scan in building.survey() if scan.room != "store" or (scan.x, scan.y) == (19.5, 7.5)))
    findings = study(site)
    (lone,) = [cell for cell in findings.survey.cells if cell.room == "store"]
    assert findings.cell_errors.get(lone, 1) >= 1
    assert "store" not in dict(room_table(findings.survey, findings.held_out).rows)
    assert lone.name in [mark.cell for mark in findings.trained.model.summary.marks]


def test_two_cells_give_no_figure_in_metres_and_the_reason(site, building, wifiloc):
    fill(site, (replace(scan, x=x, y=3) for x in (3, 9) for scan in building.scans(Spot(x, 3), 12)))
    html, reason = render(site), "No estimate in metres yet: that takes 5 surveyed spots"
    assert html.count(reason) == 1
    assert not re.search("half within|ean error", html)
    assert reason in wifiloc("train").stderr


def test_one_ap_is_blamed_for_rooms_at_equal_distances(site, building, wifiloc):
    building.aps = [building.aps[0]._replace(x=9, y=3)]
    level = {"west": -62, "east": -62, "hall": -40}
    scans = [(room, building.scan(Spot(9, 3))) for room in level for _ in range(40)]
    fill(
        site,
        (
            replace(scan, cell=room, aps=[replace(ap, rssi=ap.rssi + 38 + level[room]) for ap in scan.aps])
            for room, scan in scans
        ),
    )
    said = wifiloc("train").stderr
    assert "One AP cannot tell these rooms apart" in said
    assert "would help most" not in said
