"""Erasing from a whole site: the model holds what the survey held."""

from __future__ import annotations

from wifiloc.positioning.errors import NoModel
from wifiloc.positioning.model.model import Model
from wifiloc.positioning.model.status import is_borrowed
from wifiloc.positioning.site.erase import Erasure, erase
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.store import Store


def erase_from_site(site: Site, store: Store, erasure: Erasure) -> bool:
    """Returns whether the model was deleted. It goes first, so that a crash cannot leave it as the only copy."""
    with site.lock("train"):
        if tainted := site.model_path.exists() and _model_holds(site, store, erasure):
            site.model_path.unlink()
        erase(store, erasure)
    return tainted


def _model_holds(site: Site, store: Store, erasure: Erasure) -> bool:
    try:
        model = Model.load(site.model_path)
    except NoModel:
        return True  # a damaged file may hold it too
    names = {(cell.place, cell.name) for cell in erasure.cells.values()}
    if any((cell.place, cell.name) in names for cell in model.cells) or erasure.place in model.summary.anchors:
        return True
    return model.summary.revision != store.revision and not is_borrowed(site)
