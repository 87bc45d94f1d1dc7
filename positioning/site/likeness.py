"""Whether two scans with one id are one scan: files that each count their scans from 1 give different ones the same."""

from __future__ import annotations

from typing import NamedTuple

from wifiloc.positioning.scan import Scan
from wifiloc.positioning.site import schema
from wifiloc.positioning.site.store import Store

SAME_SCAN_S = 1.0  # a spreadsheet may round a scan's time


class Likeness(NamedTuple):
    """What relabelling, merging and exporting leave alone."""

    time: float | None
    readings: bytes  # packed as in the survey

    @staticmethod
    def of(scan: Scan) -> Likeness:
        return Likeness(scan.time, b"".join(schema.READING.pack(0, schema.centi_dbm(ap.rssi), 0) for ap in scan.aps))

    @staticmethod
    def stored(store: Store, scan_id: str) -> Likeness | None:
        row = store.db.execute("SELECT time, readings FROM scans WHERE id = ?", (scan_id,)).fetchone()
        return row and Likeness(*row)

    def matches(self, other: Likeness) -> bool:
        if self.time is not None and other.time is not None and abs(self.time - other.time) > SAME_SCAN_S:
            return False
        ours, theirs = ({level for _, level, _ in schema.READING.iter_unpack(one.readings)} for one in (self, other))
        return ours <= theirs or theirs <= ours  # one may lack the APs that opted out
