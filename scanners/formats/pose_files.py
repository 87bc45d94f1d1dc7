"""A robot's poses: a CSV table, a TUM trajectory, or what ROS's tools export."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from wifiloc.positioning import limits
from wifiloc.positioning.errors import BadInput
from wifiloc.scanners.formats.extent import Extent
from wifiloc.scanners.formats.source import InputFile, head_text, quoted
from wifiloc.scanners.formats.table import Table
from wifiloc.scanners.formats.values import unix_time

CAMERA_SPAN_M = 2.0  # a track that covers more in z than this,
CAMERA_RATIO = 3.0  # and so many times what it covers in y, has y pointing down

_NUMBER = r"[-+]?\d{1,20}(?:\.\d*)?(?:[eE][-+]?\d{1,2})?"
_XYZ = rf"(?P<x>{_NUMBER})[\s,]+(?P<y>{_NUMBER})[\s,]+(?P<z>{_NUMBER})"
# Neither has a header. TUM's lines are `time x y z qx qy qz qw`. `ros2 topic echo --csv` prints the stamp's two
# parts, one or two frames' names, and then the pose and the rest of the message.
_TUM = re.compile(rf"\s*(?P<seconds>{_NUMBER})[\s,]+{_XYZ}(?:[\s,]+{_NUMBER}){{4}}\s*$")
_ROS_2 = re.compile(
    rf"(?P<seconds>\d{{1,11}}),(?P<nanoseconds>\d{{1,9}}),(?:(?:[A-Za-z/_][^,]*)?,){{1,2}}{_XYZ}(?:,|$)"
)


class Pose(NamedTuple):
    time: float
    x: float
    y: float
    floor: int | None = None
    room: str | None = None


def poses_in(file: InputFile) -> Iterator[Pose]:
    first = next((line for line in head_text(file.head()).splitlines() if _is_data(line)), "")
    pattern = next((one for one in (_TUM, _ROS_2) if one.match(first)), None)
    extent = Extent()
    for number, pose in enumerate(_lines(file, pattern) if pattern else _rows(file)):
        if number == limits.MAX_TABLE_ROWS:
            raise BadInput(f"it has more than the limit of {limits.MAX_TABLE_ROWS:,} poses")
        extent.add(pose.x, pose.y)
        yield pose
    file.line = 0
    extent.check()


def _is_data(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#")


def _lines(file: InputFile, pattern: re.Pattern[str]) -> Iterator[Pose]:
    ys, zs = [], []
    for line in filter(_is_data, file.lines()):
        if not (found := pattern.match(line)):
            raise BadInput(f"{quoted(line.strip())} is not a pose like those above it")
        time = unix_time(float(found["seconds"])) + int(found.groupdict().get("nanoseconds", 0)) / 1e9
        x, y, z = map(float, found.group("x", "y", "z"))
        if not (0 <= time <= limits.MAX_TIME_S and max(abs(x), abs(y)) <= limits.MAX_COORDINATE_M):
            raise BadInput("the time or the position is out of range")
        ys.append(y)
        zs.append(z)
        file.idle_lines = 0
        yield Pose(time, x, y)
    if max(zs) - min(zs) > max(CAMERA_SPAN_M, CAMERA_RATIO * (max(ys) - min(ys))):
        file.line = 0
        raise BadInput("the track runs along z, as in a camera's frame; give the poses in a frame whose z is up")


def _rows(file: InputFile) -> Iterator[Pose]:
    table = Table(file, ("time", "stamp", "nanoseconds", "x", "y", "floor", "room"), ("x", "y"))
    if not (table.columns.keys() >= {"x", "y"} and table.columns.keys() & {"time", "stamp"}):
        raise BadInput("it needs a header with the columns time, x and y, unless it is from TUM's or ROS's tools")
    values_of = table.reader(table.columns)
    for row in table.rows(typed=True):
        found = values_of(row)
        # A message's own stamp is when the pose held. If the node left it at 0, the recorder's time serves.
        time = found["stamp"] + (found.get("nanoseconds") or 0) / 1e9 if found.get("stamp") else found.get("time")
        if "x" not in found:
            file.skipped["rows of the poses with no position"] += 1  # as where topics share a table
        elif time is None:
            raise BadInput("time is empty")
        else:
            yield Pose(time, found["x"], found["y"], found.get("floor"), found.get("room"))
