"""Rooms without coordinates: which APs tell them apart, and the spots that each is made of.

Every figure here is a mean or a share, never a count, so that a room gains nothing by being surveyed for longer.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse

from wifiloc.positioning.dataset.levels import NOT_HEARD_DBM, Floats, Ints
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.methods.radiomap.ap_statistics import Readings
from wifiloc.positioning.methods.radiomap.tuning import Tuning

AUDIBLE_DBM = -95.0  # where cards stop hearing, so an AP that comes and goes above it varies as little as it seems to
LEAST_RELEVANCE = 0.02  # an AP with less is left out of the map
LEAST_VARIANCE_DB2 = 0.01  # keeps the ratio defined where nothing varies


def relevance(survey: Survey, tuning: Tuning) -> Floats:
    """By AP, from 0 to 1: its variance between rooms against that within them, as in Fisher's criterion."""
    room = np.unique(survey.cell, return_inverse=True)[1]
    if room.max() == 0:
        return np.ones(len(survey.aps))
    loud, own = np.maximum(survey.rssi - AUDIBLE_DBM, 0).astype(np.float64), room[survey.reading_scan]
    share, rooms = 1 / np.bincount(room)[own], room.max() + 1
    means = sparse.csr_array((loud * share, (survey.ap, own)), shape=(len(survey.aps), rooms))
    square = means.power(2).sum(axis=1) / rooms
    between = (square - (means.sum(axis=1) / rooms) ** 2).clip(0)
    within = (np.bincount(survey.ap, loud**2 * share, len(survey.aps)) / rooms - square).clip(0)
    ratio: Floats = between / (between + tuning.noise_ratio * within + LEAST_VARIANCE_DB2)
    ratio = ratio / ratio.max() if between.max() > LEAST_VARIANCE_DB2 else np.ones(len(ratio))
    return ratio * (ratio >= LEAST_RELEVANCE)


def clusters(survey: Survey, weight: Floats, tuning: Tuning) -> Ints:
    """By scan, which of its room's spots it is from; 0 in a cell with coordinates."""
    cluster = np.zeros(len(survey), dtype=np.intp)
    unmapped = np.flatnonzero(np.array([cell.x is None for cell in survey.cells])[survey.cell])
    if len(unmapped):
        loud = np.maximum(survey.rssi - AUDIBLE_DBM, 0) * np.sqrt(weight)[survey.ap]
        scans = sparse.csr_array((loud, survey.ap, survey.starts), shape=(len(survey), len(survey.aps)))
        ordered = unmapped[survey.cell[unmapped].argsort(kind="stable")]
        for rows in np.split(ordered, np.flatnonzero(np.diff(survey.cell[ordered])) + 1):
            own = scans[rows]
            cluster[rows] = _halved(own[:, np.unique(own.indices)].toarray(), min(tuning.room_spots, len(rows)))
    return cluster


def _halved(scans: Floats, parts: int) -> Ints:
    """Split the scans along their principal axis, again and again, into parts of equal size."""
    part = np.zeros(len(scans), dtype=np.intp)
    if parts > 1:
        order = np.linalg.svd(scans - scans.mean(axis=0), full_matrices=False)[0][:, 0].argsort(kind="stable")
        half = parts // 2
        low, high = np.split(order, [len(scans) * half // parts])
        part[low], part[high] = _halved(scans[low], half), half + _halved(scans[high], parts - half)
    return part


def room_planes(readings: Readings, ap: Ints, spot: Ints, pair: Ints, tuning: Tuning) -> tuple[Floats, ...]:
    """The level, variance, chance and own level of these APs at these spots. `pair` is −1 where one was not heard."""
    times, excess = readings.times.astype(np.float64), readings.level - tuning.faint_dbm
    heard, tries = readings.over_room(times, ap, spot), readings.room_tries(ap, spot)
    mean = readings.over_room(times * excess, ap, spot) / np.maximum(heard, 1)
    scatter = readings.over_room(times * (readings.scatter + excess**2), ap, spot) / np.maximum(heard, 1) - mean**2
    room_level, room_rate = tuning.faint_dbm + mean, heard / np.maximum(np.maximum(tries, heard), 1)
    level, rate = np.where(pair >= 0, readings.level[pair], room_level), np.where(pair >= 0, readings.rate[pair], 0)
    rate = np.where(readings.tries(ap, spot) > 0, rate, np.maximum(rate, room_rate))

    def pulled(room: Floats, own: Floats) -> Floats:
        return room + tuning.spot_share * (own - room)

    usual = tuning.reading_sd_db**2
    variance = usual + tuning.scatter_share * room_rate * (scatter - usual)
    variance += (tuning.faint_sd_db**2 - usual) * tuning.rare_rate / (tuning.rare_rate + room_rate)
    chance = np.where(tries + heard > 0, pulled(room_rate, rate), np.nan)
    own = pulled(room_rate * (room_level - NOT_HEARD_DBM), rate * (level - NOT_HEARD_DBM))
    return pulled(room_level, level), variance, chance, own
