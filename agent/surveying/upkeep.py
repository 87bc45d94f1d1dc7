"""What a changed survey means for the site's model."""

from __future__ import annotations

from wifiloc.positioning.errors import NoModel
from wifiloc.positioning.model.model import Model
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.queries import ever_held, has_scans_to_train_on
from wifiloc.positioning.site.store import Store

BORROWED = (
    "The model was trained on another device's survey, so it stays. "
    "Import that survey, or run `wifiloc train` to replace the model with one of these scans alone."
)


def model_is_borrowed(site: Site) -> bool:
    """Whether it knows cells or scans that this survey never held. Retraining would then lose what it knows."""
    try:
        model = Model.load(site.model_path)
    except NoModel:
        return False
    with Store.open(site) as store:
        scans, names = ever_held(store)
    return model.summary.scans > scans or any((cell.place, cell.name) not in names for cell in model.cells)


def drop_emptied_model(site: Site) -> bool:
    """Remove the model if every scan that it was trained on has been removed, and say whether."""
    with Store.open(site) as store, site.lock("train"):
        if has_scans_to_train_on(store):
            return False
        if not site.model_path.exists() or model_is_borrowed(site):
            return False
        site.model_path.unlink()
    return True
