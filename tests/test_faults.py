"""Crashes, full disks and damage lose no scan and give no wrong position."""

import ctypes
import json
import os
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import zipfile
from collections import Counter
from contextlib import closing

import pytest
from msgspec.structs import replace

from wifiloc.positioning import WifilocError, load_model
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.scan import Scan
from wifiloc.positioning.site import schema
from wifiloc.positioning.site.export import scans_of
from wifiloc.positioning.site.store import Store
from wifiloc.scanners.simulated import Spot

ROUNDS = 200
LOBBY = Spot(3, 3)


def stored(site):
    with Store.open(site) as store:
        assert store.db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return Counter(scan.cell for scan in store.scans())


def contents(site):
    return {path.name: path.read_bytes() for path in site.folder.iterdir() if path.suffix != ".lock"}


# Runs each command line that it reads in a fork, killed after the given time: starting Python 200 times is too slow.
KILLER = """
import json, os, signal, sys, time
import wifiloc.agent.cli.import_, wifiloc.agent.cli.survey, wifiloc.agent.cli.train, wifiloc.positioning.model.training
from wifiloc.agent.cli import main
for request in sys.stdin:
    words, log, delay = json.loads(request)
    started = time.monotonic()
    if not (child := os.fork()):
        os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
        os.dup2(2, 1)
        sys.argv[1:] = words
        main()
    if delay is not None:
        time.sleep(delay)
        os.kill(child, signal.SIGKILL)
    print(json.dumps([os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), time.monotonic() - started]), flush=True)
"""


def test_kill_9_at_any_moment_loses_no_acknowledged_scan(surveyed, building, write_trace, tmp_path):
    chance, log, killed, usual_s = random.Random(0), tmp_path / "log", Counter(), {}
    clean = shutil.copytree(surveyed.folder, tmp_path / "clean")
    before = stored(surveyed)
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": environment}
    with subprocess.Popen([sys.executable, "-c", KILLER], **pipes) as killer:
        for number in range(ROUNDS + 3):
            job, cell = ("survey", "import", "train")[number % 3], f"round {number}"
            size = {"survey": 10, "import": 300, "train": 0}[job]
            trace = str(write_trace(building.scans(Spot(21, 9), size)))
            words = {
                "survey": ["--cell", cell, "--scans", str(size), "--replay", trace, "--no-train"],
                "import": ["--cell", cell, trace],
                "train": [],
            }[job]
            delay = chance.uniform(0, 1.1 * usual_s[job]) if job in usual_s else None
            print(json.dumps([[job, *words], str(log), delay]), file=killer.stdin, flush=True)
            status, seconds = json.loads(killer.stdout.readline())
            # A slow first run would leave few real kills, so it keeps near one finish in ten.
            usual_s[job] = seconds if delay is None else usual_s[job] * (1.02 if status else 0.85)
            assert status in (0, -signal.SIGKILL), log.read_text()
            killed[job] += status != 0

            now = stored(surveyed)
            assert now - Counter({cell: size}) == before
            if status == 0:
                assert now[cell] == size
            elif job == "survey":
                assert now[cell] >= acknowledged(log.read_text())
            else:
                assert now[cell] in (0, size)
            assert load_model(surveyed.folder).locate(building.scans(LOBBY, 3)).room == "lobby"
            log.write_text("")
            before = now
            if number % 12 == 11:  # so that the site stays small, and the rounds alike
                shutil.rmtree(surveyed.folder)
                shutil.copytree(clean, surveyed.folder)
                before = stored(surveyed)
    assert min(killed.values()) >= 5, killed


def acknowledged(output):
    return sum(line.startswith("Saved scan ") for line in output.splitlines())


def disk_full_at(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_a_full_disk_loses_nothing(surveyed, building, wifiloc, write_trace):
    trace, before = write_trace(building.scans(LOBBY, 500)), contents(surveyed)
    full = disk_full_at(surveyed.survey_path.stat().st_size + 8192)
    for words, limit in ((["import", trace, "--cell", "new"], full), (["train"], disk_full_at(512))):
        (message,) = wifiloc(*words, status=1, preexec_fn=limit).stderr.splitlines()
        assert str(surveyed.folder) in message
        assert contents(surveyed) == before
    done = wifiloc("survey", "--cell", "new", "--scans", 500, "--replay", trace, status=1, preexec_fn=full)
    assert 0 < acknowledged(done.stderr) == stored(surveyed)["new"] < 500


def without_roots_override():
    drop_from_bounding_set, dac_override = 24, 1
    if os.geteuid() == 0:
        assert ctypes.CDLL(None).prctl(drop_from_bounding_set, dac_override, 0, 0, 0) == 0


def test_a_read_only_site_locates_and_refuses_changes(surveyed, building, wifiloc, write_trace):
    trace, before = write_trace(building.scans(LOBBY, 3)), contents(surveyed)
    for path in (*surveyed.folder.iterdir(), surveyed.folder):
        path.chmod(0o500)
    try:
        assert wifiloc("locate", "--replay", trace, "-k", 3, preexec_fn=without_roots_override).stdout == "lobby\n"
        assert len(wifiloc("export", preexec_fn=without_roots_override).stdout.splitlines()) == 256
        for words in (["import", trace, "--cell", "new"], ["survey", "--cell", "new", "--replay", trace], ["train"]):
            done = wifiloc(*words, status=1, preexec_fn=without_roots_override)
            (message,) = done.stderr.splitlines()  # before it asks the user to walk about
            assert str(surveyed.folder) in message
    finally:
        surveyed.folder.chmod(0o700)
    assert contents(surveyed) == before


def test_two_surveys_at_once_keep_every_scan_and_the_model_has_both(site, building, spawn, write_trace):
    surveys = [
        spawn("survey", "--cell", cell, "--scans", 150, "--replay", write_trace(building.scans(spot, 150), cell))
        for cell, spot in (("lobby", LOBBY), ("store", Spot(21, 9)))
    ]
    assert [(survey.communicate(), survey.returncode)[1] for survey in surveys] == [0, 0]
    assert stored(site) == {"lobby": 150, "store": 150}
    assert load_model(site.folder).summary.scans == 300


def test_a_clock_that_jumps_in_a_survey_loses_no_scan(site, building, wifiloc, write_trace):
    for cell, spot in (("lobby", LOBBY), ("store", Spot(21, 9))):
        times = [30, 34, 38, 1.8e9, 1.8e9 + 4, 30, 34, 38]  # no battery, then the network's time, then a reboot
        scans = [replace(scan, time=at) for scan, at in zip(building.scans(spot, 8), times, strict=True)]
        wifiloc("survey", "--cell", cell, "--scans", 8, "--replay", write_trace(scans))
    assert stored(site) == {"lobby": 8, "store": 8}
    assert load_model(site.folder).locate(building.scan(LOBBY)).cell == "lobby"


def test_a_damaged_model_is_refused_or_answers_as_before(surveyed, building):
    scan, whole, chance = building.scan(LOBBY), surveyed.model_path.read_bytes(), random.Random(0)
    answer, refused = load_model(surveyed.folder).locate(scan), 0
    for _ in range(300):
        at = chance.randrange(len(whole))
        flipped = whole[:at] + bytes([whole[at] ^ 1 << chance.randrange(8)]) + whole[at + 1 :]
        surveyed.model_path.write_bytes(chance.choice([flipped, flipped, whole[:at]]))
        try:
            assert load_model(surveyed.folder).locate(scan) == answer
        except WifilocError as error:
            assert "wifiloc train" in str(error)
            refused += 1
    assert refused > 200


def test_an_outdated_model_is_reported_and_rebuilt(surveyed, building, wifiloc, write_trace):
    with zipfile.ZipFile(surveyed.model_path, "w") as archive:
        archive.writestr("summary.json", '{"format": 0}')
    locate = "locate", "--replay", write_trace([building.scan(LOBBY)])
    assert "another version" in wifiloc(*locate, status=1).stderr
    assert "wifiloc train" in wifiloc("status").stdout
    wifiloc("train")
    assert wifiloc(*locate).stdout == "lobby\n"


def test_a_survey_from_a_newer_version_is_refused_untouched(surveyed, building, wifiloc, write_trace):
    with closing(sqlite3.connect(surveyed.survey_path)) as db:
        db.execute(f"PRAGMA user_version = {schema.VERSION + 1}")
    trace, before = write_trace(building.survey(6, 1)), contents(surveyed)
    for words in (["import", trace], ["survey", "--cell", "new", "--replay", trace], ["train"], ["export"], ["cells"]):
        assert "newer wifiloc" in wifiloc(*words, status=1).stderr
    assert contents(surveyed) == before


def test_a_file_that_is_no_survey_is_named_and_left(site, building, wifiloc, write_trace):
    site.create()
    site.survey_path.write_text("my notes " * 100)
    assert str(site.survey_path) in wifiloc("import", write_trace(building.survey(6, 1)), status=1).stderr
    assert site.survey_path.read_text() == "my notes " * 100


def test_a_damaged_survey_gives_a_message_or_sound_scans(surveyed):
    whole, chance, refused = surveyed.survey_path.read_bytes(), random.Random(0), 0
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] ^= 1 << chance.randrange(8)
        surveyed.survey_path.write_bytes(damaged)
        for read in (Survey.load, lambda store: list(store.scans())):
            try:
                with Store.open(surveyed) as store:
                    found = read(store)
            except WifilocError:
                refused += 1
            else:
                assert (found.rssi < 0).all() if isinstance(found, Survey) else all(map(is_sound, found))
    assert refused > 50


def is_sound(scan):
    return all(-128 <= ap.rssi < 0 for ap in scan.aps) and b"null" not in scan.to_json()


def test_export_saves_the_sound_scans_of_a_damaged_survey(surveyed, wifiloc):
    with Store.open(surveyed) as store:
        store.db.execute("UPDATE scans SET readings = x'00' WHERE seq = 5")
    assert "`wifiloc export` saves" in wifiloc("train", status=1).stderr
    done = wifiloc("export")
    assert (len(done.stdout.splitlines()), done.stderr) == (255, "Left out 1 damaged scan.\n")


def test_a_command_says_that_it_waits_for_a_locked_survey_and_can_be_stopped(surveyed, spawn):
    with Store.open(surveyed) as store:
        store.db.execute("BEGIN EXCLUSIVE")
        waiting, stopped = spawn("cells"), spawn("status")
        assert all("Waiting for another command" in one.stderr.readline() for one in (waiting, stopped))
        stopped.send_signal(signal.SIGINT)
        assert stopped.wait(60) == 130
    assert "lobby" in waiting.communicate()[0]


def test_a_reading_of_nan_from_a_program_is_no_reading(surveyed, building):
    track, scan = load_model(surveyed.folder).track(), building.scan(LOBBY)
    scan.aps[0].rssi = float("nan")
    for position in (track.update(scan), track.update(building.scan(LOBBY))):
        assert position.room == "lobby"
        assert b"null" not in position.to_json()


def test_a_new_field_of_a_scan_or_a_bug_is_not_taken_for_damage(surveyed, monkeypatch):
    class Wider(Scan, kw_only=True):
        heading: float | None = None

    monkeypatch.setattr("wifiloc.positioning.site.store.Scan", Wider)
    skipped = Counter()
    assert (len(list(scans_of(surveyed, skipped))), skipped) == (256, {})
    monkeypatch.setattr("wifiloc.positioning.site.store.Reading", lambda: None)
    with pytest.raises(TypeError):
        list(scans_of(surveyed, skipped))
