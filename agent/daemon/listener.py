"""Claiming a Unix socket's path."""

from __future__ import annotations

import fcntl
import os
import socket
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wifiloc.positioning.errors import WifilocError

MAX_PATH_BYTES = 107  # sockaddr_un.sun_path


@contextmanager
def listening_socket(path: Path) -> Iterator[socket.socket]:
    """Replaces a leftover socket, but no live one and no other file. Open to its owner, or a shared folder's group."""
    if len(bytes(path)) > MAX_PATH_BYTES:
        raise WifilocError(f"{path}: a socket's path can have at most {MAX_PATH_BYTES} bytes; choose another")
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    _refuse_if_taken(path)
    lock_path = path.with_name(f"{path.name}.lock")
    with os.fdopen(os.open(lock_path, os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise WifilocError(f"a daemon is already running on {path}") from None
        path.unlink(missing_ok=True)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(path))
            try:
                # Nobody can connect before `listen`.
                path.chmod(0o660 if path.parent.stat().st_mode & stat.S_ISGID else 0o600)
                listener.listen(socket.SOMAXCONN)
                yield listener
            finally:
                path.unlink(missing_ok=True)


def _refuse_if_taken(path: Path) -> None:
    """The lock alone would miss a socket that systemd, or another program, holds."""
    if not path.exists():
        return
    if not path.is_socket():
        raise WifilocError(f"{path} exists and is not a socket; choose another path")
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        try:
            probe.connect(str(path))
        except ConnectionRefusedError:
            return
        except BlockingIOError:
            pass  # its queue is full, so it lives
    raise WifilocError(f"a daemon is already running on {path}")
