"""One scan: what a radio heard, and, in a survey, where."""

from __future__ import annotations

import hashlib
import math
import re
import unicodedata
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from wifiloc.positioning import limits
from wifiloc.positioning.errors import BadInput

Name = Annotated[str, Meta(max_length=limits.MAX_NAME_CHARS)]
Metres = Annotated[float, Meta(ge=-limits.MAX_COORDINATE_M, le=limits.MAX_COORDINATE_M)]
Floor = Annotated[int, Meta(ge=-limits.MAX_FLOOR, le=limits.MAX_FLOOR)]
Megahertz = Annotated[int, Meta(ge=0, le=limits.MAX_FREQ_MHZ)]
Seconds = Annotated[float, Meta(ge=0, le=limits.MAX_SPAN_S)]
# Not trained on yet: a `pending` check, and the `unplaced` scans of a walk that has not reached its end.
VisitKind = Literal["walk", "unplaced", "check", "pending"]

LABELS = ("place", "cell", "room", "device", "id", "visit")
FRESH_WITHOUT_DURATION_S = 4.0  # about one sweep by a phone; older readings came from its cache
FRESH_SLACK_S = 0.05  # the kernel stamps readings in jiffies, and traces round ages
OPT_OUT_SUFFIX = "_nomap"
TOO_MANY_APS = f"more than the limit of {limits.MAX_APS_PER_SCAN:,} APs in one scan"
REMEMBERED_BSSIDS = 1 << 14  # three times a large campus

_MAC = re.compile(  # pywifi ends each with a colon
    r"[0-9a-f]{1,2}(?:[:\-. _][0-9a-f]{1,2}){5}:?|[0-9a-f]{4}(?:[.\-:][0-9a-f]{4}){2}|[0-9a-f]{6}[-:]?[0-9a-f]{6}"
)
_INVISIBLE = str.maketrans(
    "\u00a0\u2007\u2009\u202f", "    ", "\u200b\u2060\ufeff"
)  # spaces that do not break, or show
_RANGES = {
    "time": "expected Unix time in seconds, not milliseconds",
    "freq": "expected a frequency in MHz",
    "aps": TOO_MANY_APS,
}
_canonical_already: set[str] = set()  # lets a scan of known APs pass with one set operation


def is_mac(text: str) -> bool:
    return _MAC.fullmatch(text.strip().lower()) is not None


@lru_cache(maxsize=REMEMBERED_BSSIDS)
def canonical_bssid(text: str) -> str:
    """A MAC address in any usual spelling as `aa:bb:cc:dd:ee:ff`; any other name as it is."""
    name = text.strip()
    if not is_mac(name):
        return name
    groups = re.findall("[0-9a-f]+", name.lower())
    return bytes.fromhex("".join(group.zfill(2) for group in groups)).hex(":")


@lru_cache(maxsize=REMEMBERED_BSSIDS)
def bssid_digest(bssid: str) -> str:
    """Stands for an AP that must be recognised but not recorded."""
    return hashlib.blake2b(bssid.encode(), digest_size=8).hexdigest()


def clean_label(text: str) -> str:
    """One spelling for names that look the same."""
    return text.strip() if text.isascii() else unicodedata.normalize("NFC", text.translate(_INVISIBLE).strip())


def ssid_text(raw: bytes) -> str | None:
    """An SSID is any bytes; a hidden one is empty or all zeros."""
    return raw.decode(errors="backslashreplace") if raw.strip(b"\0") else None


class Reading(Struct, omit_defaults=True, gc=False):
    """One access point as heard in one scan."""

    bssid: Name
    rssi: float  # dBm
    freq: Megahertz | None = None
    ssid: Name | None = None
    age: Seconds | None = None  # how long before the scan's end it was heard


class Scan(Struct, omit_defaults=True, kw_only=True, gc=False):
    """The fields of a trace line. Make one from outside data with `from_dict`, which checks it."""

    time: Annotated[float, Meta(ge=0, le=limits.MAX_TIME_S)] | None = None  # Unix time when the scan ended
    duration: Seconds | None = None
    device: Name | None = None
    id: Name | None = None
    visit: Name | None = None
    visit_kind: VisitKind | None = None
    place: Name | None = None
    cell: Name | None = None
    room: Name | None = None
    x: Metres | None = None
    y: Metres | None = None
    floor: Floor | None = None
    channels: Annotated[tuple[Megahertz, ...], Meta(max_length=limits.MAX_CHANNELS_PER_SCAN)] | None = None
    aps: Annotated[list[Reading], Meta(max_length=limits.MAX_APS_PER_SCAN)]

    @staticmethod
    def from_dict(fields: Mapping[str, Any]) -> Scan:
        """Check a trace line's fields, and leave out what is no reading. Numbers and lists may be numpy's."""
        try:
            return parse_scan(fields)[0]
        except BadInput:
            return parse_scan(_without_numpy(fields))[0]

    def to_dict(self) -> dict[str, Any]:
        fields: dict[str, Any] = msgspec.to_builtins(self)
        return fields

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)

    def identity(self) -> str:
        """Its own id, or else the derived one."""
        return self.id or self.derived_id()

    def derived_id(self, origin: str | None = None) -> str:
        """An id that relabelling does not change. `origin` stands in for the time of a scan that has none."""
        readings = sorted([(ap.bssid, ap.rssi + 0.0) for ap in self.aps])
        identity = msgspec.msgpack.encode((origin if self.time is None else self.time + 0.0, self.device, readings))
        return hashlib.blake2b(identity, digest_size=12).hexdigest()

    def fresh(self) -> list[Reading]:
        """The readings that were heard during the scan."""
        oldest = oldest_fresh_age(self.duration)
        return [ap for ap in self.aps if not ap.age or ap.age <= oldest]

    def lag(self) -> float:
        """How many seconds before `time` the fresh readings were heard, on average. Without ages, half the scan."""
        oldest = oldest_fresh_age(self.duration)
        ages = [age for ap in self.aps if (age := ap.age) is not None and age <= oldest]
        return sum(ages) / len(ages) if ages else (self.duration or 0.0) / 2

    def without_opted_out(self, allowed: Collection[str] = ()) -> Scan:
        """Drop APs whose owners ask not to be mapped, but for the `allowed` SSIDs and BSSIDs."""
        kept = [
            ap
            for ap in self.aps
            if not (ap.ssid and OPT_OUT_SUFFIX in ap.ssid and ap.ssid.endswith(OPT_OUT_SUFFIX))  # `in` is quicker
            or ap.ssid in allowed
            or ap.bssid in allowed
        ]
        return self if len(kept) == len(self.aps) else replace(self, aps=kept)


def oldest_fresh_age(duration: float | None) -> float:
    """Readings older than this many seconds were not heard during the scan."""
    return duration + FRESH_SLACK_S if duration else FRESH_WITHOUT_DURATION_S


def parse_scan(fields: object) -> tuple[Scan, int]:
    """The one way in for outside data: a checked scan, and how many impossible readings it lost."""
    scan = typed_scan(fields)
    return scan, tidy(scan)


def typed_scan(fields: object) -> Scan:
    """The first half of `parse_scan`. Decoding JSON as a Scan does the same, faster, for all but sloppy input."""
    if not isinstance(fields, Mapping):
        raise BadInput('a scan must be an object with an "aps" list')
    labels = {key: _label(fields[key]) for key in LABELS if key in fields}
    try:
        return msgspec.convert({**fields, **labels}, Scan, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise BadInput(_in_plain_words(str(error))) from None


def tidy(scan: Scan) -> int:
    """The second half: one spelling for names, and one reading for each AP. Returns how many were impossible."""
    if (scan.x is None) != (scan.y is None):
        raise BadInput("x and y must be given together")
    for key in LABELS:
        if (label := getattr(scan, key)) is not None:
            setattr(scan, key, clean_label(label) or None)
    weakest = limits.WEAKEST_RSSI_DBM
    heard = {ap.bssid for ap in scan.aps if weakest <= ap.rssi < 0.0}
    if len(heard) == len(scan.aps) and heard <= _canonical_already:
        return 0
    impossible = 0
    freshest: dict[str, Reading] = {}
    for ap in scan.aps:
        ap.bssid = canonical_bssid(ap.bssid)
        if not (weakest <= ap.rssi < 0 and ap.bssid):
            impossible += 1
        else:
            twin = freshest.get(ap.bssid, ap)
            freshest[ap.bssid] = kept = min(twin, ap, key=_staleness)
            kept.ssid = kept.ssid or twin.ssid or ap.ssid  # a hidden network's name may be the one that opts out
    scan.aps = list(freshest.values())
    if len(_canonical_already) > REMEMBERED_BSSIDS:
        _canonical_already.clear()
    _canonical_already.update(freshest)
    return impossible


def _without_numpy(value: Any) -> Any:
    """Python's own types for numpy's and pandas'. NaN is their missing value, but a level of NaN is no reading."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        fields = {str(key): _without_numpy(item) for key, item in value.items()}
        return {key: item for key, item in fields.items() if key == "rssi" or not _is_nan(item)}
    return [_without_numpy(item) for item in value] if isinstance(value, list | tuple) else value


def _in_plain_words(error: str) -> str:
    if error == "Object missing required field `aps`":
        return 'a scan must be an object with an "aps" list'
    problem, _, field = error.partition(" - at `$.")
    field = field.rstrip("`")
    if " <= " in problem or " >= " in problem:
        problem = _RANGES.get(field.rpartition(".")[2].partition("[")[0], problem)
    return f"{field}: {problem}" if field else problem


def _is_nan(value: object) -> bool:
    return isinstance(value, float) and math.isnan(value)


def _staleness(ap: Reading) -> tuple[float, float]:
    return ap.age or 0.0, -ap.rssi


def _label(value: object) -> object:
    if isinstance(value, str):
        return value.strip()
    # People write `"cell": 42`, and data frames turn that into 42.0.
    if type(value) is float and math.isfinite(value):
        return str(value).removesuffix(".0")
    return str(value) if type(value) is int else value
