"""One connection to an MQTT broker. Whatever goes wrong with it becomes a line with the cause and the fix."""

from __future__ import annotations

import select
import socket
import ssl
import time
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from wifiloc.agent.outputs.login import (
    CREDENTIAL,
    PLAIN_PORT,
    TLS_PORT,
    password_path,
    read_password,
    tls_context,
    uses_tls,
)
from wifiloc.agent.outputs.settings import MqttSettings
from wifiloc.positioning.errors import WifilocError

if TYPE_CHECKING:
    from paho.mqtt.reasoncodes import ReasonCode

ANSWER_WAIT_S = 5.0
KEEPALIVE_S = 15  # the broker gives a silent device up after one and a half of these
TICK_S = KEEPALIVE_S / 5  # paho pings only when it is called, and the broker allows half a keep-alive's delay
MAX_INCOMING_BYTES = 16384  # more than any position or health message; the broker drops larger ones
MAX_IN_FLIGHT = 10  # the least that common brokers accept
BRIEF_S = 60.0  # a connection that is cut this soon was probably cut on purpose

# MQTT 5's reason codes.
UNSUPPORTED_VERSION, BAD_LOGIN, NOT_AUTHORIZED, SESSION_TAKEN_OVER = 0x84, 0x86, 0x87, 0x8E
RETAIN_NOT_SUPPORTED, QOS_NOT_SUPPORTED = 0x9A, 0x9B

Wait = Callable[[float, Collection[socket.socket], Collection[socket.socket]], object]


class LoginRefused(WifilocError):
    """The broker was reached, and verified if there is TLS."""


class Will(NamedTuple):
    topic: str
    payload: str
    delay: int  # seconds


class Received(NamedTuple):
    topic: str
    payload: bytes | bytearray
    retained: bool
    expiry: int | None  # the seconds that it has left


def _wait_for_sockets(seconds: float, read: Collection[socket.socket], write: Collection[socket.socket]) -> None:
    select.select(read, write, [], seconds)


def _properties(packet: str, **values: int) -> Any:
    from paho.mqtt.packettypes import PacketTypes
    from paho.mqtt.properties import Properties

    properties = cast("Any", Properties)(getattr(PacketTypes, packet))
    for name, value in values.items():
        setattr(properties, name, value)
    return properties


class Broker:
    """Used by one thread. It is never reconnected: paho would send the old positions that it still holds."""

    def __init__(self, settings: MqttSettings, client_id: str, wait: Wait = _wait_for_sockets) -> None:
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
        self.denied: dict[str, str] = {}  # why, for each topic whose last message or subscription was turned down
        self._settings, self._wait = settings, wait
        self._received: list[Received] = []
        self._unanswered: dict[int, str] = {}
        self._qos = 1
        self._connack: ReasonCode | None = None
        self._cut_reason: ReasonCode | None = None
        self._retains = True
        self._has_will = False  # only a device's own connection has one, and a client id that another may have
        self._began = time.monotonic()
        self._client = paho.Client(CallbackAPIVersion.VERSION2, client_id, protocol=paho.MQTTv5)
        self._client.connect_timeout = ANSWER_WAIT_S
        self._client.max_inflight_messages = MAX_IN_FLIGHT
        self._client.on_connect = lambda client, data, flags, reason, more: self._connected(reason, more)
        self._client.on_disconnect = lambda client, data, flags, reason, more: setattr(self, "_cut_reason", reason)
        self._client.on_publish = lambda client, data, number, reason, more: self._answered(number, reason)
        self._client.on_subscribe = lambda client, data, number, reasons, more: self._answered(number, reasons[0])
        self._client.on_message = lambda client, data, message: self._received.append(
            Received(
                message.topic,
                message.payload,
                message.retain,
                getattr(message.properties, "MessageExpiryInterval", None),
            )
        )

    def __enter__(self) -> Broker:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """With no DISCONNECT, so that the broker sends the last will, if there is one."""
        if connection := self._client.socket():
            connection.close()

    def __str__(self) -> str:
        login = f" as {self._settings.username}" if self._settings.username else ""
        return f"{self.address}{login}, {'with' if self.tls else 'without'} TLS"

    def connect(self, will: Will | None = None) -> None:
        settings, self._began, self._has_will = self._settings, time.monotonic(), will is not None
        password = read_password(settings)
        if settings.username:
            self._client.username_pw_set(settings.username, password)
        if self.tls:
            self._client.tls_set_context(tls_context(settings))
        try:
            self._open(will)
        except WifilocError:
            if self._connack is None or self._connack != QOS_NOT_SUPPORTED:
                raise
            self._qos, self._connack = 0, None  # it was the will's that the broker refused
            self._open(will)
        if not self._retains:
            raise self._no_retained_messages()
        self._socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _open(self, will: Will | None) -> None:
        limits = _properties("CONNECT", MaximumPacketSize=MAX_INCOMING_BYTES)
        if will:
            delay = _properties("WILLMESSAGE", WillDelayInterval=will.delay)
            self._client.will_set(will.topic, will.payload, qos=self._qos, retain=True, properties=delay)
            # The broker holds the will back only while it keeps the session, and drops it if that is resumed.
            limits.SessionExpiryInterval = 2 * will.delay
        try:
            self._client.connect(self._settings.host, self.port, KEEPALIVE_S, clean_start=not will, properties=limits)
        except (OSError, UnicodeError) as error:
            raise WifilocError(f"{self.address}: {self._unreachable(error)}") from None
        self._until(lambda: self._connack is not None)

    def subscribe(self, topic: str) -> None:
        self._unanswered[self._client.subscribe(topic)[1] or 0] = topic

    def publish(self, topic: str, payload: str | bytes, *, retain: bool = True, expiry: int | None = None) -> None:
        properties = _properties("PUBLISH", MessageExpiryInterval=expiry) if expiry else None
        number = self._client.publish(topic, payload, qos=self._qos, retain=retain, properties=properties).mid
        if self._qos:
            self._unanswered[number] = topic

    def denial(self) -> str:
        topic, reason = min(self.denied.items())
        return f"{self.address} turned down {topic} ({reason}): allow this user that topic in the broker's access list"

    def take_received(self) -> list[Received]:
        received, self._received = self._received, []
        return received

    def settle(self) -> None:
        """Wait until the broker has answered every message."""
        self._until(lambda: not self._unanswered)

    def step(self, seconds: float = TICK_S) -> None:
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

    def _connected(self, reason: ReasonCode, properties: object) -> None:
        self._connack = reason
        self._qos = min(self._qos, getattr(properties, "MaximumQoS", 1))
        self._retains = bool(getattr(properties, "RetainAvailable", True))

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

    def _no_retained_messages(self) -> WifilocError:
        return WifilocError(
            f"{self.address} keeps no retained messages, which wifiloc needs: in mosquitto, set `retain_available true`"
        )

    def _lost(self) -> WifilocError:
        if self._connack is None:
            hint = "does it ask for a `cert_file`?" if self.tls else "if it expects TLS, set `tls = true`"
            return WifilocError(f"{self.address} hung up without a greeting: {hint}")
        if self._connack.is_failure:
            if self._connack == RETAIN_NOT_SUPPORTED:
                return self._no_retained_messages()
            if self._connack == UNSUPPORTED_VERSION:
                return WifilocError(f"{self.address} does not speak MQTT 5, which wifiloc needs")
            if self._connack not in (BAD_LOGIN, NOT_AUTHORIZED):
                return WifilocError(f"{self.address} refused the connection: {str(self._connack).lower()}")
            source = password_path(self._settings) or f"`password_file` or the systemd credential {CREDENTIAL}"
            return LoginRefused(f"{self.address} refused the login: check `username`, and the password in {source}")
        if self._has_will and (self._cut_reason == SESSION_TAKEN_OVER or time.monotonic() - self._began < BRIEF_S):
            return WifilocError(
                f"{self.address} cut the connection; if that repeats, another device has this one's name: set `device`"
            )
        return WifilocError(f"the connection to {self.address} was lost")
