"""Finds the days that a record's text names, however they are spelt."""

import re
from datetime import datetime

from forge_assets.knowledge.sources.adr_words import words
from forge_assets.model.times import parse_time
from forge_assets.text.patterns import lazy

_MONTHS = "january february march april may june july august september october november december"
_MONTH, _YEAR = words(*_MONTHS.split()), r"(?:19|20)\d\d"
_NTH, _GAP = r"\d\d?(?:st|nd|rd|th|er|º)?", r"(?: of | de |[-/., ]{1,2})"
_IN_FIGURES = rf"(\d\d?)[-/.] ?(\d\d?)[-/.] ?{_YEAR}"
DAY = lazy(
    rf"(?<![\da-z])(?:{_YEAR}(?:[-/.年년] ?\d\d?[-/.月월] ?|{_GAP}{_MONTH}{_GAP})\d\d?"
    rf"|{_IN_FIGURES}|(?:{_NTH}{_GAP}{_MONTH}|{_MONTH}{_GAP}{_NTH}){_GAP}{_YEAR})(?![T\d])",
    re.I,
)


def first_day(text: str) -> datetime | None:
    """The earliest. The ValueError says why it cannot be told."""
    days = [(max(map(int, re.findall(r"\d+", day[0]))), day) for day in DAY.finditer(text)]
    first_year = min((year for year, _ in days), default=None)
    return min((read_day(day) for year, day in days if year == first_year), default=None)


def read_day(day: re.Match[str]) -> datetime:
    """`03/04/2020` takes its order from the text's other dates. With dots, the day is first."""
    parts = re.findall(r"\d+", day[0])
    if month := next((m for m in _MONTHS.split() if re.search(rf"(?i)\b{words(m)}\b", day[0])), ""):
        return parse_time(" ".join([month, *sorted(parts, key=len)]))
    pairs = re.findall(rf"(?<!\d){_IN_FIGURES}", day.string[:2000])
    day_first, month_first = (any(int(pair[at]) > 12 for pair in pairs) for at in (0, 1))
    if day[1] and not month_first and (day_first or "." in day[0]):
        parts = parts[::-1]
    elif day[1] and month_first and not day_first:
        parts = [parts[2], *parts[:2]]
    return parse_time("/".join(parts))
