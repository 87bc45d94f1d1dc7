"""A model that learns: which APs it may learn, whether saved ones are of its building, and their worth to a scan."""

from __future__ import annotations

from copy import copy
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from wifiloc.positioning.dataset.heard import Heard
from wifiloc.positioning.model.channel_plan import ApWorth
from wifiloc.positioning.scan import Scan, bssid_digest
from wifiloc.positioning.site.learned import Learned

if TYPE_CHECKING:
    from wifiloc.positioning.methods.radiomap.method import RadioMap
    from wifiloc.positioning.model.model import Model

LANDMARKS = 16  # of the survey's APs; a model that has under half of them is of another building, or a new survey
MOST_OPTED_OUT = 1024  # digests; the oldest make way


def learning_for(model: Model, learned: Learned) -> Learning | None:
    """None for any method but plain radiomap."""
    from wifiloc.positioning.methods.radiomap.method import RadioMap

    return Learning(model, model.method, learned) if isinstance(model.method, RadioMap) else None


class Learning:
    def __init__(self, surveyed: Model, method: RadioMap, learned: Learned) -> None:
        from wifiloc.positioning.methods.radiomap.learning.learner import Learner

        self._surveyed, self._allowed = surveyed, surveyed.aps.allowed_nomap
        self._opted_out = dict.fromkeys(learned.opted_out)
        self._unwanted = set(surveyed.summary.unwanted)
        self._learner = Learner(method, self._may_learn)
        self.tracker = self._learner.tracker
        if 2 * sum(bssid in surveyed.aps.numbers for bssid in learned.landmarks) >= len(learned.landmarks):
            self._learner.restore(learned)
        self.model = self._model()

    def take(self, scan: Scan, heard: Heard) -> None:
        """The scan that the tracker has just had."""
        renewed, allowed = False, scan.without_opted_out(self._allowed)
        if allowed is not scan:
            for bssid in {ap.bssid for ap in scan.aps} - {ap.bssid for ap in allowed.aps}:
                self._opted_out[bssid_digest(bssid)] = None
                renewed |= self._learner.forget(bssid)
            while len(self._opted_out) > MOST_OPTED_OUT:
                del self._opted_out[next(iter(self._opted_out))]
        if self._learner.take(allowed, heard) or renewed:
            self.model = self._model()

    def saved(self) -> Learned:
        catalogue = self._surveyed.catalogue
        landmarks = [catalogue.bssids[ap] for ap in np.argsort(catalogue.ap_worth.share)[-LANDMARKS:].tolist()]
        return replace(self._learner.saved(), landmarks=landmarks, opted_out=sorted(self._opted_out))

    def _may_learn(self, bssid: str) -> bool:
        """An AP that opts out is known by its digest in the scans that lack its name."""
        if not (self._opted_out or self._unwanted) or (
            bssid in self._allowed and bssid not in self._surveyed.summary.ignored
        ):
            return True
        digest = bssid_digest(bssid)
        return digest not in self._unwanted and digest not in self._opted_out

    def _model(self) -> Model:
        model, method = copy(self._surveyed), self._learner.method
        model.method, model.aps = method, method.aps
        old, added = model.catalogue.ap_worth, [0] * (len(method.aps) - len(self._surveyed.aps))
        worth, total = ApWorth(old.share + added, old.loudest_cell + added), sum(old.share)
        for bssid, record in self._learner.mapped.items():
            number = method.aps.numbers[bssid]
            worth.share[number], worth.loudest_cell[number] = record.share * total, record.loudest_cell
        for bssid in self.tracker.monitor.vanished():
            worth.share[method.aps.numbers[bssid]] = 0
        model.catalogue = replace(model.catalogue, ap_worth=worth)
        return model
