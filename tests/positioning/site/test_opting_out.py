import pytest

from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.model.training import fit_model
from wifiloc.positioning.scan import Reading, Scan
from wifiloc.positioning.site import editing
from wifiloc.positioning.site.ap_choices import ignore_aps, replace_aps
from wifiloc.positioning.site.coverage import visits
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.learned import Learned, LearnedAp, LearnedSpot, change_learned, read_learned


def scan(time, ssid, *, alone=False):
    aps = [Reading("neighbour", -60, ssid=ssid), *[Reading("ap", -50)] * (not alone)]
    return Scan(time=time, cell="a", visit=f"v{time}", aps=aps)


def heard_at(device):
    return [scan.time for scan in device.store.scans() if any(ap.bssid == "neighbour" for ap in scan.aps)]


@pytest.mark.parametrize("time", [50, 5, None], ids=["later", "with a wrong clock", "with no time"])
def test_earlier_readings_are_erased_and_stay_out(laptop, time):
    earlier = [scan(10, "flat"), scan(11, None), scan(12, "flat", alone=True)]
    add_scans(laptop.store, earlier)
    learned = LearnedAp("neighbour", "flat", 2412, "learned", None, b"1", b"1", b"d")
    with change_learned(laptop.site) as write:
        write(Learned(spots=[LearnedSpot("", "a", 0, 0)], aps=[learned]))
    editing.remove_visits(laptop.store, visits(laptop.store)[1:])
    revision = laptop.store.revision
    assert add_scans(laptop.store, [scan(time, "flat_nomap", alone=True)]).purged == 3
    assert laptop.store.revision > revision
    laptop.undo()
    add_scans(laptop.store, [*earlier, scan(9, "flat")])
    assert [len(scan.aps) for scan in laptop.store.scans()] == [1, 1, 1]
    assert b"neighbour" not in laptop.bytes
    assert not read_learned(laptop.site).aps


@pytest.mark.parametrize("hearer_first", [False, True])
def test_it_spreads_by_merging(laptop, pi, hearer_first):
    add_scans(pi.store, [scan(10, "flat")])
    add_scans(laptop.store, [scan(20, "flat_nomap")])
    for one, other in [(laptop, pi), (pi, laptop)][:: 1 if hearer_first else -1]:
        one.merge(other)
    assert len(laptop.scans) == len(pi.scans) == 2
    assert b"neighbour" not in laptop.bytes + pi.bytes


def test_the_users_choices_no_longer_name_it(laptop):
    add_scans(laptop.store, [scan(10, "flat")])
    ignore_aps(laptop.store, ["neighbour"])
    replace_aps(laptop.store, {"older": "neighbour"})
    add_scans(laptop.store, [scan(20, "flat_nomap")])
    assert b"neighbour" not in laptop.bytes


def test_an_ap_that_only_the_daemon_had_learned_is_forgotten(laptop):
    learned = LearnedAp("neighbour", "flat", 2412, "learned", None, b"1", b"1", b"d")
    with change_learned(laptop.site) as write:
        write(Learned(spots=[LearnedSpot("", "a", 0, 0)], aps=[learned]))
    add_scans(laptop.store, [scan(20, "flat_nomap")])
    assert not read_learned(laptop.site).aps


def test_an_ap_that_drops_the_suffix_is_mapped_again(laptop, pi):
    add_scans(laptop.store, [scan(20, "flat_nomap")])
    add_scans(laptop.store, [scan(30, "flat")])
    for one, other in (pi, laptop), (laptop, pi):
        one.merge(other)
    assert heard_at(laptop) == heard_at(pi) == [30]


def test_an_allowed_ap_keeps_its_readings_even_when_the_setting_is_forgotten(laptop):
    add_scans(laptop.store, [scan(10, "flat"), scan(20, "flat_nomap")], allow_nomap=["flat_nomap"])
    add_scans(laptop.store, [scan(30, "flat_nomap")])
    assert heard_at(laptop) == [10, 20]


def test_a_model_stops_using_an_ap_as_soon_as_it_opts_out_but_not_one_that_was_allowed(building):
    survey, heard = list(building.survey(6, 3)), building.scan(building.grid(6)[0])
    own, neighbour = (ap.bssid for ap in heard.aps[:2])
    for ap in (ap for one in survey for ap in one.aps if ap.bssid == own):
        ap.ssid = "own_nomap"
    model = fit_model(Survey.from_scans(survey, ["own_nomap"])).model
    everything = model.locate(heard).aps
    heard.aps[0].ssid, heard.aps[1].ssid = "own_nomap", "flat_nomap"
    assert model.locate(heard).aps == model.track().update(heard).aps == everything - 1
    model.allow_nomap([neighbour])
    assert model.locate(heard).aps == everything
