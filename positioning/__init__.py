"""From scans to positions. Nothing here touches a radio, a socket or the terminal."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.position import Position
from wifiloc.positioning.scan import Reading, Scan

if TYPE_CHECKING:
    from wifiloc.positioning.model.model import Model

__all__ = ["Position", "Reading", "Scan", "WifilocError", "load_model"]


def load_model(path: str | os.PathLike[str]) -> Model:
    """Open the trained model of a site folder, with what its daemon has learned, or a model file copied from one."""
    from wifiloc.positioning.model.model import Model
    from wifiloc.positioning.site.folder import Site
    from wifiloc.positioning.site.learned import read_learned

    where = Path(os.path.expanduser(path))  # noqa: PTH111 - Path.expanduser raises for an unknown user
    if where.is_file() or where.suffix == ".npz":
        return Model.load(where)
    return Model.load(Site(where).model_path).with_learned(read_learned(Site(where)))
