"""Tables with one scan a row and a column for each AP, as UJIIndoorLoc and most other public surveys have."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import compress, repeat
from operator import ne

from wifiloc.positioning import limits
from wifiloc.positioning.errors import BadInput
from wifiloc.positioning.scan import OPT_OUT_SUFFIX, Reading, Scan, canonical_bssid, clean_label, is_mac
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
_ANY_AP = Column("rssi", 0, "", "", "")
_LEVEL = re.compile(r"\s*[-−][\d.,]+\s*")


def header_score(fields: list[str]) -> float:
    """A point for each AP's name. Of rows with neither those nor labels, the widest is the header. None has levels."""
    if any(map(_LEVEL.fullmatch, fields)) or len(fields) < 2:
        return -math.inf
    return len(set(map(_ap_name, fields)) - {None}) + len(set(fields)) / limits.MAX_COLUMNS


def ap_columns(table: Table) -> dict[int, str]:
    """The name of each column's AP, or none if this is no wide table."""
    names = {position: name for position, text in enumerate(table.header) if (name := _ap_name(text))}
    like_long = table.columns.keys() & {"bssid", "rssi"}
    table.want(LABELS)
    level_of, labels = table.parser(_ANY_AP, math.inf), {column.position for column in table.columns.values()}
    if names:
        levels = [level_of(row[position]) for row in table.sample for position in names if row[position]]
        return names if 2 * levels.count(math.inf) <= len(levels) and (levels or labels) else {}
    for position, (text, *fields) in enumerate(zip(table.header, *table.sample, strict=False)):
        if position not in labels and any(map(_MAC_INSIDE.search, fields)):
            return {}  # a long table, whose columns have other names
        heard = [level for level in map(level_of, fields) if level and level != ALWAYS_NOT_HEARD]
        if position not in labels and text.strip() and heard and max(heard) < 0 and min(heard) <= STRONGEST_DBM:
            names[position] = clean_label(text[: limits.MAX_NAME_CHARS])
    return {} if len(names) < 2 and (like_long or not labels) else names


def read(table: Table, names: dict[int, str]) -> Iterator[Scan]:
    # As in `Guest_nomap (02:00:00:00:01:00)`.
    ssids = [found[0] if (found := _OPTED_OUT.search(text[: limits.MAX_NAME_CHARS])) else None for text in table.header]
    positions, level_of = range(len(ssids)), table.parser(_ANY_AP, math.inf)
    labels_of = table.reader(table.columns, names)
    # How the table most often says that an AP was not heard.
    texts = Counter(row[position] for row in table.sample for position in names).most_common()
    filler = next((text for text, _ in texts if _could_be_filler(level_of(text))), str(USUALLY_NOT_HEARD))
    not_heard = {None, ALWAYS_NOT_HEARD, level_of(filler)}
    for row in table.rows():
        aps = []
        # Nearly all of a large table is filler, which this passes over without a step of Python.
        for at in compress(positions, map(ne, row, repeat(filler))):
            if at in names and (level := level_of(row[at])) not in not_heard:
                if level == math.inf:
                    raise BadInput(f"{quoted(row[at])} in the column {quoted(table.header[at])} is not a level in dBm")
                aps.append(Reading(names[at], level, None, ssids[at]))
        yield Scan(**labels_of(row), aps=aps)


def _could_be_filler(level: float | None) -> bool:
    return not level or level == ALWAYS_NOT_HEARD or (level <= USUALLY_NOT_HEARD and (level % 5 == 0 or level <= -127))


def _ap_name(header: str) -> str | None:
    text = _UNIT.sub("", header.strip()[: limits.MAX_NAME_CHARS])
    if is_mac(text):
        return canonical_bssid(text)
    if "=" not in text and (inside := _MAC_INSIDE.search(text)):  # with it, this is a reading and no header
        return canonical_bssid(inside[0])
    # Headers come in any case, and an AP must be the same one in each.
    return text.upper() if _NUMBERED.fullmatch(text) else None
