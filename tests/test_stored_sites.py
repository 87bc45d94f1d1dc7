"""Sites as formats 1 and 2 stored them, with simulated scans. Every later version must pass this, on the same files."""

import json
import shutil
from pathlib import Path

import pytest

from wifiloc.positioning.model.recipe import Recipe
from wifiloc.positioning.site import floorplans
from wifiloc.positioning.site.schema import RECIPE_SETTING
from wifiloc.positioning.site.store import Store

FIXTURE = Path(__file__).parent / "fixtures/site-1"


def objects(text):
    return [json.loads(line) for line in text.splitlines()]


EXPORTED = objects((FIXTURE / "export.jsonl").read_text(encoding="utf-8"))


@pytest.fixture(params=["opened", "imported"])
def stored(request, site, wifiloc, tmp_path):
    copy = shutil.copytree(FIXTURE, site.folder if request.param == "opened" else tmp_path / "old")
    if request.param == "imported":
        wifiloc("import", copy)
    return site


@pytest.fixture
def located(wifiloc, write_trace):
    def locate(cell, **options):
        trace = write_trace([scan for scan in EXPORTED if scan["cell"] == cell][:1])
        return wifiloc("locate", "--replay", trace, "--json", **options)

    return locate


def test_every_scan_and_cell_is_there(stored, wifiloc):
    assert objects(wifiloc("export").stdout) == EXPORTED
    assert "office,planned,20,1,1,attic" in wifiloc("cells", "--csv").stdout


def test_its_removed_scans_can_be_restored(site, wifiloc):
    shutil.copytree(FIXTURE, site.folder)
    wifiloc("cells", "restore", 12, "--no-train")
    assert len(objects(wifiloc("export").stdout)) == len(EXPORTED) + 2


def test_only_a_change_upgrades_it(site, wifiloc, tmp_path, located):
    shutil.copytree(FIXTURE, site.folder)
    for words in ["status"], ["cells", "visits"], ["export"], ["--site", tmp_path / "new", "import", site.folder]:
        wifiloc(*words)
    assert not located("5").stderr
    assert site.survey_path.read_bytes() == (FIXTURE / "survey.sqlite").read_bytes()
    with Store.open(site) as store:
        with store.writing():
            assert store.id
        assert store.db.execute("PRAGMA user_version").fetchone() == (2,)
    assert objects(wifiloc("export").stdout) == EXPORTED


def test_it_trains_and_keeps_its_anchor_and_checks(stored, wifiloc, located):
    assert "39 scans of 13 cells" in wifiloc("train").stderr
    assert json.loads(located("küche").stdout)["room"] == "küche"
    assert json.loads(located("5").stdout)["lat"] == pytest.approx(52.51624, abs=5e-5)
    checks = json.loads(wifiloc("check", "--json").stdout)
    assert (checks["threshold"], [one["cell"] for one in checks["recent"]]) == (4, ["1"])


def test_it_keeps_its_floor_plan_and_method(stored):
    with Store.open(stored) as store:
        plan = floorplans.plans(store)["office", 0]
        assert (plan.placement.scale, floorplans.picture(store, plan.picture)[8:12]) == (0.1, b"WEBP")
        assert store.get(RECIPE_SETTING, Recipe) == Recipe("radiomap")


def test_its_last_change_can_be_undone(site, wifiloc):
    shutil.copytree(FIXTURE, site.folder)
    assert "office/12" in wifiloc("cells", "undo", "--no-train").stderr
    assert len(objects(wifiloc("export").stdout)) == len(EXPORTED) + 2


def test_its_model_still_locates(site, located):
    shutil.copytree(FIXTURE, site.folder)
    assert json.loads(located("küche").stdout)["room"] == "küche"
    position = json.loads(located("5").stdout)
    assert (position["room"], position["x"]) == ("library", pytest.approx(9, abs=1.5))


def test_locate_warns_that_its_model_is_behind_only_beside_its_own_survey(site, wifiloc, located, write_trace):
    shutil.copytree(FIXTURE, site.folder)
    wifiloc("cells", "undo", "--no-train")
    assert "wifiloc train" in located("5").stderr
    site.survey_path.unlink()
    wifiloc("import", write_trace(EXPORTED[:1]))
    assert not located("5").stderr


def test_a_site_of_format_2_opens_whole_and_keeps_what_it_knows_of_the_older_one(site, wifiloc):
    """It is site-1 with cells moved and renamed, a cell erased, an AP opted out, and an import undone."""
    newer = FIXTURE.with_name("site-2")
    expected = objects((newer / "export.jsonl").read_text(encoding="utf-8"))
    shutil.copytree(newer, site.folder)
    assert objects(wifiloc("export").stdout) == expected
    assert "added 0 scans." in wifiloc("import", FIXTURE).stderr
    assert objects(wifiloc("export").stdout) == expected
    assert "office,3,5,2,1,kitchen" in wifiloc("cells", "--csv").stdout
    assert "move of cell office/3" in wifiloc("cells", "undo", "--no-train").stderr
    assert "office,3,5,1,0,kitchen" in wifiloc("cells", "--csv").stdout
