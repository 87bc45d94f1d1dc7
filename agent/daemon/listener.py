"""A Unix socket that listens at a path, and notices when the path is deleted."""

from __future__ import annotations

import fcntl
import os
import socket
import stat
from contextlib import ExitStack
from pathlib import Path

from wifiloc.positioning.errors import WifilocError

MAX_PATH_BYTES = 107  # sockaddr_un.sun_path


class UnixListener:
    """Replaces a leftover socket, but no live one and no other file. Open to its owner, or a shared folder's group."""

    def __init__(self, path: Path, inherited: socket.socket | None = None) -> None:
        """An `inherited` socket is systemd's, and so is its path."""
        self.path = path
        with ExitStack() as stack:
            self.socket = stack.enter_context(inherited or socket.socket(socket.AF_UNIX))
            if inherited:
                self._file = _file_id(path) if _is_live(path) else None
            else:
                self._bind(stack)
            self.socket.setblocking(False)
            self._cleanup = stack.pop_all()

    @property
    def reachable(self) -> bool:
        return self._file is not None and self._file == _file_id(self.path)

    def close(self) -> None:
        self._cleanup.close()
        self._file = None

    def _bind(self, stack: ExitStack) -> None:
        path = self.path
        if len(bytes(path)) > MAX_PATH_BYTES:
            raise WifilocError(f"{path}: a socket's path can have at most {MAX_PATH_BYTES} bytes; choose another")
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if path.exists() and not path.is_socket():
            raise WifilocError(f"{path} exists and is not a socket; choose another path")
        taken = WifilocError(f"a daemon is already running on {path}")
        if _is_live(path):  # the lock alone would miss a socket that systemd, or another program, holds
            raise taken
        lock = os.open(path.with_name(f"{path.name}.lock"), os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        stack.callback(os.close, lock)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise taken from None
        path.unlink(missing_ok=True)
        self.socket.bind(str(path))
        self._file = _file_id(path)
        stack.callback(self._unlink)
        # Nobody can connect before `listen`.
        path.chmod(0o660 if path.parent.stat().st_mode & stat.S_ISGID else 0o600)
        self.socket.listen(socket.SOMAXCONN)

    def _unlink(self) -> None:
        if self.reachable:  # otherwise the path may be another daemon's by now
            self.path.unlink(missing_ok=True)


def _file_id(path: Path) -> tuple[int, int] | None:
    try:
        file = path.stat()
    except OSError:
        return None
    return file.st_dev, file.st_ino


def _is_live(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        try:
            probe.connect(str(path))
        except (FileNotFoundError, ConnectionRefusedError):
            return False
        except BlockingIOError:
            pass  # its queue is full, so it lives
    return True
