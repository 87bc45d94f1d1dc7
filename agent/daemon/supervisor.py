"""What systemd is told, and what it hands over. Without systemd, all of it does nothing."""

from __future__ import annotations

import logging
import os
import socket
from contextlib import suppress

from wifiloc.positioning.errors import WifilocError

log = logging.getLogger(__name__)


class Supervisor:
    def __init__(self) -> None:
        self._systemd = None
        self._state = self._status = ""
        if "NOTIFY_SOCKET" in os.environ or os.environ.get("LISTEN_PID") == str(os.getpid()):
            try:
                from systemd import daemon
            except ImportError:
                raise WifilocError("running under systemd needs systemd-python: install the `systemd` extra") from None
            self._systemd = daemon
        numbers = self._systemd.listen_fds() if self._systemd else []
        passed = [socket.socket(fileno=number) for number in numbers]
        listening = [one for one in passed if one.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN)]
        self.inherited_socket = listening[0] if listening else None
        self.kept = {one for one in passed if one not in listening}  # the connections given to `keep`, in any run
        self._has_journal = self._systemd is not None and "JOURNAL_STREAM" in os.environ

    def log_handler(self) -> logging.Handler:
        if self._has_journal:
            from systemd.journal import JournalHandler

            handler: logging.Handler = JournalHandler(SYSLOG_IDENTIFIER="wifiloc")
            return handler
        return logging.StreamHandler()

    def keep(self, connection: socket.socket) -> None:
        """Have systemd hold a connection open through restarts, until either end shuts it down."""
        self.kept.add(connection)
        if self._systemd:
            self._systemd.notify("FDSTORE=1", fds=[connection.fileno()])

    def drop(self, connection: socket.socket) -> None:
        self.kept.discard(connection)
        with connection, suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)

    def ready(self) -> None:
        self._notify("READY=1")

    def alive(self) -> None:
        """The scan loop calls this at least once a minute."""
        self._notify("WATCHDOG=1")

    def status(self, state: str, reason: str | None = None) -> None:
        """Each new state is also a journal entry."""
        text = f"{state}: {' '.join(reason.split())}" if reason else state
        if text != self._status:
            self._notify(f"STATUS={text}")
        if state != self._state and self._has_journal:
            log.info("state: %s", state, extra={"WIFILOC_STATE": state})
        self._state, self._status = state, text

    def stopping(self) -> None:
        self._notify("STOPPING=1")

    def _notify(self, state: str) -> None:
        if self._systemd:
            self._systemd.notify(state)
