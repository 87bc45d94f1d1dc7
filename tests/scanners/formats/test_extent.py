import math

import pytest

from wifiloc.positioning.errors import BadInput
from wifiloc.positioning.scan import Reading, Scan
from wifiloc.scanners.formats import ScanFile
from wifiloc.scanners.formats.extent import Extent


def check(scans):
    extent = Extent()
    for scan in scans:
        extent.hear(scan)
    extent.check()


def survey(metres, per_metre=1, travelling=0, **labels):
    """Along a line with an AP every 10 m."""
    for x in range(metres):
        aps = [Reading(f"ap{at}", -40 - 20 * math.log10(abs(x - at) + 1)) for at in range(0, metres + 1, 10)]
        aps += [Reading(f"hotspot{number}", -30) for number in range(travelling)]
        yield Scan(x=x * per_metre, y=0, aps=aps, **labels)


@pytest.mark.parametrize("per_metre", [50, 100, 1000])
def test_pixels_centimetres_and_millimetres_are_not_taken_for_metres(per_metre):
    with pytest.raises(BadInput, match=r"cannot be metres.*`x \(cm\)`"):
        check(survey(10, per_metre))


def test_a_long_building_with_hotspots_and_an_export_are_taken():
    check(survey(400, travelling=2))
    check(survey(10, 100, id="a", visit="b"))


@pytest.mark.parametrize("name", ["uji", "mall"])
def test_real_surveys_are_taken(shared, name):
    check(ScanFile(shared / f"data/{name}.survey.jsonl.xz"))
