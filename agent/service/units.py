"""The files of `systemd/`, and where they go: under /usr/lib in the Debian package, and otherwise under /etc."""

from __future__ import annotations

import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

from wifiloc.agent import paths
from wifiloc.agent.service.system import SERVICE

FOLDER = Path(__file__).parents[2] / "systemd"  # importlib.resources cannot open it in an editable install
ETC = Path("/etc")
PACKAGE_PREFIX = Path("/usr/lib/wifiloc")
PACKAGE_COMMAND = Path("/usr/bin/wifiloc")
MONITOR_DROP_IN = paths.SERVICE_UNIT.with_name(f"{SERVICE}.d") / "monitor.conf"
WRITTEN_BY = "# Written by `sudo wifiloc service install`"
HEADER = f"{WRITTEN_BY}, which overwrites it.\n"
UNITS = sorted(path.name for path in FOLDER.glob("wifiloc*"))
# The source of each file, by its path under /etc or /usr/lib.
SOURCES = {
    "sysusers.d/wifiloc.conf": "sysusers.conf",
    "tmpfiles.d/wifiloc.conf": "tmpfiles.conf",
    **{f"systemd/system/{unit}": unit for unit in UNITS},
}


def packaged() -> bool:
    """Whether this is the Debian package's wifiloc."""
    return Path(sys.prefix) == PACKAGE_PREFIX


def command() -> Path:
    """This installation's `wifiloc`."""
    return PACKAGE_COMMAND if packaged() else Path(sysconfig.get_path("scripts")) / "wifiloc"


def contents(command: Path, scanner: str | None) -> dict[Path, str]:
    """The text of each file under /etc that a service with this command and scanner needs."""
    sources = {} if command == PACKAGE_COMMAND else {ETC / target: source for target, source in SOURCES.items()}
    if scanner == "monitor":
        sources[MONITOR_DROP_IN] = MONITOR_DROP_IN.name
    start = '="{}"'.format(str(command).replace("%", "%%"))
    return {
        target: HEADER + (FOLDER / source).read_text().replace(f"={PACKAGE_COMMAND}", start)
        for target, source in sources.items()
    }


def remove_written() -> None:
    """Remove what `service install` and `uninstall` put under /etc. The user's own drop-ins and units stay."""
    unit = paths.SERVICE_UNIT
    if not unit.is_file() or unit.read_text(errors="replace").startswith(WRITTEN_BY):
        for target in SOURCES:
            (ETC / target).unlink(missing_ok=True)
    MONITOR_DROP_IN.unlink(missing_ok=True)
    with suppress(OSError):
        MONITOR_DROP_IN.parent.rmdir()
