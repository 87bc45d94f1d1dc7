"""`locate`, `watch` and `wait` as shell scripts use them."""

import json
from itertools import groupby

import pytest

from wifiloc.agent import Client
from wifiloc.scanners.simulated import Building


@pytest.fixture
def in_the_lobby(surveyed, building, write_trace, start_daemon):
    """A daemon that has a fix in the lobby, and keeps it."""
    daemon = start_daemon("--replay", write_trace(building.scans(building.grid(6)[0], 2)), "--speed", 0.001)
    assert next(position for position in Client() if position.state == "fix").room == "lobby"
    return daemon


def test_locate_prints_just_the_room_and_exits_with_3_if_its_last_answer_is_unknown(
    surveyed, building, write_trace, wifiloc
):
    here, elsewhere = building.scan(building.grid(6)[0]), Building(seed=9).scan(building.grid(6)[0])
    assert wifiloc("locate", "--replay", write_trace([elsewhere, here])).stdout == "unknown\nlobby\n"
    assert wifiloc("locate", "--replay", write_trace([here, elsewhere]), status=3).stdout == "lobby\nunknown\n"
    wifiloc("locate", "--json", "--replay", write_trace([elsewhere]), status=0)


def test_watch_prints_each_change_of_room_once_and_wait_returns_on_arrival(
    surveyed, building, start_daemon, spawn, write_trace
):
    scans = [scan for spot in building.grid(6)[:2] for scan in building.scans(spot, 8)]
    daemon = start_daemon("--replay", write_trace(scans), "--loop", "--speed", 100)
    watch, wait = spawn("watch", "--changes"), spawn("wait", "--room", "kitchen", "--json")
    rooms = [watch.stdout.readline().strip() for _ in range(5)]
    assert rooms == [room for room, _ in groupby(rooms)]
    assert {"lobby", "kitchen"} <= set(rooms)
    assert json.loads(wait.stdout.read())["room"] == "kitchen"
    assert wait.wait() == 0
    daemon.terminate()
    watch.communicate()
    assert watch.returncode == 0


def test_wait_returns_at_once_if_there_and_gives_up_if_not(in_the_lobby, wifiloc):
    assert wifiloc("wait", "--room", "lobby", "--timeout", 0).stdout == ""
    assert (
        "Not there in time; last position: lobby"
        in wifiloc("wait", "--room", "kitchen", "--timeout", 0.1, status=3).stderr
    )


def test_wait_refuses_a_name_that_it_would_wait_for_in_vain(in_the_lobby, wifiloc):
    assert "no room named kitchn; try kitchen" in wifiloc("wait", "--room", "kitchn", status=1).stderr
    assert "no place named office" in wifiloc("wait", "--place", "office", status=1).stderr
    wifiloc("wait", status=2)


def test_wait_fails_when_a_replay_ends_first_or_there_is_no_daemon(in_the_lobby, spawn, wifiloc, eventually):
    wait = spawn("wait", "--room", "kitchen")
    eventually(lambda: Client().status().clients == 2)
    in_the_lobby.terminate()
    assert wait.wait() == 3
    assert "The daemon stopped first" in wait.stderr.read()
    in_the_lobby.wait()
    assert "no daemon" in wifiloc("wait", "--room", "lobby", status=1).stderr


def test_wait_takes_any_case_and_refuses_another_sites_daemon(
    surveyed, wifiloc, building, write_trace, start_daemon, tmp_path
):
    start_daemon("--replay", write_trace(building.scans(building.grid(6)[0], 9)), "--loop", "--speed", 20)
    wifiloc("wait", "--room", "Lobby", "--timeout", 60)
    for words in (["wait", "--room", "lobby"], ["watch"]):
        assert "serves another site" in wifiloc("--site", tmp_path, *words, status=1).stderr
    assert "serves another site" in wifiloc("--site", tmp_path, "status").stdout
    (link := tmp_path / "link").symlink_to(surveyed.folder)
    assert "another site" not in wifiloc("--site", link, "status").stdout
    assert "goes before" in wifiloc("watch", "--site", tmp_path, status=2).stderr
