"""From a place's own metres to latitude and longitude."""

from __future__ import annotations

import math

from msgspec import Struct


class Anchor(Struct, frozen=True, kw_only=True):
    """One point of a place on the WGS 84 ellipsoid, and which way its axes point."""

    x: float
    y: float
    lat: float
    lon: float
    bearing: float  # of the +y axis, in degrees clockwise from true north; +x is 90° further
    mirrored: bool = False  # +x is 90° less, as when y runs down an image

    def lat_lon(self, x: float, y: float) -> tuple[float, float]:
        from geographiclib.geodesic import Geodesic

        right, ahead = self.x - x if self.mirrored else x - self.x, y - self.y
        azimuth = self.bearing + math.degrees(math.atan2(right, ahead))
        end = Geodesic.WGS84.Direct(self.lat, self.lon, azimuth, math.hypot(right, ahead))
        return round(end["lat2"], 8), round(end["lon2"], 8)
