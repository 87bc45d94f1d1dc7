"""The outputs, from inside the hardened unit."""

import json
import socket
from pathlib import Path

import pytest

pytestmark = [pytest.mark.lab, pytest.mark.usefixtures("service")]

BROKER = """
user root
listener 8883 127.0.0.1
certfile /run/lab/broker.pem
keyfile /run/lab/broker.key
password_file /run/lab/passwords
"""
SETTINGS = """
device = "pi"

[mqtt]
host = "broker.test"
username = "wifiloc"
ca_file = "/run/lab/broker.pem"

[nmea]
port = 10110
"""


@pytest.fixture(scope="module")
def _configured(lab, service):
    Path("/run/lab/broker.conf").write_text(BROKER)
    Path("/etc/wifiloc.toml").write_text(SETTINGS)
    lab.run(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=broker.test "
        "-addext subjectAltName=DNS:broker.test -keyout /run/lab/broker.key -out /run/lab/broker.pem && "
        "mosquitto_passwd -c -b /run/lab/passwords wifiloc sesame && "
        "echo sesame | install -D -m 600 /dev/stdin /etc/credstore/mqtt-password && "
        "wifiloc anchor --point 0,0 52.5,13.25 --bearing 0"
    )
    with lab.background("exec mosquitto -c /run/lab/broker.conf 2>/dev/null"):
        lab.run("systemctl restart wifiloc")
        yield


@pytest.mark.usefixtures("_configured")
def test_mqtt_reaches_a_broker_by_name_over_tls_with_the_password_as_a_credential(lab):
    read = "mosquitto_sub -h broker.test --cafile /run/lab/broker.pem -u wifiloc -P sesame -t wifiloc/pi/room -C 1 -W 5"
    lab.stand_in("bedroom")
    lab.until(lambda: lab.run(f"sleep 2; {read}", status=None).strip() == "bedroom", 120)
    findings = json.loads(lab.run("wifiloc doctor --json"))
    assert {"mqtt", "outputs"} <= {finding["subject"] for finding in findings}


@pytest.mark.usefixtures("_configured")
def test_nmea_is_served_on_loopback_and_to_the_group_on_a_unix_socket(lab):
    def has_fix(address, user):
        # The kitchen is at 52° 30', 13° 15', and the fix within a few metres of it.
        said = lab.run(f"timeout 2 socat -u {address} -", user, status=None)
        return any(line.startswith("$GPRMC") and ",A,5230.00" in line for line in said.splitlines())

    unix = "UNIX-CONNECT:/run/wifiloc/wifiloc-nmea.sock"
    lab.run("usermod -aG wifiloc member")
    lab.until(lambda: has_fix("TCP:127.0.0.1:10110", "outsider"))
    assert has_fix(unix, "member")
    assert not has_fix(unix, "outsider")


@pytest.mark.usefixtures("_configured")
def test_an_nmea_reader_stays_connected_through_a_restart_and_a_crash(lab):
    with socket.socket(socket.AF_UNIX) as reader:
        lab.until(lambda: reader.connect_ex("/run/wifiloc/wifiloc-nmea.sock") == 0)
        reader.settimeout(200)
        assert reader.recv(4096)
        for command in ("restart", "kill --signal KILL"):
            old = lab.unit("MainPID")
            lab.run(f"systemctl {command} wifiloc")
            lab.until(lambda old=old: lab.unit("MainPID") not in (old, "0"))
            assert reader.recv(1 << 20)  # perhaps still the old daemon's
            assert any(b",A," in reader.recv(4096) for _ in range(60))
    lab.until(lambda: lab.run("sleep 2; systemctl show --value -p NFileDescriptorStore wifiloc").strip() == "0")


def test_the_services_socket_comes_back_after_it_is_deleted_also_across_a_restart(lab):
    for then in ("true", "systemctl restart wifiloc"):
        lab.run(f"rm /run/wifiloc/wifiloc.sock; {then}")
        lab.until(Path("/run/wifiloc/wifiloc.sock").is_socket)
        assert "daemon" in json.loads(lab.run("wifiloc status --json"))
    lab.run("systemctl restart wifiloc.socket wifiloc")
