"""Placing scans on a known path, by the time they were heard."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from wifiloc.positioning.errors import BadInput
from wifiloc.positioning.scan import Scan, oldest_fresh_age
from wifiloc.scanners.formats.table import read_table
from wifiloc.scanners.formats.values import YEAR_2001_S

END_SLACK_S = 0.5  # a scan this close to the first or last pose is taken to be there
FASTEST_M_S = 3.0  # nothing that surveys a building moves faster
# Between two poses the path is taken as straight. After a longer silence and a longer way, it may have gone anywhere.
LONGEST_GAP_S, LONGEST_GAP_M = 60.0, 2.0

UNTIMED = "scans with no time to find a pose by"
OUTSIDE = "scans from before the first pose or after the last"
IN_GAP = "scans in a gap of the poses or between floors"


class Pose(NamedTuple):
    time: float
    x: float
    y: float
    floor: int | None = None
    room: str | None = None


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


def read_poses(path: Path) -> list[Pose]:
    """In order of time, with one pose for each time."""
    rows = read_table(path, ("time", "x", "y"), ("floor", "room"))
    if not rows:
        raise BadInput(f"{path}: it has no poses")
    by_time: dict[float, list[Pose]] = {}
    for row in rows:
        by_time.setdefault(row.values["time"], []).append(Pose(**row.values))
    poses = []
    times = sorted(by_time)
    for time, next_time in zip(times, [*times[1:], math.inf], strict=True):
        # Poses that share a time were taken one after the other, during that tick of a coarse clock.
        twins = list(dict.fromkeys(by_time[time]))
        tick = min(next_time - time, 1.0)
        if len(twins) > 1 and any(math.dist(a[1:3], b[1:3]) > FASTEST_M_S * tick for a, b in pairwise(twins)):
            where = [row.where for row in rows if row.values["time"] == time][-1]
            raise BadInput(f"{where}: another pose has the same time but lies elsewhere; times need their seconds")
        poses += [pose._replace(time=time + tick * number / len(twins)) for number, pose in enumerate(twins)]
    return poses


def place_by_poses(scans: Iterable[Scan], poses_path: Path, skipped: Counter[str]) -> Iterator[Scan]:
    """Each scan with the coordinates of the moment it was heard. Those with no pose are counted in `skipped`."""
    poses = read_poses(poses_path)
    times = [pose.time for pose in poses]
    placed, missed = False, None
    for scan in scans:
        if scan.time is None:
            skipped[UNTIMED] += 1
            missed = missed or "the scans have no times"
        elif isinstance(pose := _pose_at(poses, times, scan.time - scan.lag()), str):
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


def _pose_at(poses: Sequence[Pose], times: Sequence[float], time: float) -> Pose | str:
    """The pose, or why there is none."""
    if not times[0] - END_SLACK_S <= time <= times[-1] + END_SLACK_S:
        return OUTSIDE
    after = min(bisect_left(times, time), len(times) - 1)
    start, end = poses[max(after - 1, 0)], poses[after]
    lost = end.time - start.time > LONGEST_GAP_S and math.dist(start[1:3], end[1:3]) > LONGEST_GAP_M
    if (lost or start.floor != end.floor) and min(time - start.time, end.time - time) > END_SLACK_S:
        return IN_GAP
    return between(start, end, time)


def _moment(time: float) -> str:
    return f"{time:g} s" if time < YEAR_2001_S else f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M:%S} UTC"
