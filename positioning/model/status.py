"""Whether a site's model is behind its survey, and what a change to the survey calls for. It imports no numpy."""

from __future__ import annotations

from contextlib import suppress
from typing import Literal

from wifiloc.positioning.errors import NoModel, NoSurvey
from wifiloc.positioning.model.summary import Summary, read_summary
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.patience import peek_settings
from wifiloc.positioning.site.queries import ever_held, has_scans_to_train_on
from wifiloc.positioning.site.schema import ID_SETTING, REVISION_SETTING
from wifiloc.positioning.site.store import Store

FOREIGN = "it is of another site than the survey here; `wifiloc train` would replace it"
BORROWED = (
    "The model was trained on another device's survey, so it stays. "
    "Import that survey, or run `wifiloc train` to replace the model with one of these scans alone."
)


def is_behind(site: Site) -> bool:
    """Whether there are scans to train on, and no usable model of the survey as it is now."""
    try:
        with Store.open(site) as store:
            if not has_scans_to_train_on(store):
                return False
            summary = read_summary(site.model_path)
            return summary.revision != store.revision or summary.site not in (None, store.id)
    except NoSurvey:
        return False
    except NoModel:
        return True


def has_changed_since(site: Site, summary: Summary) -> bool:
    """Whether the survey here is the model's own, and has changed since. A locked survey has not."""
    found = peek_settings(site.survey_path, ID_SETTING, REVISION_SETTING)
    if found.get(REVISION_SETTING) in (None, str(summary.revision)):
        return False
    return found.get(ID_SETTING) == f'"{summary.site}"' if summary.site else not is_borrowed(site)


def is_foreign(site: Site) -> bool:
    """Whether there are scans here, and the model was trained on another site. A format-1 model does not say."""
    with suppress(NoSurvey, NoModel), Store.open(site) as store:
        return has_scans_to_train_on(store) and read_summary(site.model_path).site not in (None, store.id)
    return False


def is_borrowed(site: Site) -> bool:
    """Whether the model knows cells or scans that this survey never held, which retraining would lose."""
    from wifiloc.positioning.model.model import Model

    try:
        model = Model.load(site.model_path)
    except NoModel:
        return False
    with Store.open(site) as store:
        scans, names = ever_held(store)
    return model.summary.scans > scans or any((cell.place, cell.name) not in names for cell in model.cells)


def after_change(site: Site) -> Literal["train", "borrowed", "removed", "nothing"]:
    """What a changed survey means for the model. One whose scans are all gone is removed here; the caller trains."""
    with Store.open(site) as store, site.lock("train"):
        if is_borrowed(site):
            return "borrowed"
        if has_scans_to_train_on(store):
            return "train" if is_behind(site) else "nothing"
        if not site.model_path.exists():
            return "nothing"
        site.model_path.unlink()
    return "removed"
