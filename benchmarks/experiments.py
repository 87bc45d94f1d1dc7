"""radiomap's loss on each building under another tuning, for tune.py and ablate.py."""

from collections import Counter, defaultdict
from statistics import fmean

import numpy as np
from cases import MAPPED, ROOMS, answers, cases, mapped_figures, room_figures

from wifiloc.positioning.methods.radiomap import RadioMap
from wifiloc.positioning.methods.radiomap.mapping import fit_map
from wifiloc.positioning.methods.radiomap.travellers import travellers
from wifiloc.positioning.methods.radiomap.tuning import Tuning
from wifiloc.positioning.model.model import Model
from wifiloc.positioning.model.training import fit_model

KINDS = {"mapped": MAPPED, "rooms": ROOMS}
MAP_FIELDS = Tuning.__struct_fields__[: Tuning.__struct_fields__.index("level_weight")]
TEST_POSITIONS = 400  # of a case that is not tracked; more cost time and change no choice
LOSS_PER_FLAP = 0.002  # five more flaps in 1,000 scans are as bad as 1% more error
LEAST_LOSS = 0.05  # so that a case which is all but perfect cannot decide


class Experiments:
    def __init__(self, found, kind):
        self.kind = kind
        # A case with a hotspot repeats another, once the hotspot is ignored.
        self.cases = [thinned(case) for case in found if case.kind in KINDS[kind] and "hotspot" not in case.name]
        self.buildings = Counter(case.building for case in self.cases)  # each counts by its number of cases
        self.shipped = getattr(RadioMap.tunings, kind)
        self._trained = {id(case.survey): fit_model(case.survey).model for case in self.cases}

    @staticmethod
    def of(folders, kind):
        return Experiments(cases(folders, KINDS[kind], cut=True), kind)

    def losses(self, tuning, buildings=None):
        """By building, the mean logarithm of its cases' losses."""
        by_building = defaultdict(list)
        for case, model in self.models(tuning, buildings):
            by_building[case.building].append(loss(model, case))
        return {building: fmean(values) for building, values in by_building.items()}

    def models(self, tuning, buildings=None):
        """A place's calibration stays as the shipped tuning made it, which spares five more fits."""
        shipped, fitted = RadioMap.tunings, {}
        remap = any(getattr(tuning, field) != getattr(self.shipped, field) for field in MAP_FIELDS)
        for case in self.cases:
            if buildings is None or case.building in buildings:
                trained, survey = self._trained[id(case.survey)], case.survey
                if remap and id(survey) not in fitted:
                    fitted[id(survey)] = fit_map(survey, travellers(survey), tuning)
                arrays = {f"0.{name}": array for name, array in fitted.get(id(survey), {}).items()}
                RadioMap.tunings = shipped._replace(**{self.kind: tuning})
                model = Model(trained.summary, trained.catalogue, {**trained.method.arrays, **arrays})
                RadioMap.tunings = shipped
                yield case, model


def thinned(case):
    if case.kind not in ("spot", "room"):
        return case
    step = -(-len(case.test) // (case.k * TEST_POSITIONS))
    keep = [number for number in range(len(case.test)) if number // case.k % step == 0]
    return case._replace(test=[case.test[number] for number in keep], stays=range(len(keep)))


def loss(model, case):
    """With coordinates, the mean error. For rooms, Brier's score of the answer and its confidence, and the flaps."""
    pairs = answers(model, case)
    if case.kind in MAPPED:
        return np.log(mapped_figures(model, pairs)["error"])
    figures = room_figures(case, pairs)
    return np.log(1 - figures["right"] + figures["brier"] + LEAST_LOSS) + LOSS_PER_FLAP * figures["flaps"]
