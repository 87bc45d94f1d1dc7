"""`wifiloc doctor`. A check is a function that yields findings; add one to CHECKS."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from wifiloc.agent.doctor import outputs, permissions, radio, service, site
from wifiloc.agent.doctor.base import Finding, Installation, failure
from wifiloc.agent.settings import Settings
from wifiloc.positioning.errors import WifilocError

CHECKS: tuple[tuple[str, Callable[[Installation], Iterator[Finding]]], ...] = (
    ("radio", radio.check),
    ("permissions", permissions.check_group),
    ("permissions", permissions.check_files),
    ("service", service.check_units),
    ("daemon", service.check_daemon),
    ("survey", site.check_survey),
    ("model", site.check_model),
    ("mqtt", outputs.check_broker),
    ("outputs", outputs.check_running),
)


def examine(settings: Settings) -> list[Finding]:
    """A check that cannot be made is a finding too, and the others go on."""
    installation, findings = Installation(settings), []
    for subject, check in CHECKS:
        try:
            found = list(check(installation))
        except (WifilocError, OSError) as error:
            found = [failure(str(error))]
        for finding in found:
            finding.subject = subject
        findings += found
    return findings
