import json
import re
import socket

import pytest

from wifiloc.agent import doctor, paths
from wifiloc.agent.outputs.settings import MqttSettings
from wifiloc.agent.settings import load_settings
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.store import Store


@pytest.fixture
def examine(tmp_path, monkeypatch):
    """The findings that are not ok, by subject, on a machine with no service and a stand-in for the radio."""
    monkeypatch.setattr(paths, "service_installed", lambda: False)
    monkeypatch.setattr("wifiloc.scanners.simulated.scanner.STEP_S", 0)

    def run(**flags):
        findings = doctor.examine(load_settings(**{"scanner": "simulated"} | flags))
        return {each.subject: f"{each.verdict} {each.text}: {each.fix}" for each in findings if each.verdict != "ok"}

    return run


def test_a_sound_site_gets_only_notes_on_the_service(surveyed, examine):
    found = examine()
    assert set(found) == {"service", "daemon"}
    assert re.match("note .*sudo wifiloc service install", found["service"])


def test_a_new_user_is_told_to_survey_and_nothing_is_made(site, examine):
    found = examine()
    assert re.match("FAIL .*wifiloc survey --cell", found["survey"])
    assert "model" not in found
    assert not site.folder.exists()


def test_a_model_that_is_behind_damaged_or_missing_leads_to_train(surveyed, building, examine):
    with Store.open(surveyed) as store:
        add_scans(store, building.survey(spacing=7))
    assert re.match("note .*wifiloc train", examine()["model"])
    surveyed.model_path.write_bytes(b"junk")
    assert re.match("FAIL .*damaged.*wifiloc train", examine()["model"])
    surveyed.model_path.unlink()
    assert re.match("FAIL .*wifiloc train", examine()["model"])


def test_a_damaged_survey_fails(surveyed, examine):
    with surveyed.survey_path.open("r+b") as file:
        file.seek(-8192, 2)
        file.write(b"\xff" * 8192)
    assert re.match("FAIL .*(damaged|malformed)", examine()["survey"])


def test_a_site_that_everyone_can_read_fails(surveyed, examine):
    surveyed.folder.chmod(0o755)
    surveyed.survey_path.chmod(0o644)
    assert re.match("FAIL every user.*chmod -R o=", examine()["permissions"])


def test_a_daemon_of_another_site_fails(surveyed, start_daemon, examine, tmp_path):
    start_daemon("--scanner", "simulated")
    assert examine(site=tmp_path)["daemon"].startswith(f"FAIL it serves {surveyed.folder}")


def test_a_broker_that_cannot_be_reached_fails(surveyed, examine):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        found = examine(mqtt=MqttSettings(host="127.0.0.1", port=unheard.getsockname()[1]))
    assert re.match("FAIL .*check that the broker runs", found["mqtt"])


def test_the_command_names_a_missing_radio_with_its_fix_and_exits_with_1(wifiloc):
    radio = json.loads(wifiloc("doctor", "--json", "--interface", "absent0", status=1).stdout)[0]
    assert (radio["subject"], radio["verdict"]) == ("radio", "FAIL")
    assert "Wi-Fi" in radio["text"]
    assert "plug" in radio["fix"]


def test_a_model_copied_alone_is_no_failure(surveyed, examine):
    surveyed.survey_path.unlink()
    assert examine()["survey"].startswith("note ")
