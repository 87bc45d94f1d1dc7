"""One connection to an MQTT broker. Whatever goes wrong with it becomes a line with the cause and the fix."""

from __future__ import annotations

import ipaddress
import os
import socket
import ssl
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from wifiloc.agent.outputs.settings import MqttSettings
from wifiloc.positioning.errors import WifilocError

if TYPE_CHECKING:
    from paho.mqtt.reasoncodes import ReasonCode

CREDENTIAL = "mqtt-password"
PLAIN_PORT, TLS_PORT = 1883, 8883
ANSWER_WAIT_S = 5.0
KEEPALIVE_S = 20  # the broker sends the last will after one and a half of these, so 30 s into a suspend
MAX_INCOMING_BYTES = 4096  # all that is ever read is "online"
MAX_IN_FLIGHT = 10  # the least that common brokers accept
MAX_PASSWORD_BYTES = 65535  # MQTT's limit
BRIEF_S = 60.0  # a connection that is cut this soon was probably cut on purpose

BAD_LOGIN, NOT_AUTHORIZED, SESSION_TAKEN_OVER = 0x86, 0x87, 0x8E  # MQTT 5's reason codes

Wait = Callable[[float, Collection[socket.socket], Collection[socket.socket]], object]


class LoginRefused(WifilocError):
    """The broker was reached, and verified if there is TLS."""


def uses_tls(settings: MqttSettings) -> bool:
    """By default yes: a laptop tries the broker's address on every network that it joins."""
    if settings.tls is not None:
        return settings.tls
    if settings.ca_file or settings.cert_file or settings.port == TLS_PORT:
        return True
    try:
        local = ipaddress.ip_address(settings.host).is_loopback
    except ValueError:
        local = settings.host == "localhost"
    return not (local or settings.port == PLAIN_PORT)


def password_path(settings: MqttSettings) -> Path | None:
    if settings.password_file:
        return settings.password_file
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    return Path(folder, CREDENTIAL) if folder and Path(folder, CREDENTIAL).exists() else None


def read_password(settings: MqttSettings) -> str | None:
    """Read for each connection, so that a new one needs no restart."""
    if (path := password_path(settings)) is None:
        return None
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_PASSWORD_BYTES + 1)
    except OSError as error:
        raise WifilocError(f"the password file {path}: {error.strerror}") from None
    except UnicodeError:
        raise WifilocError(f"the password file {path} is not UTF-8 text") from None
    password = "\n".join(line for line in text.split("\n") if line.strip())  # spaces may be part of it
    if "\n" in password or len(text.encode()) > MAX_PASSWORD_BYTES:
        raise WifilocError(f"the password file {path} must hold one line: the password")
    if password and not settings.username:
        raise WifilocError(f"there is a password in {path}, but no `username` under [mqtt]")
    return password or None


class Broker:
    """Used by one thread. It is never reconnected: paho would send the old positions that it still holds."""

    def __init__(self, settings: MqttSettings, client_id: str, wait: Wait) -> None:
        try:
            from paho.mqtt import client as paho
            from paho.mqtt.enums import CallbackAPIVersion
        except ModuleNotFoundError:
            raise WifilocError(
                "this needs the `mqtt` extra: in wifiloc's source folder, run pip install '.[mqtt]'"
            ) from None
        self.tls = uses_tls(settings)
        self.port = settings.port or (TLS_PORT if self.tls else PLAIN_PORT)
        self.address = f"[{settings.host}]:{self.port}" if ":" in settings.host else f"{settings.host}:{self.port}"
        self.received: list[tuple[bytes | bytearray, bool]] = []  # payloads, and whether each was a retained one
        self.denied: dict[str, str] = {}  # why, for each topic whose last message the broker turned down
        self._settings, self._wait = settings, wait
        self._unanswered: dict[int, str] = {}
        self._connack: ReasonCode | None = None
        self._cut_reason: ReasonCode | None = None
        self._began = time.monotonic()
        self._client = paho.Client(CallbackAPIVersion.VERSION2, client_id, protocol=paho.MQTTv5)
        self._client.connect_timeout = ANSWER_WAIT_S
        self._client.max_inflight_messages = MAX_IN_FLIGHT
        self._client.on_connect = lambda client, data, flags, reason, more: setattr(self, "_connack", reason)
        self._client.on_disconnect = lambda client, data, flags, reason, more: setattr(self, "_cut_reason", reason)
        self._client.on_publish = lambda client, data, number, reason, more: self._answered(number, reason)
        self._client.on_message = lambda client, data, message: self.received.append((message.payload, message.retain))

    def __enter__(self) -> Broker:
        return self

    def __exit__(self, *exception: object) -> None:
        """With no DISCONNECT, so that the broker sends the last will, if there is one."""
        if connection := self._client.socket():
            connection.close()

    def __str__(self) -> str:
        login = f" as {self._settings.username}" if self._settings.username else ""
        return f"{self.address}{login}, {'with' if self.tls else 'without'} TLS"

    def connect(self, will: tuple[str, str] | None = None) -> None:
        from paho.mqtt.packettypes import PacketTypes
        from paho.mqtt.properties import Properties

        settings = self._settings
        password = read_password(settings)
        if settings.username:
            self._client.username_pw_set(settings.username, password)
        if self.tls:
            self._client.tls_set_context(_tls_context(settings))
        if will:
            self._client.will_set(*will, qos=1, retain=True)
        limits: Any = cast("Any", Properties)(PacketTypes.CONNECT)
        limits.MaximumPacketSize = MAX_INCOMING_BYTES
        try:
            self._client.connect(settings.host, self.port, KEEPALIVE_S, properties=limits)
        except (OSError, UnicodeError) as error:
            raise WifilocError(f"{self.address}: {self._unreachable(error)}") from None
        self._until(lambda: self._connack is not None)
        self._socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def subscribe(self, topic: str) -> None:
        self._client.subscribe(topic)

    def publish(self, topic: str, payload: str | bytes, *, retain: bool = True) -> None:
        self._unanswered[self._client.publish(topic, payload, qos=1, retain=retain).mid] = topic

    def leave(self) -> None:
        """Once the broker has taken everything. The last will is then not sent."""
        self._until(lambda: not self._unanswered)
        self._client.disconnect()

    def step(self, seconds: float) -> None:
        """Wait for the broker, or for whatever else `wait` wakes on, and handle what came."""
        connection = self._socket()
        decrypted = isinstance(connection, ssl.SSLSocket) and connection.pending()  # which poll cannot see
        self._wait(0 if decrypted else seconds, [connection], [connection] if self._client.want_write() else [])
        try:
            failed = self._client.loop_read() or self._client.loop_write() or self._client.loop_misc()
        except Exception:  # paho's parser raises all sorts on what is not MQTT
            raise WifilocError(f"{self.address} does not speak MQTT 5: check `port`") from None
        if failed:
            raise self._lost()

    def _socket(self) -> socket.socket:
        if (connection := self._client.socket()) is None:
            raise self._lost()
        return cast("socket.socket", connection)

    def _until(self, done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + ANSWER_WAIT_S
        while not done():
            if (left := deadline - time.monotonic()) <= 0:
                raise WifilocError(f"{self.address} gave no answer in {ANSWER_WAIT_S:g} s: is it an MQTT broker?")
            self.step(left)

    def _answered(self, number: int, reason: ReasonCode) -> None:
        topic = self._unanswered.pop(number, "")
        if reason.is_failure:
            self.denied[topic] = str(reason).lower()
        else:
            self.denied.pop(topic, None)

    def _unreachable(self, error: Exception) -> str:
        without_tls = "; if the broker has no TLS, set `tls = false`" if self.tls else ""
        if isinstance(error, ssl.SSLCertVerificationError):
            return (
                f"its certificate is not trusted ({error.verify_message.rstrip('.')}): "
                "`host` must be a name in it, and `ca_file` its authority's certificate"
            )
        if isinstance(error, (socket.gaierror, UnicodeError)):
            return "that name cannot be found: check `host`, and the network"
        if isinstance(error, (ssl.SSLError, ConnectionResetError)):
            return f"the TLS handshake failed{without_tls}"
        cause = "no answer" if isinstance(error, TimeoutError) else getattr(error, "strerror", None) or str(error)
        return f"{cause.lower()}: check that the broker runs there{without_tls}"

    def _lost(self) -> WifilocError:
        if self._connack is None:
            hint = "does it ask for a `cert_file`?" if self.tls else "if it expects TLS, set `tls = true`"
            return WifilocError(f"{self.address} hung up without a greeting: {hint}")
        if self._connack.is_failure:
            reason = str(self._connack).lower()
            if self._connack not in (BAD_LOGIN, NOT_AUTHORIZED):
                return WifilocError(f"{self.address} refused the connection ({reason}); wifiloc speaks MQTT 5")
            source = password_path(self._settings) or f"`password_file` or the systemd credential {CREDENTIAL}"
            return LoginRefused(f"{self.address} refused the login: check `username`, and the password in {source}")
        if self._cut_reason == SESSION_TAKEN_OVER or time.monotonic() - self._began < BRIEF_S:
            return WifilocError(
                f"{self.address} cut the connection; if that repeats, another device has this one's name: set `device`"
            )
        return WifilocError(f"the connection to {self.address} was lost")


def _tls_context(settings: MqttSettings) -> ssl.SSLContext:
    path = settings.ca_file
    try:
        context = ssl.create_default_context(cafile=path)
        # Python 3.13 turns this on, which refuses the authority that mosquitto's own manual has people make.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if path := settings.cert_file:
            context.load_cert_chain(path, password="")  # never a prompt
    except ssl.SSLError:
        wanted = "a certificate and its unencrypted key" if path == settings.cert_file else "a certificate"
        raise WifilocError(f"{path} must hold {wanted} in PEM form") from None
    except OSError as error:
        raise WifilocError(f"{path}: {error.strerror}") from None
    return context
