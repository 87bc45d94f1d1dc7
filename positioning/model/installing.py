"""Making a model from another device this site's own."""

from __future__ import annotations

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from wifiloc.positioning.errors import BadInput, NoModel
from wifiloc.positioning.model.model import Model
from wifiloc.positioning.model.summary import Summary, UnusableModel, read_summary
from wifiloc.positioning.scan import Reading, Scan
from wifiloc.positioning.site.folder import Site

TRIAL_APS = 20  # about what a scan hears
TRIAL_RSSI_DBM = -60.0


class Installed(NamedTuple):
    model: Summary
    replaced: Summary | None


def install_model(site: Site, source: IO[bytes]) -> Installed:
    """Replace the site's model in one step, if the new one loads and locates. Raises BadInput with the bare cause."""
    # A private copy is what gets checked and installed, since the source may still be changing.
    with tempfile.NamedTemporaryFile() as copy:
        shutil.copyfileobj(source, copy)
        copy.flush()
        summary, replaced = _checked(Path(copy.name)), None
        copy.seek(0)
        with site.lock("train"):
            with suppress(NoModel):
                replaced = read_summary(site.model_path)
            with site.replacing(site.model_path) as file:
                shutil.copyfileobj(copy, file)
    return Installed(summary, replaced)


def _checked(path: Path) -> Summary:
    try:
        model = Model.load(path)
    except UnusableModel as error:
        raise BadInput(f"the model {error.fault}; nothing was changed") from None
    model.track().update(Scan(aps=[Reading(bssid, TRIAL_RSSI_DBM) for bssid in model.aps.bssids[:TRIAL_APS]]))
    return model.summary
