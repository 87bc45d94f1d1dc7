"""Real files from other tools give the answers that are listed with them."""

from statistics import median

import pytest

from wifiloc.positioning.errors import BadInput
from wifiloc.positioning.scan import Reading
from wifiloc.scanners.formats import ScanFile


@pytest.fixture
def sample(shared):
    return lambda name: list(ScanFile(shared / "samples" / name, ids=True))


def test_mannheim(sample):
    scans = sample("mannheim-online.trace")
    assert len(scans) == 328
    assert (scans[0].time, scans[0].x, scans[0].y) == (1187915994.709, -23.9, -9.65)
    assert scans[0].aps[0] == Reading("00:14:bf:b1:7c:54", -53, 2412)


@pytest.mark.parametrize(
    ("name", "readings", "first"),
    [("uji-validation.csv", 944, (-7515.916799399859, 4864889.6629166845, 1)), ("sod-cetc331.csv", 1209, (46, 18, 1))],
)
def test_wide_tables(sample, name, readings, first):
    scans = sample(name)
    assert len({scan.id or scan.derived_id() for scan in scans}) == len(scans) == 60
    assert sum(len(scan.aps) for scan in scans) == readings
    assert (scans[0].x, scans[0].y, scans[0].floor) == first


def test_find3(sample):
    scans = sample("find3.learn.jsons")
    assert len(scans) == 343
    assert len({scan.cell for scan in scans}) == 3
    assert len({ap.bssid for scan in scans for ap in scan.aps}) == 58


def test_iw(sample):
    (scan,) = sample("iw-scan-spaces.txt")
    assert [(ap.ssid, ap.rssi, ap.freq) for ap in scan.aps] == [("Cisco1240", -45, 2412), ("Cisco1250", -70, 2462)]


def test_captures(sample):
    (scan,) = sample("three-antennas.pcap")
    assert [(ap.bssid, ap.freq, ap.rssi) for ap in scan.aps] == [("18:31:bf:57:da:1c", 5745, -34)]
    heard = [ap for scan in sample("hwsim-beacons.pcap") for ap in scan.aps]
    levels = [median(ap.rssi for ap in heard if ap.bssid == bssid) for bssid in sorted({ap.bssid for ap in heard})]
    assert levels == [-45, -58, -67, -74, -63, -85]
    with pytest.raises(BadInput, match=r"398 beacons .* dBm"):
        sample("no-dbm.pcap.gz")
