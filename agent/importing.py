"""Adding files and other sites to a survey, and saying what came of it."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from wifiloc.agent.text import count
from wifiloc.positioning.cell import Cell
from wifiloc.positioning.errors import BadInput, WifilocError
from wifiloc.positioning.intake import Tally, add_scans
from wifiloc.positioning.scan import Scan
from wifiloc.positioning.site import Site
from wifiloc.positioning.store import Store
from wifiloc.scanners.formats import ReadOptions, ScanFile
from wifiloc.scanners.formats.degrees import Extent
from wifiloc.scanners.formats.site import NAME as SITE_FORMAT
from wifiloc.scanners.formats.site import site_at
from wifiloc.scanners.formats.source import STDIN, blaming, where

SCANS_PER_STEP = 500  # of the progress bar, which is slower to draw than a scan is to store


class Outcome(NamedTuple):
    file: ScanFile
    tally: Tally
    merged: bool = False


@dataclass
class Import:
    site: Site
    cell: str | None = None
    place: str | None = None
    poses: Path | None = None
    allow_nomap: Collection[str] = ()
    step: Callable[..., None] = lambda **changes: None

    def run(self, paths: Sequence[Path], options: ReadOptions) -> list[Outcome]:
        """Add all of the files or, on any error, none."""
        files = [ScanFile(path, options, ids=True) for path in paths]
        for file in files:
            file.fetch()  # before the survey is locked: the pipe may be slow, or come from this very site
        with Store.open(self.site, create=True) as store, store.writing(outdates_model=False):
            return [self._add(store, file) for file in files]

    def _add(self, store: Store, file: ScanFile) -> Outcome:
        with blaming(file.path):
            other = None if file.path == STDIN else site_at(file.path)
        if other and other.survey_path.samefile(self.site.survey_path):
            raise WifilocError(f"{file.path} is this site itself; name the one to import into with --site")
        if other and not (self.cell or self.poses):
            from wifiloc.positioning.merge import merge_site

            return Outcome(file, merge_site(store, other, place=self.place, allow_nomap=self.allow_nomap), merged=True)
        scans: Iterable[Scan] = file
        if self.poses:
            from wifiloc.scanners.poses import place_by_poses

            scans = place_by_poses(scans, self.poses, file.skipped)
        tally = add_scans(store, self._labelled(scans, file), allow_nomap=self.allow_nomap)
        if not file.scans:
            raise BadInput(f"{where(file.path)}: it holds no scans")
        if not file.readings and file.skipped:
            raise BadInput(f"{where(file.path)}: it holds no readings in dBm, only {_listed(file.skipped)}")
        return Outcome(file, tally)

    def _labelled(self, scans: Iterable[Scan], file: ScanFile) -> Iterator[Scan]:
        extent, named_place = Extent(), None
        for scan in scans:
            if scan.aps and not (self.cell or scan.cell or scan.x is not None):
                raise BadInput(f"{file.where}: the scan has neither a cell nor coordinates; name the cell with --cell")
            named_place = named_place or scan.place
            if self.place and scan.place not in (None, named_place):
                raise BadInput(f"{file.where}: the file has several places, each in its own frame; leave out --place")
            scan.cell, scan.place = self.cell or scan.cell, self.place or scan.place
            extent.add(scan.x, scan.y)
            if file.scans % SCANS_PER_STEP == 0:
                self.step(completed=file.scans, description=f"Importing {where(file.path)}")
            yield scan
        with blaming(file.path):
            extent.check()


def describe_outcome(outcome: Outcome) -> Iterator[str]:
    file, tally, merged = outcome
    read = SITE_FORMAT if merged else f"{file.format}, {count(file.scans, 'scan')}, {count(file.readings, 'reading')}"
    done = [f"added {count(tally.added, 'scan')}" + (f" in {count(len(tally.cells), 'cell')}" if tally.added else "")]
    if tally.new_cells:
        done.append(count(tally.new_cells, "new cell"))
    if tally.removed:
        done.append(f"removed {count(tally.removed, 'scan')} as that site had")
    if tally.changed:
        done.append(f"updated {count(tally.changed, 'scan')}")
    yield f"{where(file.path)} ({read}): {', '.join(done)}."
    skipped = Counter({"scans already imported": tally.known, "empty scans": tally.empty}) + file.skipped
    skipped += Counter({"readings of APs that opt out with _nomap": tally.opted_out})
    yield f"  Skipped {_listed(skipped) or 'nothing'}."


def describe_conflict(ours: Cell, theirs: Cell, command: str) -> Iterator[str]:
    """`command` is how the user calls wifiloc on this site."""
    yield f"Conflict: cell {ours.label} is {_spot(ours)} here, but {_spot(theirs)} in the import."
    if None not in (ours.floor, theirs.floor) and ours.floor != theirs.floor:
        yield f"  A cell lies on one floor, so the imported one is called {theirs.name}@{theirs.floor}."
        return
    words = [ours.name]
    if theirs.x is not None and (ours.x, ours.y) != (theirs.x, theirs.y):
        words.append(_point(theirs))
    options = ["--room", theirs.room] if theirs.room not in (None, ours.room) else []
    options += ["--place", ours.place] if ours.place else []
    words = [*options, "--", *words] if any(word.startswith("-") for word in words) else [*words, *options]
    yield f"  This site's stands. To take the import's: {command} cells move {shlex.join(words)}"


def _spot(cell: Cell) -> str:
    parts = [f"at {_point(cell)}"] if cell.x is not None else []
    parts += [f"on floor {cell.floor}"] if cell.floor is not None else []
    parts += [f"in {cell.room}"] if cell.room else []
    return " ".join(parts)


def _point(cell: Cell) -> str:
    return ",".join(str(axis).removesuffix(".0") for axis in (cell.x, cell.y))


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{number:,} {_singular(what) if number == 1 else what}" for what, number in counts.items())


def _singular(phrase: str) -> str:
    """`impossible readings` and `scans with no time` lose the `s` of their first plural."""
    words = phrase.split(" ")
    for index, word in enumerate(words):
        if word.endswith("s"):
            return " ".join([*words[:index], word[:-1], *words[index + 1 :]])
    return phrase
