"""The hardened service learns an AP that the survey lacks, on a channel that it lacks too."""

import json
from pathlib import Path

import pytest

pytestmark = [pytest.mark.lab, pytest.mark.usefixtures("_clean_system")]


def test_the_service_learns_a_new_ap_and_still_knows_it_after_a_restart(lab):
    new, trace = lab.bssids[5], lab.trace(*lab.rooms)
    scans = [json.loads(line) for line in trace.read_text().splitlines()]
    Path("/tmp/before.jsonl").write_text("".join(f"{json.dumps(scan | {'aps': scan['aps'][:5]})}\n" for scan in scans))
    Path("/etc/wifiloc.toml").write_text("interval = 0\nmax_interval = 0\n")
    lab.run("wifiloc --site /tmp/earlier import /tmp/before.jsonl && wifiloc --site /tmp/earlier service install")
    survey = Path("/var/lib/wifiloc/survey.sqlite").read_bytes()

    def learned():
        return json.loads(lab.run("wifiloc status --json"))["daemon"]["health"].get("learned")

    lab.stand_in("bedroom")  # in the kitchen it is too faint to be worth a channel, and the next sweep is minutes away
    lab.run("wifiloc scan")
    with lab.positions() as wait_for:
        for room in [*lab.rooms] * 3:
            lab.stand_in(room)
            for _ in range(10):
                wait_for(state="fix", cell=room)
    assert lab.until(learned) == [new]
    lab.run("systemctl restart wifiloc")
    assert learned() == [new]
    assert Path("/var/lib/wifiloc/survey.sqlite").read_bytes() == survey
    assert oct(Path("/var/lib/wifiloc/learned/aps.bin").stat().st_mode) == "0o100660"

    lab.run("wifiloc aps forget")
    lab.until(lambda: not learned())
