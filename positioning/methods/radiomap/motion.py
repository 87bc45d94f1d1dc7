"""Following a point from scan to scan: a Kalman filter for rest, one for walking, and the chance of each.

Points and velocities are complex numbers, x + iy. Variances hold along either axis.
"""

from __future__ import annotations

import math
from typing import NamedTuple

REST_S = 30.0  # how long a device stays put, and how long it keeps moving, on average
WALK_S = 30.0
FIRST_WALKING = 0.5  # the chance that it is moving when first seen
REST_DRIFT_M2_S = 0.1  # the signals at one spot drift, so old scans must fade
WALK_SD_M_S = 0.9  # along each axis; a walk is about 1.3 m/s
TURN_S = 8.0  # how long a walk keeps its direction
JUMP_SDS = 5.0  # a point so far from where both filters expect it starts them afresh
LEAST_CHANCE = 1e-9  # a filter that was ruled out can come back


class _Filter(NamedTuple):
    chance: float
    at: complex
    variance: float
    velocity: complex = 0
    cross: float = 0  # the covariance of the point and the velocity
    speed_variance: float = 0


class Motion:
    """Interacting multiple models."""

    _rest: _Filter
    _walk: _Filter

    def __init__(self, at: complex, variance: float) -> None:
        self._start(at, variance)

    @property
    def walking(self) -> float:
        return self._walk.chance

    @property
    def variance(self) -> float:
        """Of the point, if the device is walking."""
        return self._walk.variance

    def at(self, seconds: float = 0) -> complex:
        """Where the device is likely to be so long after its readings were heard."""
        rest, walk = self._rest, self._walk
        return rest.chance * rest.at + walk.chance * (walk.at + walk.velocity * _lever(seconds))

    def lead(self, seconds: float) -> float:
        """How many of these seconds `at` has moved on by. It hedges, since the device may rest or turn."""
        return self._walk.chance * _lever(seconds)

    def predict(self, seconds: float) -> None:
        rest, walk = self._rest, self._walk
        starts, stops = -rest.chance * math.expm1(-seconds / REST_S), -walk.chance * math.expm1(-seconds / WALK_S)
        stays, walks_on = max(rest.chance - starts, LEAST_CHANCE), max(walk.chance - stops, LEAST_CHANCE)
        at, variance = _mixed(rest, walk, stops / (stays + stops))
        self._rest = _Filter(stays + stops, at, variance + REST_DRIFT_M2_S * seconds)

        # The velocity is an Ornstein-Uhlenbeck process, so a long step is as sound as a short one.
        old, power = walks_on / (walks_on + starts), WALK_SD_M_S**2
        at, variance = _mixed(rest, walk, old)
        velocity, cross, speed = old * walk.velocity, old * walk.cross, old * walk.speed_variance + (1 - old) * power
        keep, lever = math.exp(-seconds / TURN_S), _lever(seconds)
        wander = power * TURN_S * (2 * seconds - TURN_S * (3 - 4 * keep + keep**2))
        self._walk = _Filter(
            walks_on + starts,
            at + lever * velocity,
            variance + 2 * lever * cross + lever**2 * speed + wander,
            keep * velocity,
            keep * (cross + lever * speed) + power * TURN_S * (1 - keep) ** 2,
            keep**2 * speed + power * (1 - keep**2),
        )

    def correct(self, at: complex, variance: float) -> None:
        """Take in one scan's point, with the variance of the error that is its own."""
        filters = self._rest, self._walk
        if all(abs(at - one.at) ** 2 > JUMP_SDS**2 * (one.variance + variance) for one in filters):
            self._start(at, variance)
            return
        rest, walk = (_corrected(one, at, variance) for one in filters)
        total = rest.chance + walk.chance
        self._rest, self._walk = _Filter(rest.chance / total, *rest[1:]), _Filter(walk.chance / total, *walk[1:])

    def _start(self, at: complex, variance: float) -> None:
        self._rest = _Filter(1 - FIRST_WALKING, at, variance)
        self._walk = _Filter(FIRST_WALKING, at, variance, speed_variance=WALK_SD_M_S**2)


def _lever(seconds: float) -> float:
    """The seconds for which the present velocity counts."""
    return -TURN_S * math.expm1(-seconds / TURN_S)


def _mixed(one: _Filter, other: _Filter, share: float) -> tuple[complex, float]:
    """The mean and variance of a mixture with this share of `other`."""
    apart = other.at - one.at
    between = share * (1 - share) * abs(apart) ** 2 / 2
    return one.at + share * apart, one.variance + share * (other.variance - one.variance) + between


def _corrected(old: _Filter, at: complex, variance: float) -> _Filter:
    total, surprise = old.variance + variance, at - old.at
    return _Filter(
        old.chance * math.exp(-(abs(surprise) ** 2) / (2 * total)) / total,
        old.at + old.variance / total * surprise,
        old.variance * variance / total,
        old.velocity + old.cross / total * surprise,
        old.cross * variance / total,
        old.speed_variance - old.cross**2 / total,
    )
