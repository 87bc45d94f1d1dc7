"""How well the map still fits the building."""

from msgspec import Struct, field


class MapHealth(Struct, omit_defaults=True):
    aged: str | None = None  # why the map should be surveyed again, if it should
    ignored: dict[str, str] = field(default_factory=dict)  # the reason for each BSSID that does not count
