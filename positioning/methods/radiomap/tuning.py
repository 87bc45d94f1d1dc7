"""radiomap's tuned constants. `benchmarks/tune.py` chooses them, and `benchmarks/ablate.py` switches each part off.

The package's docstring has the equations that they stand in. An experiment replaces `RadioMap.tunings`.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from wifiloc.positioning.dataset.levels import Floats


class Tuning(Struct, frozen=True, kw_only=True):
    # The map of any spot.
    reading_sd_db: float = 6.3  # how far a later reading is from a well-known level
    faint_dbm: float = -103.0  # an AP's level where the survey never heard it...
    faint_sd_db: float = 15.0  # ...and how little that says
    scan_gain_share: float = 0.6  # of what a survey scan is louder than its surroundings; the rest is the spot's own
    twin_power: float = 3.0  # of two APs' correlation: 0.9 makes them 0.73 twins, and the usual 0.4 only 0.06

    # Spots with coordinates. Each AP's level is a Gaussian process.
    kernel_m: float = 26.0
    kernel_power: float = 1.2  # 1 is as rough as a random walk, and 2 too smooth for walls
    spot_noise: float = 0.045  # of its variance: fading that stays with a spot however long it is surveyed
    chance_spacings: float = 0.7  # the chance of being heard is smoothed over this share of the spots' spacing

    # Rooms without coordinates.
    room_spots: int = 6  # a room's scans are clustered into at most so many spots
    spot_share: float = 0.523  # how far a spot lies from its room's mean towards its own scans
    scatter_share: float = 0.21  # of the variance that is the room's own, for an AP that it always hears
    rare_rate: float = 0.025  # an AP heard in this share of a room's scans has half the faint variance
    noise_ratio: float = 0.586  # an AP counts half if its variance between rooms is this share of that within them

    # The score.
    level_weight: float = 13.0
    tail_variances: float = 3.2  # beyond so many variances an error's cost flattens, so one moved AP cannot decide
    fade_share: float = 0.55  # of a shortfall that counts: a body or a door takes decibels away, and nothing adds them
    gain_sd_db: float = 4.2  # how far cards differ on the same signal
    variance_weight: float = 2.8
    hit_weight: float = 0.0
    miss_weight: float = 0.6
    overlap_weight: float = 6.5
    few_aps: float = 0.0  # the score counts half with so few APs
    repeat_power: float = 0.3  # scans at one spot share most of their error, so k of them count as k to this power
    area_weight: float = 1.4  # of log spacing: a spot among few stands for more ground than one among many

    # The point and its covariance.
    slope_sd_db: float = 8.0  # how far a reading is from the plane through the likely spots' levels
    own_share: float = 0.3  # of those levels that is the spot's own mean; the rest is the smoothed map
    least_spread_m: float = 1.5  # even a sure match is off by a step or two
    spacing_share: float = 0.3  # and by more where the spots are far apart
    misfit_power: float = 0.5  # of the variance's growth with the levels' cost
    lone_ap_variance: float = 16.0  # the variance grows by this over 1 + APs²: a scan that short may have lost most
    held_out_radius: float = 1.7  # over the spread: what held-out cells ask for where the default radius is right
    radius_pull: float = 0.88  # the power of what they ask for
    spacing_power: float = -0.11  # a held-out cell of a sparse survey leaves a wider gap than users meet

    # The outlier score. Either of the first two alone makes a scan `unknown`.
    outlier_cost: float = 0.29  # of the levels, per AP
    outlier_shortfall: float = 0.53  # of the overlap, under the place's usual one
    outlier_luck: float = 0.85  # widens both by this over √APs: a few readings can all be off by chance

    certainty: float = 1.0  # the inverse temperature of the confidence
    unsurveyed_share: float = 0.45  # of a place's share of wrong rooms, which no answer there can be sure of

    # The room filter.
    move_db: float = 5.2  # a change of the levels at which a move is as likely as not, on a card that has no noise
    move_turnover: float = 0.14  # the same for the share of APs that came or went
    move_log_odds: float = 1.5  # the most by which earlier scans count against a room after a move...
    rest_log_odds: float = 8.0  # ...and so much more at rest
    switch_log_odds: float = 1.2  # the lead that another room needs, for each scan of the stay


class Tunings(NamedTuple):
    mapped: Tuning = Tuning()
    # A room's few scans say more by which APs they heard, and less by their exact levels.
    rooms: Tuning = replace(
        Tuning(),
        reading_sd_db=3.85,
        faint_dbm=-89.0,
        faint_sd_db=8.0,
        scan_gain_share=0.0,
        twin_power=1.7,
        level_weight=46.0,
        tail_variances=16.0,
        fade_share=1.0,
        gain_sd_db=2.6,
        hit_weight=1.4,
        miss_weight=1.75,
        overlap_weight=6.0,
        few_aps=2.2,
        repeat_power=0.19,
        outlier_cost=0.5,
        outlier_shortfall=0.36,
        certainty=0.667,
        move_db=4.77,
        move_turnover=0.114,
        move_log_odds=1.22,
    )

    def of(self, xy: Floats) -> Tuning:
        """For a place with these coordinates. One cell that has any makes it a mapped place."""
        return self.rooms if np.isnan(xy).all() else self.mapped
