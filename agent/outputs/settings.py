"""Each output's table in the settings. Every command loads this, so it imports nothing heavy."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

Port = Annotated[int, Meta(ge=1, le=65535)]


class OutputSettings(Struct, kw_only=True, forbid_unknown_fields=True):
    allow_replay: bool = False  # also pass on replayed and simulated positions, which the reader takes for true


class MqttSettings(OutputSettings, kw_only=True):
    host: str
    port: Port | None = None  # 8883 with TLS, else 1883
    tls: bool | None = None  # on, unless the broker is on this machine or on port 1883
    connect_anywhere: bool = False  # without TLS, also connect while the device is in no surveyed place
    ca_file: Path | None = None  # instead of the system's certificate authorities
    cert_file: Path | None = None  # this device's certificate and key, for a broker that asks for one
    username: str | None = None
    password_file: Path | None = None  # else the systemd credential `mqtt-password`
    topic: str = "wifiloc"  # the device's tree is TOPIC/DEVICE/
    discovery: bool = True
    discovery_prefix: str = "homeassistant"
    dead_band: Annotated[float, Meta(ge=0, le=1000)] = 1.5  # metres; about the jitter of a device at rest

    def __post_init__(self) -> None:
        if "@" in self.host:  # refused this early, and not quoted, because it may hold a password
            raise ValueError("`host` takes only a name or address: put the login in `username` and `password_file`")
        if not self.host or "/" in self.host or self.host.count(":") == 1:
            raise ValueError("`host` takes only a name or address: the rest goes in `port` and `tls`")


class NmeaSettings(OutputSettings, kw_only=True):
    socket: Path | None = None  # beside the daemon's own, unless given
    port: Port | None = None  # on 127.0.0.1, which every local user can read


# The registry: each is served by `run` in the module of its name.
OUTPUT_SETTINGS: dict[str, type[OutputSettings]] = {"mqtt": MqttSettings, "nmea": NmeaSettings}
