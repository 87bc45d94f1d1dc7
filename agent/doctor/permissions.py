"""Can this user reach the site, and can nobody else?"""

from __future__ import annotations

import grp
import os
import pwd
import shlex
import stat
from collections.abc import Iterator

from wifiloc.agent import paths
from wifiloc.agent.doctor.base import Finding, Installation, failure, ok
from wifiloc.agent.service import system


def check_group(installation: Installation) -> Iterator[Finding]:
    if not paths.service_installed() or os.geteuid() == 0:
        return
    try:
        user, group = pwd.getpwuid(os.geteuid()), grp.getgrnam(paths.GROUP)
    except KeyError:
        yield failure(f"there is no {paths.GROUP} group", "run `sudo wifiloc service install`")
        return
    if group.gr_gid in (os.getegid(), *os.getgroups()):
        yield ok(f"{user.pw_name} is in the {paths.GROUP} group")
    elif system.is_member(user):
        yield failure(
            f"{user.pw_name} joined the {paths.GROUP} group after this login",
            f"log in again, or run `newgrp {paths.GROUP}`",
        )
    else:
        yield failure(
            f"{user.pw_name} is not in the {paths.GROUP} group",
            f"run `sudo usermod -aG {paths.GROUP} {user.pw_name}`, and log in again",
        )


def check_files(installation: Installation) -> Iterator[Finding]:
    folder = installation.site.folder
    if not folder.is_dir():
        return
    shared, quoted = folder == paths.SERVICE_SITE, shlex.quote(str(folder))
    if shared and any(finding.verdict == "FAIL" for finding in check_group(installation)):
        return  # the cause is known
    repair = (
        f"run `sudo chgrp -R {paths.GROUP} {quoted} && sudo chmod -R g+rwX,o= {quoted} && sudo chmod g+s {quoted}`"
        if shared
        else f"run `sudo chown -R $USER {quoted} && chmod -R u+rwX {quoted}`"
    )
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        yield failure(f"you cannot change {folder}", repair)
        return
    files = [path for path in (installation.site.survey_path, installation.site.model_path) if path.exists()]
    mode = folder.stat().st_mode
    if closed := [path for path in files if not os.access(path, os.R_OK | os.W_OK)]:
        yield failure(f"you cannot change {closed[0]}", repair)
    elif shared and not (mode & stat.S_ISGID and all(_open_to_group(path.stat()) for path in (folder, *files))):
        yield failure(f"{folder} is not shared with the {paths.GROUP} group and the service", repair)
    elif mode & stat.S_IXOTH and any(path.stat().st_mode & stat.S_IROTH for path in files):
        yield failure(f"every user can read {folder}", f"run `{'sudo ' if shared else ''}chmod -R o= {quoted}`")
    else:
        yield ok(f"you can change {folder}, and strangers cannot read it")


def _open_to_group(file: os.stat_result) -> bool:
    both = stat.S_IRGRP | stat.S_IWGRP
    return file.st_gid == grp.getgrnam(paths.GROUP).gr_gid and file.st_mode & both == both
