"""The University of Mannheim's traces: `t=MS;id=DEVICE;pos=X,Y,Z;degree=D;BSSID=DBM,HZ,MODE;…`, in any order."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from wifiloc.positioning.errors import BadInput
from wifiloc.positioning.scan import is_mac
from wifiloc.scanners.formats.source import CUT_SHORT, InputFile, head_text, quoted
from wifiloc.scanners.formats.values import megahertz

NAME = "Mannheim trace"
AD_HOC_MODE = "1"  # the Wireless Extensions' number; an AP is 3

_SIGN = re.compile(r"(?:\s|#.*\n)*+(?:[\w:]+=[^;\n]*;)*?t=\d+;")


def recognises(head: bytes) -> bool:
    return _SIGN.match(head_text(head)) is not None


def read(file: InputFile) -> Iterator[object]:
    for line in file.lines():
        if not (text := line.strip()) or text.startswith("#"):
            continue
        scan: dict[str, Any] = {"aps": []}
        for field in filter(None, text.split(";")):
            try:
                key, value = field.split("=")
                key = key.strip()
                if key == "t":
                    scan["time"] = float(value) / 1000
                elif key == "id":
                    scan["device"] = value
                elif key == "pos":
                    scan |= _position(value)
                elif "," in value or is_mac(key):
                    rssi, freq, mode = _reading(value)
                    if mode == AD_HOC_MODE:
                        file.skipped["readings of ad-hoc stations"] += 1
                    else:
                        scan["aps"].append({"bssid": key, "rssi": rssi, "freq": freq})
                else:
                    file.ignore("key", [key])
            except (ValueError, OverflowError):
                problem = f"{quoted(field)} is not t=MS, id=NAME, pos=X,Y,Z or BSSID=DBM,HZ,MODE"
                raise BadInput(problem if line.endswith("\n") else CUT_SHORT) from None
        yield scan


def _position(value: str) -> dict[str, float]:
    x, y, z = map(float, value.split(","))
    # z numbers the floor. NaN is a position that was not known.
    return {} if math.isnan(x) else {"x": x, "y": y} | ({"floor": int(z)} if z.is_integer() else {})


@lru_cache(maxsize=1 << 14)
def _reading(value: str) -> tuple[float, int, str]:
    rssi, freq, mode, *_noise = value.split(",")
    return float(rssi), megahertz(float(freq)), str(int(mode))
