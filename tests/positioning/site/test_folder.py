import stat

import pytest

from wifiloc.positioning.model.training import train
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.store import Store


def modes(site):
    return {stat.S_IMODE(path.stat().st_mode) for path in site.folder.iterdir()}


def test_a_site_is_private(surveyed):
    assert (stat.S_IMODE(surveyed.folder.stat().st_mode), modes(surveyed)) == (0o700, {0o600})


def test_a_shared_site_is_open_to_its_group(site, building):
    site.create()
    site.folder.chmod(0o2770)
    with Store.open(site, create=True) as store:
        add_scans(store, building.survey(6))
    train(site)
    assert modes(site) == {0o660}


def test_a_write_that_fails_leaves_the_old_file(surveyed):
    before = surveyed.model_path.read_bytes()
    with pytest.raises(RuntimeError), surveyed.replacing(surveyed.model_path) as file:
        file.write(b"half")
        raise RuntimeError
    assert surveyed.model_path.read_bytes() == before
    assert not list(surveyed.folder.glob(".*.new"))


def test_a_site_keeps_an_id_of_its_own(site):
    ids = []
    for opened in Store.open(site, create=True), Store.open(site), Store.in_memory():
        with opened as store, store.writing():
            ids.append(store.id)
    assert ids[0] == ids[1] != ids[2]
