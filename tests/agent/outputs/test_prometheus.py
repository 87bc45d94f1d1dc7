import subprocess

import pytest

from wifiloc.agent.client.blocking import Client
from wifiloc.agent.prometheus import metrics
from wifiloc.agent.protocol import Hello, Status
from wifiloc.positioning import load_model
from wifiloc.positioning.health import MapHealth
from wifiloc.positioning.position import Position


@pytest.fixture
def checked(program):
    """The samples of a text that promtool accepts."""
    promtool = program("promtool", "prometheus")

    def check(text):
        done = subprocess.run([promtool, "check", "metrics"], input=text, capture_output=True, text=True)
        assert (done.returncode, done.stdout + done.stderr) == (0, "")
        return dict(line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))

    return check


def test_status_gives_metrics_with_and_without_a_daemon(
    checked, surveyed, building, write_trace, start_daemon, wifiloc
):
    assert checked(wifiloc("status", "--prometheus").stdout) == {"wifiloc_up": "0"}
    start_daemon("--replay", write_trace(building.scans(building.grid(6)[0], 2)), "--speed", 0.001)
    room = next(position for position in Client() if position.state == "fix").room
    text = wifiloc("status", "--prometheus").stdout
    samples, summary = checked(text), load_model(surveyed.folder).summary
    assert samples["wifiloc_up"] == samples['wifiloc_state{state="fix"}'] == "1"
    assert samples['wifiloc_state{state="no-radio"}'] == samples["wifiloc_map_aged"] == "0"
    assert samples[f'wifiloc_model_info{{model="{summary.id}",site="{summary.site or ""}"}}'] == "1"
    assert int(samples["wifiloc_model_trained_timestamp_seconds"]) == round(summary.trained)
    assert room not in text


def test_any_text_stays_inside_its_label(checked):
    hostile = 'a"} 1\nwifiloc_up 0\\'
    status = Status(
        uptime=1,
        scans=1,
        clients=1,
        model="m",
        model_trained=1,
        model_refused="damaged",
        health=MapHealth("aged", moved=["a", "b"]),
        outputs={"mqtt": "failing", "nmea": "serving"},
        failing_outputs=["mqtt"],
        position=Position(state="no-radio", reason=hostile),
    )
    samples = checked("\n".join([*metrics(hostile, Hello(version=hostile, scanner="", site=""), status), ""]))
    ones = "up", "map_aged", "model_refused", 'output_failing{output="mqtt"}', 'state{state="no-radio"}'
    assert {samples[f"wifiloc_{name}"] for name in ones} == {"1"}
    assert (samples["wifiloc_moved_access_points"], samples['wifiloc_output_failing{output="nmea"}']) == ("2", "0")
