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
from wifiloc.scanners.formats.columns import Column, find_columns
from wifiloc.scanners.formats.source import Source, quoted
from wifiloc.scanners.formats.table import Table, has_header

NAME = "wide CSV"
LABELS = ("time", "duration", "device", "place", "cell", "room", "x", "y", "floor")
NO_APS = "it needs the columns bssid and rssi, or a column of dBm for each AP"

ALWAYS_NOT_HEARD = 100.0
USUALLY_NOT_HEARD = -100.0  # but where a table says so another way, this is a faint reading
STRONGEST_DBM = -20.0  # a column of any name is an AP's only if it holds levels at least this weak

_NUMBERED = re.compile(r"(?:w?ap|mac|bssid|rssi?|wifi|router|beacon)[ _#-]?\d{1,9}", re.IGNORECASE)
_MAC_INSIDE = re.compile(r"(?<![0-9a-f])(?:[0-9a-f]{2}[:_-]){5}[0-9a-f]{2}(?![0-9a-f])", re.IGNORECASE)
_OPTED_OUT = re.compile(rf"[^(\[]*{OPT_OUT_SUFFIX}")
_UNIT = re.compile(r"[ _]?[(\[]?dbm[)\]]?$", re.IGNORECASE)


def recognises(head: bytes) -> bool:
    return has_header(head, _score)


def read(source: Source) -> Iterator[object]:
    table = Table(source, LABELS, _score, NO_APS)
    names = _ap_columns(table)
    if unused := table.unused(names):
        source.skipped[f"columns ({', '.join(unused[:8])[:120]}{', …' if unused[8:] else ''})"] = len(unused)
    columns = [names.get(position) for position in range(len(table.header))]
    # As in `Guest_nomap (02:00:00:00:01:00)`.
    ssids = [found[0] if (found := _OPTED_OUT.search(text[: limits.MAX_NAME_CHARS])) else None for text in table.header]
    positions = range(len(columns))
    level_of = table.parser(Column("rssi", 0, "", "", ""))
    filler, not_heard = _not_heard(table, names)
    for row in table:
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
        yield Scan(**table.values(row), aps=aps)


def _score(header: list[str]) -> int:
    aps, labels = sum(_ap_name(text) is not None for text in header), len(find_columns(header, LABELS))
    return aps + labels if aps or (labels and len(header) > labels) else 0


def _ap_name(header: str) -> str | None:
    text = _UNIT.sub("", header.strip()[: limits.MAX_NAME_CHARS])
    if is_mac(text):
        return canonical_bssid(text)
    if "=" not in text and (inside := _MAC_INSIDE.search(text)):  # with it, this is a reading and no header
        return canonical_bssid(inside[0])
    # Headers come in any case, and an AP must be the same one in each.
    return text.upper() if _NUMBERED.fullmatch(text) else None


def _ap_columns(table: Table) -> dict[int, str]:
    names = {position: name for position, text in enumerate(table.header) if (name := _ap_name(text))}
    if not names:
        labels = {column.position for column in table.columns.values()}
        names = {
            position: clean_label(text[: limits.MAX_NAME_CHARS])
            for position, text in enumerate(table.header)
            if position not in labels and text.strip() and _holds_levels(table, position)
        }
    # One column of levels beside the labels is a long table whose column of APs has a name we do not know.
    if not names or (len(names) == 1 and find_columns(table.header, ["rssi"])):
        raise BadInput(NO_APS)
    return names


def _holds_levels(table: Table, position: int) -> bool:
    level_of = table.parser(Column("rssi", position, "", "", ""))
    try:
        levels = {level_of(row[position]) for row in table.sample} - {None, 0.0, ALWAYS_NOT_HEARD}
    except BadInput:
        return False
    return bool(levels) and max(levels) < 0 and min(levels) <= STRONGEST_DBM


def _not_heard(table: Table, names: dict[int, str]) -> tuple[str, set[float | None]]:
    """How this table most often writes that an AP was not heard, and all the values that mean so."""
    level_of = table.parser(Column("rssi", 0, "", "", ""))
    for text, _ in Counter(row[position] for row in table.sample for position in names).most_common():
        try:
            level = level_of(text)
        except BadInput:
            continue  # reported when its row is reached
        is_round_floor = level and level <= USUALLY_NOT_HEARD and (level % 5 == 0 or level <= -127)
        if level in (None, 0, ALWAYS_NOT_HEARD) or is_round_floor:
            return text, {None, ALWAYS_NOT_HEARD, level}
    return "", {None, ALWAYS_NOT_HEARD, USUALLY_NOT_HEARD}
