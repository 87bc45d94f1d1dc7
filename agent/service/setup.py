"""`service install` and `uninstall`. Both can be run again at any point, also to apply new settings."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from wifiloc.agent import paths
from wifiloc.agent.service import adoption, preflight, system, units
from wifiloc.agent.service.system import SERVICE, SOCKET, run
from wifiloc.agent.settings import Settings, load_settings
from wifiloc.positioning.errors import WifilocError

Say = Callable[[str], None]


def install(adopt: Path | None, say: Say) -> None:
    # From here on, also in the commands that this runs, the settings are the service's and not root's own.
    os.environ["WIFILOC_CONFIG"] = str(paths.SYSTEM_CONFIG) if paths.SYSTEM_CONFIG.exists() else os.devnull
    settings = load_settings()
    if system.BOOTED.is_dir() and (found := list(preflight.obstacles(settings))):
        raise WifilocError("; and ".join(found))
    preflight.require_root("install")
    earlier = adoption.earlier_sites(adopt)
    _write_files(settings)
    run("systemd-sysusers", units.SYSUSERS)
    run("systemd-tmpfiles", "--create", units.TMPFILES)
    _start()
    say("The service is running, and starts at boot.")
    _admit_caller(say)
    adoption.adopt(earlier, say)


def uninstall(say: Say) -> None:
    preflight.require_root("uninstall")
    if not any(target.exists() for target in units.SOURCES):
        say("The service is not installed.")
        return
    if present := [unit for unit in (SOCKET, SERVICE) if paths.SERVICE_UNIT.with_name(unit).exists()]:
        run("systemctl", "disable", "--now", *present)
    for target in units.SOURCES:
        target.unlink(missing_ok=True)
    with suppress(OSError):  # the user's own drop-ins stay
        units.MONITOR_DROP_IN.parent.rmdir()
    run("systemctl", "daemon-reload")
    say(f"Removed the service. The survey stays in {paths.SERVICE_SITE}, with the {paths.GROUP} user and group.")
    say(f"To go on with it, run `wifiloc import {paths.SERVICE_SITE}`, or install the service again.")


def _write_files(settings: Settings) -> None:
    units.MONITOR_DROP_IN.unlink(missing_ok=True)
    umask = os.umask(0o022)
    try:
        for target, text in units.contents(preflight.command(), settings.scanner).items():
            target.parent.mkdir(exist_ok=True)
            target.write_text(text)
    finally:
        os.umask(umask)


def _start() -> None:
    run("systemctl", "daemon-reload")
    run("systemctl", "enable", SERVICE)
    try:
        run("systemctl", "restart", SERVICE)
    except WifilocError:
        said = run("journalctl", "--output=cat", "--lines=1", "--quiet", f"_SYSTEMD_UNIT={SERVICE}").strip()
        raise WifilocError(f"the service did not start ({said}); see `sudo journalctl -u wifiloc`") from None


def _admit_caller(say: Say) -> None:
    caller = system.sudo_caller()
    if caller is None:
        say(f"Let a user survey and read positions with `sudo usermod -aG {paths.GROUP} USER`.")
    elif not system.is_member(caller):
        run("usermod", "-aG", paths.GROUP, caller.pw_name)
        say(f"Added {caller.pw_name} to the {paths.GROUP} group: log in again, or run `newgrp {paths.GROUP}`.")
        say("Then `wifiloc survey --cell NAME` and `wifiloc locate` need no sudo.")
