"""Reads a status as it was written."""

import re

from forge_assets.knowledge.sources.adr_words import words
from forge_assets.knowledge.tables import IN_FORCE, Standing

_STANDINGS: tuple[Standing, ...] = ("superseded", "rejected", "deprecated", "proposed", IN_FORCE)
_NOISE = re.compile(rf"~~.*?~~|^\[ \].*|^\[x\]|:\w+:|^{words('status')} *:", re.I | re.M)
_UNFILLED = re.compile(rf"(?::|\b{words('by')}\b)\W*(?:{words('nothing')}\W*)?$", re.I)
_ALONE = rf"(?=[\s:]*(?:[^\w\s:`]|\d{{4}}-|$|(?:{words('by')}|on|as of|since|in favou?r)\b))"
_ENDED, _PARTLY = words("superseded", "deprecated"), words("partly")
PARTLY_ENDED = re.compile(
    rf"{_PARTLY}\W*{_ENDED}|{_ENDED}(?:\W*(?:only )?{_PARTLY}|.*(?:\({_PARTLY}|{_PARTLY}\W*$))",
    re.I,
)


def standings(status: str | None) -> list[Standing]:
    """What its lines say, in order. Struck-out words and unticked boxes say nothing."""
    found: list[Standing] = []
    for line in re.split(r"\n|→|->", _NOISE.sub("", (status or "")[:1000])):
        if found and _UNFILLED.search(line):
            continue
        # Remarks follow a status, and "Replaced the old queue" is one.
        end = _ALONE if found else r"(?![^\W_])"
        said = [s for s in _STANDINGS if re.match(rf"[\W\d]*{words(s)}{end}", line, re.I)]
        if said[:1] in ([], ["superseded"], ["deprecated"]) and PARTLY_ENDED.search(line):
            found.append(IN_FORCE)
        elif said != ["proposed"] or IN_FORCE not in found:  # "Proposed by Ann" reopens nothing
            found += said[:1]
    return found


def standing_of(status: str | None) -> Standing:
    """The last line counts, as a status section grows downwards. If in doubt, it is in force."""
    found = standings(status)
    return "superseded" if "superseded" in found else found[-1] if found else IN_FORCE


def is_unreadable(status: str) -> bool:
    is_link = re.match(rf"\W*(?:{words('supersedes', 'partly')}|amend|refine|extend)", status, re.I)
    return not (is_link or standings(status))
