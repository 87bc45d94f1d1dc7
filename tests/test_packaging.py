"""What a user installs is the whole product."""

import os
import runpy
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).parent.parent
deb = SimpleNamespace(**runpy.run_path(str(ROOT / "deb/build.py")))


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return deb.build_wheel(tmp_path_factory.mktemp("wheel"))


def test_the_wheel_holds_every_file_of_the_tree(wheel):
    files = [path for folder in deb.SOURCES for path in (ROOT / folder).rglob("*") if path.is_file()]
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


def test_libraries_that_differ_between_python_versions_stop_the_package(tmp_path):
    for version in ("311", "313"):
        deb.write(tmp_path / version / f"fast.cpython-{version}.so", version)
        deb.write(tmp_path / version / "lib.py", "same")
        deb.merge(tmp_path / version, tmp_path / "merged")
    assert len(list((tmp_path / "merged").iterdir())) == 3
    deb.write(tmp_path / "313/lib.py", "other")
    with pytest.raises(SystemExit, match=r"lib\.py differs"):
        deb.merge(tmp_path / "313", tmp_path / "merged")


def test_a_library_without_its_licence_stops_the_package(tmp_path):
    deb.write(tmp_path / "lib/one-1.dist-info/METADATA", "Name: one\nVersion: 1\nLicense-Expression: MIT\n")
    with pytest.raises(SystemExit, match="one comes without"):
        deb.copy_licences(tmp_path / "lib", tmp_path / "docs")
    deb.write(tmp_path / "lib/one-1.dist-info/licenses/LICENSE", "terms")
    assert deb.copy_licences(tmp_path / "lib", tmp_path / "docs") == ["one 1 MIT"]
    assert (tmp_path / "docs/licenses/one/LICENSE").read_text() == "terms"
