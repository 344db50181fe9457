"""Reads the limits and amounts in a sentence, in comparable units."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from forge_assets.knowledge.words import stem
from forge_assets.text.patterns import lazy

_DAY = 86_400
_SIZES: dict[str, dict[str, float]] = {
    "time": {
        "ms millisecond": 0.001,
        "s sec second": 1,
        "min minute": 60,
        "h hr hour": 3600,
        "d day": _DAY,
        "week": 7 * _DAY,
        "month": 365 / 12 * _DAY,
        "year yr": 365 * _DAY,
    },
    "size": {
        "b byte": 1,
        "kb kib": 1e3,
        "mb mib megabyte": 1e6,
        "gb gib gigabyte": 1e9,
        "tb": 1e12,
    },
    "share": {"% percent": 1},
    "count": {"time attempt retry retrie trie": 1},  # a plural is looked up without its `s`
}
_UNITS = {
    name: (dimension, size)
    for dimension, sizes in _SIZES.items()
    for names, size in sizes.items()
    for name in names.split()
}
_SPELT = "zero one two three four five six seven eight nine ten".split()
_PHRASES = {
    r"\bonce\b(?! the| a | we)": "1 time",
    r"\btwice\b": "2 times",
    r"\ba single\b": "1",
    r"(?<=for )an? (?=hour|day|week|month|year)": "1 ",
}
_AMOUNT = lazy(
    rf"(?<![\w.-])(?P<currency>[$€£])?(?P<number>\d[\d,]{{0,15}}(?:\.\d{{1,6}})?|(?:{'|'.join(_SPELT)})\b)"
    r"[ -]?(?:(?:working|business|calendar) )?(?P<unit>%|[a-z]+)?(?: (?:per|a|an) (?P<per>[a-z]+))?"
)
_LABEL = lazy(r"(?:\b(?:adr|rfc|iso|issue|version|step|phase|section|port|pep)|#) ?$")
_AT_MOST = lazy(
    r"\b(?:at most|up to|or (?:less|fewer)|under|below|within|(?:less|fewer|shorter|smaller) than"
    r"|max\w*|limit\w*|cap(?:s|ped)?|reject\w*.*(?:over|above)"
    r"|(?:not?|never)\b.*(?:exceed|(?:more|longer|larger) than|over|above))\b"
)
_AT_LEAST = lazy(
    r"\b(?:at least|min(?:imum)?\b|more than|above|over\b|or (?:more|later|newer|higher)"
    r"|(?:not?|never)\b.*(?:(?:less|fewer|shorter) than|below|under))"
)
Bound = Literal["at most", "at least", "exactly"]


class Quantity(NamedTuple):
    dimension: str
    value: float
    bound: Bound
    text: str
    of: str
    """What it measures, as in "512 MB of memory"."""

    def rules_out(self, other: "Quantity") -> bool:
        """For a limit, whose bound is not `exactly`."""
        return other.value > self.value if self.bound == "at most" else other.value < self.value


@lru_cache(maxsize=20_000)
def quantities(sentence: str) -> tuple[Quantity, ...]:
    text, start, amounts = sentence.lower(), 0, []
    for pattern, plain in _PHRASES.items():
        text = re.sub(pattern, plain, text)
    for found in _AMOUNT.finditer(text):
        if _LABEL.search(text, 0, found.start()):
            continue
        number, unit = found["number"], found["unit"] or ""
        value = _SPELT.index(number) if number in _SPELT else float(number.replace(",", ""))
        dimension, size = _UNITS.get(unit) or _UNITS.get(unit.removesuffix("s")) or (stem(unit), 1)
        if unit in ("", "or", "and", "in", "on", "for", "to"):
            dimension = "count"
        if found["per"] in _UNITS:
            dimension, size = f"{dimension} rate", size / _UNITS[found["per"]][1]
        after = re.match(r"\s*\S*\s*or \w+", text[found.end("number") :])  # "8 or more"
        bound = _bound(text[start : found.start()] + (after[0] if after else ""))
        start = found.end()
        of = measured[1] if (measured := re.match(r" of (\w+)", text[start:])) else ""
        dimension = found["currency"] or dimension
        amounts.append(Quantity(dimension, value * size, bound, found[0].strip(), of))
    return tuple(amounts)


def _bound(words: str) -> Bound:
    words = words.replace("≤", " at most ").replace("≥", " at least ")
    most, least = _AT_MOST.search(words), _AT_LEAST.search(words)
    if most and least:  # "no more than" holds "more than"
        return "at most" if most.start() <= least.start() else "at least"
    return "at most" if most else "at least" if least else "exactly"
