"""`service install` and `uninstall`. Both can be run again at any point. The Debian package runs the first too."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from wifiloc.agent import paths
from wifiloc.agent.service import adoption, preflight, system, units
from wifiloc.agent.service.system import SERVICE, run
from wifiloc.agent.settings import Settings, load_settings
from wifiloc.positioning.errors import WifilocError

Say = Callable[[str], None]
LOCAL_COMMAND = Path("/usr/local/bin/wifiloc")  # an install under /opt is linked here, ahead of /usr/bin in the PATH


def install(adopt: Path | None, say: Say) -> None:
    # From here on, also in the commands that this runs, the settings are the service's and not root's own.
    os.environ["WIFILOC_CONFIG"] = str(paths.SYSTEM_CONFIG) if paths.SYSTEM_CONFIG.exists() else os.devnull
    settings = load_settings()
    preflight.require_systemd()
    if found := list(preflight.obstacles(settings)):
        raise WifilocError("; and ".join(found))
    preflight.require_root("install")
    earlier = adoption.earlier_sites(adopt)
    _write_files(settings)
    if units.packaged():
        _take_over_command(say)
    run("systemd-sysusers", "wifiloc.conf")
    run("systemd-tmpfiles", "--create", "wifiloc.conf")
    run("systemctl", "reenable", SERVICE)  # its links may point to a unit that was just removed
    if system.BOOTED.is_dir():
        _restart()
        say("The service is running, and starts at boot.")
    else:
        say("systemd is not running here. The service starts at boot.")
    _admit_caller(say)
    adoption.adopt(earlier, say)


def uninstall(say: Say) -> None:
    preflight.require_systemd()
    preflight.require_root("uninstall")
    if not paths.service_installed():
        say("The service is not installed.")
        return
    if system.BOOTED.is_dir():
        run("systemctl", "stop", "wifiloc*.socket", SERVICE)
    run("systemctl", "disable", SERVICE)
    units.remove_written()
    if paths.PACKAGED_UNIT.exists():
        run("systemctl", "mask", *units.UNITS)  # the files are dpkg's
    if system.BOOTED.is_dir():
        run("systemctl", "daemon-reload")
    say(f"Removed the service. The survey stays in {paths.SERVICE_SITE}, with the {paths.GROUP} user and group.")
    say(f"To go on with it, run `wifiloc import {paths.SERVICE_SITE}`, or install the service again.")


def _write_files(settings: Settings) -> None:
    units.remove_written()
    umask = os.umask(0o022)
    try:
        for target, text in units.contents(units.command(), settings.scanner).items():
            target.parent.mkdir(exist_ok=True)
            target.write_text(text)
    finally:
        os.umask(umask)


def _take_over_command(say: Say) -> None:
    """The link is repointed and not removed, because open shells and users' scripts remember its path."""
    if LOCAL_COMMAND.is_symlink() and (old := LOCAL_COMMAND.readlink()) != units.PACKAGE_COMMAND:
        LOCAL_COMMAND.unlink()
        LOCAL_COMMAND.symlink_to(units.PACKAGE_COMMAND)
        say(f"{LOCAL_COMMAND} now runs the package. The service no longer needs {old.parent.parent}.")


def _restart() -> None:
    run("systemctl", "daemon-reload")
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
        say(f"Added {caller.pw_name} to the {paths.GROUP} group; programs of your own get it at your next login.")
        say("Next, without sudo: `wifiloc survey --cell NAME` in each room, and then `wifiloc locate`.")
