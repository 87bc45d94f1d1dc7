"""The examples and tables of the manual, taken from its pages."""

import ast
import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import get_args

import pytest

from wifiloc.agent import Client, protocol
from wifiloc.agent.cli import SECTIONS
from wifiloc.agent.outputs.settings import OUTPUT_SETTINGS
from wifiloc.agent.settings import Settings, load_settings

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(), re.M | re.S)


def first_column(text):
    return set(re.findall(r"`(\w+)`", "".join(re.findall(r"^\| (`.*?) \|", text, re.M))))


def test_each_client_on_the_pages_prints_the_room(surveyed, building, write_trace, start_daemon, socket_path):
    start_daemon("--replay", write_trace(building.scans(building.grid(6)[0], 2)), "--speed", 0.001)
    assert any(position.state == "fix" for position in Client())
    (plain,), ours = blocks("protocol.md", "python"), blocks("python.md", "python")[:-1]
    assert (len([line for line in plain.splitlines() if line]), len(ours)) == (5, 3)
    for program in (plain.replace("/run/wifiloc/wifiloc.sock", str(socket_path)), *ours):
        with subprocess.Popen([sys.executable, "-u", "-c", program], stdout=subprocess.PIPE, text=True) as process:
            printed = process.stdout.readline()
            process.kill()
        assert printed == "lobby\n", program


def test_the_example_without_a_daemon_locates(surveyed, capsys):
    exec(blocks("python.md", "python")[-1].replace("/var/lib/wifiloc", str(surveyed.folder)), {})
    assert [ast.literal_eval(line)["aps"] for line in capsys.readouterr().out.splitlines()] == [2, 2]


@pytest.mark.parametrize("kind", get_args(protocol.Message))
def test_the_protocol_table_has_every_field(kind):
    section = (DOCS / "protocol.md").read_text().split(f"\n## {kind.__struct_config__.tag}\n")[1].split("\n## ")[0]
    assert first_column(section.split("| State |")[0]) == set(kind.__struct_fields__)


def test_the_example_position_is_as_the_daemon_would_send_it():
    (text,) = blocks("protocol.md", "json")
    assert protocol.line(protocol.decode_message(text)).decode() == text


def test_the_outputs_page_has_every_setting_and_its_examples_load(tmp_path, monkeypatch):
    keys = {key for kind in OUTPUT_SETTINGS.values() for key in kind.__struct_fields__}
    assert keys <= first_column((DOCS / "outputs.md").read_text())
    (tmp_path / "wifiloc.toml").write_text("".join(blocks("outputs.md", "toml")))
    monkeypatch.setenv("WIFILOC_CONFIG", str(tmp_path / "wifiloc.toml"))
    assert (load_settings().mqtt.username, load_settings().nmea.port) == ("wifiloc", 10110)


def test_the_anchor_examples_run(surveyed, wifiloc):
    (script,) = [block for block in blocks("outputs.md", "sh") if "wifiloc anchor" in block]
    for line in script.splitlines():
        assert "52.5162" in wifiloc(*shlex.split(line.partition(">")[0], comments=True)[1:]).stdout


def test_the_commands_page_has_every_command_and_setting_and_its_example_loads(tmp_path, monkeypatch):
    names = {name for section in SECTIONS.values() for name in section} | set(Settings.__struct_fields__)
    assert names <= first_column((DOCS / "commands.md").read_text())
    (tmp_path / "wifiloc.toml").write_text(*blocks("commands.md", "toml"))
    monkeypatch.setenv("WIFILOC_CONFIG", str(tmp_path / "wifiloc.toml"))
    assert load_settings().max_interval == 30


def test_the_example_scanner_is_found_in_another_package(wifiloc, tmp_path):
    (tmp_path / "my_package.py").write_text(blocks("extending.md", "python")[0])
    (tmp_path / "sensor.py").write_text("async def read():\n    return {'from-a-plugin': -40}\n")
    ((group, points),) = tomllib.loads(blocks("extending.md", "toml")[0])["project"]["entry-points"].items()
    (tmp_path / "mine-1.dist-info").mkdir()
    (tmp_path / "mine-1.dist-info/entry_points.txt").write_text(f"[{group}]\nmine = {points['mine']}\n")
    installed = os.environ | {"PYTHONPATH": str(tmp_path)}
    assert "from-a-plugin" in wifiloc("scan", "--scanner", "mine", env=installed).stdout
    assert "there is no scanner 'mine'" in wifiloc("scan", "--scanner", "mine", status=1).stderr


def test_the_map_has_every_folder_of_positioning_and_its_files_exist():
    section = (DOCS / "extending.md").read_text().split("\n## A map")[1].split("\n## ")[0]
    named, root = set(re.findall(r"`([\w/]+(?:/|\.py))`", section)), DOCS.parent
    assert {f"{path.parent.name}/" for path in root.glob("positioning/*/__init__.py")} <= named
    assert [name for name in named if not ((root / "positioning" / name).exists() or (root / name).exists())] == []


@pytest.mark.parametrize("page", [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text()):
        name, _, section = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if section:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert section in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings], link
