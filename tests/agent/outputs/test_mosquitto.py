"""The MQTT output against a real broker, read by mosquitto's own client."""

import json
import select
import signal
import socket
import threading
import time

import pytest

from wifiloc.agent import paths
from wifiloc.agent.client.blocking import Client
from wifiloc.agent.doctor import examine
from wifiloc.agent.outputs import broker as connection
from wifiloc.agent.outputs import mqtt
from wifiloc.agent.outputs.mqtt import check_broker
from wifiloc.positioning import load_model
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.position import Guess, Position

TREE = "wifiloc/pi"
AWAY = Position(state="unknown", reason="no surveyed access point was heard", aps=0)
DIAGNOSTICS = "State", "Reason", "Version", "Model", "Trained", "Map"
ROOM_CONFIG = "homeassistant/sensor/wifiloc_pi/room/config"


def fix(room, **more):
    return Position(state="fix", cell=room, room=room, confidence=0.9, valid_for=600, **more)


def test_a_daemon_publishes_over_tls_again_after_a_broker_restart_and_leaves_a_will(
    mosquitto, surveyed, building, write_trace, start_daemon, wifiloc
):
    mosquitto.settings(allow_replay=True)
    spot = building.grid(6)[0]
    daemon = start_daemon("--replay", write_trace(building.scans(spot, 2)), "--speed", 0.001)
    for restarted in (False, True):
        if restarted:
            mosquitto.stop()
            mosquitto.start()
        mosquitto.listen()(f"{TREE}/availability", "online")
        until = mosquitto.listen()
        seen = dict(until(f"{TREE}/availability", "online"))
        mosquitto.publish("end", "of what is retained")
        seen |= dict(until("end"))
        assert (seen[f"{TREE}/place"], seen[f"{TREE}/room"]) == ("home", building.room_at(spot))
        assert json.loads(seen[f"{TREE}/position"])["x"] == pytest.approx(spot.x, abs=3)
        configs = [json.loads(payload) for topic, payload in seen.items() if topic.endswith("/config")]
        assert {config["name"] for config in configs} == {
            None,
            "Place",
            "Room",
            "Floor",
            "Confidence",
            "X",
            "Y",
            *DIAGNOSTICS,
        }
        assert {config["state_topic"] for config in configs} <= set(seen)
        health = json.loads(seen[f"{TREE}/health"])
        assert (health["state"], health["model"]) == ("fix", load_model(surveyed.folder).summary.id)
    shown = wifiloc("status").stdout
    assert f"publishing {TREE}/# to 127.0.0.1:{mosquitto.tls} as pi, with TLS" in shown
    daemon.kill()
    until(f"{TREE}/availability", "offline")
    assert mosquitto.password not in shown + daemon.stderr.read()


def test_states_follow_the_device_and_an_old_one_is_never_available(mosquitto, run_outputs, monkeypatch):
    monkeypatch.setattr(mqtt, "RESTART_S", 1)
    running, until = run_outputs(mosquitto.settings(discovery=False)), mosquitto.listen()
    running.post(Position(state="no-model", reason="none yet"))
    assert not [topic for topic, _ in until(f"{TREE}/availability", "offline") if "homeassistant" in topic]
    running.post(fix('{{ "küche" }}/#'))
    assert until(f"{TREE}/availability", "online")[-3] == (f"{TREE}/room", '{{ "küche" }}/#')
    running.post(Position(state="no-radio", reason="rfkill"))
    assert until(f"{TREE}/room", "unknown")[0] == (f"{TREE}/availability", "offline")
    running.post(fix("hall"))
    until(f"{TREE}/availability", "online")
    running.stop()
    until(f"{TREE}/availability", "offline")


def test_a_restart_of_the_daemon_is_never_offline(mosquitto, run_outputs, monkeypatch):
    monkeypatch.setattr(mqtt, "RESTART_S", 5)
    until = mosquitto.listen()
    first = run_outputs(mosquitto.settings())
    first.post(fix("hall"))
    until(f"{TREE}/availability", "online")
    first.stop()
    second = run_outputs(mosquitto.settings())
    second.post(Position(state="stale", reason="waiting for the first scan"))
    time.sleep(7)  # past the first one's will
    second.post(fix("den"))
    assert not {"offline", "unknown"} & {payload for _, payload in until(f"{TREE}/room", "den")}


def test_online_expires_after_a_persistent_broker_crashed_but_not_while_the_device_lives(
    mosquitto, run_outputs, monkeypatch, tmp_path, eventually
):
    monkeypatch.setattr(mqtt, "EXPIRY_S", 4)
    monkeypatch.setattr(mqtt, "REFRESH_S", 0)
    mosquitto.reconfigure(f"persistence true\npersistence_location {tmp_path}/")
    running = run_outputs(mosquitto.settings())
    running.post(fix("hall"))
    mosquitto.listen()(f"{TREE}/availability", "online")
    time.sleep(5)
    assert mosquitto.retained(f"{TREE}/availability") == "online"
    mosquitto.process.send_signal(signal.SIGUSR1)  # save
    eventually((tmp_path / "mosquitto.db").exists)
    mosquitto.stop()
    running.stop()
    mosquitto.start()
    eventually(lambda: mosquitto.retained(f"{TREE}/availability") is None)
    assert mosquitto.retained(f"{TREE}/room") == "hall"


def test_an_arrival_is_announced_once_also_if_the_broker_was_out_of_reach(mosquitto, run_outputs, eventually):
    mosquitto.stop()
    running = run_outputs(mosquitto.settings())
    for position in (AWAY, AWAY):
        running.post(position)
    eventually(lambda: running.outputs.failing)
    mosquitto.start()
    until = mosquitto.listen()
    until(f"{TREE}/place", "not_home")
    running.post(fix("hall"))
    until(f"{TREE}/arrived", "home")
    mosquitto.stop()
    mosquitto.start()
    assert mosquitto.retained(f"{TREE}/arrived") is None
    until = mosquitto.listen()
    until(f"{TREE}/availability", "online")
    running.post(fix("den"))
    assert f"{TREE}/arrived" not in dict(until(f"{TREE}/room", "den"))


@pytest.mark.parametrize(
    ("survey", "scans"),
    [
        ("home-hotspot-one-room", "cafe-hotspot"),
        ("home-phone-on-desk", "cafe-hotspot"),
        ("home-pocket2", "cafe-hotspot"),
        ("home-pocket-52", "cafe-hotspot-52"),
        ("home", "newhome-same-router"),
    ],
)
def test_a_surveyed_ap_that_travelled_along_is_never_home(shared, mosquitto, wifiloc, spawn, survey, scans):
    folder = shared / "inputs/answers"
    wifiloc("import", folder / f"{survey}.jsonl.xz")
    wifiloc("train")
    mosquitto.settings(allow_replay=True, discovery=False)
    until = mosquitto.listen(240)
    spawn("daemon", "--replay", folder / f"{scans}.jsonl.xz", "--speed", 100, "--loop")
    seen = until(f"{TREE}/availability", "online")
    assert {position.state for position in Client().positions(2)} == {"unknown"}
    mosquitto.publish("end", "of the scans")
    assert {payload for topic, payload in seen + until("end") if topic == f"{TREE}/place"} == {"not_home"}


ELSEWHERE = "127.1"  # the loopback address, in a spelling that wifiloc takes for another machine's name


@pytest.mark.parametrize(
    "lost", [AWAY, Position(state="unknown", aps=9, guess=Guess(room="hall")), Position(state="no-model")]
)
def test_without_tls_no_connection_is_opened_outside_a_surveyed_place(configure, run_outputs, eventually, lost):
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        settings = configure(f'[mqtt]\nhost = "{ELSEWHERE}"\nport = {stranger.getsockname()[1]}\ntls = false')
        running = run_outputs(settings)
        for _ in range(3):
            running.post(lost)
        eventually(lambda: "only in a surveyed place" in running.state("mqtt"))
        assert [finding.verdict for finding in examine(settings) if finding.subject == "mqtt"] == ["note"]
        assert not select.select([stranger], [], [], 0.5)[0]
        running.post(fix("hall"))
        stranger.settimeout(60)
        with stranger.accept()[0]:
            running.post(lost)
            eventually(lambda: running.board.current() is lost)
        eventually(lambda: "only in a surveyed place" in running.state("mqtt"))
        assert not select.select([stranger], [], [], 0.5)[0]


def test_a_device_may_be_allowed_to_connect_anywhere(mosquitto, run_outputs):
    settings = mosquitto.settings(host=ELSEWHERE, port=mosquitto.plain, tls=False, connect_anywhere=True)
    run_outputs(settings).post(Position(state="no-radio", reason="rfkill"))
    assert json.loads(mosquitto.listen()(f"{TREE}/health")[-1][1])["reason"] == "rfkill"


def test_a_broker_with_only_qos_0_is_served(mosquitto, run_outputs):
    mosquitto.reconfigure("max_qos 0")
    settings = mosquitto.settings(port=mosquitto.plain, tls=False)
    assert check_broker(settings.mqtt).startswith("can publish")
    running = run_outputs(settings)
    running.post(fix("hall"))
    mosquitto.listen()(f"{TREE}/availability", "online")
    assert not running.outputs.failing


def test_a_broker_without_retained_messages_is_named_as_such(mosquitto, run_outputs, eventually):
    mosquitto.reconfigure("retain_available false")
    running = run_outputs(settings := mosquitto.settings())
    with pytest.raises(WifilocError, match="keeps no retained messages"):
        check_broker(settings.mqtt)
    eventually(lambda: "keeps no retained messages" in running.state("mqtt"))


def test_discovery_is_sent_again_when_home_assistant_restarts(mosquitto, run_outputs, eventually):
    running = run_outputs(mosquitto.settings())
    running.post(fix("hall"))
    mosquitto.listen()(f"{TREE}/availability", "online")
    mosquitto.publish(ROOM_CONFIG, "", "--retain")
    until = mosquitto.listen()
    until(f"{TREE}/availability")
    mosquitto.publish("homeassistant/status", "online")
    assert ROOM_CONFIG not in dict(until("homeassistant/status"))
    assert json.loads(until(ROOM_CONFIG)[-1][1])["name"] == "Room"


def test_checking_the_broker_leaves_the_daemons_session_alone(mosquitto, run_outputs):
    settings = mosquitto.settings()
    running = run_outputs(settings)
    running.post(fix("hall"))
    until = mosquitto.listen()
    until(f"{TREE}/availability", "online")
    assert check_broker(settings.mqtt) == f"can publish {TREE}/# to 127.0.0.1:{mosquitto.tls} as pi, with TLS"
    running.post(fix("den"))
    assert f"{TREE}/availability" not in dict(until(f"{TREE}/room", "den"))


def test_the_password_can_be_a_systemd_credential(mosquitto, tmp_path, monkeypatch):
    settings = mosquitto.settings(password_file=None).mqtt
    with pytest.raises(WifilocError, match=r"refused the login.*mqtt-password"):
        check_broker(settings)
    monkeypatch.setattr(paths, "service_installed", lambda: True)
    assert "only the service has the password" in check_broker(settings)
    (tmp_path / "mqtt-password").write_text(mosquitto.password)
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    assert check_broker(settings).startswith("can publish")


def test_a_broker_may_ask_for_the_devices_certificate(mosquitto, keys):
    assert check_broker(mosquitto.settings(port=mosquitto.mutual, cert_file=str(keys / "device.pem")).mqtt)
    with pytest.raises(WifilocError, match="cert_file"):
        check_broker(mosquitto.settings(port=mosquitto.mutual).mqtt)


def test_each_mistake_is_named_by_the_check_and_by_the_output(mosquitto, keys, free_port, run_outputs, eventually):
    mistakes = {
        "not trusted .*`ca_file`": {"ca_file": None, "tls": True},
        "not trusted .*localhost": {"host": "localhost"},
        "refused the login": {"username": "nobody"},
        "access list": {"username": "reader"},
        "no `username`": {"username": None},
        "password file .*No such file": {"password_file": "missing"},
        "PEM": {"ca_file": str(keys / "password")},
        "handshake failed.*`tls = false`": {"port": mosquitto.plain},
        "`tls = true`": {"tls": False},
        "connection refused": {"port": free_port()},
        "`topic`": {"topic": "home/#"},
    }
    for message, changes in mistakes.items():
        settings = mosquitto.settings(**changes)
        with pytest.raises(WifilocError, match=message):
            check_broker(settings.mqtt)
        running = run_outputs(settings)
        eventually(lambda running=running: running.outputs.failing == ["mqtt"])
        assert "Error" not in running.state("mqtt")
        running.stop()


def test_two_devices_with_one_name_are_told_so(mosquitto, run_outputs, eventually):
    twins = [run_outputs(mosquitto.settings()) for _ in range(2)]
    eventually(lambda: any("set `device`" in twin.state("mqtt") for twin in twins))


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (b"", "gave no answer"),
        (b"HTTP/1.1 400 Bad Request\r\n\r\n" * 9, "without a greeting|does not speak MQTT"),
        (b"\x20\x03\x00\x03\x7f", "without a greeting"),
    ],
)
def test_a_server_that_is_no_broker_gets_a_message(configure, monkeypatch, answer, message):
    if not answer:
        monkeypatch.setattr(connection, "ANSWER_WAIT_S", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as server:
        peers = []
        thread = threading.Thread(target=lambda: peers.append(server.accept()[0]) or peers[0].sendall(answer))
        thread.start()
        with pytest.raises(WifilocError, match=message):
            check_broker(configure(f'[mqtt]\nhost = "127.0.0.1"\nport = {server.getsockname()[1]}').mqtt)
        thread.join()
        peers[0].close()
