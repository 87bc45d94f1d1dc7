import runpy
from pathlib import Path

import numpy as np
import pytest

from wifiloc.scanners.simulated import Building, Device, Spot

weights_by_reference = runpy.run_path(str(Path(__file__).with_name("reference.py")))["weights"]


@pytest.mark.parametrize("site", ["one tile", "many tiles", "rooms"])
@pytest.mark.parametrize("device", [Device(gain=-5), Device(channels=(2412, 2437, 2462))], ids=["sweep", "2.4 GHz"])
def test_the_fast_score_follows_the_equations(fit, in_room, site, device):
    building = Building(3, columns=12 if site == "many tiles" else 4, aps=20)
    if site == "rooms":
        model = fit(scan for room in range(8) for scan in in_room(building, room, 12))
    else:
        model = fit(building.survey(1.5 if site == "many tiles" else 3, 2))
    (place,) = model.method.places
    assert place.map.is_tiled == (site == "many tiles")
    arrays = {name.removeprefix("0."): array for name, array in model.method.arrays.items()}
    for spot in Spot(2, 3), Spot(17, 8.5):
        heard = model.aps.hear(building.scan(spot, device))
        levels = dict(zip(heard.ap.tolist(), heard.rssi.tolist(), strict=True))
        scanned = range(len(model.aps)) if heard.scanned is None else np.flatnonzero(heard.scanned).tolist()
        match = place.map.match([heard])
        expected = weights_by_reference(arrays, place.tuning, levels, scanned, place.spots_of(match).tolist())
        assert place.weigh(match)[0] == pytest.approx(expected, rel=1e-3, abs=1e-30)
