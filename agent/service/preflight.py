"""What would keep the hardened unit from running, found before anything is changed."""

from __future__ import annotations

import os
import stat
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path

import click

from wifiloc import agent
from wifiloc.agent import paths
from wifiloc.agent.service import system
from wifiloc.agent.settings import Settings
from wifiloc.positioning.errors import WifilocError

# By ProtectHome and PrivateTmp.
HIDDEN = tuple(map(Path, ("/home", "/var/home", "/root", "/run/user", "/tmp", "/var/tmp")))
INSTALL_UNDER_OPT = (
    "in wifiloc's source folder, run `sudo apt install python3-venv python3-systemd && "
    "sudo /usr/bin/python3 -m venv /opt/wifiloc && "
    "sudo ln -sf /usr/lib/python3/dist-packages/systemd /opt/wifiloc/lib/python3*/site-packages/ && "
    "/opt/wifiloc/bin/pip wheel --no-deps --wheel-dir dist . && sudo /opt/wifiloc/bin/pip install dist/wifiloc-*.whl "
    "&& sudo /opt/wifiloc/bin/wifiloc service install` (docs/service.md explains)"
)


def command() -> Path:
    """This installation's `wifiloc`."""
    return Path(sysconfig.get_path("scripts")) / "wifiloc"


def require_root(action: str) -> None:
    if not system.BOOTED.is_dir():
        raise WifilocError("this system is not run by systemd; start `wifiloc daemon` from its own init system")
    if os.geteuid():
        raise WifilocError(f"this needs root: run `sudo {command()} service {action}`")


def obstacles(settings: Settings) -> Iterator[str]:
    """Each with its fix. `settings` are the service's."""
    # click stands for the dependencies, which an editable install keeps apart from wifiloc itself.
    yield from unreachable_code([command(), *map(Path, (agent.__file__, click.__file__, sys.executable))])
    if not has_module("systemd.daemon"):
        yield (
            "systemd-python is missing: run `sudo apt install libsystemd-dev pkg-config gcc python3-dev && "
            f"sudo {sys.executable} -m pip install systemd-python`"
        )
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
        yield f"the service may not look into home or temporary folders, where {hidden[0]} is: {INSTALL_UNDER_OPT}"
    elif closed := [part for place in places for part in (*reversed(place.parents), place) if _closed(part)]:
        yield f"the service's user cannot read {closed[0]}: run `sudo chmod -R go+rX {closed[0]}`"


def has_module(name: str) -> bool:
    try:
        return find_spec(name) is not None
    except ModuleNotFoundError:
        return False


def _closed(path: Path) -> bool:
    return not path.stat().st_mode & (stat.S_IXOTH if path.is_dir() else stat.S_IROTH)
