"""Do the outputs that the settings name work?"""

from __future__ import annotations

from collections.abc import Iterator

from wifiloc.agent.doctor.base import Finding, Installation, failure, note, ok


def check_broker(installation: Installation) -> Iterator[Finding]:
    if (settings := installation.settings.mqtt) is None:
        return
    from wifiloc.agent.outputs import login, mqtt

    if login.needs_surveyed_place(settings) and not _in_surveyed_place(installation):
        yield note("not checked: without TLS, the login is sent only while the daemon has a fix")
    else:
        yield ok(mqtt.check_broker(settings, installation.settings.device))


def _in_surveyed_place(installation: Installation) -> bool:
    if not isinstance(installation.daemon, tuple):
        return False
    hello, status = installation.daemon
    return hello.live and status.position is not None and status.position.state == "fix"


def check_running(installation: Installation) -> Iterator[Finding]:
    """The daemon's own report matters too: it has the service's password, and runs in its sandbox."""
    if status := installation.status:
        for name, state in status.outputs.items():
            yield (failure if name in status.failing_outputs else ok)(f"{name}: {state}")
