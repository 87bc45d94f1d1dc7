"""What checks look at, and what they report."""

from __future__ import annotations

import os
from functools import cached_property
from typing import Literal

from msgspec import Struct

from wifiloc.agent import paths
from wifiloc.agent.client.blocking import Client
from wifiloc.agent.protocol import Hello, Status
from wifiloc.agent.service import system
from wifiloc.agent.settings import Settings
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.site.folder import Site


class Finding(Struct, omit_defaults=True):
    verdict: Literal["ok", "note", "FAIL"]  # a note is something that works, but could work better
    text: str
    fix: str | None = None
    subject: str = ""


def ok(text: str) -> Finding:
    return Finding("ok", text)


def note(text: str, fix: str | None = None) -> Finding:
    return Finding("note", text, fix)


def failure(text: str, fix: str | None = None) -> Finding:
    return Finding("FAIL", text, fix)


class Installation:
    """The settings, site, service and daemon under examination. Each is looked up once."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.site = Site(settings.site)

    @property
    def site_is_open(self) -> bool:
        """If not, the check of permissions says why."""
        return os.access(self.site.folder, os.X_OK) or not os.access(self.site.folder, os.F_OK)

    @cached_property
    def service(self) -> dict[str, str] | None:
        """systemd's view of the service, if that is installed."""
        return system.unit_state(system.SERVICE) if paths.service_installed() else None

    @property
    def service_fails(self) -> bool:
        return self.service is not None and self.service["Result"] != "success"

    @cached_property
    def daemon(self) -> tuple[Hello, Status] | WifilocError:
        if self.settings.socket == paths.SERVICE_SOCKET and self.service_fails:
            # systemd holds the socket open, so a client would wait a minute for a greeting.
            return WifilocError("it is not running")
        try:
            with Client(self.settings.socket) as client:
                return client.hello, client.status()
        except WifilocError as error:
            return error

    @property
    def status(self) -> Status | None:
        """None if no daemon answers."""
        return None if isinstance(self.daemon, WifilocError) else self.daemon[1]
