"""The packages import in one direction only, and light commands stay light."""

import ast
import functools
import graphlib
import os
import re
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
POSITIONING = {"wifiloc.positioning", "numpy", "scipy", "sklearn", "threadpoolctl", "msgspec", "geographiclib"}
MAY_IMPORT = {
    "positioning": POSITIONING,
    "scanners": {"wifiloc.positioning", "wifiloc.scanners", "numpy", "msgspec", "pyroute2", "scapy"},
}


# After the loose files.
LAYERS = ["site", "dataset", "methods", "cleaning", "model", "evaluation", "surveying", "estimators"]


@functools.cache
def tree_of(path):
    return ast.parse(path.read_text())


def imports_in(nodes):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "this test cannot follow a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_a_folder_imports_only_what_lies_below_it(folder):
    allowed = MAY_IMPORT[folder] | sys.stdlib_module_names - (
        {"socket", "asyncio"} if folder == "positioning" else set()
    )
    names = [(path, name) for path in (ROOT / folder).rglob("*.py") for name in imports_in(ast.walk(tree_of(path)))]
    assert names
    assert [(path, name) for path, name in names if not any(f"{name}.".startswith(f"{ok}.") for ok in allowed)] == []


def module_of(path):
    return ".".join(("wifiloc", *path.relative_to(ROOT).with_suffix("").parts)).removesuffix(".__init__")


SOURCES = {module_of(path): path for top in ("agent", "positioning", "scanners") for path in (ROOT / top).rglob("*.py")}


def own_imports(nodes):
    """The project's modules that these statements import."""
    for name in imports_in(nodes):
        if found := next((one for one in (name, name.rpartition(".")[0]) if one in SOURCES), None):
            yield found


def layer_of(module):
    folder = module.split(".")[2]
    return LAYERS.index(folder) if SOURCES[module].parent != ROOT / "positioning" else -1


def test_each_folder_of_positioning_imports_only_earlier_ones():
    inside = [module for module in SOURCES if module.startswith("wifiloc.positioning.")]
    pairs = [(one, other) for one in inside for other in own_imports(ast.walk(tree_of(SOURCES[one])))]
    assert pairs
    assert [(one, other) for one, other in pairs if other not in inside or layer_of(other) > layer_of(one)] == []


def test_positioning_has_few_loose_files():
    assert len(list((ROOT / "positioning").glob("*.py"))) <= 12


def test_no_class_name_means_two_things():
    paths = [path for folder in ("agent", "positioning", "scanners") for path in (ROOT / folder).rglob("*.py")]
    names = [node.name for path in paths for node in ast.parse(path.read_text()).body if isinstance(node, ast.ClassDef)]
    assert {name for name in names if names.count(name) > 1 and not name.startswith("_")} == set()


def test_no_modules_import_each_other_in_a_cycle():
    graph = {module: set(own_imports(run_statements(tree_of(path)))) - {module} for module, path in SOURCES.items()}
    assert any(graph.values())
    graphlib.TopologicalSorter(graph).prepare()  # raises CycleError, which lists the cycle


def run_statements(node):
    """Those inside functions too, but not those that only a type checker reads."""
    for child in ast.iter_child_nodes(node):
        if not (isinstance(child, ast.If) and ast.unparse(child.test) == "TYPE_CHECKING"):
            yield child
            yield from run_statements(child)


def test_only_the_site_folder_has_sql():
    sql = re.compile(r"\b(SELECT .+|INSERT .*INTO|UPDATE \w+ SET|DELETE FROM|PRAGMA|sqlite3|store\.db|scans_where)\b")
    folders = {path.parent for path in SOURCES.values() if sql.search(path.read_text())}
    assert folders == {ROOT / "positioning/site"}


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
