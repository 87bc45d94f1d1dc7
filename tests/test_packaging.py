"""What a user installs is the whole product."""

import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
FOLDERS = ("agent", "positioning", "scanners", "systemd")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    # Built from a copy, as setuptools would pack leftovers of earlier builds.
    source = tmp_path_factory.mktemp("source")
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True, capture_output=True
    )
    return next(source.glob("dist/*.whl"))


def test_the_wheel_holds_every_file_of_the_tree(wheel):
    files = [path for folder in FOLDERS for path in (ROOT / folder).rglob("*") if path.is_file()]
    tree = {f"wifiloc/{path.relative_to(ROOT)}" for path in files if "__pycache__" not in path.parts}
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == tree


def test_the_demo_runs_from_the_wheel_beside_a_users_own_agent_py(wheel, tmp_path):
    zipfile.ZipFile(wheel).extractall(tmp_path / "installed")
    (tmp_path / "agent.py").write_text("raise SystemExit('shadowed')")
    # -S leaves out the checkout's editable install.
    path = os.pathsep.join([str(tmp_path / "installed"), sysconfig.get_path("purelib")])
    command = [sys.executable, "-S", "-c", "from wifiloc.agent.cli import main; main()", "demo"]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert float(done.stdout.splitlines()[-1].split()[2]) < 2  # the mean error, in metres


def test_the_systemd_folder_does_not_shadow_systemd_python():
    assert not (ROOT / "systemd/__init__.py").exists()
