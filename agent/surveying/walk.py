"""Surveying on the move, along the straight line between two cells."""

from __future__ import annotations

import time
from collections.abc import Collection
from contextlib import nullcontext

from wifiloc.agent.settings import Settings
from wifiloc.positioning.cell import Cell, spot_name
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.scan import Scan
from wifiloc.positioning.site.coverage import Visit
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.intake import add_scans, labelled, new_visit
from wifiloc.positioning.site.store import Store
from wifiloc.positioning.site.undo import undoable
from wifiloc.positioning.site.walks import place_scans, unplaced_scans
from wifiloc.positioning.surveying.route import USUAL_SWEEP_S, WALKING_M_S
from wifiloc.positioning.surveying.scan_faults import RadioWatch
from wifiloc.scanners.formats.poses import FASTEST_M_S, Pose, between, heard_at

METRES_A_SWEEP = 3.0  # the pace to ask for: a sweep's readings then come from about one cell
IN_CELL_M = 1.5  # a scan this close to a planned cell belongs to it; others get a cell named for their spot
LONGEST_DELAY_S = 5.0  # from a scan's end to its arrival here; more, and it is the clock that is off


class Walk:
    """Where a scan was taken is known only once the walk is over, so scans are stored unplaced until `arrive`.

    Times are those of `time.monotonic`, which a clock that is set meanwhile leaves alone, or those of a recording.
    """

    def __init__(self, settings: Settings, start: Cell, end: Cell) -> None:
        for cell in start, end:
            if cell.x is None:
                raise WifilocError(f"cell {cell.label} has no coordinates: give it some with `wifiloc cells move`")
        if (start.place, start.floor) != (end.place, end.floor):
            raise WifilocError(f"cells {start.label} and {end.label} are not on the same floor")
        if not (metres := start.distance(end)):
            raise WifilocError("a walk needs two cells at different spots")
        self.metres = metres
        self.heard: list[float] = []  # for each stored scan, when its readings were heard
        self.visit = new_visit()
        self._settings, self._start, self._end = settings, start, end
        self._line = (start.x or 0, start.y or 0), (end.x or 0, end.y or 0)
        self._what = f"the walk from {start.label} to {end.label}"
        self._radio: RadioWatch | None = None

    def seconds_needed(self, sweep_s: float | None) -> float:
        """At the pace to ask for."""
        return self.metres * max((sweep_s or USUAL_SWEEP_S) / METRES_A_SWEEP, 1 / WALKING_M_S)

    def hear(self, scan: Scan, ended: float, *, live: bool) -> str | None:
        """Store a scan, and return any new warning."""
        self._radio = self._radio or RadioWatch(live=live)
        usable, warning = self._radio.judge(kept := scan.without_opted_out(self._settings.allow_nomap))
        self._radio.moved_since(kept)
        if usable:
            stored = heard_at(labelled(scan, self._start, self.visit, "unplaced"), Pose(ended, *self._line[0]))
            with (
                Store.open(Site(self._settings.site)) as store,
                nullcontext() if self.heard else undoable(store, self._what, visit=self.visit),
            ):
                if add_scans(store, [stored], allow_nomap=self._settings.allow_nomap).added:
                    self.heard.append(ended - scan.lag())
        return warning

    def check_pace(self, seconds: float) -> None:
        if self.metres > FASTEST_M_S * seconds:
            raise WifilocError(f"{self.metres:.0f} m in {seconds:.1f} s is no walk: press Enter only on arrival")

    def arrive(self, store: Store, left: float, arrived: float) -> None:
        """Place the scans along the line, as if walked at an even pace."""
        path = Pose(left, *self._line[0]), Pose(arrived, *self._line[1])
        on_floor = [cell for cell in store.cells().values() if cell.floor == self._start.floor and not cell.is_spot]
        if len(scans := unplaced_scans(store, self.visit)) != len(self.heard):
            raise WifilocError(f"{self._what} was undone or changed meanwhile")
        poses = [between(*path, heard) for heard in self.heard]
        placed = [
            heard_at(labelled(scan, self._cell_at(pose, on_floor), self.visit, "walk"), pose)
            for scan, pose in zip(scans, poses, strict=True)
        ]
        place_scans(store, self.visit, placed, self._what)

    def _cell_at(self, pose: Pose, planned: Collection[Cell]) -> Cell:
        start, end = self._start, self._end
        room = start.room if start.room == end.room else None
        spot = Cell(start.place, spot_name(pose.x, pose.y, start.floor), pose.x, pose.y, start.floor, room)
        # A walk within one room, such as a corridor, passes the cells behind its walls.
        near = {
            cell: metres
            for cell in planned
            if (metres := spot.distance(cell)) is not None and metres <= IN_CELL_M and room in (None, cell.room)
        }
        return min(near, key=near.__getitem__, default=spot)


def finish_walk(settings: Settings, store: Store, visit: Visit, end: Cell) -> None:
    """Place the scans of a walk that was cut short at `end`. It is taken to have lasted as long as its scans."""
    walk, scans = Walk(settings, visit.cell, end), unplaced_scans(store, visit.id)
    walk.visit, walk.heard = visit.id, [(scan.time or 0) - scan.lag() for scan in scans]
    walk.arrive(store, (scans[0].time or 0) - (scans[0].duration or 0), scans[-1].time or 0)


def ended_at(scan: Scan) -> float:
    """When a scan that has just arrived ended, on the monotonic clock."""
    delay = time.time() - (scan.time or 0)
    return time.monotonic() - (delay if 0 < delay < LONGEST_DELAY_S else 0)
