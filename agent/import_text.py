"""What came of an import, in words."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Iterator

from wifiloc.agent.importing import Outcome
from wifiloc.agent.text import count, listed
from wifiloc.positioning.cell import OTHER_SPOT_M, Cell
from wifiloc.scanners.formats.site import NAME as SITE_FORMAT
from wifiloc.scanners.formats.source import where


def describe_outcome(outcome: Outcome) -> Iterator[str]:
    file, tally, merged = outcome
    read = SITE_FORMAT if merged else f"{file.format}, {count(file.scans, 'scan')}, {count(file.readings, 'reading')}"
    done = [f"added {count(tally.added, 'scan')}" + (f" in {count(len(tally.cells), 'cell')}" if tally.added else "")]
    changes = {
        "{}": (tally.new_cells, "new cell"),
        "removed {} as that site had": (tally.removed, "scan"),
        "updated {}": (tally.changed, "scan"),
        "corrected {}": (tally.changed_cells, "cell"),
        "removed or renamed {}": (tally.removed_cells, "cell"),
        "took over {} to anchors and floor plans": (tally.frames, "change"),
    }
    done += [text.format(count(number, noun)) for text, (number, noun) in changes.items() if number]
    yield f"{where(file.path)} ({read}): {', '.join(done)}."
    skipped = Counter({"scans already imported": tally.known, "empty scans": tally.empty}) + file.skipped
    skipped += Counter({"scans that the site has in another cell or room": tally.elsewhere})
    skipped += Counter({"scans that were removed here": tally.gone})
    skipped += Counter({"scans that were erased, or removed on another site": tally.barred})
    skipped += Counter({"readings of APs that opt out with _nomap": tally.opted_out})
    yield f"  Skipped {'; '.join(filter(None, [listed(skipped), *file.unused_in_words()])) or 'nothing'}."
    if tally.elsewhere:
        yield "  The site's labels stand. To change them, see `wifiloc cells --help`."
    if tally.gone:
        yield "  `wifiloc cells visits --removed` lists what `wifiloc cells restore` can bring back."
    if tally.erased:
        yield f"  That site erased {count(tally.erased, 'scan')}. `wifiloc cells erase --removed` does so here too."
    for cell, name in tally.renamed.items():
        yield f"Conflict: cell {cell.label} is {_spot(cell)} in the import, but somewhere else here."
        yield f"  The imported one is called {name}. If they are one spot, `wifiloc cells rename` joins them."
    if tally.stale:
        yield f"  Training will pass over {count(tally.stale, 'reading')} whose age is more than the scan's duration."
    if tally.pending:
        yield f"  Training will pass over {count(tally.pending, 'scan')} of checks or unfinished walks."


def describe_conflict(ours: Cell, theirs: Cell, command: str) -> Iterator[str]:
    """`command` is how the user calls wifiloc on this site."""
    yield f"Conflict: cell {ours.label} is {_spot(ours)} here, but {_spot(theirs)} in the import."
    words = [ours.name]
    if theirs.x is not None and (ours.x, ours.y) != (theirs.x, theirs.y):
        words.append(_point(theirs))
    options = ["--room", theirs.room] if theirs.room not in (None, ours.room) else []
    options += ["--floor", str(theirs.floor)] if theirs.floor not in (None, ours.floor) else []
    options += ["--place", ours.place] if ours.place else []
    words = [*options, "--", *words] if any(word.startswith("-") for word in words) else [*words, *options]
    if (ours.distance(theirs) or 0) >= OTHER_SPOT_M:
        yield "  If these are two spots with one name, move the imported visit with `cells relabel NAME --at X,Y`."
    yield f"  This site's stands. To take the import's: {command} cells move {shlex.join(words)}"


def _spot(cell: Cell) -> str:
    parts = [f"at {_point(cell)}"] if cell.x is not None else []
    parts += [f"on floor {cell.floor}"] if cell.floor is not None else []
    parts += [f"in {cell.room}"] if cell.room else []
    return " ".join(parts)


def _point(cell: Cell) -> str:
    return ",".join(str(axis).removesuffix(".0") for axis in (cell.x, cell.y))
