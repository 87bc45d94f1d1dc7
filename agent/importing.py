"""Adding files and other sites to a survey."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from wifiloc.agent.text import count, listed
from wifiloc.positioning.cell import UNNAMED_PLACE, Cell
from wifiloc.positioning.errors import BadInput, WifilocError
from wifiloc.positioning.scan import Scan
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.intake import Tally, add_scans
from wifiloc.positioning.site.names import match_cell, new_name, place_for
from wifiloc.positioning.site.queries import last_scan_number
from wifiloc.positioning.site.store import Store
from wifiloc.positioning.site.undo import undoable
from wifiloc.positioning.surveying.second_building import NAME_THE_PLACE, import_objection, refuse_second_names
from wifiloc.scanners.formats import ScanFile
from wifiloc.scanners.formats.extent import Extent
from wifiloc.scanners.formats.site import site_at
from wifiloc.scanners.formats.source import STDIN, blaming, where

SCANS_PER_STEP = 500  # of the progress bar, which is slower to draw than a scan is to store


class Outcome(NamedTuple):
    file: ScanFile
    tally: Tally
    merged: bool = False


class WouldRemove(WifilocError):
    """Nothing was imported, since that needs the user's leave. The message is the question to ask."""


@dataclass
class Import:
    site: Site
    cell: str | None = None
    place: str | None = None
    poses: Path | None = None
    allow_nomap: Collection[str] = ()
    step: Callable[..., None] = lambda **changes: None
    same_place: bool = False  # the user vouches for scans that sound like another building
    may_remove: bool = False  # the user agrees to lose the scans that another site has removed

    def run(self, files: Sequence[ScanFile]) -> list[Outcome]:
        """Add all of the files or, on any error, none."""
        for file in files:
            file.fetch()  # before the survey is locked: the pipe may be slow, or come from this very site
        what = f"the import of {Path(where(files[0].path)).name if len(files) == 1 else count(len(files), 'file')}"
        with Store.open(self.site, create=True) as store, undoable(store, what, is_import=True):
            outcomes = [self._add_checked(store, file) for file in files]
            if not self.may_remove and (removed := sum(outcome.tally.removed for outcome in outcomes)):
                raise WouldRemove(f"The other site has removed {count(removed, 'scan')} that this one uses. Go on?")
            return outcomes

    def _add_checked(self, store: Store, file: ScanFile) -> Outcome:
        last = last_scan_number(store)
        outcome = self._add(store, file)
        if self.cell:
            refuse_second_names(store, outcome.tally.cells, last)
        if not (self.place or self.same_place) and (objection := import_objection(store, outcome.tally.cells, last)):
            raise WifilocError(f"{where(file.path)}: {objection}; {NAME_THE_PLACE}")
        return outcome

    def _add(self, store: Store, file: ScanFile) -> Outcome:
        with blaming(file.path):
            other = None if file.path == STDIN else site_at(file.path)
        if other and other.survey_path.samefile(self.site.survey_path):
            raise WifilocError(f"{file.path} is this site itself; name the one to import into with --site")
        cells = store.cells().values()
        place = self.place and place_for(cells, self.place)
        if other and not (self.cell or self.poses):
            from wifiloc.positioning.site.merge import merge_site

            return Outcome(file, merge_site(store, other, place=place, allow_nomap=self.allow_nomap), merged=True)
        scans: Iterable[Scan] = file
        if self.poses:
            from wifiloc.scanners.formats.poses import place_by_poses

            scans = place_by_poses(scans, self.poses, file)
        redo = bool(self.cell or self.place or self.poses)
        tally = add_scans(store, self._labelled(scans, file, cells, place), allow_nomap=self.allow_nomap, redo=redo)
        if not file.scans:
            raise BadInput(f"{where(file.path)}: it holds no scans")
        if not file.readings and file.skipped:
            raise BadInput(f"{where(file.path)}: it holds no readings in dBm, only {listed(file.skipped)}")
        return Outcome(file, tally)

    def _labelled(
        self, scans: Iterable[Scan], file: ScanFile, cells: Collection[Cell], place: str | None
    ) -> Iterator[Scan]:
        """Places, and a typed cell, go by the rules of `survey`."""
        extent, frames = Extent(), dict[str, str]()  # the file's own name for each place that it goes to

        @cache
        def place_and_cell(own: str) -> tuple[str, str | None]:
            named = place or own or None
            if not self.cell:
                return place_for(cells, named), None
            known = match_cell(cells, self.cell, named)
            return (known.place, known.name) if known else new_name(cells, self.cell, named)

        for scan in scans:
            if scan.aps and not (self.cell or scan.cell or scan.x is not None):
                raise BadInput(f"{file.where}: the scan has neither a cell nor coordinates; {_how_to_label(file)}")
            own = scan.place or UNNAMED_PLACE
            scan.place, cell = place_and_cell(own)
            if scan.aps and frames.setdefault(scan.place, own.casefold()) != own.casefold():
                fix = (
                    "leave out --place, or if they share one add --column place="
                    if self.place
                    else "give each scan its place"
                )
                raise BadInput(f"{file.where}: the file has several places, each in its own frame; {fix}")
            scan.cell = cell or scan.cell
            extent.hear(scan)
            if file.scans % SCANS_PER_STEP == 0:
                self.step(completed=file.scans, description=f"Importing {where(file.path)}")
            yield scan
        with blaming(file.path):
            extent.check()


def _how_to_label(file: ScanFile) -> str:
    """--cell alone would pool the rooms of a file whose labels were not recognised."""
    if not (file.free_form and file.unused):
        return "name the cell with --cell"
    unused = " and ".join(file.unused_in_words())
    fix = "name it with --column cell=HEADER" if "column" in file.unused.values() else "call it cell, or x and y"
    return f"if the label is in {unused}, {fix}; or if all scans are from one spot, name that with --cell"
