"""Tables with one scan a row and a column for each AP, as UJIIndoorLoc and most other public surveys have."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from itertools import compress, repeat
from operator import ne

from wifiloc.positioning import limits
from wifiloc.positioning.errors import BadInput
from wifiloc.positioning.scan import OPT_OUT_SUFFIX, TOO_MANY_APS, Reading, Scan, canonical_bssid, clean_label, is_mac
from wifiloc.scanners.formats.columns import Column
from wifiloc.scanners.formats.source import quoted
from wifiloc.scanners.formats.table import Table

NAME = "wide CSV"
LABELS = ("time", "duration", "device", "place", "cell", "room", "x", "y", "floor")

ALWAYS_NOT_HEARD = 100.0
USUALLY_NOT_HEARD = -100.0  # but where a table says so another way, this is a faint reading
STRONGEST_DBM = -20.0  # a column of any name is an AP's only if it holds levels at least this weak

_NUMBERED = re.compile(r"(?:w?ap|mac|bssid|rssi?|wifi|router|beacon)[ _#-]?\d{1,9}", re.IGNORECASE)
_MAC_INSIDE = re.compile(r"(?<![0-9a-f])(?:[0-9a-f]{2}[:_-]){5}[0-9a-f]{2}(?![0-9a-f])", re.IGNORECASE)
_OPTED_OUT = re.compile(rf"[^(\[]*{OPT_OUT_SUFFIX}")
_UNIT = re.compile(r"[ _]?[(\[]?dbm[)\]]?$", re.IGNORECASE)
_LEVEL = re.compile(r"\s*[-−][\d.,]+\s*")
_ANY_AP = Column("rssi", 0, "", "", "")


def header_score(fields: list[str]) -> float:
    """A point for each AP's name. Of rows with neither those nor labels, the widest is the header. None has levels."""
    if any(map(_LEVEL.fullmatch, fields)) or len(fields) < 2:
        return -float("inf")
    return len(set(map(_ap_name, fields)) - {None}) + len(set(fields)) / limits.MAX_COLUMNS


def ap_columns(table: Table) -> dict[int, str]:
    """The name of each column's AP, or none if this is no wide table."""
    names = {position: name for position, text in enumerate(table.header) if (name := _ap_name(text))}
    like_long = table.columns.keys() & {"bssid", "rssi"}
    table.want(LABELS)
    level_of = table.parser(_ANY_AP)

    def level(text: str) -> float | None:
        try:
            return level_of(text)  # type: ignore[no-any-return]
        except BadInput:
            return float("inf")

    if names:
        levels = [level(row[position]) for row in table.sample[:100] for position in names if row[position]]
        return names if 2 * levels.count(float("inf")) <= len(levels) and (levels or table.columns) else {}
    labels = {column.position for column in table.columns.values()}
    for position, text in enumerate(table.header):
        heard = [one for row in table.sample if (one := level(row[position])) and one != ALWAYS_NOT_HEARD]
        if position not in labels and text.strip() and heard and max(heard) < 0 and min(heard) <= STRONGEST_DBM:
            names[position] = clean_label(text[: limits.MAX_NAME_CHARS])
    has_macs = any(
        _MAC_INSIDE.fullmatch(field.strip())
        for row in table.sample[:1]
        for at, field in enumerate(row)
        if at not in labels
    )
    return {} if has_macs or (len(names) < 2 and (like_long or not labels)) else names


def read(table: Table, names: dict[int, str]) -> Iterator[Scan]:
    columns = [names.get(position) for position in range(len(table.header))]
    # As in `Guest_nomap (02:00:00:00:01:00)`.
    ssids = [found[0] if (found := _OPTED_OUT.search(text[: limits.MAX_NAME_CHARS])) else None for text in table.header]
    positions, level_of, labels_of = range(len(columns)), table.parser(_ANY_AP), table.reader(table.columns, names)
    filler, not_heard = _not_heard(table, names)
    for row in table.rows():
        aps = []
        # Nearly all of a large table is filler, which this passes over without a step of Python.
        for position in compress(positions, map(ne, row, repeat(filler))):
            if (bssid := columns[position]) is not None:
                try:
                    level = level_of(row[position])
                except BadInput:
                    column = quoted(table.header[position])
                    raise BadInput(f"{quoted(row[position])} in the column {column} is not a level in dBm") from None
                if level not in not_heard:
                    aps.append(Reading(bssid, level, None, ssids[position]))
        if len(aps) > limits.MAX_APS_PER_SCAN:
            raise BadInput(TOO_MANY_APS)
        yield Scan(**labels_of(row), aps=aps)


def _ap_name(header: str) -> str | None:
    text = _UNIT.sub("", header.strip()[: limits.MAX_NAME_CHARS])
    if is_mac(text):
        return canonical_bssid(text)
    if "=" not in text and (inside := _MAC_INSIDE.search(text)):  # with it, this is a reading and no header
        return canonical_bssid(inside[0])
    # Headers come in any case, and an AP must be the same one in each.
    return text.upper() if _NUMBERED.fullmatch(text) else None


def _not_heard(table: Table, names: dict[int, str]) -> tuple[str, set[float | None]]:
    """How this table most often writes that an AP was not heard, and all the values that mean so."""
    level_of = table.parser(_ANY_AP)
    for text, _ in Counter(row[position] for row in table.sample for position in names).most_common():
        try:
            level = level_of(text)
        except BadInput:
            continue  # reported when its row is reached
        is_round_floor = level and level <= USUALLY_NOT_HEARD and (level % 5 == 0 or level <= -127)
        if level in (None, 0, ALWAYS_NOT_HEARD) or is_round_floor:
            return text, {None, ALWAYS_NOT_HEARD, level}
    return "", {None, ALWAYS_NOT_HEARD, USUALLY_NOT_HEARD}
