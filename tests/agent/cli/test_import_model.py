"""`import model.npz`, and what `status` then says."""

import json
import shutil
from pathlib import Path

import pytest

from wifiloc.agent import Client
from wifiloc.positioning.model.summary import read_summary
from wifiloc.positioning.model.training import train
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.store import Store

FORMAT_1 = Path(__file__).parents[2] / "fixtures/site-1/model.npz"


@pytest.fixture
def laptop(building, tmp_path):
    other = Site(tmp_path / "laptop")
    with Store.open(other, create=True) as store:
        add_scans(store, building.survey())
    train(other)
    return other


def test_a_device_without_a_survey_takes_a_model_under_any_name_or_from_a_pipe(site, laptop, wifiloc, tmp_path):
    new = read_summary(laptop.model_path)
    with laptop.model_path.open("rb") as file:
        assert f"Installed model {new.id}" in wifiloc("import", "-", stdin=file).stderr
    assert f"id {new.id}, of site {new.site}" in wifiloc("status").stdout
    assert "older than" in wifiloc("import", shutil.copy(FORMAT_1, tmp_path / "last week")).stderr
    assert site.model_path.read_bytes() == FORMAT_1.read_bytes()
    assert not site.survey_path.exists()


def test_a_model_of_another_site_is_noticed(surveyed, laptop, wifiloc):
    assert "another site" not in wifiloc("status").stdout
    assert "another site" in wifiloc("import", laptop.model_path).stderr
    said = wifiloc("status").stdout
    assert "another site" in said and "has changed" not in said
    assert json.loads(wifiloc("status", "--json").stdout)["foreign"]


def test_what_cannot_be_installed_is_refused_by_name(surveyed, laptop, wifiloc, tmp_path):
    before, half = surveyed.model_path.read_bytes(), tmp_path / "half.npz"
    half.write_bytes(laptop.model_path.read_bytes()[:-500])
    assert f"{half}: the model is damaged" in wifiloc("import", half, status=1).stderr
    assert "a trained model" in wifiloc("import", laptop.model_path, laptop.model_path, status=1).stderr
    assert "not to a model" in wifiloc("import", laptop.model_path, "--place", "office", status=2).stderr
    assert surveyed.model_path.read_bytes() == before


def test_status_says_that_the_daemon_keeps_its_model_over_a_damaged_file(surveyed, wifiloc, start_daemon, eventually):
    good = read_summary(surveyed.model_path).id
    start_daemon("--scanner", "simulated")
    surveyed.model_path.write_bytes(b"half")
    with Client() as client:
        eventually(lambda: client.status().model_refused)
    assert f"it keeps model {good}, because {surveyed.model_path} is damaged" in wifiloc("status").stdout
