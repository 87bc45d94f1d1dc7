"""The daemon's socket: it accepts clients, and is made anew if its file is deleted."""

from __future__ import annotations

import asyncio
import logging
import socket
import sys
from pathlib import Path
from typing import Any

from wifiloc.agent.daemon.clients import Clients, Connection
from wifiloc.agent.daemon.listener import UnixListener

log = logging.getLogger(__name__)

# From 3.13 on, asyncio would unlink the socket's path on closing, even systemd's.
KEEP_PATH: dict[str, Any] = {"cleanup_socket": False} if sys.version_info >= (3, 13) else {}


class Server:
    def __init__(self, path: Path, inherited: socket.socket | None, clients: Clients) -> None:
        self._listener = UnixListener(Path(inherited.getsockname()) if inherited else path, inherited)
        self._clients = clients
        self._accepting: asyncio.Server | None = None

    async def start(self) -> None:
        self._accepting = await asyncio.get_running_loop().create_unix_server(
            lambda: Connection(self._clients), sock=self._listener.socket.dup(), backlog=socket.SOMAXCONN, **KEEP_PATH
        )
        log.info("listening on %s", self._listener.path)

    async def keep_reachable(self) -> None:
        """Connected clients stay. It raises if another daemon has taken the path."""
        if self._listener.reachable:
            return
        path, first_try = self._listener.path, self._accepting is not None
        if first_try:
            log.warning("%s was deleted", path)
        self.close()
        try:
            self._listener = UnixListener(path)
        except OSError as error:  # such as a runtime folder that is gone until the next login
            if first_try:
                log.warning("%s: %s; no client can connect until that is mended", path, error.strerror)
        else:
            await self.start()

    def stop_accepting(self) -> None:
        if self._accepting:
            self._accepting.close()
        self._accepting = None

    def close(self) -> None:
        self.stop_accepting()
        self._listener.close()
