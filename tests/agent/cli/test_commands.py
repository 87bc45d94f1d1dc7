import json
import lzma
import os
import signal
import stat
import subprocess

import click
import pytest

from wifiloc.agent import __version__
from wifiloc.agent.cli import wifiloc as root
from wifiloc.scanners.simulated import Spot


def commands(group=root):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield command
        if isinstance(command, click.Group):
            yield from commands(command)


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_every_command_has_an_example():
    assert [one.name for one in (root, *commands()) if "Example" not in f"{one.help} {one.epilog}"] == []


def test_version(wifiloc):
    assert wifiloc("--version").stdout == f"wifiloc {__version__}\n"


@pytest.mark.parametrize(("typed", "offered"), [("wifiloc lo", ["locate"]), ("wifiloc survey --cell 32", ["32"])])
def test_the_shell_completes_commands_and_cells(surveyed, wifiloc, typed, offered):
    shell = {"_WIFILOC_COMPLETE": "bash_complete", "COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    assert wifiloc(env=os.environ | shell).stdout.split() == [f"plain,{word}" for word in offered]


@pytest.mark.parametrize("command", ["locate", "train", "export"])
def test_a_missing_site_says_what_to_run_and_is_not_created(wifiloc, site, command):
    (message,) = wifiloc(command, status=1).stderr.splitlines()
    assert "wifiloc survey" in message
    assert not site.folder.exists()


def test_locate_gives_a_position_for_each_k_scans_and_for_the_rest(surveyed, wifiloc, building, write_trace):
    trace = write_trace([*building.scans(Spot(3, 3), 3), *building.scans(Spot(21, 9), 2)])
    positions = lines(wifiloc("locate", "--replay", trace, "-k", 3, "--json"))
    assert [(position["room"], position["scans"]) for position in positions] == [("lobby", 3), ("store", 2)]
    assert len(lines(wifiloc("locate", "--replay", trace, "--track", "--json"))) == 5


def test_an_empty_scan_and_a_strange_one_are_unknown(surveyed, wifiloc, write_trace):
    trace = write_trace([{"aps": []}, {"aps": [{"bssid": "elsewhere", "rssi": -50}]}])
    assert [position["state"] for position in lines(wifiloc("locate", "--replay", trace, "--json"))] == ["unknown"] * 2


def test_a_closed_pipe_is_quiet(surveyed, spawn):
    export = spawn("export")
    export.stdout.close()
    assert export.stderr.read() == ""


def test_an_ssid_cannot_steer_the_terminal(wifiloc, write_trace):
    trace = write_trace([{"aps": [{"bssid": "a", "rssi": -40, "ssid": "\x1b]0;x\x07\x9b[red]\n\u202e"}]}])
    assert wifiloc("scan", "--replay", trace).stdout.splitlines()[1].endswith(r"\x1b]0;x\x07\x9b[red]\n\u202e")


def test_record_writes_a_private_trace_and_overwrites_none(wifiloc, tmp_path):
    trace = tmp_path / "walk.jsonl.xz"
    wifiloc("record", trace, "--scanner", "simulated", "--scans", 3)
    assert stat.S_IMODE(trace.stat().st_mode) == 0o600
    assert "exists already" in wifiloc("record", trace, "--scanner", "simulated", status=1).stderr
    assert len(lzma.decompress(trace.read_bytes()).splitlines()) == 3


def test_record_leaves_out_aps_that_opted_out(wifiloc, write_trace):
    trace = write_trace([{"aps": [{"bssid": "a", "rssi": -40, "ssid": "flat_nomap"}, {"bssid": "b", "rssi": -50}]}])
    assert lines(wifiloc("record", "-", "--replay", trace))[0]["aps"] == [{"bssid": "b", "rssi": -50}]


def test_ctrl_c_ends_a_recording_whole(start_daemon, spawn, tmp_path, eventually):
    start_daemon("--scanner", "simulated", "--speed", 100)
    trace = tmp_path / "walk.jsonl"
    record = spawn("record", trace, stdin=subprocess.DEVNULL)
    eventually(lambda: trace.exists() and trace.stat().st_size)
    record.send_signal(signal.SIGINT)
    assert record.wait() == 0
    assert all(json.loads(line)["aps"] for line in trace.read_text().splitlines())


def test_status_says_what_is_missing_or_outdated(wifiloc, surveyed, write_trace, start_daemon):
    assert "start one with `wifiloc daemon`" in wifiloc("status").stdout
    wifiloc("import", write_trace([{"cell": "shed", "aps": [{"bssid": "a", "rssi": -40}]}]))
    start_daemon("--scanner", "simulated")
    screen = wifiloc("status").stdout
    assert "257 scans in 33 cells" in screen
    assert "run `wifiloc train`" in screen
    assert json.loads(wifiloc("status", "--json").stdout)["hello"]["scanner"] == "simulated"


@pytest.mark.parametrize("spot", [{}, {"x": 1, "y": 2}])
def test_one_cell_promises_no_accuracy(wifiloc, write_trace, spot):
    scans = [{"time": time, "cell": "a", **spot, "aps": [{"bssid": "ap", "rssi": -50}]} for time in range(30)]
    wifiloc("import", write_trace(scans))
    assert "Expect" not in wifiloc("train").stderr


def test_a_name_that_the_locale_lacks_is_spelled_out(wifiloc, write_trace, monkeypatch):
    trace = write_trace([{"cell": "küche", "aps": [{"bssid": "ap", "rssi": -50}]}])
    wifiloc("import", trace)
    wifiloc("train")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert wifiloc("locate", "--replay", trace).stdout == "k\\xfcche\n"
