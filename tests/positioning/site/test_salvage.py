from collections import Counter

import pytest

from wifiloc.positioning.site import editing, export
from wifiloc.positioning.site.coverage import visits
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.schema import PAGE_BYTES
from wifiloc.positioning.site.store import Store


@pytest.fixture
def sound(site, building):
    """The survey's scans by id. One visit is removed, and must stay so."""
    with Store.open(site, create=True) as store:
        add_scans(store, building.survey(6, 16))
        editing.remove_visits(store, visits(store)[3:4])
        return {scan.id: scan for scan in store.scans()}


def exported(site, file):
    site.survey_path.write_bytes(file)
    skipped = Counter()
    scans = list(export.scans_of(site, skipped))
    assert len({scan.id for scan in scans}) == len(scans)
    assert site.survey_path.read_bytes() == file
    return {scan.id: scan for scan in scans}, skipped


def page_of(site, table):
    with Store.open(site) as store:
        return store.db.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", (table,)).fetchone()[0] - 1


def zeroed(file, page):
    return file[: page * PAGE_BYTES] + bytes(PAGE_BYTES) + file[(page + 1) * PAGE_BYTES :]


def test_a_lost_page_costs_only_the_scans_on_it(site, sound, monkeypatch):
    monkeypatch.setattr(export, "BATCH_SCANS", 50)
    file, lost_in_all = site.survey_path.read_bytes(), 0
    for page in set(range(len(file) // PAGE_BYTES)) - {page_of(site, "cells"), page_of(site, "beacons")}:
        scans, skipped = exported(site, zeroed(file, page))
        lost = sound.keys() - scans.keys()
        assert scans == {id_: scan for id_, scan in sound.items() if id_ not in lost}
        assert all(id_.encode() in file[page * PAGE_BYTES : (page + 1) * PAGE_BYTES] for id_ in lost)
        assert skipped[export.DAMAGED] == len(lost)
        lost_in_all += len(lost)
    assert lost_in_all == len(sound)  # so no page but its own loses a scan


@pytest.mark.parametrize("cut", [1, 100, PAGE_BYTES, 3 * PAGE_BYTES + 100])
def test_a_file_that_was_cut_short_keeps_its_earlier_pages(site, sound, cut):
    file = site.survey_path.read_bytes()
    scans, _ = exported(site, file[:-cut])
    tail = file[(len(file) - cut) // PAGE_BYTES * PAGE_BYTES :]
    assert all(scans.get(id_) == scan for id_, scan in sound.items() if id_.encode() not in tail)
    assert all(scan == sound[id_] for id_, scan in scans.items())


def test_without_the_page_of_the_cells_scans_keep_their_cells_names(site, sound):
    scans, skipped = exported(site, zeroed(site.survey_path.read_bytes(), page_of(site, "cells")))
    assert skipped == {export.LOST_CELLS: 8}
    assert {id_: (one.cell, one.aps) for id_, one in scans.items()} == {
        id_: (one.cell, one.aps) for id_, one in sound.items()
    }


def test_without_the_page_of_the_aps_it_says_what_is_lost(site, sound):
    scans, skipped = exported(site, zeroed(site.survey_path.read_bytes(), page_of(site, "beacons")))
    assert [[ap.rssi for ap in one.aps] for one in scans.values()] == [
        [ap.rssi for ap in one.aps] for one in sound.values()
    ]
    assert skipped == {export.LOST_APS: len({ap.bssid for scan in scans.values() for ap in scan.aps})}


def test_the_command_saves_a_survey_that_others_refuse(site, sound, wifiloc, tmp_path):
    site.survey_path.write_bytes(site.survey_path.read_bytes()[:-PAGE_BYTES])
    for words in ["train"], ["--site", tmp_path / "new", "import", site.folder]:
        assert "`wifiloc export` saves" in wifiloc(*words, status=1).stderr
    assert len(wifiloc("export").stdout.splitlines()) > 0.8 * len(sound)
    site.survey_path.write_text("my notes " * 1000)
    assert "no scan is left" in wifiloc("export", status=1).stderr
