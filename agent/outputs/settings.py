"""Each output's table in the settings. Every command loads this, so it imports nothing heavy."""

from msgspec import Struct


class MqttSettings(Struct, kw_only=True, forbid_unknown_fields=True):
    host: str


class NmeaSettings(Struct, kw_only=True, forbid_unknown_fields=True):
    port: int | None = None


OUTPUT_SETTINGS: dict[str, type[Struct]] = {"mqtt": MqttSettings, "nmea": NmeaSettings}
