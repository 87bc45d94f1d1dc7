"""Which cells two sites have between them, where those are, and which scans they hold. It touches no database.

Whatever it decides counts as newer than both sites' copies, so the other site agrees when it merges in turn.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from msgspec import Struct

from wifiloc.positioning.cell import OTHER_SPOT_M, Cell, point_text
from wifiloc.positioning.site.corrections import CellFacts
from wifiloc.positioning.site.names import CellName, RoomSpellings, known_to_differ, name_on_floor, spelled_as
from wifiloc.positioning.site.tombstones import NO_TOMBSTONE, cell_marks, highest


class Label(Struct, gc=False):
    """Where a site has a scan."""

    cell: CellName
    at: tuple[float, float] | None  # None where it is at its cell's coordinates
    edits: int
    pending: bool
    shared: bool = False  # both sites have it there


@dataclass
class CellCopy:
    """A cell as one site has it."""

    name: CellName
    facts: CellFacts
    edits: int
    scans: list[Label] = field(default_factory=list)  # those whose newest label is this cell
    is_known_there: bool = False  # the other site has some of the scans that this site has in it

    @property
    def cell(self) -> Cell:
        return self.facts.cell(*self.name)

    def tombstone(self, stones: dict[str, int]) -> int:
        return highest(stones, cell_marks(*self.name, self.facts)) if stones else NO_TOMBSTONE


@dataclass
class Side:
    cells: dict[CellName, CellCopy]
    renamed: dict[CellName, CellName]  # its removed cells, and the cells that took their scans


class MergedCells:
    """It changes the labels of scans that move, and adds to `stones` the names that go out of use."""

    def __init__(self, ours: Side, theirs: Side, stones: dict[str, int]) -> None:
        self.conflicts: dict[Cell, Cell] = {}  # our cells that stand, and how they had described them
        self.named_apart: dict[Cell, str] = {}
        self.renamed: dict[CellName, CellName] = {}
        self._stones = stones
        followers = self._weed(ours, theirs) + self._weed(theirs, ours)
        copies = defaultdict[CellName, list[CellCopy]](list)
        for copy, name in self._named(ours.cells, theirs.cells):
            copies[name].append(self._renamed(copy, name))
        self.cells = {name: self._joined(*group) for name, group in copies.items()}
        for copy, name in followers:
            self._follow(copy, self.renamed.get(name, name))
        rooms = RoomSpellings(copy.cell for copy in self.cells.values())
        for copy in self.cells.values():
            if (cell := rooms.respelled(copy.cell)) != copy.cell:
                copy.facts = copy.facts.corrected(cell)
            copy.edits = max(copy.edits, copy.tombstone(stones) + 1)

    def _weed(self, side: Side, other: Side) -> list[tuple[CellCopy, CellName]]:
        """Drop the removed cells, but not for scans that the remover never saw. Returns those that were renamed."""
        followers = []
        for name, copy in list(side.cells.items()):
            if copy.edits <= copy.tombstone(self._stones):
                if copy.is_known_there and name in other.renamed:
                    followers.append((side.cells.pop(name), other.renamed[name]))
                elif not copy.scans:
                    del side.cells[name]
        return followers

    def _named(
        self, ours: dict[CellName, CellCopy], theirs: dict[CellName, CellCopy]
    ) -> list[tuple[CellCopy, CellName]]:
        """Each copy, ours first, with the name that it goes by from now on."""
        places = {place for place, _ in ours}
        spelling = {place: spelled_as(place, places) for place in {place for place, _ in theirs}}
        twins = {(place, name.casefold()): copy for (place, name), copy in ours.items() if (place, name) not in theirs}
        our_names, their_names = {name: name for name in ours}, {}
        for (place, text), copy in theirs.items():
            name = spelling[place], text
            twin = twins.get((name[0], text.casefold()))
            if name not in ours and twin and not twin.cell.distance(copy.facts.cell(*name)):
                name = twin.name
            if (namesake := ours.get(name)) and _are_two_cells(namesake, copy):
                if (apart := _name_apart(namesake, copy)) in theirs:  # they have told the two apart already
                    our_names[name] = apart
                else:
                    name = name[0], _name_apart(copy, namesake)[1]
                    self.named_apart[copy.cell] = name[1]
            their_names[place, text] = name
        named = [(ours[old], new) for old, new in our_names.items()]
        return named + [(theirs[old], new) for old, new in their_names.items()]

    def _renamed(self, copy: CellCopy, name: CellName) -> CellCopy:
        if name != copy.name:
            for mark in cell_marks(*copy.name, copy.facts):
                self._stones[mark] = max(copy.edits, self._stones.get(mark, 0))
            for label in copy.scans:
                label.cell, label.edits = name, label.edits + 1
            copy.name = name
        return copy

    def _joined(self, first: CellCopy, *others: CellCopy) -> CellCopy:
        for other in others:
            facts = first.facts.merged_with(other.facts)
            disputed = _keep_spots(other, first, facts)
            _keep_spots(first, other, facts)
            ours, theirs = first.cell, other.cell
            unrelated = not first.facts.is_related(other.facts) and _contradict(ours, theirs)
            if disputed or unrelated:
                self.conflicts[ours] = theirs
            first.facts, first.edits = facts, max(first.edits, other.edits)
            first.scans += other.scans
        return first

    def _follow(self, copy: CellCopy, name: CellName) -> None:
        """Give a renamed cell the scans and the corrections that it got elsewhere under its old name."""
        if (successor := self.cells.get(name)) is None:
            if copy.scans:
                self.cells[copy.name] = self._joined(*filter(None, [self.cells.get(copy.name), copy]))
            return
        self.renamed[copy.name] = name
        self._renamed(copy, name)
        if successor.facts.is_related(copy.facts):
            successor.facts = successor.facts.merged_with(copy.facts)


def _are_two_cells(one: CellCopy, other: CellCopy) -> bool:
    """Many buildings have a "101" on every floor, and two surveyors may both count their spots from 1."""
    if any(label.shared for label in one.scans):
        return False
    if not one.facts.floor.is_related(other.facts.floor):
        return None not in (one.cell.floor, other.cell.floor)
    if one.facts.at.is_related(other.facts.at) or not (one.scans and other.scans):
        return False
    return (one.cell.distance(other.facts.cell(*one.name)) or 0) >= OTHER_SPOT_M


def _name_apart(copy: CellCopy, namesake: CellCopy) -> CellName:
    cell = copy.cell
    if cell.floor is not None and not copy.facts.floor.is_related(namesake.facts.floor):
        return cell.place, name_on_floor(cell.name, cell.floor)
    return cell.place, f"{cell.name}@{point_text(cell.x or 0, cell.y or 0)}"


def _keep_spots(copy: CellCopy, other: CellCopy, merged: CellFacts) -> bool:
    """Scans follow a cell that was moved, but keep their coordinates if those are in dispute. Returns whether."""
    at = copy.facts.at
    if at.value is None or at.value == merged.at.value:
        return False
    if at.is_related(other.facts.at) and all(label.at != at.value for label in other.scans):
        return False
    for label in copy.scans:
        if label.at is None and not label.shared:
            label.at, label.edits = at.value, label.edits + 1
    return True


def _contradict(one: Cell, other: Cell) -> bool:
    rooms = [cell.room and cell.room.casefold() for cell in (one, other)]
    return known_to_differ(*rooms) or known_to_differ(one.floor, other.floor)
