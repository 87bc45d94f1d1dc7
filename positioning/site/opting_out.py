"""Keeping APs whose owners opt out with `_nomap` out of a survey, also from scans that lack their name."""

from __future__ import annotations

import hashlib
from collections.abc import Collection
from functools import lru_cache

from msgspec.structs import replace

from wifiloc.positioning.scan import REMEMBERED_BSSIDS, Scan
from wifiloc.positioning.site.store import Store

OPTED_OUT_SETTING = "opted_out"  # digests of their BSSIDs


class OptOuts:
    """Use it inside one `store.writing()`."""

    def __init__(self, store: Store, allowed: Collection[str]) -> None:
        self._store, self._allowed = store, allowed
        self._digests = store.get(OPTED_OUT_SETTING, set[str]) or set()

    def dropped_from(self, heard: Scan) -> Scan:
        scan = heard.without_opted_out(self._allowed)
        if scan is not heard and (new := set(map(_digest, _bssids(heard) - _bssids(scan))) - self._digests):
            self._digests |= new
            self._store.put(OPTED_OUT_SETTING, sorted(self._digests))
        if not self._digests:
            return scan
        kept = [ap for ap in scan.aps if ap.ssid or ap.bssid in self._allowed or _digest(ap.bssid) not in self._digests]
        return replace(scan, aps=kept)


def _bssids(scan: Scan) -> set[str]:
    return {ap.bssid for ap in scan.aps}


@lru_cache(maxsize=REMEMBERED_BSSIDS)  # once any AP has opted out, every nameless reading is looked up
def _digest(bssid: str) -> str:
    return hashlib.blake2b(bssid.encode(), digest_size=8).hexdigest()
