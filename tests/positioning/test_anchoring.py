import math

import pytest
from geographiclib.geodesic import Geodesic
from hypothesis import given
from hypothesis import strategies as st

from wifiloc.positioning.anchoring import KnownPoint, fit_anchor
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.geo import Anchor

BERLIN = Anchor(x=0, y=0, lat=52.516275, lon=13.377704, bearing=0)


def known(anchor, *spots):
    return [KnownPoint(x, y, *anchor.lat_lon(x, y)) for x, y in spots]


def test_metres_become_the_ellipsoids_degrees():
    # At the equator a degree is 110,574.3 m of latitude, and 111,319.5 m of longitude.
    level = {"x": 10, "y": 20, "lat": 0, "lon": 0}
    north, east = 100 / 110_574.3, 100 / 111_319.5
    assert Anchor(**level, bearing=0).lat_lon(110, 120) == pytest.approx((north, east), abs=2e-8)
    assert Anchor(**level, bearing=90).lat_lon(110, 120) == pytest.approx((-north, east), abs=2e-8)
    assert Anchor(**level, bearing=0, mirrored=True).lat_lon(110, 120) == pytest.approx((north, -east), abs=2e-8)


@given(st.floats(-89.9, 89.9), st.sampled_from([-180, -70.5, 0, 179.9999]), st.floats(0, 360), st.booleans())
def test_two_points_give_back_the_frame_anywhere_on_earth(lat, lon, bearing, mirrored):
    true = Anchor(x=0, y=0, lat=lat, lon=lon, bearing=bearing, mirrored=mirrored)
    fitted, miss = fit_anchor(known(true, (-5, 3), (40, 25)), mirrored=mirrored)
    assert miss < 0.01
    assert Geodesic.WGS84.Inverse(*true.lat_lon(10, 60), *fitted.lat_lon(10, 60))["s12"] < 0.02


def test_a_small_disagreement_is_shared_and_the_site_is_not_stretched():
    first, second = known(BERLIN, (0, 0), (21, 0))
    fitted, miss = fit_anchor([first, second._replace(x=20)])
    assert miss == pytest.approx(0.5, abs=0.01)
    assert fitted.lat_lon(0, 0) == pytest.approx(BERLIN.lat_lon(0.5, 0), abs=2e-8)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda a, b: [p._replace(lat=p.lon, lon=p.lat) for p in (a, b)], "look swapped"),
        (lambda a, b: [a, b._replace(lat=b.lon, lon=b.lat)], "one of them has latitude and longitude swapped"),
        (lambda a, b: [a, b._replace(lon=-b.lon)], "wrong sign"),
        (lambda a, b: [a, b._replace(x=20 / 0.3048)], "feet"),
        (lambda a, b: [a, b._replace(x=40)], r"40\.0 m apart on the site, but 20\.0 m on the map: check both"),
        (lambda a, b: [a, a], "too close"),
    ],
)
def test_a_mistake_is_named(spoil, message):
    with pytest.raises(WifilocError, match=message):
        fit_anchor(spoil(*known(BERLIN, (0, 0), (20, 0))))


def test_a_third_point_shows_a_mirror_image_unless_it_is_in_line():
    points = known(BERLIN, (0, 0), (20, 0), (5, 10))
    flipped = [point._replace(y=-point.y) for point in points]
    with pytest.raises(WifilocError, match="add --mirrored"):
        fit_anchor(flipped)
    with pytest.raises(WifilocError, match="leave out --mirrored"):
        fit_anchor(points, mirrored=True)
    assert math.isclose(fit_anchor(flipped, mirrored=True)[0].bearing, 180, abs_tol=0.01)
    assert fit_anchor(known(BERLIN, (0, 0), (20, 0), (10, 0)))[1] < 0.01
