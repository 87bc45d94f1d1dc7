"""The system's own tools, and what they say of the service."""

from __future__ import annotations

import grp
import os
import pwd
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from wifiloc.agent import paths
from wifiloc.positioning.errors import WifilocError

SERVICE = "wifiloc.service"
BOOTED = Path("/run/systemd/system")  # exists only where systemd runs the machine


def run(*command: str | Path) -> str:
    """A tool's output."""
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise WifilocError(f"`{' '.join(map(str, command))}` failed: {' '.join(done.stderr.split())}")
    return done.stdout


def unit_state(unit: str) -> dict[str, str]:
    lines = run("systemctl", "show", "--property=ActiveState,SubState,Result,UnitFileState", unit).splitlines()
    return dict(line.split("=", 1) for line in lines)


def sudo_caller() -> pwd.struct_passwd | None:
    try:
        caller = pwd.getpwnam(os.environ.get("SUDO_USER", ""))
    except KeyError:
        return None
    return caller if caller.pw_uid else None


def is_member(user: pwd.struct_passwd) -> bool:
    """Whether the user gets the service's group at their next login."""
    return grp.getgrnam(paths.GROUP).gr_gid in os.getgrouplist(user.pw_name, user.pw_gid)


def rerun_with_group() -> None:
    """Start this command again with the service's group, if the user joined that after their login began."""
    with suppress(KeyError):
        held = grp.getgrnam(paths.GROUP).gr_gid in (os.getegid(), *os.getgroups())
        if not held and is_member(pwd.getpwuid(os.geteuid())) and (sg := shutil.which("sg")):
            os.execv(sg, [sg, paths.GROUP, "-c", f"exec {shlex.join([sys.executable, *sys.orig_argv[1:]])}"])
