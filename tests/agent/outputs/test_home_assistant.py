"""The MQTT output as a real Home Assistant core sees it. `make home-assistant` installs one."""

import json
import re
import subprocess
import threading
import time
from pathlib import Path

import pytest
from msgspec.structs import replace

from wifiloc.agent import __version__
from wifiloc.agent.outputs import mqtt
from wifiloc.positioning import load_model
from wifiloc.positioning.health import MapHealth
from wifiloc.positioning.position import Position

ROOT = Path(__file__).parents[3]
PYTHON = ROOT / ".venv-home-assistant/bin/python"
TRACKER = "device_tracker.pi"
AWAY = Position(state="unknown", reason="no surveyed access point was heard", aps=0)
MORE_AUTOMATIONS = """
- alias: Left
  triggers: [{trigger: zone, entity_id: device_tracker.pi, zone: zone.home, event: leave}]
  actions: []
- alias: Naive
  triggers: [{trigger: state, entity_id: device_tracker.pi, to: home}]
  actions: []
"""

pytestmark = [
    pytest.mark.skipif(not PYTHON.exists(), reason="`make home-assistant` has not been run"),
    pytest.mark.timeout(900),
]


class HomeAssistant:
    """It has the automations of the manual."""

    def __init__(self, mosquitto):
        self.mosquitto, self.folder = mosquitto, mosquitto.tmp_path / "home-assistant"
        self.folder.mkdir()
        (documented,) = re.findall(r"^```yaml\n(.*?)^```", (ROOT / "docs/outputs.md").read_text(), re.M | re.S)
        (self.folder / "automations.yaml").write_text(re.sub("work.laptop", "pi", documented) + MORE_AUTOMATIONS)
        self.fired, self.errors, self.port = [], [], mosquitto.free_port()

    def start(self):
        """Returns once it has sent its birth message."""
        broker, self.states, self.attributes = self.mosquitto, {}, {}
        until = broker.listen(260)
        core = Path(__file__).with_name("home_assistant_core.py")
        words = PYTHON, "-I", core, self.folder, self.port, broker.plain, "pi", broker.password
        self.process = broker.background(*words, stdout=subprocess.PIPE)
        threading.Thread(target=self._follow, args=[self.process.stdout], daemon=True).start()
        broker.eventually(lambda: "automation.naive" in self.states or self.process.poll() is not None, 200)
        assert self.process.poll() is None, self.errors
        until("homeassistant/status", "online")

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def shows(self, wanted):
        try:
            self.mosquitto.eventually(lambda: wanted.items() <= self.states.items())
        except AssertionError:
            assert {entity: self.states.get(entity) for entity in wanted} == wanted, self.errors

    def take_fired(self):
        time.sleep(1)  # also those that should not come
        fired, self.fired = self.fired, []
        return sorted(fired)

    def _follow(self, lines):
        for line in map(json.loads, lines):
            if "entity" in line:
                self.attributes[line["entity"]], self.states[line["entity"]] = line["attributes"], line["state"]
            elif "fired" in line:
                self.fired.append(line["fired"])
            else:
                self.errors.append(line["error"])


@pytest.fixture
def home_assistant(mosquitto):
    return HomeAssistant(mosquitto)


def fix(room, **more):
    return Position(state="fix", cell=room, room=room, confidence=0.934, **more)


def test_zones_triggers_and_diagnostics_follow_the_device(home_assistant, mosquitto, run_outputs, surveyed):
    home_assistant.start()
    running = run_outputs(mosquitto.settings(), load_model(surveyed.folder))
    running.status = replace(running.status, model="20270104-0a", model_trained=1798891200.0)
    for _ in range(2):
        running.post(AWAY)
    home_assistant.shows(
        {TRACKER: "not_home", "zone.home": "0", "sensor.pi_state": "unknown", "sensor.pi_x": "unknown"}
    )
    assert home_assistant.take_fired() == []

    running.post(fix("{{ 7 * 7 }}", x=0.0, y=7.5, floor=0))
    home_assistant.shows(
        {
            TRACKER: "home",
            "person.owner": "home",
            "zone.home": "1",
            "sensor.pi_room": "{{ 7 * 7 }}",
            "sensor.pi_confidence": "93",
            "sensor.pi_floor": "0",
            "sensor.pi_x": "0.0",
            "sensor.pi_y": "7.5",
            "sensor.pi_state": "fix",
            "sensor.pi_reason": "unknown",
            "sensor.pi_version": __version__,
            "sensor.pi_model": "20270104-0a",
            "sensor.pi_trained": "2027-01-02T12:00:00+00:00",
            "binary_sensor.pi_map": "off",
        }
    )
    assert home_assistant.take_fired() == ["Arrived", "Entered", "Naive"]

    running.post(fix("desk", place="Büro 2"))
    home_assistant.shows({TRACKER: "Büro 2", "zone.home": "0", "zone.buro_2": "1"})
    assert home_assistant.take_fired() == ["Left"]

    running.status = replace(running.status, health=MapHealth('survey "again"'))
    running.post(Position(state="no-radio", reason="r" * 300))
    wanted = {"sensor.pi_state": "no-radio", "sensor.pi_reason": "r" * 255, "binary_sensor.pi_map": "on"}
    home_assistant.shows({TRACKER: "unavailable"} | wanted)
    assert home_assistant.attributes["binary_sensor.pi_map"]["why"] == 'survey "again"'
    assert [error for error in home_assistant.errors if re.search("mqtt|template|sensor|was stopped", error)] == []


def test_restarts_fire_no_documented_trigger_and_a_device_that_died_unseen_is_not_home(
    home_assistant, mosquitto, run_outputs, monkeypatch, tmp_path, eventually
):
    monkeypatch.setattr(mqtt, "RESTART_S", 5)
    mosquitto.reconfigure(f"persistence true\npersistence_location {tmp_path}/\nautosave_interval 1")

    def start_at_home():
        running = run_outputs(mosquitto.settings())
        running.post(Position(state="stale", reason="waiting for the first scan"))
        running.post(fix("hall"))
        return running

    running = start_at_home()
    home_assistant.start()
    home_assistant.shows({TRACKER: "home"})
    assert set(home_assistant.take_fired()) == {"Naive"}

    running.stop()
    running = start_at_home()
    time.sleep(6)  # past the first one's will
    assert home_assistant.take_fired() == []

    home_assistant.stop()
    home_assistant.start()
    home_assistant.shows({TRACKER: "home"})
    assert set(home_assistant.take_fired()) == {"Naive"}

    mosquitto.stop()
    mosquitto.start()
    mosquitto.listen()("homeassistant/status", "online")
    home_assistant.shows({TRACKER: "home"})
    assert set(home_assistant.take_fired()) <= {"Naive"}

    mosquitto.stop()
    running.stop()
    mosquitto.start()
    assert mosquitto.retained("wifiloc/pi/availability") == "online"
    mosquitto.listen()("homeassistant/status", "online")
    home_assistant.take_fired()
    home_assistant.shows({TRACKER: "unavailable", "zone.home": "0"})
    assert not [error for error in home_assistant.errors if "was stopped" in error]
