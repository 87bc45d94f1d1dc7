"""What would keep the hardened unit from running, found before anything is changed."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path

import click

from wifiloc import agent
from wifiloc.agent import paths
from wifiloc.agent.service import system, units
from wifiloc.agent.settings import Settings
from wifiloc.positioning.errors import WifilocError
from wifiloc.scanners import scanner_class

# By ProtectHome and PrivateTmp.
HIDDEN = tuple(map(Path, ("/home", "/var/home", "/root", "/run/user", "/tmp", "/var/tmp")))
WAY_OUT = "install the Debian package, or install under /opt; docs/service.md shows both"


def require_systemd() -> None:
    """The package is also installed into images and containers, where systemd is there but not running."""
    if not (system.BOOTED.is_dir() or units.packaged()):
        raise WifilocError("this system is not run by systemd; start `wifiloc daemon` from its own init system")


def require_root(action: str) -> None:
    if os.geteuid():
        raise WifilocError(f"this needs root: run `sudo {units.command()} service {action}`")


def obstacles(settings: Settings) -> Iterator[str]:
    """Each with its fix. `settings` are the service's."""
    # click stands for the dependencies, which an editable install keeps apart from wifiloc itself.
    yield from unreachable_code([units.command(), *map(Path, (agent.__file__, click.__file__, sys.executable))])
    if not has_module("systemd.daemon"):
        yield "systemd-python is missing: docs/service.md shows how to add it"
    if settings.scanner:
        try:
            scanner_class(settings.scanner)  # a plug-in may be in the installation that this one replaces
        except WifilocError as error:
            yield str(error)
    if settings.mqtt and not has_module("paho.mqtt"):
        yield f"the settings name an MQTT broker: run `sudo {sys.executable} -m pip install paho-mqtt`"
    if paths.SYSTEM_CONFIG.exists() and _closed(paths.SYSTEM_CONFIG):
        yield f"the service cannot read its settings: run `sudo chmod 644 {paths.SYSTEM_CONFIG}`"
    for key, fixed in (("site", paths.SERVICE_SITE), ("socket", paths.SERVICE_SOCKET)):
        if getattr(settings, key) not in (fixed, getattr(Settings(), key)):
            yield f"the service's {key} is always {fixed}: remove `{key}` from {paths.SYSTEM_CONFIG}"


def unreachable_code(files: Iterable[Path]) -> Iterator[str]:
    places = [place for file in files for place in (file, file.resolve())]
    if hidden := [place for place in places if any(map(place.is_relative_to, HIDDEN))]:
        yield f"the service may not look into home or temporary folders, where {hidden[0]} is: {WAY_OUT}"
    elif closed := [part for place in places for part in (*reversed(place.parents), place) if _closed(part)]:
        yield f"the service's user cannot read {closed[0]}: run `sudo chmod -R go+rX {closed[0]}`"


def has_module(name: str) -> bool:
    try:
        return find_spec(name) is not None
    except ModuleNotFoundError:
        return False


def _closed(path: Path) -> bool:
    return not path.stat().st_mode & (stat.S_IXOTH if path.is_dir() else stat.S_IROTH)
