"""Words and figures for people."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from wifiloc.positioning.model.summary import Expected
from wifiloc.positioning.position import Guess, Position

SHOWN = 3  # of a list in a message
JOINERS = "\u200c\u200d"  # parts of emoji and of Persian words, which steer nothing


def plain(text: object) -> str:
    """Text that cannot steer a terminal: escapes, line breaks and direction marks are spelled out."""
    string = str(text)
    if string.isprintable():
        return string
    return "".join(c if c.isprintable() or c in JOINERS else c.encode("unicode_escape").decode() for c in string)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def first_few(names: Sequence[str]) -> str:
    return "; ".join(names[:SHOWN]) + (f"; and {len(names) - SHOWN:,} more" if len(names) > SHOWN else "")


def span(seconds: float) -> str:
    """Roughly how long, in the unit that people would use."""
    for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= 1.5 * size:
            return count(round(seconds / size), unit)
    return count(round(max(seconds, 0)), "second")


def describe(position: Position) -> str:
    if position.state != "fix":
        guess = f" (nearest: {_spot(position.guess)})" if position.guess else ""
        return f"{position.state}: {position.reason}{guess}"
    radius = "" if position.radius is None else f" ± {position.radius:.1f} m"
    confidence = "" if position.confidence is None else f", {position.confidence:.0%} sure"
    return f"{_spot(position)}{radius}{confidence}"


def describe_accuracy(expected: Expected) -> str:
    figures = []
    if expected.mean_error is not None:
        figures.append(f"{expected.mean_error:.1f} m off on average, 9 in 10 within {expected.p90_error:.1f} m")
    if expected.right_room is not None:
        figures.append(f"the right room {expected.right_room:.0%} of the time")
    if expected.right_floor is not None:
        figures.append(f"the right floor {expected.right_floor:.0%} of the time")
    caveat = ", which is optimistic" if expected.optimistic else ""
    return f"{'; '.join(figures)} (on {expected.split}{caveat})"


def _spot(spot: Position | Guess) -> str:
    parts = [spot.place, spot.room]
    if spot.cell != spot.room:
        parts.append(f"cell {spot.cell}")
    if spot.floor is not None:
        parts.append(f"floor {spot.floor}")
    if spot.x is not None:
        parts.append(f"at {spot.x:.1f}, {spot.y:.1f}")
    return ", ".join(part for part in parts if part)


def listed(counts: Counter[str]) -> str:
    return ", ".join(f"{number:,} {_singular(what) if number == 1 else what}" for what, number in counts.items())


def _singular(phrase: str) -> str:
    """`impossible readings` and `scans with no time` lose the `s` of their first plural."""
    words = phrase.split(" ")
    for index, word in enumerate(words):
        if word.endswith("s"):
            return " ".join([*words[:index], word[:-1], *words[index + 1 :]])
    return phrase
