"""The default method: a map of each AP's level and chance of being heard, at every surveyed spot.

Names in lower case are fields of `tuning.Tuning`. tests/positioning/methods/radiomap/reference.py has steps 2 and 3
as plain loops, and a test holds the fast code to it.

1. The map (mapping.py, rooms.py). Each AP has a weight w. At each spot it has a level μ, a variance σ², a
   chance p of being heard, and the spot's own mean level o in dB above −100 dBm, where not heard counts as 0.

2. The score (score.py). A scan heard the APs H, at levels r, and could have heard the APs C. With ν = tail_variances
   and n = Σ_H w:

       gain      g = Σ_H w (r − μ) / σ²  ÷  (Σ_H w / σ² + 1 / gain_sd_db²)
       error     e = r − μ − g, times fade_share where that is negative
       cost      c = Σ_H w ln(1 + e² / ν σ²)
       overlap   O = 2 Σ_H w min(o, r + 100)  ÷  (Σ_C w o + Σ_H w (r + 100))
       L = − level_weight c + Σ_H w (hit_weight ln p − variance_weight ln σ²) + miss_weight Σ_(C−H) w ln(1 − p)
       score = n / (n + few_aps) × (L / √n − overlap_weight ln((1.1 − O) / 2))

   The cost is that of a Student-t law. The root of n allows for the readings' errors being correlated.

3. The answer (estimate.py, point.py). A spot's weight is exp(score) × spacing ** area_weight, shared equally between
   the spots of a room without coordinates. The point is the weighted mean of the spots, moved by one Kalman step along
   the APs' slopes. Its covariance is that of the weights, plus a least one that has the shape of the ground. The
   confidence is the room's share of weight ** certainty. At the best spot,

       outlier score = (c / n / outlier_cost + (usual O − O) / outlier_shortfall)  ÷  (1 + outlier_luck / √n)

   and above 1 the answer is `unknown`.

4. Tracking (tracker.py) adds Kalman filters for the point (motion.py) and a hidden Markov model for the room
   (room_filter.py).
"""

from wifiloc.positioning.methods.radiomap.method import RadioMap

__all__ = ["RadioMap"]
