"""The learner's tuned constants. `benchmarks/learning.py` chooses them, with whole buildings left out."""

from msgspec import Struct


class LearningTuning(Struct, frozen=True, kw_only=True):
    guides: int = 8  # surveyed APs that a new AP is regressed on
    guide_power: float = 2.0  # how strongly the best-fitting guides are preferred
    ridge: float = 0.6  # the weight, in spots, of the prior that a guide explains nothing
    smoothing_m: float = 5.0  # what the guides leave unexplained is smoothed by exp(−distance / this)...
    smoothing_prior: float = 1.5  # ...and shrunk by this weight, in spots
    room_m: float = 2.0  # two spots of a room without coordinates count as this far apart
    least_sd_db: float = 6.3  # of a reading from the learned level, since the scans were placed by estimate
    growth: float = 1.4  # an AP is fitted again once its readings have grown by this factor
