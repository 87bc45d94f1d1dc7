"""Keeping APs whose owners opt out with `_nomap` out of a survey: their earlier readings and nameless ones too."""

from __future__ import annotations

from collections.abc import Collection

from msgspec.structs import replace

from wifiloc.positioning.scan import OPT_OUT_SUFFIX, Scan, bssid_digest
from wifiloc.positioning.site import schema
from wifiloc.positioning.site.ap_choices import restore_aps
from wifiloc.positioning.site.learned import forget_learned
from wifiloc.positioning.site.store import Store


class OptOuts:
    """Use it inside one `store.writing()`, and end with `purge`."""

    def __init__(self, store: Store, allowed: Collection[str]) -> None:
        self._store, self._allowed = store, allowed
        self._until = opted_out(store)
        self._confirmed: set[str] = set()
        self._newly_heard: set[str] = set()  # BSSIDs, which the daemon may have learned though no scan here has them

    def dropped_from(self, heard: Scan) -> Scan:
        """An AP that has dropped `_nomap` again is kept, but only in scans that are later than its opting out."""
        scan = heard.without_opted_out(self._allowed)
        if scan is not heard:
            for bssid in {ap.bssid for ap in heard.aps} - {ap.bssid for ap in scan.aps}:
                if bssid_digest(bssid) not in self._until:
                    self._newly_heard.add(bssid)
                self._confirm(bssid_digest(bssid), heard.time)
        if not self._until:
            return scan
        kept = [
            ap
            for ap in scan.aps
            if (until := self._until.get(bssid_digest(ap.bssid))) is None
            or ap.bssid in self._allowed
            or (ap.ssid and (ap.ssid in self._allowed or (scan.time or 0) > until))
        ]
        return replace(scan, aps=kept)

    def adopt(self, other: Store) -> None:
        """Honour the opt-outs that another site has heard."""
        for digest, until in opted_out(other).items():
            if until > self._until.get(digest, -1):
                self._confirm(digest, until)

    def purge(self) -> int:
        """Erase the stored readings of the APs that were just heard to opt out. Returns how many."""
        if not self._confirmed:
            return 0
        beacons = {row: one for row, one in self._store.beacons().items() if bssid_digest(one[0]) in self._confirmed}
        # One that is stored under its `_nomap` name was allowed then. A forgotten setting must not cost its readings.
        spared = {bssid for bssid, _, ssid in beacons.values() if ssid and ssid.endswith(OPT_OUT_SUFFIX)}
        doomed = {row: one[0] for row, one in beacons.items() if one[0] not in spared and one[0] not in self._allowed}
        erased = sum(self._erase(row, bssid) for row, bssid in doomed.items())
        self._confirmed.clear()
        if self._until != opted_out(self._store):
            self._store.put(schema.OPTED_OUT_SETTING, self._until)
        if bssids := {*doomed.values(), *self._newly_heard} - spared:
            restore_aps(self._store, bssids)  # the user's choices name it too
            self._store.after_commit(lambda site: forget_learned(site, bssids))
        if doomed:
            self._store.outdate_model()
            self._store.after_commit(lambda site: self._finish(set(doomed.values()), erased))
        return erased

    def _confirm(self, digest: str, time: float | None) -> None:
        self._confirmed.add(digest)
        self._until[digest] = max(self._until.get(digest, 0.0), time or 0.0)

    def _erase(self, beacon: int, bssid: str) -> int:
        db, size, number, erased = self._store.db, schema.READING.size, beacon.to_bytes(4, "little"), 0
        query = "SELECT seq, time, readings FROM scans WHERE instr(readings, ?)"
        for seq, time, readings in db.execute(query, (number,)).fetchall():
            parts = [readings[start : start + size] for start in range(0, len(readings), size)]
            if len(kept := [part for part in parts if not part.startswith(number)]) < len(parts):
                erased += 1
                self._confirm(bssid_digest(bssid), time)
                db.execute("UPDATE scans SET readings = ? WHERE seq = ?", (b"".join(kept), seq))
                if not kept:
                    db.execute("UPDATE scans SET removed = ? WHERE seq = ? AND NOT removed", (schema.WITHDRAWN, seq))
        db.execute("DELETE FROM beacons WHERE id = ?", (beacon,))
        return erased

    def _finish(self, bssids: set[str], erased: int) -> None:
        import logging

        self._store.scrub()
        logging.getLogger(__name__).warning(
            "Erased %d earlier readings of %s, which now opts out with _nomap.", erased, " and ".join(sorted(bssids))
        )


def opted_out(store: Store) -> dict[str, float]:
    """By digest of the BSSID, the time of the last scan from which each AP is left out whatever its name."""
    return store.get(schema.OPTED_OUT_SETTING, dict[str, float]) or {}
