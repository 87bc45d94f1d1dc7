"""Where things are when the user does not say."""

import os
from pathlib import Path

GROUP = "wifiloc"
SERVICE_UNIT = Path("/etc/systemd/system/wifiloc.service")  # written by `service install`; it overrides the next
PACKAGED_UNIT = Path("/usr/lib/systemd/system/wifiloc.service")
SERVICE_SITE = Path("/var/lib/wifiloc")
SERVICE_SOCKET = Path("/run/wifiloc/wifiloc.sock")
SYSTEM_CONFIG = Path("/etc/wifiloc.toml")


def service_installed() -> bool:
    # A masked unit is a link to /dev/null.
    return (SERVICE_UNIT if SERVICE_UNIT.exists() else PACKAGED_UNIT).is_file()


def user_site() -> Path:
    return _xdg("XDG_DATA_HOME", ".local/share") / "wifiloc"


def user_config() -> Path:
    return _xdg("XDG_CONFIG_HOME", ".config") / "wifiloc" / "wifiloc.toml"


def default_site() -> Path:
    return SERVICE_SITE if service_installed() else user_site()


def default_socket() -> Path:
    # cron and `su` have no runtime folder; /tmp would let another user pose as the daemon.
    return SERVICE_SOCKET if service_installed() else _xdg("XDG_RUNTIME_DIR", ".local/state/wifiloc") / "wifiloc.sock"


def _xdg(variable: str, under_home: str) -> Path:
    folder = Path(os.environ.get(variable, ""))
    return folder if folder.is_absolute() else Path.home() / under_home
