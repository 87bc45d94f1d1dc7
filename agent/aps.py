"""A site's APs as its model, its survey and its daemon have them."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from wifiloc.agent.client.blocking import Client
from wifiloc.agent.overview import ANSWER_WAIT_S
from wifiloc.agent.settings import Settings
from wifiloc.positioning.errors import NoSurvey, WifilocError
from wifiloc.positioning.health import MapHealth
from wifiloc.positioning.model.ap_list import Ap, Names, list_aps
from wifiloc.positioning.model.model import Model
from wifiloc.positioning.model.status import is_borrowed
from wifiloc.positioning.scan import canonical_bssid, is_mac
from wifiloc.positioning.site.ap_choices import ApChoices, ap_choices, ignore_aps
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.learned import Learned, forget_learned, read_learned
from wifiloc.positioning.site.store import Store


def site_aps(settings: Settings, *, learned_too: bool = True) -> list[Ap]:
    """A running daemon is asked, since it saves only now and then."""
    site, choices, names = Site(settings.site), ApChoices([], {}), Names()
    model = Model.load(site.model_path)
    with suppress(NoSurvey), Store.open(site) as store:
        choices = ap_choices(store)
        names = {bssid: (ssid, freq) for bssid, freq, ssid in store.beacons().values()}
    if not (learned_too and settings.learn):
        return list_aps(model, MapHealth(), choices, names)
    learned = read_learned(site)
    names |= {ap.bssid: (ap.ssid, ap.freq) for ap in learned.aps}
    return list_aps(model, _daemons_health(settings) or _saved_health(model, learned), choices, names)


def bssids_named(aps: list[Ap], names: Iterable[str]) -> list[str]:
    """Each name is a BSSID, or an SSID that stands for all of its BSSIDs."""
    bssids = []
    for name in names:
        found = [ap.bssid for ap in aps if canonical_bssid(name) == ap.bssid or name == ap.ssid]
        if not (found or is_mac(name)):
            raise WifilocError(f"no AP is called {name!r}: `wifiloc aps` lists them")
        bssids += found or [canonical_bssid(name)]
    return list(dict.fromkeys(bssids))


def require_own_model(site: Site) -> None:
    """A choice about APs works through training, which needs the model's survey."""
    if not site.survey_path.exists() or is_borrowed(site):
        raise WifilocError(
            "the model was trained on another device's survey: run this there, and `wifiloc import` its new model here"
        )


def ignore_named(settings: Settings, names: Iterable[str]) -> list[str]:
    """Returns their BSSIDs. The caller trains."""
    site, known = Site(settings.site), site_aps(settings)
    require_own_model(site)
    bssids = bssids_named(known, names)
    if all(ap.bssid in bssids for ap in known if ap.state == "surveyed"):
        raise WifilocError("that would leave no surveyed AP to locate by")
    with Store.open(site) as store:
        ignore_aps(store, bssids)
    forget_learned(site, bssids)
    return bssids


def _daemons_health(settings: Settings) -> MapHealth | None:
    with suppress(WifilocError), Client(settings.socket, timeout=ANSWER_WAIT_S) as client:
        if client.hello.serves(settings.site):
            return client.status().health
    return None


def _saved_health(model: Model, learned: Learned) -> MapHealth:
    return model.with_learned(learned).track().health()
