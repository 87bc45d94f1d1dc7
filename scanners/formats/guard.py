"""Writing CSV in which strangers' text is never a formula or an escape sequence, and is read back exactly."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import IO
from urllib.parse import unquote

TOTALS = frozenset(("Total", "TOTAL", "Totals", "Grand Total"))  # how a row begins that sums up a sheet

_FORMULA = "[=+\\-@＝＋－＠]"
# Controls, line breaks and changes of direction; a space that readers would trim; and a semicolon before a
# formula, where a spreadsheet that separates with semicolons would start a cell.
_ENCODED = rf"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufeff]|\s\Z|;(?=[\s\"]*+{_FORMULA})"
# Also whatever else our reader would not give back as it is: a comment, `42.0`, or nothing at all.
_NEEDS_GUARD = re.compile(rf"\A(?:{_FORMULA}|['\s]|# |```|(?:\d+\.0)?\Z)|{_ENCODED}")
_NEEDS_ENCODING = re.compile(f"{_ENCODED}|%(?=[0-9A-Fa-f]{{2}})")


def write_table(file: IO[str], header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Pass numbers as numbers, and None for an empty field."""
    file.writelines(",".join(map(field_of, row)) + "\n" for row in chain([header], rows))


def field_of(value: object) -> str:
    if isinstance(value, str):
        text = guard(value)  # which leaves no line break
        return '"' + text.replace('"', '""') + '"' if '"' in text or "," in text else text
    return "" if value is None else str(value).removesuffix(".0")


@lru_cache(maxsize=1 << 14)
def guard(text: str) -> str:
    """An apostrophe makes a spreadsheet take the rest as text. After it, what is still unsafe is percent-encoded."""
    if not _NEEDS_GUARD.search(text) and text not in TOTALS:
        return text
    return "'" + _NEEDS_ENCODING.sub(lambda unsafe: "%" + unsafe[0].encode().hex("%").upper(), text)


def unguard(text: str) -> str:
    """Undo `guard`. An apostrophe that it would not have put there is part of the name."""
    if text.startswith("'") and guard(original := unquote(text[1:])) == text:
        return original
    return text
