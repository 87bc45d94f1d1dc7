"""Carrying the weights of a place's spots from scan to scan: the device rests, walks on, or turns up anywhere."""

from __future__ import annotations

import math

import numpy as np

from wifiloc.positioning.levels import Floats, Ints
from wifiloc.positioning.methods.radiomap.place import Place

REST_S = 60.0  # how long a device stays put, and how long it keeps moving, on average
WALK_S = 30.0
FIRST_WALKING = 0.5  # the chance that it is moving when first seen
JUMP_CHANCE = 0.01  # in each scan: the track may be wrong, or the device may have taken the stairs
REST_MEMORY = 0.75  # the power of the last weights: scans at rest share their error, so old evidence must fade
WALK_SD_M_S = 0.9  # along each axis; a walk is about 1.3 m/s
TURN_S = 12.0  # how long a walk keeps its direction
LEAST_SD_M = 1.0  # no scan places a device better
EVIDENCE = 1.0


class Motion:
    def __init__(self, place: Place, spots: Ints, weights: Floats) -> None:
        self._place = place
        self.spots, self.weights = spots, weights / weights.sum()
        self._walking = FIRST_WALKING
        self._velocity = np.zeros(2)
        self._centre, variance = self._moments(spots, self.weights)
        # A Kalman filter's covariance along either axis: of the position, between it and the velocity, of the velocity.
        self._covariance = variance, 0.0, WALK_SD_M_S**2
        self._last = np.zeros(len(place.cell))

    def update(self, spots: Ints, weights: Floats, seconds: float) -> None:
        """Take in a scan's own weights."""
        place = self._place
        ground = np.exp(place.prior.take(spots))
        likelihood = (weights / np.maximum(ground, 1e-30)) ** EVIDENCE
        anywhere = ground / ground.sum()

        self._last[self.spots] = self.weights**REST_MEMORY
        resting = self._last.take(spots) / self._last.take(self.spots).sum()
        self._last[self.spots] = 0

        centre, velocity, (variance, cross, speed_variance) = self._predicted(seconds)
        offsets = place.xy.take(spots, axis=0) - centre
        zones = np.bincount(place.zone.take(self.spots), self.weights, place.zones).take(place.zone.take(spots))
        near = np.nan_to_num(np.exp((offsets * offsets).sum(axis=1) / (-2 * variance))) * ground * zones
        walking = near / total if (total := near.sum()) > 1e-9 else anywhere

        chance = self._walking * math.exp(-seconds / WALK_S) - (1 - self._walking) * math.expm1(-seconds / REST_S)
        rested, walked = (1 - chance) * resting * likelihood, chance * walking * likelihood
        jumped = JUMP_CHANCE * anywhere * likelihood
        combined = rested + walked + jumped
        total = combined.sum()
        self.spots, self.weights = spots, combined / total
        went_on, lost = walked.sum() / total, jumped.sum() / total
        self._walking = min(went_on + FIRST_WALKING * lost, 1.0)

        self._centre, found = self._moments(spots, self.weights)
        if went_on > 1e-6 and np.isfinite(centre[0]) and np.isfinite((end := self._moments(spots, walked)[0])[0]):
            # The scan corrects the velocity as far as the position's error is tied to the velocity's.
            tie, shrink = cross / variance, min(found / variance, 1)
            kept = went_on / (went_on + (1 - went_on) * FIRST_WALKING)
            self._velocity = kept * (velocity + tie * (end - centre))
            speed_variance -= tie * cross * (1 - shrink)
            self._covariance = found, kept * cross * shrink, kept * speed_variance + (1 - kept) * WALK_SD_M_S**2
        else:
            self._velocity, self._covariance = np.zeros(2), (found, 0.0, WALK_SD_M_S**2)

    def drift(self, seconds: float) -> Floats:
        """How far the device is likely to have gone in so long."""
        return self._velocity * (self._walking * TURN_S * -math.expm1(-seconds / TURN_S))

    def _predicted(self, seconds: float) -> tuple[Floats, Floats, tuple[float, float, float]]:
        """The velocity is an Ornstein-Uhlenbeck process, so a long step is as sound as a short one."""
        variance, cross, speed_variance = self._covariance
        keep = math.exp(-seconds / TURN_S)
        lever, power = TURN_S * (1 - keep), WALK_SD_M_S**2
        wander = power * TURN_S * (2 * seconds - TURN_S * (3 - 4 * keep + keep**2))
        covariance = (
            variance + 2 * lever * cross + lever**2 * speed_variance + wander,
            keep * (cross + lever * speed_variance) + power * TURN_S * (1 - keep) ** 2,
            keep**2 * speed_variance + power * (1 - keep**2),
        )
        return self._centre + lever * self._velocity, keep * self._velocity, covariance

    def _moments(self, spots: Ints, weights: Floats) -> tuple[Floats, float]:
        """The mean of the spots with coordinates, or NaN, and their variance along one axis."""
        x, y, variance = self._place.mean(spots, weights)
        return np.array([x, y]), variance / 2 + LEAST_SD_M**2
