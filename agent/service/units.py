"""The files of `systemd/`, and where they go."""

from __future__ import annotations

from pathlib import Path

from wifiloc.agent import paths
from wifiloc.agent.service.system import SERVICE, SOCKET

FOLDER = Path(__file__).parents[2] / "systemd"  # importlib.resources cannot open it in an editable install
USUAL_COMMAND = "/opt/wifiloc/bin/wifiloc"
SYSUSERS = Path("/etc/sysusers.d/wifiloc.conf")
TMPFILES = Path("/etc/tmpfiles.d/wifiloc.conf")
MONITOR_DROP_IN = paths.SERVICE_UNIT.with_name(f"{SERVICE}.d") / "monitor.conf"
SOURCES = {
    SYSUSERS: "sysusers.conf",
    TMPFILES: "tmpfiles.conf",
    MONITOR_DROP_IN: "monitor.conf",
    paths.SERVICE_UNIT.with_name(SOCKET): SOCKET,
    paths.SERVICE_UNIT: SERVICE,  # last, since commands take it to mean that the service is installed
}


def contents(command: Path, scanner: str | None) -> dict[Path, str]:
    """The text of each file that a service with this scanner needs."""
    quoted = str(command).replace("%", "%%")
    return {
        target: (FOLDER / source).read_text().replace(USUAL_COMMAND, f'"{quoted}"')
        for target, source in SOURCES.items()
        if target != MONITOR_DROP_IN or scanner == "monitor"
    }
