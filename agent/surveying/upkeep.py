"""What a changed survey means for the site's model."""

from __future__ import annotations

from wifiloc.positioning.errors import NoModel
from wifiloc.positioning.site import Site
from wifiloc.positioning.store import Store
from wifiloc.positioning.summary import read_summary

BORROWED = (
    "The model was trained on another device's survey, so it stays. "
    "Import that survey, or run `wifiloc train` to replace the model with one of these scans alone."
)


def model_is_borrowed(site: Site) -> bool:
    """Whether it knows more scans than this survey ever held. Retraining would then lose what it knows."""
    try:
        trained_on = read_summary(site.model_path).scans
    except NoModel:
        return False
    with Store.open(site) as store:
        return bool(trained_on > store.db.execute("SELECT count(*) FROM scans").fetchone()[0])


def drop_emptied_model(site: Site) -> bool:
    """Remove the model if every scan that it was trained on has been removed, and say whether."""
    with Store.open(site) as store, site.lock("train"):
        if store.db.execute("SELECT 1 FROM scans WHERE NOT (removed OR pending)").fetchone():
            return False
        if not site.model_path.exists() or model_is_borrowed(site):
            return False
        site.model_path.unlink()
    return True
