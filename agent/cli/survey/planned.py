"""`survey --next`: the plan's unsurveyed cells, one after another."""

from __future__ import annotations

from collections import deque
from contextlib import ExitStack, nullcontext

from wifiloc.agent.cli.asking import ask
from wifiloc.agent.cli.options import current_settings
from wifiloc.agent.cli.sources import scans_from
from wifiloc.agent.cli.terminal import say
from wifiloc.agent.cli.visiting import describe_cell, visit_cell
from wifiloc.agent.sources import SourceFlags
from wifiloc.agent.text import count, span
from wifiloc.positioning.cell import Cell
from wifiloc.positioning.errors import NoSurvey, WifilocError
from wifiloc.positioning.site.coverage import sweep_time
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.store import Store
from wifiloc.positioning.site.undo import last_change, undo
from wifiloc.positioning.surveying.route import cells_ahead, cells_in, instruction, seconds_needed

HOW_TO_PLAN = "`wifiloc cells grid` and `wifiloc cells load` plan cells"
KEYS = "At each cell, Enter starts scanning. Type s first to skip it, b to go back and redo the last, or q to quit."


def survey_next(
    place: str | None, floor: int | None, room: str | None, scans: int | None, wanted: SourceFlags, *, same_place: bool
) -> bool:
    """Returns whether any cell was surveyed."""
    settings = current_settings()
    with ExitStack() as stack:
        try:
            store = stack.enter_context(Store.open(Site(settings.site)))
        except NoSurvey:
            raise WifilocError(f"there is no plan yet: {HOW_TO_PLAN}") from None
        ahead = deque(cells_ahead(store, settings.device, cells_in(store.cells().values(), place, floor, room), scans))
        if not ahead:
            say(f"No planned cell is left to survey; {HOW_TO_PLAN}.")
            return False
        # A file goes on where it was. A radio is opened anew at each cell, or it would give scans from the way there.
        recording = stack.enter_context(scans_from(wanted, to_keep=True)) if wanted.replay else None
        if not recording:
            with scans_from(wanted, to_keep=True):
                pass  # say what is wrong with it before the user sets off
        say(KEYS)
        for line in dict.fromkeys(map(instruction, ahead)):
            say(line)
        total = len(ahead)
        done: list[tuple[Cell, str]] = []
        while ahead:
            needed = span(seconds_needed(list(ahead), sweep_time(store, settings.device), scans))
            answer = ask(f"{count(len(ahead), 'cell')} to go, about {needed}. Go to {describe_cell(ahead[0])}:")
            if answer in (None, "q", "quit"):
                break
            if answer in ("s", "skip"):
                ahead.popleft()
            elif answer in ("b", "back") and done:
                cell, visit = done.pop()
                undo(store, last_change(store, visit))
                ahead.appendleft(cell)
                say(f"Took back the scans of cell {cell.label}.")
            elif answer:
                say(KEYS)
            else:
                with nullcontext(recording) if recording else scans_from(wanted, to_keep=True) as source:
                    step = visit_cell(settings, ahead[0], source, scans, same_place=same_place)
                done.append((ahead.popleft(), step.visit))
                if step.doubted:
                    say(f"If it was the wrong cell, {'type b' if ahead else 'run `wifiloc cells undo`'}.")
        rest = f"; `wifiloc survey --next` goes on with the other {total - len(done):,}" if len(done) < total else ""
        say(f"Surveyed {count(len(done), 'cell')}{rest}.")
        return bool(done)
