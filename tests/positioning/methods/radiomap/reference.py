"""radiomap's score and weights, slowly and obviously, from the equations in the package's docstring."""

import math

from wifiloc.positioning.methods.radiomap.table import CHANCE, DEVIATION, LEVEL, OWN, STEPS


def mapped(arrays, tuning, ap, spot):
    """The AP's level, variance, chance and own level at the spot."""
    tile, place_in_tile = divmod(spot, arrays["table"].shape[2])
    for entry in range(arrays["starts"][ap], arrays["starts"][ap + 1]):
        if arrays["tile"][entry] == tile:
            saved = [float(arrays["table"][plane, entry, place_in_tile] / STEPS[plane]) for plane in range(4)]
            return saved[LEVEL], saved[DEVIATION] ** 2, saved[CHANCE], saved[OWN]
    return round(tuning.faint_dbm * 2) / 2, (round(tuning.faint_sd_db * 8) / 8) ** 2, 0.0, 0.0


def score(arrays, tuning, heard, scanned, spot):
    """`heard` is dBm by AP number, and `scanned` the numbers of the APs that could have been heard."""
    w = arrays["weight"].tolist()
    mu, variance, p, own = (
        dict(zip(scanned, values, strict=True))
        for values in zip(*(mapped(arrays, tuning, ap, spot) for ap in scanned), strict=True)
    )
    n = sum(w[ap] for ap in heard)
    gain = sum(w[ap] * (r - mu[ap]) / variance[ap] for ap, r in heard.items())
    gain /= sum(w[ap] / variance[ap] for ap in heard) + 1 / tuning.gain_sd_db**2

    likelihood = 0.0
    for ap in scanned:
        if ap in heard:
            error = heard[ap] - mu[ap] - gain
            if error < 0:
                error *= tuning.fade_share
            likelihood -= w[ap] * tuning.level_weight * math.log(1 + error**2 / tuning.tail_variances / variance[ap])
            likelihood += w[ap] * tuning.hit_weight * math.log(min(max(p[ap], 0.02), 0.98))
            likelihood -= w[ap] * tuning.variance_weight * math.log(variance[ap])
        else:
            likelihood += w[ap] * tuning.miss_weight * math.log(1 - min(p[ap], 0.98))

    loud = {ap: max(r + 100, 1) for ap, r in heard.items()}
    overlap = 2 * sum(w[ap] * min(own[ap], loud[ap]) for ap in heard)
    overlap /= sum(w[ap] * own[ap] for ap in scanned) + sum(w[ap] * loud[ap] for ap in heard)
    whole = likelihood / math.sqrt(n) - tuning.overlap_weight * math.log((1.1 - overlap) / 2)
    return n / (n + tuning.few_aps) * whole


def weights(arrays, tuning, heard, scanned, spots):
    """Of these spots, against the likeliest."""
    real = [spot for spot, spacing in enumerate(arrays["spacing"]) if spacing]
    logs = []
    for spot in spots:
        shared = sum(arrays["cell"][real] == arrays["cell"][spot]) if math.isnan(arrays["xy"][spot, 0]) else 1
        prior = tuning.area_weight * math.log(arrays["spacing"][spot]) - math.log(shared) if spot in real else -math.inf
        logs.append(score(arrays, tuning, heard, scanned, spot) + prior)
    return [math.exp(value - max(logs)) for value in logs]
