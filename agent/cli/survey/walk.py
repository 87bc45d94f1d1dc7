"""`survey --walk A B`."""

from __future__ import annotations

import sys
import time
from threading import Thread

from wifiloc.agent.cli.asking import ask, forget_typed_ahead, read_line, unechoed
from wifiloc.agent.cli.options import current_settings
from wifiloc.agent.cli.sources import scans_from
from wifiloc.agent.cli.terminal import progress, say
from wifiloc.agent.cli.visiting import describe_cell
from wifiloc.agent.sources import SourceFlags
from wifiloc.agent.surveying.walk import METRES_A_SWEEP, Walk, ended_at
from wifiloc.agent.text import count, span
from wifiloc.positioning.cell import Cell
from wifiloc.positioning.errors import WifilocError
from wifiloc.positioning.site.coverage import sweep_time
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.names import find_cell
from wifiloc.positioning.site.store import Store

NEEDS_ENTER = "--walk needs Enter as you set off and on arrival, but its input has ended"


def survey_walk(names: tuple[str, str], place: str | None, wanted: SourceFlags) -> None:
    settings = current_settings()
    with Store.open(Site(settings.site)) as store:
        cells, sweep_s = store.cells().values(), sweep_time(store, settings.device)
    start, end = (find_cell(cells, name, place) for name in names)
    walk = Walk(settings, start, end)
    if not wanted.replay:
        with scans_from(wanted, to_keep=True):
            pass  # say what is wrong with the radio before the user sets off
        needed = span(walk.seconds_needed(sweep_s))
        say(f"Walk {walk.metres:.0f} m in a straight line to {describe_cell(end)}, evenly, in about {needed}.")
        if ask(f"Stand at {describe_cell(start)}, and press Enter as you set off:") is None:
            raise WifilocError(NEEDS_ENTER)
    try:
        left, arrived = _replayed(walk, wanted) if wanted.replay else _walked(walk, end, wanted._replace(speed=1.0))
    except (KeyboardInterrupt, WifilocError):
        if walk.heard:
            say(f"Stopped, but kept {count(len(walk.heard), 'scan')}. Training waits to hear where the walk ended:")
            say("`wifiloc cells relabel CELL` says so, and `wifiloc cells undo` takes the scans back.")
        raise
    if not (added := len(walk.heard)):
        raise WifilocError("the walk gave no scans that are new and hear an AP")
    with Store.open(Site(settings.site)) as store:
        walk.arrive(store, left, arrived)
    say(f"Kept {count(added, 'scan')} along the {walk.metres:.0f} m from cell {start.label} to cell {end.label}.")
    if walk.metres / added > 2 * METRES_A_SWEEP:
        say(f"That is one every {walk.metres / added:.0f} m: a slower walk makes a sharper map.")


def _walked(walk: Walk, end: Cell, wanted: SourceFlags) -> tuple[float, float]:
    """When the user left and arrived."""
    left = time.monotonic()
    arrival: list[float | None] = []

    def wait_for_enter() -> None:
        arrival.append(None if read_line() is None else time.monotonic())
        say("Stay there until this sweep ends.")

    forget_typed_ahead()
    Thread(target=wait_for_enter, daemon=True).start()
    try:
        with unechoed(), scans_from(wanted, to_keep=True) as source:
            say(f"Press Enter when you reach cell {end.label}.")
            with progress("Scans") as bar:
                for scan in source.scans:
                    if warning := walk.hear(scan, ended_at(scan), live=source.live):
                        say(f"Warning: {warning}")
                    bar(completed=len(walk.heard))
                    if not sys.stderr.isatty():
                        say(f"Saved scan {len(walk.heard)}: {count(len(scan.aps), 'AP')}.")
                    if arrival:
                        break
    except KeyboardInterrupt:
        if not arrival:
            raise
    if not arrival:
        raise WifilocError(f"{source.name} ended before you arrived")
    if arrival[0] is None:
        raise WifilocError(NEEDS_ENTER)
    walk.check_pace(arrival[0] - left)
    return left, arrival[0]


def _replayed(walk: Walk, wanted: SourceFlags) -> tuple[float, float]:
    """A recording is taken to be the whole walk, from the start of its first scan to the end of its last."""
    with scans_from(wanted) as source:
        scans = list(source.scans)
    if not scans:
        raise source.gave_no_scans()
    timed = [(scan.time, scan) for scan in scans if scan.time is not None]
    if len(timed) < len(scans):
        raise WifilocError(f"{source.name}: a scan has no time, so it cannot be placed along the walk")
    for ended, scan in timed:
        if warning := walk.hear(scan, ended, live=False):
            say(f"Warning: {warning}")
    return min(ended - (scan.duration or 0) for ended, scan in timed), max(ended for ended, _ in timed)
