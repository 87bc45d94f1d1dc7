"""Checks of the answer at known cells, and when they call for retraining."""

from __future__ import annotations

import math
import time
from collections.abc import Collection, Sequence

from msgspec import Struct

from wifiloc.positioning.cell import UNNAMED_PLACE, Cell
from wifiloc.positioning.dataset.scoring import error_of
from wifiloc.positioning.model.summary import Summary
from wifiloc.positioning.position import Position
from wifiloc.positioning.scan import Scan
from wifiloc.positioning.site.intake import add_scans, labelled, new_visit
from wifiloc.positioning.site.names import known_to_differ
from wifiloc.positioning.site.queries import accept_pending, pending_visits
from wifiloc.positioning.site.schema import CHECKS_SETTING, THRESHOLD_SETTING
from wifiloc.positioning.site.store import Store
from wifiloc.positioning.site.undo import undoable

RECENT_CHECKS = 5
FEWEST_CHECKS = 3  # one or two may just be bad luck, or a mistyped cell
REMEMBERED_CHECKS = 200
TOLERANCE = 1.5  # times the expected mean error, which a sound map's checks seldom pass
LEAST_THRESHOLD_M = 2.0  # people do not stand on a spot more exactly than about a metre
UNESTIMATED_THRESHOLD_M = 5.0  # about a room


class Check(Struct, kw_only=True):
    time: float
    visit: str
    cell: Cell
    error: float | None  # metres; None without coordinates, or without an answer in the right place
    fault: str | None  # what was wrong, other than the distance
    doubted: bool = False  # it sounded like a distant cell, so the user may have named the wrong one

    def is_right(self, threshold: float) -> bool:
        return self.fault is None and (self.error is None or self.error <= threshold)


def judge(position: Position, cell: Cell) -> Check:
    error, fault = error_of(position.guess or position, cell), None
    if position.state != "fix":
        fault = "no fix"
    elif (position.place or UNNAMED_PLACE) != cell.place:
        fault = "another place"
    elif known_to_differ(position.floor, cell.floor):
        fault = "another floor"
    elif error in (None, math.inf) and (position.room is None or position.room != cell.effective_room):
        fault = "another room"
    metres = None if error is None or error == math.inf else round(error, 2)
    return Check(time=time.time(), visit=new_visit(), cell=cell, error=metres, fault=fault)


def threshold_of(store: Store, summary: Summary) -> float:
    """The error, in metres, past which a check is wrong."""
    if chosen := store.get(THRESHOLD_SETTING, float):
        return chosen
    expected = summary.expected
    if expected is None or expected.optimistic or expected.mean_error is None:
        return UNESTIMATED_THRESHOLD_M
    return round(max(TOLERANCE * expected.mean_error, LEAST_THRESHOLD_M), 1)


def set_threshold(store: Store, metres: float) -> None:
    """Zero leaves it to the model's expected accuracy."""
    with store.writing(outdates_model=False):
        store.put(THRESHOLD_SETTING, metres)


def keep(store: Store, check: Check, scans: Sequence[Scan], allow_nomap: Collection[str] = ()) -> int:
    """Store a check with its scans, which are not trained on yet. Returns how many were new."""
    pending = [labelled(scan, check.cell, check.visit, "pending") for scan in scans]
    with undoable(store, f"the check of cell {check.cell.label}", visit=check.visit):
        added = add_scans(store, pending, allow_nomap=allow_nomap).added
        if added:
            store.put(CHECKS_SETTING, [*_stored(store), check][-REMEMBERED_CHECKS:])
    return added


def recent_checks(store: Store) -> list[Check]:
    """The last few that were not learned from, undone or put in another cell. Oldest first."""
    waiting = pending_visits(store)
    checks = _stored(store)
    return [check for check in checks if (check.visit, check.cell.place, check.cell.name) in waiting][-RECENT_CHECKS:]


def calls_for_retraining(recent: Sequence[Check], threshold: float) -> bool:
    wrong = [not check.is_right(threshold) for check in recent if not check.doubted]
    return len(wrong) >= FEWEST_CHECKS and 2 * sum(wrong) > len(wrong)


def learn(store: Store, *, doubted_too: bool = True) -> int:
    """Let training use the scans of the checks so far. Returns their number."""
    spared = [one.visit for one in _stored(store) if one.doubted and not doubted_too]
    return accept_pending(store, spared)


def _stored(store: Store) -> list[Check]:
    return store.get(CHECKS_SETTING, list[Check]) or []
