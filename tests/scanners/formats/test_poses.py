import numpy as np
import pytest

from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.errors import BadInput
from wifiloc.positioning.methods.radiomap.spots import Spots
from wifiloc.positioning.scan import Reading, Scan
from wifiloc.scanners.formats import poses
from wifiloc.scanners.formats.poses import NoPose
from wifiloc.scanners.formats.source import Omissions

STRAIGHT = "time,x,y\n100,0,0\n110,10,-20\n"


def at(time, *ages, duration=None):
    aps = [Reading(f"ap{n}", -50, age=age) for n, age in enumerate(ages or [None])]
    return Scan(time=time, duration=duration, aps=aps)


@pytest.fixture
def place(tmp_path):
    def run(text, *scans):
        (path := tmp_path / "poses.csv").write_text(text)
        omissions = Omissions()
        return [
            (scan.x, scan.y, scan.floor) for scan in poses.place_by_poses(scans, path, omissions)
        ], omissions.skipped

    return run


def test_a_scan_lies_where_its_fresh_readings_were_heard(place):
    scans = at(105), at(108, duration=4), at(108, 3, 5, 30, duration=6), at(112, 3, duration=4)
    assert place(STRAIGHT, *scans)[0] == [(5, -10, None), (6, -12, None), (4, -8, None), (9, -18, None)]


def test_training_does_not_move_a_placed_scan_back_a_second_time(tmp_path):
    (path := tmp_path / "poses.csv").write_text("time,x,y\n100,0,0\n140,40,0\n")
    scans = [at(time, 1, 3, 30, duration=4) for time in (104, 108, 112, 116)]
    survey = Survey.from_scans(poses.place_by_poses(scans, path, Omissions()))
    assert len(survey.aps) == 2
    assert sorted(Spots(survey, np.zeros(len(survey), int)).xy[:, 0]) == [2, 6, 10, 14]


def test_poses_may_come_in_any_order_from_any_spreadsheet(place):
    assert place("\ufeffRun 3\r\nY (cm);Time;X\r\n-2000;110,0;10\r\n\r\n0;100;0\r\n", at(105))[0] == [(5, -10, None)]


def test_scans_with_no_pose_are_counted_and_never_guessed(place):
    text = "time,x,y,floor\n100,0,0,1\n110,10,0,1\n500,90,0,1\n520,90,0,2\n900,90,1,2\n"
    spots, skipped = place(text, at(90), at(None), at(105), at(300), at(510), at(710), at(901))
    assert spots == [(5, 0, 1), (90, 0.5, 2)]
    assert skipped == {NoPose.OUTSIDE: 2, NoPose.UNTIMED: 1, NoPose.IN_GAP: 2}


def test_poses_within_one_tick_of_a_coarse_clock_follow_each_other(place):
    assert place("time,x,y\n100,0,0\n100,0.5,0\n101,1,0\n", at(100.5))[0] == [(0.5, 0, None)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,x,y\n", "no poses"),
        ("x,y\n1,2\n", "time"),
        ("time,x,y\n100,0,0\n110,nan,3\n", "line 3"),
        ("time,x,y\n100,0,0\n100,40,0\n160,50,0\n", "line 3: another pose has the same time"),
        ("time,x,y\n0,0,0\n10,5,5\n", "from 0 s to 10 s; the first scan is from 2027-01-15 08:00:00 UTC"),
    ],
)
def test_poses_that_cannot_place_the_scans_say_why(place, text, message):
    with pytest.raises(BadInput, match=message):
        place(text, at(1.8e9))


def track(row, header=""):
    """From (0, 0) to (10, -20) in ten seconds, with the recorder's clock a little behind the stamps."""
    poses = ({"s": 1800000000 + t, "late": 1800000002 + t, "x": t / 1.0, "y": -2.0 * t} for t in (0, 10))
    return header + "".join(row.format(**pose) + "\n" for pose in poses)


TRACKS = {
    "TUM": track("{s}.5 {x} {y} 0.1 0 0 0 1", "# ground truth\n# timestamp tx ty tz qx qy qz qw\n"),
    "evo's TUM": track("{s}.5e+00\t{x:.18e} {y:.18e} 0.0e+00 0.0e+00 0.0e+00 0.0e+00 1.0e+00"),
    "ros2 topic echo, Odometry": track("{s},500000000,odom,base_link,{x},{y},0.0,0.0,0.0,0.0,1.0" + ",0.0" * 78),
    "ros2 topic echo, PoseStamped": track("{s},500000000,map,{x},{y},0.0,0.0,0.0,0.0,1.0"),
    "rostopic echo": track(
        "{late}000000000,7,{s}500000000,map,{x},{y},0.0,0.5",
        "%time,field.header.seq,field.header.stamp,field.header.frame_id,field.pose.pose.position.x,"
        "field.pose.pose.position.y,field.pose.pose.position.z,field.pose.pose.orientation.x\n",
    ),
    "rostopic echo, no stamps": track(
        "{s}500000000,0,{x},{y}",
        "%time,field.header.stamp,field.transform.translation.x,field.transform.translation.y\n",
    ),
    "bagpy": track(
        "{late}.0,{s},500000000,{x},{y}", "Time,header.stamp.secs,header.stamp.nsecs,pose.position.x,pose.position.y\n"
    ),
    "PlotJuggler": track(
        "{late}.0,{s},500000000,{x},{y},\n{late}.1,,,,,3",
        "__time,/odom/header/stamp/sec,/odom/header/stamp/nanosec,/odom/pose/position/x,/odom/pose/position/y,/v/data\n",
    ),
}


@pytest.mark.parametrize("tool", TRACKS)
def test_poses_may_come_from_robotics_tools(place, tool):
    assert place(TRACKS[tool], at(1800000005.5))[0] == [(5, -10, None)]


def test_a_trajectory_in_a_cameras_frame_or_with_a_bad_line_is_refused(place):
    with pytest.raises(BadInput, match="camera's frame"):
        place(track("{s} {x} 0.1 {y} 0 0 0 1"), at(1800000005))
    with pytest.raises(BadInput, match=r"line 5: .* is not a pose"):
        place(TRACKS["TUM"] + "1800000011 nan 2 0 0 0 0 1\n", at(1800000005))
