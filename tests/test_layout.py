"""The packages import in one direction only, and light commands stay light."""

import ast
import os
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
POSITIONING = {"wifiloc.positioning", "numpy", "scipy", "sklearn", "threadpoolctl", "msgspec", "geographiclib"}
MAY_IMPORT = {
    "positioning": POSITIONING,
    "scanners": {"wifiloc.positioning", "wifiloc.scanners", "numpy", "msgspec", "pyroute2", "scapy"},
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import, which this test cannot follow"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_a_folder_imports_only_what_lies_below_it(folder):
    allowed = MAY_IMPORT[folder] | sys.stdlib_module_names - (
        {"socket", "asyncio"} if folder == "positioning" else set()
    )
    names = [(path, name) for path in (ROOT / folder).rglob("*.py") for name in imports(path)]
    assert names
    assert [(path, name) for path, name in names if not any(f"{name}.".startswith(f"{ok}.") for ok in allowed)] == []


def loaded_by(wifiloc, *words):
    done = wifiloc(*words, status=None, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in loaded
    return loaded


def test_help_status_and_watch_never_import_numpy(surveyed, wifiloc, building, write_trace, start_daemon):
    assert "numpy" not in loaded_by(wifiloc, "--help")
    start_daemon("--replay", write_trace(building.scans(building.grid(6)[0], 2)), "--speed", 2)
    assert "numpy" not in loaded_by(wifiloc, "status") | loaded_by(wifiloc, "watch")


def test_locating_imports_numpy_and_nothing_heavier(surveyed, wifiloc, building, write_trace):
    loaded = loaded_by(wifiloc, "locate", "--replay", write_trace([building.scan(building.grid(6)[0])]))
    assert "numpy" in loaded
    assert not loaded & {"scipy", "sklearn", "scapy", "pyroute2", "rich", "asyncio"}
