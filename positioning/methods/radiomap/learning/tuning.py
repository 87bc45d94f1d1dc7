"""The learner's tuned constants. `benchmarks/learning.py --tune` tries them with whole buildings left out."""

from msgspec import Struct


class LearningTuning(Struct, frozen=True, kw_only=True):
    guides: int = 8  # surveyed APs that a new AP is regressed on
    guide_power: float = 2.0  # how strongly the guides that fit best are preferred
    field_sd_db: float = 6.5  # of what the guides leave unexplained...
    field_m: float = 15.0  # ...and how far that is correlated
    room_m: float = 2.0  # two spots of a room without coordinates count as this far apart
    reading_noise_db2: float = 36.0  # of one reading, whose scan was placed by estimate
    least_sd_db: float = 6.3  # of a later reading from the learned level
    chance_ridge: float = 0.5  # the weight, in spots, of the prior that a guide explains none of the chance
    chance_prior: float = 1.5  # and of the prior that they explain all of it
