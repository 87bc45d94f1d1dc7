"""What can be shown of the service without root or systemd. tests/lab installs it for real."""

import configparser
import shutil
from pathlib import Path

import pytest

from wifiloc.agent import paths
from wifiloc.agent.daemon import scanning
from wifiloc.agent.outputs.settings import MqttSettings
from wifiloc.agent.service import adoption, preflight, system, units
from wifiloc.agent.settings import Settings
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.store import Store


def unit(text):
    parser = configparser.ConfigParser(strict=False, interpolation=None)
    parser.read_string(text)
    return parser


def test_the_unit_runs_this_installation_whatever_its_path():
    text = units.contents(Path("/srv/100% mine/bin/wifiloc"), None)[paths.SERVICE_UNIT]
    assert unit(text)["Service"]["ExecStart"] == '"/srv/100%% mine/bin/wifiloc" daemon'


def test_the_units_agree_with_the_commands_and_the_scan_loop():
    files = {path.name: path.read_text() for path in units.FOLDER.iterdir()}
    assert unit(files["wifiloc.socket"])["Socket"]["ListenStream"] == str(paths.SERVICE_SOCKET)
    assert f"d {paths.SERVICE_SITE} 2770 root {paths.GROUP}" in files["tmpfiles.conf"]
    assert int(unit(files["wifiloc.service"])["Service"]["WatchdogSec"]) > 2 * scanning.HUNG_S


@pytest.mark.parametrize("scanner", [None, "nl80211", "monitor"])
def test_only_the_monitor_scanner_may_capture_frames(scanner):
    assert ("CAP_NET_RAW" in "".join(units.contents(Path("/x"), scanner).values())) == (scanner == "monitor")


def test_the_package_needs_no_file_under_etc_but_the_monitor_scanners():
    assert units.contents(units.PACKAGE_COMMAND, None) == {}
    assert list(units.contents(units.PACKAGE_COMMAND, "monitor")) == [units.MONITOR_DROP_IN]


@pytest.fixture
def unit_files(tmp_path, monkeypatch):
    written, packaged = tmp_path / "etc/systemd/system/wifiloc.service", tmp_path / "packaged.service"
    written.parent.mkdir(parents=True)
    monkeypatch.setattr(paths, "SERVICE_UNIT", written)
    monkeypatch.setattr(paths, "PACKAGED_UNIT", packaged)
    monkeypatch.setattr(units, "ETC", tmp_path / "etc")
    monkeypatch.setattr(units, "MONITOR_DROP_IN", written.with_suffix(".service.d") / "monitor.conf")
    return written, packaged


def test_a_packaged_unit_counts_as_installed_unless_it_is_masked(unit_files):
    written, packaged = unit_files
    assert not paths.service_installed()
    packaged.touch()
    assert paths.default_site() == paths.SERVICE_SITE
    written.symlink_to("/dev/null")
    assert not paths.service_installed()
    units.remove_written()
    assert paths.service_installed()


def test_a_unit_of_the_users_own_is_not_removed(unit_files):
    written, _ = unit_files
    written.write_text((units.FOLDER / "wifiloc.service").read_text())  # as `systemctl edit --full` copies it
    units.remove_written()
    assert written.exists()
    written.write_text(units.contents(Path("/x"), None)[written])
    units.remove_written()
    assert not written.exists()


def test_code_that_the_unit_hides_is_named_also_behind_a_link(tmp_path, monkeypatch):
    monkeypatch.setattr(preflight, "HIDDEN", (tmp_path / "home",))
    (tmp_path / "python").symlink_to(tmp_path / "home/.pyenv/python")
    (obstacle,) = preflight.unreachable_code([tmp_path / "python"])
    assert ".pyenv/python" in obstacle
    assert "docs/service.md" in obstacle


def test_code_that_the_services_user_cannot_read_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(preflight, "HIDDEN", ())
    (tmp_path / "wifiloc").touch(0o600)
    assert "chmod" in next(preflight.unreachable_code([tmp_path / "wifiloc"]))
    assert not list(preflight.unreachable_code([Path("/bin/sh")]))


def test_all_that_is_missing_is_named_at_once(monkeypatch):
    monkeypatch.setattr(preflight, "has_module", lambda name: False)
    settings = Settings(site=Path("/srv/other"), scanner="sonar", mqtt=MqttSettings(host="broker"))
    said = "\n".join(preflight.obstacles(settings))
    assert all(
        words in said for words in ("systemd-python", "no scanner 'sonar'", "pip install paho-mqtt", "remove `site`")
    )


def test_a_system_without_systemd_is_told_what_to_run(tmp_path, monkeypatch):
    monkeypatch.setattr(system, "BOOTED", tmp_path / "absent")
    with pytest.raises(WifilocError, match="start `wifiloc daemon`"):
        preflight.require_systemd()


@pytest.mark.parametrize(
    ("settings", "folder"),
    [
        ("", ".local/share/wifiloc"),
        ("site = [", ".local/share/wifiloc"),
        ('site = "~/maps"', "maps"),
        ('site = "maps"', ".config/wifiloc/maps"),
        ('site = "/srv/maps"', "/srv/maps"),
    ],
)
def test_the_sudo_callers_site_is_found_by_their_own_settings(tmp_path, settings, folder):
    (tmp_path / ".config/wifiloc").mkdir(parents=True)
    (tmp_path / ".config/wifiloc/wifiloc.toml").write_text(settings)
    assert adoption.own_site(tmp_path) == tmp_path / folder


def test_adopting_trains_a_model_and_doing_it_again_changes_nothing(surveyed, tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "SERVICE_SITE", tmp_path / "service")
    adoption.adopt(adoption.earlier_sites(surveyed.folder), print)
    model = (tmp_path / "service/model.npz").read_bytes()
    adoption.adopt([surveyed.folder], print)
    assert (tmp_path / "service/model.npz").read_bytes() == model


def test_installing_keeps_a_model_that_knows_more_than_the_services_survey(surveyed, building, tmp_path, monkeypatch):
    cart = Site(tmp_path / "cart")
    with Store.open(cart, create=True) as store:
        add_scans(store, list(building.survey())[:3])
    shutil.copy(surveyed.model_path, cart.model_path)
    monkeypatch.setattr(paths, "SERVICE_SITE", cart.folder)
    adoption.adopt([], print)
    assert cart.model_path.read_bytes() == surveyed.model_path.read_bytes()


def test_a_named_site_without_a_survey_is_refused(tmp_path):
    with pytest.raises(WifilocError, match="no survey to adopt"):
        adoption.earlier_sites(tmp_path)
