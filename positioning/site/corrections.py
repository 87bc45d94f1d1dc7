"""How two sites agree on a fact, such as a cell's floor, without clocks: a Pi's may be years off.

Each fact counts its corrections and remembers digests of its former values. Two copies that ever had the same value
describe the same thing, and the one corrected more often is the newer.
"""

from __future__ import annotations

import hashlib
from typing import Any, NamedTuple

import msgspec

from wifiloc.positioning.cell import Cell

Past = tuple[int, frozenset[str]]  # a Fact without its value, as it is stored
NO_PAST: Past = 0, frozenset()


def digest(*parts: object) -> str:
    return hashlib.blake2b(msgspec.json.encode(parts, order="sorted"), digest_size=12).hexdigest()


class Fact(NamedTuple):
    value: Any = None  # None if it is not known
    corrections: int = 0
    former: frozenset[str] = frozenset()

    @property
    def seen(self) -> frozenset[str]:
        """Digests of every value that it has had."""
        return self.former if self.value is None else self.former | {digest(self.value)}

    @property
    def past(self) -> Past:
        return self.corrections, self.former

    def corrected(self, value: object) -> Fact:
        """Filling a gap corrects nothing."""
        if self.value is None or self.value == value:
            return self._replace(value=value)
        return Fact(value, self.corrections + 1, self.seen)

    def is_related(self, other: Fact) -> bool:
        if self.value is not None and self.value == other.value:
            return True
        return not (self.seen and other.seen) or not self.seen.isdisjoint(other.seen)

    def merged_with(self, other: Fact) -> Fact:
        """The newer. Between unrelated facts this one stands, as a correction that the other site will take."""
        most = max(self.corrections, other.corrections)
        if self.value == other.value:
            return Fact(self.value, most, self.former | other.former)
        if not self.is_related(other):
            return Fact(other.value if self.value is None else self.value, most + 1, self.seen | other.seen)
        older, newer = sorted((self, other), key=_rank)
        return Fact(newer.value, most, newer.former | older.seen)


def _rank(fact: Fact) -> tuple[int, bool, str]:
    """If both were corrected as often, either may win, but it must be the same one on every site."""
    return fact.corrections, fact.value is not None, digest(fact.value)


class CellFacts(NamedTuple):
    at: Fact
    floor: Fact
    room: Fact

    @staticmethod
    def of(cell: Cell, pasts: tuple[Past, ...] = (NO_PAST,) * 3) -> CellFacts:
        at = None if cell.x is None or cell.y is None else (cell.x + 0.0, cell.y + 0.0)
        values = at, cell.floor, cell.room
        return CellFacts(*(Fact(value, *past) for value, past in zip(values, pasts, strict=True)))

    @property
    def stored(self) -> str | None:
        """For `cells.corrections`."""
        if not any(fact.corrections for fact in self):
            return None
        return msgspec.json.encode([fact.past for fact in self], order="sorted").decode()

    def cell(self, place: str, name: str) -> Cell:
        x, y = self.at.value or (None, None)
        return Cell(place, name, x, y, self.floor.value, self.room.value)

    def corrected(self, cell: Cell) -> CellFacts:
        return CellFacts(*(old.corrected(new.value) for old, new in zip(self, CellFacts.of(cell), strict=True)))

    def is_related(self, other: CellFacts) -> bool:
        return all(map(Fact.is_related, self, other))

    def merged_with(self, other: CellFacts) -> CellFacts:
        return CellFacts(*map(Fact.merged_with, self, other))
