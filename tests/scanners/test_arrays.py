import numpy as np
import pytest

from wifiloc.positioning import WifilocError
from wifiloc.scanners.arrays import read_arrays

A, B = "02:00:00:00:01:00", "02:00:00:00:0a:00"
TABLE = f"""time,place,where,x,y,bssid,rssi,ssid,age,note
10,lab,desk,1,2,{B},-70,,,
10,lab,desk,1,2,{A},-50,,,
20,lab,,3,4,{A},-60,,,
20,lab,,3,4,{B},-40,,90,
30,,,,,02:00:00:00:0b:00,-40,guest_nomap,,
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "survey.csv").write_text(TABLE)
    return tmp_path / "survey.csv"


def test_a_file_gives_a_row_for_each_scan_and_says_what_it_left_out(path):
    data = read_arrays(str(path), columns={"cell": "where"})
    np.testing.assert_equal(data.X, [[-50, -70], [-60, np.nan], [np.nan, np.nan]])
    np.testing.assert_equal(data.xy, [[1, 2], [3, 4], [np.nan, np.nan]])
    assert (data.bssids, data.cell.tolist(), data.time.tolist()) == ([A, B], ["lab/desk", "lab/3,4", ""], [10, 20, 30])
    assert data.skipped == {"readings from before their scan": 1, "readings of APs that opt out with _nomap": 1}
    assert data.unused == ["note"]


def test_a_test_set_takes_the_columns_of_the_training_set(path):
    data = read_arrays(path, bssids=["other", B.upper()])
    np.testing.assert_equal(data.X[:2], [[np.nan, -70], [np.nan, np.nan]])
    assert data.skipped["readings of other APs than `bssids`"] == 2


def test_a_site_gives_its_survey(surveyed, building):
    data = read_arrays(surveyed.folder)
    assert data.X.shape[1] == len(building.aps)
    assert "lobby" in data.room
    assert np.isfinite(data.xy).all()


def test_a_file_without_readings_is_refused(path):
    path.write_text("bssid,rssi\n")
    with pytest.raises(WifilocError, match=r"survey\.csv: it holds no readings"):
        read_arrays(path)
