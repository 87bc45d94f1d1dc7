"""A site's folder: where its files are, and how they are written privately and whole."""

from __future__ import annotations

import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from wifiloc.positioning.errors import WifilocError


class Site:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.survey_path = self.folder / "survey.sqlite"
        self.model_path = self.folder / "model.npz"

    def create(self) -> None:
        if self.folder.exists() and not self.folder.is_dir():
            raise WifilocError(f"{self.folder} is a file, but a site is a folder")
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def subfolder(self, name: str) -> Site:
        """A folder in the site, as private or as shared as the site is."""
        inner = Site(self.folder / name)
        if not inner.folder.is_dir():
            mode = self.folder.stat().st_mode
            inner.folder.mkdir(mode=0o700, exist_ok=True)
            if mode & stat.S_ISGID:
                inner.folder.chmod(0o2770)
        return inner

    def touch(self, path: Path) -> None:
        """Make an empty file if there is none. SQLite would make it readable to all."""
        self.create()
        try:
            os.close(self._open_new(path))
        except FileExistsError:
            return

    @contextmanager
    def replacing(self, path: Path) -> Iterator[BinaryIO]:
        """Write a file so that readers, and a power cut, find the old one or the new one whole."""
        draft = path.with_name(f".{path.name}.new")
        with self.lock("write"):
            draft.unlink(missing_ok=True)  # left by a writer that was killed
            try:
                with os.fdopen(self._open_new(draft), "wb") as file:
                    yield file
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(path)
            except OSError as error:
                raise WifilocError(f"{path} could not be written, and stays as it was: {error.strerror}") from error
            finally:
                draft.unlink(missing_ok=True)

    @contextmanager
    def lock(self, purpose: str) -> Iterator[None]:
        """Wait for other processes that do the same job on this site. The kernel frees a killed one's lock."""
        path = self.folder / f".{purpose}.lock"
        self.touch(path)
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def _open_new(self, path: Path) -> int:
        # Only a set-group-id folder was meant for sharing; elsewhere the group may be everyone's.
        mode = 0o660 if self.folder.stat().st_mode & stat.S_ISGID else 0o600
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_CLOEXEC, mode)
        os.fchmod(descriptor, mode)
        return descriptor
