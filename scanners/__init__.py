"""Sources of scans, and their registry. `base.py` says what a scanner provides."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from wifiloc.positioning.errors import WifilocError
from wifiloc.scanners.base import EndOfScans, RadioUnavailable, Scanner, ScannerOptions

__all__ = ["EndOfScans", "RadioUnavailable", "Scanner", "ScannerOptions", "open_scanner"]

DEFAULT = "nl80211"
ENTRY_POINT_GROUP = "wifiloc.scanners"

# Imported on use: scapy alone takes most of a second.
SCANNERS = {
    "nl80211": "nl80211:Nl80211Scanner",
    "monitor": "monitor:MonitorScanner",
    "replay": "replay:ReplayScanner",
    "simulated": "simulated:SimulatedScanner",
}


def open_scanner(name: str, options: ScannerOptions) -> Scanner:
    """A scanner of ours or of another installed package, ready to be entered."""
    kind: type[Scanner] = scanner_class(name)
    return kind(options)


def scanner_class(name: str) -> Any:
    if name in SCANNERS:
        module, attribute = SCANNERS[name].split(":")
        return getattr(import_module(f"{__name__}.{module}"), attribute)
    from importlib.metadata import entry_points

    plugins = entry_points(group=ENTRY_POINT_GROUP)
    if name not in plugins.names:
        raise WifilocError(f"there is no scanner {name!r}; choose from {', '.join([*SCANNERS, *plugins.names])}")
    return plugins[name].load()
