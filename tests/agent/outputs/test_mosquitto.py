"""The MQTT output against a real broker, read by mosquitto's own client."""

import getpass
import json
import socket
import subprocess
import threading

import pytest

from wifiloc.agent import paths
from wifiloc.agent.outputs import broker as connection
from wifiloc.agent.outputs.mqtt import check_broker
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.position import Position

PASSWORD = "correct horse"
TREE = "wifiloc/pi"
ROOM_CONFIG = "homeassistant/sensor/wifiloc_pi/room/config"


@pytest.fixture(scope="session")
def keys(program, tmp_path_factory):
    """An authority, the broker's and a device's certificates from it, and the broker's users."""
    openssl, passwd = program("openssl", "openssl"), program("mosquitto_passwd", "mosquitto")
    folder = tmp_path_factory.mktemp("keys")

    def make(name, *more):
        new = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN={name}"
        files = f"-keyout {name}.key -out {name}.crt"
        subprocess.run([openssl, *new.split(), *files.split(), *more], cwd=folder, check=True, capture_output=True)

    make("ca")
    for name in ("broker", "device"):
        make(name, "-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "subjectAltName=IP:127.0.0.1")
    (folder / "device.pem").write_text((folder / "device.crt").read_text() + (folder / "device.key").read_text())
    (folder / "users").touch(0o600)
    for user in ("pi", "reader"):
        subprocess.run([passwd, "-b", folder / "users", user, PASSWORD], check=True)
    (folder / "acl").write_text("user pi\ntopic readwrite #\nuser reader\ntopic read #\n")
    (folder / "password").write_text(f"{PASSWORD}\n")
    return folder


class Mosquitto:
    def __init__(self, request):
        for name in ("program", "keys", "background", "free_port", "listens", "eventually", "configure", "tmp_path"):
            setattr(self, name, request.getfixturevalue(name))
        self.plain, self.tls, self.mutual = self.free_port(), self.free_port(), self.free_port()
        certificates = f"cafile {self.keys}/ca.crt\ncertfile {self.keys}/broker.crt\nkeyfile {self.keys}/broker.key"
        (self.tmp_path / "mosquitto.conf").write_text(
            f"user {getpass.getuser()}\npassword_file {self.keys}/users\nacl_file {self.keys}/acl\n"
            f"listener {self.plain} 127.0.0.1\nlistener {self.tls} 127.0.0.1\n{certificates}\n"
            f"listener {self.mutual} 127.0.0.1\n{certificates}\nrequire_certificate true\n"
        )
        self.login = ["-h", "127.0.0.1", "-p", str(self.plain), "-u", "pi", "-P", PASSWORD]
        self.start()

    def start(self):
        conf = self.tmp_path / "mosquitto.conf"
        self.process = self.background(self.program("mosquitto", "mosquitto"), "-c", conf, stderr=subprocess.DEVNULL)
        self.eventually(lambda: self.listens(self.mutual))

    def settings(self, **changes):
        table = {
            "host": "127.0.0.1",
            "port": self.tls,
            "ca_file": str(self.keys / "ca.crt"),
            "username": "pi",
            "password_file": str(self.keys / "password"),
        } | changes
        lines = [f"{key} = {json.dumps(value)}" for key, value in table.items() if value is not None]
        return self.configure("\n".join(['device = "pi"', "[mqtt]", *lines]))

    def publish(self, topic, payload, *more):
        publisher = self.program("mosquitto_pub", "mosquitto-clients")
        subprocess.run([publisher, *self.login, "-q", "1", "-t", topic, "-m", payload, *more], check=True)

    def listen(self):
        """Subscribes to everything. Returns a function that gives the messages up to a wanted one, as pairs."""
        subscriber = self.program("mosquitto_sub", "mosquitto-clients")
        lines = self.background(subscriber, *self.login, "-t", "#", "-v", "-W", 60, stdout=subprocess.PIPE).stdout

        def until(topic, payload=None):
            seen = []
            for line in lines:
                seen.append(tuple(line.rstrip("\n").split(" ", 1)))
                if seen[-1][0] == topic and payload in (None, seen[-1][1]):
                    return seen
            pytest.fail(f"no {topic} among {seen}")

        return until


@pytest.fixture
def mosquitto(request):
    return Mosquitto(request)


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
            mosquitto.process.kill()
            mosquitto.process.wait()
            mosquitto.start()
        mosquitto.listen()(f"{TREE}/availability", "online")
        until = mosquitto.listen()
        seen = dict(until(f"{TREE}/availability", "online"))
        mosquitto.publish("end", "of what is retained")
        seen |= dict(until("end"))
        assert (seen[f"{TREE}/place"], seen[f"{TREE}/room"]) == ("home", building.room_at(spot))
        assert json.loads(seen[f"{TREE}/position"])["x"] == pytest.approx(spot.x, abs=3)
        configs = [json.loads(payload) for topic, payload in seen.items() if topic.endswith("/config")]
        assert {config["name"] for config in configs} == {None, "Place", "Room", "Floor", "Confidence", "X", "Y"}
        assert all({config["state_topic"], config["availability_topic"]} <= set(seen) for config in configs)
    shown = wifiloc("status").stdout
    assert f"publishing {TREE}/# to 127.0.0.1:{mosquitto.tls} as pi, with TLS" in shown
    daemon.kill()
    until(f"{TREE}/availability", "offline")
    assert PASSWORD not in shown + daemon.stderr.read()


def test_states_follow_the_device_and_an_old_one_is_never_available(mosquitto, run_outputs):
    running, until = run_outputs(mosquitto.settings(discovery=False)), mosquitto.listen()
    assert not [topic for topic, _ in until(f"{TREE}/availability", "offline") if "homeassistant" in topic]
    running.post(fix('{{ "küche" }}/#'))
    assert until(f"{TREE}/availability", "online")[-2] == (f"{TREE}/room", '{{ "küche" }}/#')
    running.post(Position(state="no-radio", reason="rfkill"))
    assert until(f"{TREE}/room", "unknown")[0] == (f"{TREE}/availability", "offline")
    running.post(fix("hall"))
    until(f"{TREE}/availability", "online")
    running.stop()
    until(f"{TREE}/availability", "offline")
    assert json.loads(until(f"{TREE}/position")[-1][1])["reason"] == "the daemon stopped"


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
    (tmp_path / "mqtt-password").write_text(PASSWORD)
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
        eventually(lambda running=running: running.state("mqtt").startswith("failing: "))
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
