"""A model from another device."""

import io
import shutil
import zipfile
from pathlib import Path

import pytest

from wifiloc.positioning.errors import BadInput, NoModel
from wifiloc.positioning.model import summary
from wifiloc.positioning.model.installing import install_model
from wifiloc.positioning.model.status import is_behind, is_foreign
from wifiloc.positioning.model.training import train
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.intake import add_scans
from wifiloc.positioning.site.store import Store

FORMAT_1 = Path(__file__).parents[2] / "fixtures/site-1"


def install(site, content):
    return install_model(site, io.BytesIO(content))


def with_member(content, name, change):
    changed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(changed, "w") as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    return changed.getvalue()


@pytest.mark.parametrize(("folder_mode", "mode"), [(0o755, 0o600), (0o2770, 0o660)])
def test_it_is_installed_as_it_is_with_the_sites_permissions(surveyed, tmp_path, folder_mode, mode):
    cart = Site(tmp_path)
    tmp_path.chmod(folder_mode)
    old, new = (FORMAT_1 / "model.npz").read_bytes(), surveyed.model_path.read_bytes()
    first, second = install(cart, old), install(cart, new)
    assert (first.replaced, second.replaced) == (None, first.model)
    assert (cart.model_path.read_bytes(), cart.model_path.stat().st_mode & 0o777) == (new, mode)
    assert not cart.survey_path.exists()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda whole: whole[:-30], "damaged"),
        (lambda whole: whole[:100] + bytes(50) + whole[150:], "damaged"),
        (lambda whole: with_member(whole, "catalogue.json", lambda _: b"{"), "damaged"),
        (lambda whole: with_member(whole, "summary.json", lambda _: b'{"format": 99}'), "another version"),
    ],
)
def test_an_unusable_one_changes_nothing(surveyed, spoil, cause):
    whole = surveyed.model_path.read_bytes()
    with pytest.raises(BadInput, match=cause):
        install(surveyed, spoil(whole))
    assert surveyed.model_path.read_bytes() == whole


def test_one_that_unpacks_past_the_limit_is_refused(surveyed, monkeypatch):
    monkeypatch.setattr(summary, "MAX_FILE_BYTES", 1000)
    with pytest.raises(BadInput, match="limit"):
        install(surveyed, surveyed.model_path.read_bytes())


def test_a_device_without_a_survey_is_not_told_to_train(tmp_path):
    (tmp_path / "model.npz").write_bytes(b"half")
    with pytest.raises(NoModel, match="wifiloc import"):
        summary.read_summary(tmp_path / "model.npz")


def test_another_sites_model_is_foreign_even_at_the_same_revision(surveyed, building, tmp_path):
    twin = Site(tmp_path)
    with Store.open(twin, create=True) as store:
        add_scans(store, building.survey())
    assert train(twin).model.summary.revision == summary.read_summary(surveyed.model_path).revision
    assert not (is_foreign(twin) or is_behind(twin))
    install(twin, surveyed.model_path.read_bytes())
    assert is_foreign(twin) and is_behind(twin)


def test_a_format_1_site_is_not_foreign_to_itself_before_or_after_training(site):
    shutil.copytree(FORMAT_1, site.folder)
    assert not is_foreign(site)
    assert train(site).model.summary.site is not None
    assert not is_foreign(site)
