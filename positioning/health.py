"""How well the map still fits the building."""

from msgspec import Struct, field

VANISHED = "it is no longer heard where the map has it"
MOVED = "it is much louder or fainter than the map has it, so it may have moved"

_FIX = "if the router was replaced, run `wifiloc aps replace`; otherwise survey again"
FEW_LEFT = "{share:.0%} of the surveyed signal has vanished or moved, and is not yet learned again: " + _FIX
MANY_NEW = "{share:.0%} of the signal comes from APs that the map does not have: survey again to gain from them"
POOR_FIT = "the levels no longer fit the map, and too few APs are heard to tell which has moved: survey again"
NEW_ROUTER = "there is no position, but the surveyed router's network name is heard at a new address: " + _FIX
NO_MATCH = "many scans hear the surveyed APs but match no spot: survey this spot or, if an AP has moved, every cell"


class MapHealth(Struct, omit_defaults=True):
    aged: str | None = None  # what is wrong with the map, and what the user can do about it
    ignored: dict[str, str] = field(default_factory=dict)  # the reason for each BSSID that does not count
    # BSSIDs:
    learned: list[str] = field(default_factory=list)  # mapped from everyday scans
    moved: list[str] = field(default_factory=list)  # no longer as surveyed, whether or not learned again
    vanished: list[str] = field(default_factory=list)
