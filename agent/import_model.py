"""`import` of a trained model, and what came of it, in words."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import IO

from wifiloc.agent.text import count
from wifiloc.positioning.site.folder import Site
from wifiloc.scanners.formats import ScanFile
from wifiloc.scanners.formats.source import blaming, starts_as_model

HEAD_BYTES = 64  # a zip's first header, with the member's name


def holds_model(file: ScanFile) -> bool:
    if not (file.fetch() or file.path.is_file()):
        return False
    with blaming(file.path), _opened(file) as content:
        return starts_as_model(os.pread(content.fileno(), HEAD_BYTES, 0))


def import_model(site: Site, file: ScanFile) -> Iterator[str]:
    from wifiloc.positioning.model.installing import install_model
    from wifiloc.positioning.model.status import FOREIGN, is_foreign

    with blaming(file.path), _opened(file) as content:
        content.seek(0)
        model, replaced = install_model(site, content)
    yield f"Installed model {model.id}: {model.method}, {count(model.cells, 'cell')}, {count(model.aps, 'AP')}."
    if is_foreign(site):
        yield f"Note that {FOREIGN}."
    elif replaced and replaced.site and model.site not in (None, replaced.site):
        yield f"Note that it is of another site than {replaced.id}, which it replaced."
    elif replaced and model.trained < replaced.trained:
        yield f"Note that it is older than {replaced.id}, which it replaced."


def _opened(file: ScanFile) -> AbstractContextManager[IO[bytes]]:
    return nullcontext(piped) if (piped := file.fetch()) else file.path.open("rb")
