"""The packaged service, as its users meet it. Each test builds on those before it."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

pytestmark = [pytest.mark.lab, pytest.mark.usefixtures("_clean_system")]


def test_a_wifiloc_under_a_home_folder_is_refused_with_the_way_out(lab):
    lab.run("cp -r /opt/lab/lib/packages/wifiloc ~", "owner")
    said = lab.run("sudo /opt/lab/bin/python -m wifiloc.agent service install", "owner", status=1)
    lab.run("rm -r /home/owner/wifiloc")
    assert "/home/owner/wifiloc" in said
    assert "docs/service.md" in said
    assert lab.unit("LoadState") == "masked"


def test_installing_without_sudo_names_the_command(lab):
    assert "sudo /usr/bin/wifiloc service install" in lab.run("wifiloc service install", "owner", status=1)


def test_install_starts_the_service_and_adopts_the_callers_survey(lab):
    porch = {"cell": "porch", "aps": [{"bssid": lab.bssids[0], "rssi": -90}, {"bssid": lab.bssids[5], "rssi": -35}]}
    Path("/tmp/porch.jsonl").write_text(f"{json.dumps(porch)}\n" * 3)
    lab.run("wifiloc import /tmp/porch.jsonl", "owner")
    # The doctor runs in the login that began before she joined the group.
    said = lab.run("sudo wifiloc service install && wifiloc doctor", "owner", status=1)
    assert "Added owner to the wifiloc group" in said
    assert re.search(r"FAIL +permissions +owner joined .* after this login\n.*newgrp wifiloc", said)
    assert (lab.unit("ActiveState"), lab.unit("UnitFileState")) == ("active", "enabled")
    status = json.loads(lab.run("wifiloc status --json", "owner"))
    assert (status["site"], status["survey"]["scans"], status["model"]["cells"]) == ("/var/lib/wifiloc", 3, 1)
    assert Path("/home/owner/.local/share/wifiloc/survey.sqlite").exists()


def test_a_member_surveys_three_cells_without_sudo_and_the_socket_follows_a_walk(lab):
    daemon = lab.unit("MainPID")
    for room in lab.rooms:
        lab.stand_in(room)
        lab.run(f"wifiloc survey --cell {room} --scans 3", "owner")
    with lab.positions() as wait_for:
        for room in ("bedroom", "office", "kitchen", "bedroom"):
            lab.stand_in(room)
            wait_for(state="fix", cell=room)
    assert lab.run("wifiloc locate", "owner").strip() == "bedroom"
    assert lab.unit("MainPID") == daemon


def test_after_a_long_rest_few_channels_are_scanned_and_a_move_shows_within_20_s(lab):
    time.sleep(90)
    status = json.loads(lab.run("wifiloc status --json"))["daemon"]
    assert status["interval"] == 10
    assert set(status["channels"]) <= set(lab.channels)
    with lab.positions() as wait_for:
        wait_for(cell="kitchen")
        wait_for(cell="kitchen")  # a new one, so the longest pause has just begun
        moved = time.monotonic()
        lab.stand_in("office")
        wait_for(state="fix", cell="office")
        assert time.monotonic() - moved < 20


def test_a_second_member_surveys_after_the_first_ones_survey_was_killed(lab):
    lab.run("usermod -aG wifiloc member")
    before = json.loads(lab.run("wifiloc status --json"))["survey"]["scans"]
    with lab.background("wifiloc survey --cell kitchen --scans 50", "owner", stderr=subprocess.PIPE) as survey:
        assert any("Saved scan" in line for line in survey.stderr)
        lab.run("pkill -KILL --uid owner")
    # And at the worst moment: inside a write, which leaves a journal of hers to roll back.
    dying = (
        "import os, sqlite3; db = sqlite3.connect('/var/lib/wifiloc/survey.sqlite');"
        "db.execute('PRAGMA cache_size = 1'); db.execute('UPDATE scans SET readings = zeroblob(99999)');"
        "os.kill(os.getpid(), 9)"
    )
    lab.run(f'python3 -c "{dying}"', "owner", status=None)
    assert Path("/var/lib/wifiloc/survey.sqlite-journal").owner() == "owner"
    lab.run("wifiloc survey --cell kitchen --scans 2", "member")
    status = json.loads(lab.run("wifiloc status --json", "member"))
    assert status["model"]["scans"] == status["survey"]["scans"] >= before + 3


def test_a_user_outside_the_group_reads_neither_the_socket_nor_the_site(lab):
    for line in (
        "socat -u UNIX-CONNECT:/run/wifiloc/wifiloc.sock -",
        "ls /var/lib/wifiloc",
        "cat /var/lib/wifiloc/survey.sqlite",
        "cat /var/lib/wifiloc/model.npz",
        "wifiloc locate",
        "wifiloc export",
    ):
        assert "permission denied" in lab.run(f"! {line}", "outsider").lower()
    assert "sudo usermod -aG wifiloc outsider" in lab.run("wifiloc doctor", "outsider", status=1)


def test_the_doctor_finds_nothing_wrong_then_a_blocked_radio_and_a_closed_model(lab):
    assert {finding["verdict"] for finding in json.loads(lab.run("wifiloc doctor --json", "owner"))} == {"ok"}
    lab.run("rfkill block $(cat /sys/class/net/wlan0/phy80211/rfkill*/index); chmod 600 /var/lib/wifiloc/model.npz")
    with lab.positions() as wait_for:
        wait_for(state="no-radio")
    failures = [each for each in json.loads(lab.run("wifiloc doctor --json", "owner", status=1)) if "fix" in each]
    assert {"radio", "permissions"} == {finding["subject"] for finding in failures}
    for finding in failures:
        lab.run(re.search("`(.*?)`", finding["fix"])[1], "owner")
    lab.until(lambda: "FAIL" not in lab.run("sleep 5; wifiloc doctor", "owner", status=None))


def test_the_journal_and_the_status_hold_no_position(lab):
    entries = [json.loads(line) for line in lab.run("journalctl -t wifiloc -o json").splitlines()]
    assert any(entry.get("WIFILOC_STATE") == "no-radio" for entry in entries)
    assert not re.search("|".join(lab.rooms), json.dumps(entries) + lab.run("systemctl status wifiloc"))
    lab.until(lambda: lab.unit("StatusText") == "locating")


def test_the_units_are_clean_and_hardened(lab):
    assert lab.run("systemd-analyze verify /usr/lib/systemd/system/wifiloc*") == ""
    exposure = re.search(r"wifiloc.service: ([\d.]+)", lab.run("systemd-analyze security wifiloc").splitlines()[-1])
    print(exposure[0])
    assert float(exposure[1]) <= 2.5
    process = Path("/proc", lab.unit("MainPID"))
    assert process.owner() == "wifiloc"
    assert re.search(r"CapEff:\s+0+1000\n", (process / "status").read_text())  # CAP_NET_ADMIN alone


def test_a_client_starts_a_stopped_service_through_its_socket(lab):
    lab.run("systemctl stop wifiloc.service")
    assert lab.unit("ActiveState") == "inactive"
    assert lab.run("wifiloc locate", "owner").strip() == "kitchen"


def test_the_watchdog_replaces_a_daemon_that_hangs(lab):
    hung = lab.unit("MainPID")
    os.kill(int(hung), signal.SIGSTOP)
    lab.until(lambda: time.sleep(5) or lab.unit("MainPID") not in (hung, "0"), 300)
    assert "Watchdog timeout" in lab.run("journalctl -u wifiloc -o cat")


def test_installing_again_applies_the_monitor_scanner_with_its_one_more_capability(lab):
    Path("/etc/wifiloc.toml").write_text('scanner = "monitor"\n')
    scans = json.loads(lab.run("wifiloc status --json"))["survey"]["scans"]
    lab.run("sudo wifiloc service install", "owner")
    with lab.positions() as wait_for:
        wait_for(type="hello", scanner="monitor")
        wait_for(state="fix", cell="kitchen")
    assert json.loads(lab.run("wifiloc status --json"))["survey"]["scans"] == scans
    exposure = re.search(r"wifiloc.service: ([\d.]+)", lab.run("systemd-analyze security wifiloc").splitlines()[-1])
    print(exposure[0])
    assert float(exposure[1]) <= 2.5


def test_the_doctor_reports_a_service_that_cannot_start(lab):
    Path("/etc/wifiloc.toml").write_text('scanner = "sonar"\n')
    assert "there is no scanner 'sonar'" in lab.run("wifiloc service install", status=1)
    assert lab.unit("ActiveState") == "active"  # it was refused before anything changed
    lab.run("systemctl restart wifiloc", status=1)
    assert re.search("FAIL +service", lab.run("wifiloc doctor", "owner", status=1))


def test_uninstall_leaves_the_survey_and_nothing_else(lab):
    lab.run("sudo wifiloc service uninstall", "owner")
    assert lab.run("find /etc/systemd /sys/class/net -name 'wifiloc*' ! -lname /dev/null") == ""
    assert lab.unit("LoadState") == "masked"
    assert not Path("/run/wifiloc/wifiloc.sock").exists()
    assert lab.run("pgrep --uid wifiloc", status=1) == ""
    assert "bedroom" in lab.run("wifiloc --site /var/lib/wifiloc export", "owner")


def test_an_installation_without_the_package_writes_its_own_units_and_removes_them(lab):
    Path("/etc/wifiloc.toml").unlink()
    lab.run("sudo /opt/lab/bin/wifiloc service install", "owner")
    assert "/opt/lab/bin/wifiloc daemon" in lab.unit("ExecStart")
    assert lab.run("systemd-analyze verify /etc/systemd/system/wifiloc*") == ""
    with lab.positions() as wait_for:
        wait_for(state="fix", cell="kitchen")
    lab.run("sudo /opt/lab/bin/wifiloc service uninstall", "owner")
    assert lab.run("find /etc/systemd /etc/sysusers.d /etc/tmpfiles.d -name 'wifiloc*' ! -lname /dev/null") == ""
