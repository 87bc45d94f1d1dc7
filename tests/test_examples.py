"""The examples for researchers and robots, taken from the manual's pages."""

import dataclasses
import json
import os
import re
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from wifiloc.scanners.formats import long_csv
from wifiloc.scanners.simulated import Spot

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(), re.M | re.S)


def test_the_scikit_learn_examples_cross_validate_and_save_a_model(
    building, wifiloc, write_trace, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    for name, spacing in (("survey.csv", 2.0), ("test.csv", 3.0)):
        with Path(name).open("w") as file:
            long_csv.write(file, building.survey(spacing=spacing, scans=2))
    with threadpool_limits(1):
        for program in blocks("scikit-learn.md", "python"):
            exec(program, {})
    ours, knn, rooms = (float(re.search(r"[\d.]+", line)[0]) for line in capsys.readouterr().out.splitlines())
    assert max(ours, knn) < 3.5
    assert rooms > 75
    wifiloc("import", "model.npz")
    assert wifiloc("locate", "--replay", write_trace([building.scan(building.grid(6)[0])])).stdout == "lobby\n"


def test_the_example_method_is_found_in_another_package(surveyed, building, wifiloc, write_trace, tmp_path):
    (tmp_path / "my_package.py").write_text(*[one for one in blocks("extending.md", "python") if "(Method" in one])
    (settings,) = [one for one in blocks("extending.md", "toml") if "wifiloc.methods" in one]
    ((group, points),) = tomllib.loads(settings)["project"]["entry-points"].items()
    (tmp_path / "mine-1.dist-info").mkdir()
    (tmp_path / "mine-1.dist-info/entry_points.txt").write_text(f"[{group}]\nloudest = {points['loudest']}\n")
    installed = os.environ | {"PYTHONPATH": str(tmp_path)}
    scans = write_trace(building.survey(spacing=6.0, scans=1))
    results = json.loads(wifiloc("evaluate", "--test", scans, "--json", env=installed).stdout)["results"]
    assert results[-1]["method"] == "loudest"
    assert results[0]["mean_error"] < results[-1]["mean_error"] < 10
    wifiloc("train", "--method", "loudest", env=installed)
    assert '"state":"fix"' in wifiloc("locate", "--replay", scans, "--json", env=installed).stdout
    assert "no method 'loudest'" in wifiloc("locate", "--replay", scans, status=1).stderr


def test_the_robots_commands_place_a_drive(building, wifiloc, write_trace, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    drive = [replace(building.scan(Spot(1 + step, 3)), time=1.8e9 + 2 * step + 1, duration=2.0) for step in range(20)]
    write_trace(drive, "drive.jsonl")
    Path("poses.csv").write_text("1800000000,0,map,1.0,3.0,0.0,0,0,0,1\n1800000040,0,map,21.0,3.0,0.0,0,0,0,1\n")
    for line in blocks("robots.md", "sh")[0].splitlines()[1:]:
        wifiloc(*line.split()[1:])
    assert [json.loads(line)["x"] for line in wifiloc("export").stdout.splitlines()] == list(range(1, 21))


def test_the_ros_node_publishes_the_daemons_positions(
    surveyed, building, wifiloc, write_trace, start_daemon, monkeypatch
):
    typesys = pytest.importorskip("rosbags.typesys")
    store, name = typesys.get_typestore(typesys.Stores.ROS2_JAZZY), "geometry_msgs/msg/PoseWithCovarianceStamped"
    sent = []

    def blank():
        """Zeros decode as the message with no field set, as rclpy makes it. The frame's name is one NUL long."""
        message = store.deserialize_cdr(b"\0\1\0\0" + bytes(8) + b"\1\0\0\0" + bytes(4 + 8 * 43), name)
        message.pose.covariance = message.pose.covariance.copy()
        return message

    def publish(message):
        sent.append(store.deserialize_cdr(store.serialize_cdr(message, name), name))

    node = SimpleNamespace(create_publisher=lambda *_: SimpleNamespace(publish=publish))
    rclpy = SimpleNamespace(init=lambda: None, create_node=lambda _: node, ok=lambda: len(sent) < 4)
    monkeypatch.setitem(sys.modules, "rclpy", rclpy)
    monkeypatch.setitem(sys.modules, "geometry_msgs", SimpleNamespace())
    monkeypatch.setitem(sys.modules, "geometry_msgs.msg", SimpleNamespace(PoseWithCovarianceStamped=blank))
    trace = write_trace([replace(building.scan(Spot(4, 2)), time=1800000010.25, duration=4.0)])
    position = json.loads(wifiloc("locate", "--replay", trace, "--json").stdout)
    start_daemon("--replay", trace, "--loop", "--speed", 20)
    exec(*blocks("robots.md", "python"), {})

    header, pose = dataclasses.asdict(sent[-1].header), sent[-1].pose
    assert (header["frame_id"], header["stamp"]["sec"], header["stamp"]["nanosec"]) == ("map", 1800000008, 250_000_000)
    assert (pose.pose.position.x, pose.pose.position.y, pose.pose.orientation.w) == (position["x"], position["y"], 1)
    matrix, (xx, xy, yy) = pose.covariance.reshape(6, 6), position["covariance"]
    assert matrix[:2, :2].tolist() == [[xx, xy], [xy, yy]]
    assert (np.linalg.eigvalsh(matrix) > 0).all()
