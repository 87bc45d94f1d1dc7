"""whereami: a folder with a `LABEL.txt` for each room, and in it one `{"SSID BSSID": quality}` a line."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from wifiloc.positioning.errors import BadInput
from wifiloc.scanners.formats.json_values import json_values
from wifiloc.scanners.formats.source import InputFile

NAME = "whereami"
LAST_ANSWER = "current.loc.txt"

_SIGN = re.compile(rb'(?:[0-9A-Fa-f]{2}[:-]){5}[0-9A-Fa-f]{2}\s*"\s*:\s*"?\d')


class Scale(NamedTuple):
    db_per_point: float
    dbm_at_zero: float
    best: float


SCALES = {
    "nmcli": Scale(0.6, -100.0, 100.0),
    "iwlist": Scale(1.0, -110.0, 70.0),
    "macos": Scale(0.5, -100.0, 200.0),  # Windows counts the same way, up to 100
}


def recognises(head: bytes) -> bool:
    return _SIGN.search(head) is not None


def files_in(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.iterdir()
        if path.suffix == ".txt" and path.name != LAST_ANSWER and not path.name.startswith(".") and path.is_file()
    )


def read(file: InputFile) -> Iterator[object]:
    cell = file.path.stem if file.path.suffix == ".txt" else None
    for row, value in enumerate(json_values(file)):
        try:
            qualities = msgspec.convert(value, dict[str, float | None], strict=False)
        except msgspec.ValidationError:
            raise BadInput('not a scan as whereami writes them: {"SSID BSSID": quality, …}') from None
        aps = []
        for name, quality in qualities.items():
            ssid, _, bssid = name.rpartition(" ")
            aps.append({"bssid": bssid, "ssid": ssid or None, "rssi": _dbm(quality, file.options.quality_scale)})
        # whereami appends to its files. An id from the whole file would make old scans new each time it did.
        identity = ascii((cell, row, sorted(qualities.items()))).encode()
        yield {"id": hashlib.blake2b(identity, digest_size=12).hexdigest(), "cell": cell, "aps": aps}


def _dbm(quality: float | None, scale_name: str | None) -> float:
    if scale_name not in SCALES:
        raise BadInput(
            "whereami stores quality, not dBm, and does not say on which scale; add --quality-scale nmcli "
            "(Linux with NetworkManager), iwlist (other Linux) or macos (also Windows)"
        )
    scale = SCALES[scale_name]
    if quality is None or quality < 0:
        return 0.0  # no reading: it is skipped and counted
    if quality > scale.best:
        raise BadInput(f"a quality of {quality:g} is not on {scale_name}'s scale, which ends at {scale.best:g}")
    return round(scale.dbm_at_zero + scale.db_per_point * quality, 2)
