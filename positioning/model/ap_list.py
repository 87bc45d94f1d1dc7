"""Every AP that a site knows, with what has become of it, and the likely successors of a replaced router."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from msgspec import Struct

from wifiloc.positioning.dataset.superseded import GONE
from wifiloc.positioning.health import MOVED, VANISHED, MapHealth
from wifiloc.positioning.model.model import Model
from wifiloc.positioning.scan import Reading, Scan
from wifiloc.positioning.site.ap_choices import CHOSEN, ApChoices

State = Literal["vanished", "moved", "learned", "ignored", "surveyed"]
STATES: tuple[State, ...] = "vanished", "moved", "learned", "ignored", "surveyed"

LEARNED = "it was mapped from everyday scans"
RELEARNED = "it no longer fits the survey, and was mapped again from everyday scans"
BAND_STARTS_MHZ = 3000, 5925  # of 5 and 6 GHz
ROUTER_DBM = -75.0  # a successor is at least this loud near where the user stands

Names = dict[str, tuple[str | None, int | None]]  # the SSID and the frequency of each BSSID


class Ap(Struct, omit_defaults=True):
    bssid: str
    state: State
    ssid: str | None = None
    freq: int | None = None
    reason: str | None = None


def list_aps(model: Model, health: MapHealth, choices: ApChoices, names: Names) -> list[Ap]:
    """`model` is the survey's own. Those that need attention come first, then the loudest."""
    catalogue = model.catalogue
    states: dict[str, tuple[State, str | None]] = dict.fromkeys(catalogue.bssids, ("surveyed", None))
    states |= {new: ("surveyed", f"it replaced {old}") for old, new in choices.replaced.items() if new in states}
    states |= {bssid: ("ignored", reason) for bssid, reason in model.summary.ignored.items()}
    states |= dict.fromkeys(health.learned, ("learned", LEARNED))
    states |= {bssid: ("moved", RELEARNED if bssid in health.learned else MOVED) for bssid in health.moved}
    states |= dict.fromkeys(health.vanished, ("vanished", VANISHED))
    states |= dict.fromkeys(choices.ignored, ("ignored", CHOSEN))
    ssids = catalogue.ssids or [names.get(bssid, (None,))[0] for bssid in catalogue.bssids]  # format 1 has none
    names = names | dict(zip(catalogue.bssids, zip(ssids, catalogue.freqs, strict=True), strict=True))
    share = dict(zip(catalogue.bssids, catalogue.ap_worth.share, strict=True))
    aps = []
    for bssid, (state, reason) in states.items():
        ssid, freq = names.get(bssid, (None, None))
        aps.append(Ap(bssid, state, ssid, freq or None, reason))
    return sorted(aps, key=lambda ap: (STATES.index(ap.state), -share.get(ap.bssid, 0), ap.bssid))


def successors(
    aps: Sequence[Ap], scans: Sequence[Scan], renamed: tuple[str, str] | None = None
) -> list[tuple[Ap, Reading]]:
    """Surveyed APs that these scans miss, each with a new AP of its SSID and band.

    `aps` has the loudest first; among namesakes, the loudest new AP goes to the loudest old one. `renamed` is an
    old SSID and the one that the new router has.
    """
    surveyed = [ap for ap in aps if ap.state == "surveyed" or ap.reason == GONE]
    readings = defaultdict(list)
    for scan in scans:
        for reading in scan.fresh():
            readings[reading.bssid].append(reading)
    known = {ap.bssid for ap in surveyed}
    means = {bssid: fmean(one.rssi for one in own) for bssid, own in readings.items() if bssid not in known}
    missing = [ap for ap in surveyed if ap.bssid not in readings and ap.ssid]
    pairs = []
    for bssid in sorted(means, key=means.__getitem__, reverse=True):
        new = max(readings[bssid], key=lambda reading: bool(reading.ssid))
        ssid = renamed[0] if renamed and new.ssid == renamed[1] else new.ssid
        old = next((ap for ap in missing if ap.ssid == ssid and _same_band(ap.freq, new.freq)), None)
        if old and means[bssid] >= ROUTER_DBM:
            missing.remove(old)
            pairs.append((old, new))
    return pairs


def _same_band(freq: int | None, other: int | None) -> bool:
    return not (freq and other) or all((freq < start) == (other < start) for start in BAND_STARTS_MHZ)
