"""The package through apt: installing, upgrading and removing. Each test builds on those before it.

This file's name puts it last, because it takes away the package that the other files need.
"""

import json
from pathlib import Path

import pytest

from wifiloc.agent import __version__

pytestmark = pytest.mark.lab

APT = "sudo apt-get --yes --quiet"
SETTINGS = 'device = "cart-7"\nscanner = "monitor"\n'
# What 0.1.0's README leaves under /opt. Its libraries are links to the package's, to save time and room.
INSTALL_0_1_0 = """set -e
cp -al /opt/lab /opt/wifiloc
rm -r /opt/wifiloc/lib/packages/wifiloc
cp -a /repo/0.1.0 /opt/wifiloc/lib/packages/wifiloc
sed -i 's|/opt/lab|/opt/wifiloc|' /opt/wifiloc/bin/wifiloc
ln -s /opt/wifiloc/bin/wifiloc /usr/local/bin/
"""


def install(lab, user):
    lab.run("lab-bytecode")
    return lab.run(f"{APT} install /repo/wifiloc.deb", user)


def status(lab, user=None):
    return json.loads(lab.run("wifiloc status --json", user))


def comes_back_locating(lab, room):
    """Without a client's help: one would start a stopped service."""
    lab.stand_in(room)
    lab.until(lambda: lab.unit("StatusText") == "locating")
    assert lab.unit("UnitFileState") == "enabled"
    with lab.positions() as wait_for:
        wait_for(type="hello", version=__version__)
        wait_for(state="fix", cell=room)


def test_after_apt_install_its_user_surveys_in_the_same_shell(lab):
    lab.run(f"{APT} remove wifiloc && rm -rf /var/lib/wifiloc && useradd --create-home --shell /bin/bash newcomer")
    Path("/etc/sudoers.d/newcomer").write_text("newcomer ALL=NOPASSWD: ALL\n")
    lab.run("lab-bytecode")
    shell = f"{APT} install /repo/wifiloc.deb && wifiloc survey --cell 'the kitchen' --scans 3"
    said = lab.run(f'script --quiet --return --command "{shell}" /dev/null', "newcomer")
    assert "Added newcomer to the wifiloc group" in said
    assert status(lab, "newcomer")["site"] == "/var/lib/wifiloc"
    lab.until(lambda: lab.unit("StatusText") == "locating")
    assert lab.run("wifiloc locate", "newcomer").strip() == "the kitchen"
    assert lab.run("find /etc -type f -name 'wifiloc*'") == ""


def test_a_model_from_another_device_is_imported_and_a_half_copied_one_changes_nothing(lab):
    lab.run(f"wifiloc --site /tmp/laptop import {lab.trace(*lab.rooms)} && wifiloc --site /tmp/laptop train")
    daemon = lab.unit("MainPID")
    lab.run("wifiloc import - < /tmp/laptop/model.npz")
    comes_back_locating(lab, "office")
    lab.run("cp /tmp/laptop/model.npz /tmp/whole.npz; truncate --size -100 /var/lib/wifiloc/model.npz; sleep 5")
    comes_back_locating(lab, "bedroom")
    lab.run("chmod 644 /tmp/whole.npz")
    lab.run("wifiloc import /tmp/whole.npz", "newcomer")
    assert lab.run("stat --format '%a %G' /var/lib/wifiloc/model.npz").strip() == "660 wifiloc"
    assert lab.unit("MainPID") == daemon


def test_an_upgrade_restarts_the_service_and_keeps_the_site(lab):
    daemon, before = lab.unit("MainPID"), status(lab)
    lab.run("dpkg --unpack /repo/wifiloc.deb && lab-bytecode && dpkg --configure wifiloc")
    assert lab.unit("MainPID") != daemon
    comes_back_locating(lab, "office")
    after = status(lab)
    assert (after["survey"], after["model"]) == (before["survey"], before["model"])


def test_purging_leaves_the_survey_and_nothing_else(lab):
    survey = Path("/var/lib/wifiloc/survey.sqlite").read_bytes()
    assert "warning" not in lab.run(f"{APT} purge wifiloc")
    assert lab.run("pgrep --uid wifiloc", status=1) == ""
    assert lab.run("find /etc/systemd /usr/lib /usr/bin /run/wifiloc/* -name 'wifiloc*' 2>/dev/null", status=None) == ""
    assert Path("/var/lib/wifiloc/survey.sqlite").read_bytes() == survey


def test_the_package_takes_over_from_release_0_1_0_under_opt(lab):
    lab.run(f"rm -r /var/lib/wifiloc; {INSTALL_0_1_0}")
    Path("/etc/wifiloc.toml").write_text(SETTINGS)
    lab.run(f"sudo wifiloc service install && sudo wifiloc import {lab.trace(*lab.rooms)}", "newcomer")
    lab.run("wifiloc train", "newcomer")
    with lab.positions() as wait_for:
        wait_for(type="hello", version="0.1.0")
        wait_for(state="fix", cell="kitchen")
    scans = lab.run("wifiloc export", "newcomer")

    assert "no longer needs /opt/wifiloc" in install(lab, "newcomer")
    lab.run("rm -r /opt/wifiloc")
    comes_back_locating(lab, "bedroom")
    assert lab.unit("FragmentPath").endswith("/lib/systemd/system/wifiloc.service")
    assert lab.run("find /etc/systemd -xtype l -name 'wifiloc*'") == ""
    assert lab.run("wifiloc --version", "newcomer").split() == ["wifiloc", __version__]
    assert lab.run("wifiloc export", "newcomer") == scans
    assert (Path("/etc/wifiloc.toml").read_text(), status(lab)["hello"]["scanner"]) == (SETTINGS, "monitor")
    assert "FAIL" not in lab.run("wifiloc doctor", "newcomer")
