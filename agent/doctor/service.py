"""Is the daemon running, and does it serve this site?"""

from __future__ import annotations

from collections.abc import Iterator

from wifiloc.agent import __version__, paths
from wifiloc.agent.client.blocking import NoDaemon
from wifiloc.agent.doctor.base import Finding, Installation, failure, note, ok
from wifiloc.agent.text import span

INSTALL = "run `sudo wifiloc service install`"


def check_units(installation: Installation) -> Iterator[Finding]:
    if (state := installation.service) is None:
        yield note("not installed, so scanning needs sudo and nothing starts at boot", INSTALL)
    elif installation.service_fails:
        yield failure(f"it fails ({state['Result']})", f"see why with `sudo journalctl -u wifiloc`, then {INSTALL}")
    elif state["UnitFileState"] != "enabled":
        yield note("it does not start at boot", "run `sudo systemctl enable wifiloc`")
    else:
        yield ok("installed, and starts at boot")


def check_daemon(installation: Installation) -> Iterator[Finding]:
    if not isinstance(installation.daemon, tuple):
        served = installation.settings.socket == paths.SERVICE_SOCKET and installation.service is not None
        if not isinstance(installation.daemon, NoDaemon):
            yield failure(str(installation.daemon))
        elif served:
            yield failure("it is stopped", "run `sudo systemctl start wifiloc`")
        else:
            yield note(str(installation.daemon))
        return
    hello, status = installation.daemon
    yield ok(f"answers on {installation.settings.socket}, up {span(status.uptime)}")
    restart = "run `sudo systemctl restart wifiloc`" if installation.service else "restart it"
    if hello.version != __version__:
        yield note(f"it is version {hello.version}, and this command {__version__}", restart)
    if not hello.live:
        yield note(f"it is not hearing real Wi-Fi ({hello.scanner})")
    if not hello.serves(installation.site.folder):
        yield failure(
            f"it serves {hello.site}, but your commands use {installation.site.folder}",
            "see where your site is set with `wifiloc config`",
        )
