import json
import shutil
from pathlib import Path

import pytest

from wifiloc.positioning import load_model
from wifiloc.positioning.model.training import train
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.learned import change_learned, forget_learned, learned_path, read_learned, rename_learned
from wifiloc.positioning.site.store import Store


@pytest.fixture
def home(site, flat):
    home = flat(5)
    with Store.open(site, create=True) as store:
        add_scans(store, home.survey())
    train(site)
    return home


@pytest.fixture
def states(wifiloc):
    return lambda: {ap["bssid"]: ap["state"] for ap in map(json.loads, wifiloc("aps", "--json").stdout.splitlines())}


def live_a_day(site, home):
    track = load_model(site.folder).track()
    for scan in home.stays(40):
        track.update(scan)
    with change_learned(site) as write:
        write(track.learning.saved())


def test_it_lists_what_became_of_each_ap_and_forgets_on_request(site, home, wifiloc, states, write_trace):
    old, new = home.router(10), home.router(20, x=10, y=6)
    wifiloc("locate", "--track", "--json", "--replay", write_trace(home.stays(20)))
    assert not learned_path(site).exists()
    live_a_day(site, home)
    neighbours = {ap.bssid: "surveyed" for ap in home.neighbours}
    assert states() == dict.fromkeys(old, "vanished") | dict.fromkeys(new, "learned") | neighbours
    assert "home   5180  learned   it was mapped from everyday scans" in wifiloc("aps").stdout

    wifiloc("aps", "ignore", new[0].upper())
    live_a_day(site, home)
    assert [states()[bssid] for bssid in new] == ["ignored", "learned"]
    assert new[0] not in {ap.bssid for ap in read_learned(site).aps}
    wifiloc("aps", "restore", new[0])
    wifiloc("aps", "forget")
    assert states() == dict.fromkeys(old, "surveyed") | neighbours


@pytest.mark.parametrize("ssid", ["home", "new name"])
def test_replace_proposes_the_pairs_and_restore_takes_them_back(site, home, wifiloc, states, write_trace, ssid):
    old, new = home.router(10), home.router(20)
    home.building.aps = [ap._replace(ssid=ssid) if ap.bssid in new else ap for ap in home.building.aps]
    replace = "aps", "replace", "--replay", write_trace(home.survey([0]))
    if ssid != "home":
        assert "--ssid OLD NEW" in wifiloc(*replace, status=1).stderr
        replace += "--ssid", "home", ssid
    asked = wifiloc(*replace, input="n\n", status=1)
    assert sorted(line.split()[-4::2] for line in asked.stdout.splitlines()[1:]) == sorted(
        map(list, zip(old, new, strict=True))
    )
    wifiloc(*replace, "--yes")
    assert set(new) <= states().keys() - set(old)
    model, scans = load_model(site.folder), home.survey()
    assert sum(model.locate(scan).cell == scan.cell for scan in scans) > 0.8 * len(scans)
    wifiloc("aps", "restore", *new)
    assert set(old) <= states().keys() - set(new)


def test_replace_still_finds_the_pairs_after_a_room_was_surveyed_again(site, home, wifiloc, states, write_trace):
    new = home.router(20)
    with Store.open(site) as store:
        add_scans(store, home.survey([0]))
    train(site)
    assert "wifiloc aps replace" in wifiloc("aps").stdout
    wifiloc("aps", "replace", "--yes", "--replay", write_trace(home.survey([0])))
    assert states() == dict.fromkeys([*new, *(ap.bssid for ap in home.neighbours)], "surveyed")


def test_a_site_of_the_first_release_has_its_ssids_and_is_told_to_train(tmp_path, wifiloc):
    old = shutil.copytree(Path(__file__).parents[2] / "fixtures/site-1", tmp_path / "old")
    assert any("ssid" in json.loads(line) for line in wifiloc("--site", old, "aps", "--json").stdout.splitlines())
    assert "an earlier release trained it" in wifiloc("--site", old, "status").stdout


@pytest.mark.parametrize("words", [("ignore", "home"), ("replace",)])
def test_a_device_with_only_a_model_is_sent_to_the_survey(site, home, wifiloc, words):
    site.survey_path.unlink()
    assert "run this there" in wifiloc("aps", *words, status=1).stderr


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["ignore", "nobody"], "no AP is called 'nobody'"),
        (["ignore", "home", *(f"net-{number}" for number in range(5))], "no surveyed AP to locate by"),
        (["restore", "home"], "none of these APs was ignored or replaced"),
        (["replace", "aa:bb:cc:dd:ee:ff=aa:bb:cc:dd:ee:00"], "is not a surveyed AP"),
        (["replace", "aa:bb:cc:dd:ee:ff"], "OLD=NEW"),
    ],
)
def test_mistakes_are_named(home, wifiloc, words, said):
    done = wifiloc("aps", *words, status=None)
    assert done.returncode
    assert said in done.stderr


def test_erasing_and_renaming_a_cell_reach_what_was_learned(site, home):
    home.router(20)
    live_a_day(site, home)
    forget_learned(site, cells=[("", "room 0")])
    rename_learned(site, {("", "room 1"): ("", "hall")})
    learned = read_learned(site)
    assert {spot.cell for spot in learned.spots} == {"hall", "room 2", "room 3", "room 4", "room 5"}
    assert len(learned.aps) == 2
