"""Locating a table of scans in batches, by the same formulas as one scan."""

from __future__ import annotations

import numpy as np

from wifiloc.positioning.methods.predictions import Predictions
from wifiloc.positioning.methods.radiomap.estimate import MOST_CONFIDENCE, Place
from wifiloc.positioning.methods.radiomap.score import Singles

BATCH_VALUES = 1 << 17  # scans × APs × spots; a batch's planes then stay in the processor's cache


def predict(place: Place, levels: Singles) -> Predictions:
    found = Predictions.unknown(len(levels))
    heard = np.isfinite(levels) & (place.map.weight > 0)
    counts = heard.sum(axis=1)
    for count in np.unique(counts[counts > 0]).tolist():
        alike = np.flatnonzero(counts == count)
        for rows in np.array_split(alike, min(-(-len(alike) * count * len(place.cell) // BATCH_VALUES), len(alike))):
            ap = heard[rows].nonzero()[1].reshape(len(rows), count)
            match = place.map.match_each(ap, levels[rows[:, None], ap])
            weights, best = place.weigh(match)
            point = place.ground.point(match, weights, best)
            found.cell[rows], _, confidence = place.estimate(None, weights, point)
            found.fix[rows] = place.outlier_score(match, best) <= 1
            found.confidence[rows] = np.minimum(confidence * place.trust, MOST_CONFIDENCE)
            if point:
                found.radius[rows], covariance = place.uncertainty(point)
                found.xy[rows], found.covariance[rows] = np.transpose([point.x, point.y]), np.transpose(covariance)
    for figure in (found.radius, found.covariance, found.confidence):
        figure[~found.fix] = np.nan
    return found
