"""Placing scans on a known path, by the time they were heard."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from enum import StrEnum
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from wifiloc.positioning.errors import BadInput
from wifiloc.positioning.scan import Scan, oldest_fresh_age
from wifiloc.scanners.formats.pose_files import Pose, poses_in
from wifiloc.scanners.formats.source import Omissions, opened
from wifiloc.scanners.formats.values import YEAR_2001_S

__all__ = ["FASTEST_M_S", "Pose", "between", "heard_at", "place_by_poses"]

END_SLACK_S = 0.5  # a scan this close to the first or last pose is taken to be there
FASTEST_M_S = 3.0  # nothing that surveys a building moves faster
# Between two poses the path is taken as straight. After a longer silence and a longer way, it may have gone anywhere.
LONGEST_GAP_S, LONGEST_GAP_M = 60.0, 2.0


class NoPose(StrEnum):
    UNTIMED = "scans with no time to find a pose by"
    OUTSIDE = "scans from before the first pose or after the last"
    IN_GAP = "scans in a gap of the poses or between floors"


def heard_at(scan: Scan, pose: Pose) -> Scan:
    """The scan at the spot where it was heard. Its fresh readings lose their ages, or training would move it again."""
    oldest = oldest_fresh_age(scan.duration)
    aps = [ap if ap.age is None or ap.age > oldest else replace(ap, age=None) for ap in scan.aps]
    return replace(scan, x=pose.x, y=pose.y, aps=aps)


def between(start: Pose, end: Pose, time: float) -> Pose:
    """Where an even pace along the straight line is at `time`, to the centimetre."""
    share = min(max((time - start.time) / (end.time - start.time), 0), 1) if end.time > start.time else 0
    x, y = (round(one + share * (other - one), 2) for one, other in ((start.x, end.x), (start.y, end.y)))
    return (start if share < 0.5 else end)._replace(time=time, x=x, y=y)


def read_poses(path: Path, omissions: Omissions) -> list[Pose]:
    """In order of time, with one pose for each time."""
    by_time: dict[float, list[Pose]] = {}
    last_line: dict[float, int] = {}
    with opened(path, omissions=omissions) as file:
        for pose in poses_in(file):
            by_time.setdefault(pose.time, []).append(pose)
            last_line[pose.time] = file.line
        if not by_time:
            raise BadInput("it has no poses")
        poses = []
        for time, next_time in pairwise([*sorted(by_time), math.inf]):
            # Poses that share a time were taken one after the other, during that tick of a coarse clock.
            twins = list(dict.fromkeys(by_time[time]))
            tick = min(next_time - time, 1.0)
            if any(math.dist(a[1:3], b[1:3]) > FASTEST_M_S * tick for a, b in pairwise(twins)):
                file.line = last_line[time]
                raise BadInput("another pose has the same time but lies elsewhere; times need their seconds")
            poses += [pose._replace(time=time + tick * number / len(twins)) for number, pose in enumerate(twins)]
    return poses


def place_by_poses(scans: Iterable[Scan], poses_path: Path, omissions: Omissions) -> Iterator[Scan]:
    """Each scan with the coordinates of the moment it was heard. Those with no pose are counted in `omissions`."""
    poses, skipped = read_poses(poses_path, omissions), omissions.skipped
    times = [pose.time for pose in poses]
    placed, missed = False, None
    for scan in scans:
        if scan.time is None:
            skipped[NoPose.UNTIMED] += 1
            missed = missed or "the scans have no times"
        elif isinstance(pose := _pose_at(poses, times, scan.time - scan.lag()), NoPose):
            skipped[pose] += 1
            missed = missed or f"the first scan is from {_moment(scan.time)}"
        else:
            placed = True
            floor = scan.floor if pose.floor is None else pose.floor
            yield replace(heard_at(scan, pose), cell=None, floor=floor, room=pose.room or scan.room)
    if missed and not placed:
        raise BadInput(
            f"{poses_path}: no scan falls among its poses, from {_moment(times[0])} to {_moment(times[-1])}; {missed}"
        )


def _pose_at(poses: Sequence[Pose], times: Sequence[float], time: float) -> Pose | NoPose:
    if not times[0] - END_SLACK_S <= time <= times[-1] + END_SLACK_S:
        return NoPose.OUTSIDE
    after = min(bisect_left(times, time), len(times) - 1)
    start, end = poses[max(after - 1, 0)], poses[after]
    lost = end.time - start.time > LONGEST_GAP_S and math.dist(start[1:3], end[1:3]) > LONGEST_GAP_M
    if (lost or start.floor != end.floor) and min(time - start.time, end.time - time) > END_SLACK_S:
        return NoPose.IN_GAP
    return between(start, end, time)


def _moment(time: float) -> str:
    return f"{time:g} s" if time < YEAR_2001_S else f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M:%S} UTC"
