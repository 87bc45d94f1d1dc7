"""How well the map still fits the building."""

from msgspec import Struct, field


class MapHealth(Struct, omit_defaults=True):
    aged: str | None = None  # what is wrong with the map, and what the user can do about it
    ignored: dict[str, str] = field(default_factory=dict)  # the reason for each BSSID that does not count
    # BSSIDs:
    learned: list[str] = field(default_factory=list)  # mapped from everyday scans
    moved: list[str] = field(default_factory=list)  # no longer as surveyed, whether or not learned again
    vanished: list[str] = field(default_factory=list)
