"""Numbers and times as people and spreadsheets write them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from wifiloc.positioning import limits
from wifiloc.positioning.errors import BadInput
from wifiloc.scanners.ieee80211 import frequency

MISSING = frozenset(("", "-", "--", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none", "nil", "\\n"))
YEAR_2001_S = 1e9  # a smaller time is counted from the start of a run, not from 1970
NOT_A_TIME = "is not a date and time; write it as 2027-01-31 14:05:09 or in Unix seconds"
SPREADSHEET_EPOCH = datetime(1899, 12, 30)
SPREADSHEET_DAYS = (36526, 73051)  # the years 2000 to 2099
DAY_S = 86400
LONGEST_STEP_DAYS = 0.001  # 86 s; read as seconds, it is less than lies between any scans or poses

_SIGNS = str.maketrans("−–’\u00a0\u202f\u2009", "--'   ")
_PLAIN = re.compile(r"[+-]?(?:\d+(?:([.,])\d*)?|([.,])\d+)(?:[eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,' ])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d*)?")
_DATE = re.compile(r"(\d{1,4})([./-])(\d{1,2})\2(\d{1,4})(?:[ T,_]+(.+))?")
_LONE_DIGIT = re.compile(r":(?=\d(?!\d))")
_CLOCK = re.compile(r"(\d{1,2})(:[\d:.,]+) ?([AP]M)? ?(UTC|GMT|Z|[+-][\d:]+)?")


class Notation:
    """How one table writes numbers. Only `1,234` and `1.234` need to know; the rest speak for themselves."""

    def __init__(self, delimiter: str, samples: Iterable[str]) -> None:
        decimal, self._grouping = set(), set()
        for sample in samples:
            text = sample.strip().translate(_SIGNS)
            plain, grouped = _PLAIN.fullmatch(text), _GROUPED.fullmatch(text)
            if plain and not grouped:
                decimal.add(plain[1] or plain[2])
            elif grouped and not plain:
                self._grouping.add(grouped[1])
                decimal.add(grouped[2])
        # Spreadsheets separate with semicolons exactly where the comma is the decimal mark.
        self._decimal = decimal - {None} or {"," if delimiter == ";" else "."}

    def number(self, written: str, *, small: bool = False) -> float:
        """`small` says that the value cannot be in the thousands."""
        text = written.translate(_SIGNS)
        plain, grouped = _PLAIN.fullmatch(text), _GROUPED.fullmatch(text)
        if plain and grouped and not small:
            mark = grouped[1]
            if (mark in self._decimal) == (mark in self._grouping):
                decimal, whole = text.replace(",", "."), text.replace(mark, "")
                raise BadInput(f"could be {decimal}0 or {whole}; write it one of those ways")
            plain = plain if mark in self._decimal else None
        if plain:
            value = float(text.replace(",", "."))
        elif grouped:
            value = float(text.replace(grouped[1], "").replace(",", "."))
        else:
            raise BadInput("is not a number")
        if not math.isfinite(value):
            raise BadInput("is too large")
        return value


def unix_time(count: float) -> float:
    """Seconds, from seconds or from the milli-, micro- or nanoseconds since 1970 that some programs count."""
    for per_second in (1, 1e3, 1e6, 1e9):
        if count <= limits.MAX_TIME_S * per_second:
            return count / per_second
    return count


def are_spreadsheet_days(counts: Iterable[float], called_date: bool) -> bool:
    """A date and time that lost its format in a spreadsheet is a number of days, such as 46401.4167."""
    days = sorted(set(counts))
    if not days or not SPREADSHEET_DAYS[0] <= days[0] <= days[-1] < SPREADSHEET_DAYS[1]:
        return False
    # They could also be seconds since a start. Those would not lie so close, nor all be whole seconds if read as days.
    decimals = max(len(repr(one)) for one in days) - len("46401.")
    whole = decimals > 3 and all(abs(math.remainder(one * DAY_S, 1)) < 1e-3 + DAY_S / 2 / 10**decimals for one in days)
    close = sum(later - earlier < LONGEST_STEP_DAYS for earlier, later in pairwise(days))
    return called_date or whole or 2 * close >= len(days) - 1 > 0


def spreadsheet_time(days: float) -> float:
    if not SPREADSHEET_DAYS[0] <= days < SPREADSHEET_DAYS[1]:
        raise BadInput(NOT_A_TIME)
    return round((SPREADSHEET_EPOCH + timedelta(days=days)).timestamp(), 3)


def megahertz(frequency: float) -> int:
    """Wi-Fi's bands lie so close together that GHz, MHz, kHz and Hz cannot be mistaken for one another."""
    if 0 < frequency < 100 and frequency % 1:
        frequency *= 1000
    for _unit in ("kHz", "Hz"):
        frequency /= 1000 if frequency > limits.MAX_FREQ_MHZ else 1
    return round(frequency)


def channel_mhz(text: str) -> int | None:
    """A channel's number is taken to be of 2.4 or 5 GHz, since the tools that give only that know no other band."""
    number = int(found[0]) if (found := re.fullmatch(r"\d{1,3}", text.strip())) else 0
    return frequency(number) if 1 <= number <= 14 or 32 <= number <= 177 else None


def calendar_time(written: str, *, utc: bool = False) -> float | None:
    """Unix time from a date and a time of day, which is local unless it names a zone. None if it is no date."""
    if not (date := _DATE.fullmatch(written.upper())):
        if ":" in written:
            raise BadInput(NOT_A_TIME)
        return None
    first, separator, second, last, clock = date.groups()
    if len(first) == 4:
        year, month, day = first, second, last
    elif len(last) == 4 and (separator == "." or int(first) > 12 or int(first) == int(second)):
        day, month, year = first, second, last
    elif len(last) == 4 and int(second) > 12:
        month, day, year = first, second, last
    else:
        raise BadInput("does not say which number is the day and which the month; write it as 2027-01-31 14:05:09")
    try:
        moment = datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{_iso_clock(clock or '0:00')}")
        return (moment.replace(tzinfo=UTC) if utc and not moment.tzinfo else moment).timestamp()
    except (ValueError, OverflowError):
        raise BadInput(NOT_A_TIME) from None


def _iso_clock(clock: str) -> str:
    if not (parts := _CLOCK.fullmatch(clock)):
        return clock
    hour, rest, half, zone = parts.groups("")
    hours = int(hour) % 12 + (12 if half == "PM" else 0) if half else int(hour)
    return f"{hours:02}{_LONE_DIGIT.sub(':0', rest)}{'Z' if zone.isalpha() else zone}"
