"""Reads a status as it was written."""

import re

from forge_assets.knowledge.sources.adr_days import DAY
from forge_assets.knowledge.sources.adr_words import words
from forge_assets.knowledge.tables import IN_FORCE, Standing
from forge_assets.text.patterns import lazy

_STANDINGS: tuple[Standing, ...] = ("superseded", "rejected", "deprecated", "proposed", IN_FORCE)
_NOISE = lazy(rf"~~.*?~~|^\[ \].*|^\[x\]|:\w+:|^{words('status')} *:", re.I | re.M)
_UNFILLED = lazy(rf"(?::|\b{words('by')}\b)\W*(?:{words('nothing')}\W*)?$", re.I)
_NO_SUCCESSOR = lazy(
    rf"(?im){words('superseded')}(?:[ _-]{words('by')})? *: *"
    rf"(?:\(?(?!tbd){words('nothing')}(?![\w-]|\.? *\d)"
    rf"|[—–-]*(?= *(?:{words('supersedes')}|amend|relate|date:))|[—–-]+ *$)"
)
_ALONE = rf"(?=[\s:]*(?:[^\w\s:`]|\d{{4}}-|$|(?:{words('by')}|on|as of|since|in favou?r)\b))"
_ENDED, _PARTLY = words("superseded", "deprecated"), words("partly")
THE_REST_HOLDS = (
    r"\b(?:the (?-i:rest)\b|remainder|otherwise|(?:everything|all) else"
    r"|(?:all |the |its )?(?:other|remaining) (?:part|section|point|aspect|provision)s)"
    r"(?:(?!\bno[t ]|n't)[^.;]){0,80}"
    r"\b(?:stands?|holds?|appl(?:y|ies)|unchanged|unaffected|valid|in (?:force|effect)"
    r"|(?:remain|stay)s?(?: accepted| current| active| as|(?= *(?:[.;)]|$))))\b"
)
PARTLY_ENDED = lazy(
    rf"{_PARTLY}\W*{_ENDED}|{_ENDED}(?:\W*(?:only )?{_PARTLY}"
    rf"|.*(?:\({_PARTLY}|{_PARTLY}\W*$|{words('only so far')}\b|\n?{THE_REST_HOLDS}))",
    re.I,
)
_REINSTATED = lazy(rf"(?im)(?:^|[,;.(:—–-]|\b(?:and|but|then)\b)[\W\d]*{words('reinstated')}\b")
_NOT_YET = lazy(
    r"(?i)[(,] *(?:if|once|pending|subject to)\b|\b(?:if|once|when|upon|pending) "
    r"(?:(?!was )\S+ ){0,3}(?:accept|approv|adopt|merged|lands|ships)"
)
_OPTION = rf"[*_]{{0,2}}{words(*_STANDINGS)}\b(?: by [^|/\n*]{{1,40}}?)?[*_]{{0,2}}"
_MENU = lazy(rf"(?im){_OPTION}(?: *[|/] *{_OPTION}){{2,9}}(?=\W*$)")


def with_menus_settled(text: str) -> str:
    """A template's `Proposed | **Accepted** | Deprecated` is the one that is marked."""

    def chosen(menu: re.Match[str]) -> str:
        marked = re.findall(r"\*+([^*|/]+)\*", menu[0])
        return marked[0] if len(marked) == 1 else menu[0]

    lines = text.split("\n")
    return "\n".join(_MENU.sub(chosen, s) if "*" in s and len(s) < 200 else s for s in lines)


def is_reinstated(status: str | None) -> bool:
    return bool(_REINSTATED.search((status or "")[:1000])) and standing_of(status) == IN_FORCE


def standings(status: str | None) -> list[Standing]:
    """What its lines say, in order. Struck-out words and unticked boxes say nothing."""
    found: list[Standing] = []
    text = _NO_SUCCESSOR.sub("", _NOISE.sub("", DAY.sub("", (status or "")[:1000])))
    for line in re.split(rf"(?i)\n(?!\W*{THE_REST_HOLDS})|→|->", text):
        if _REINSTATED.search(line) and not _NOT_YET.search(line):
            found = [IN_FORCE]
            continue
        if _MENU.search(line) or (found and _UNFILLED.search(line)):
            continue
        # Remarks follow a status, and "Replaced the old queue" is one.
        end = _ALONE if found else r"(?![^\W_])"
        said = [s for s in _STANDINGS if re.match(rf"[\W\d]*{words(s)}{end}", line, re.I)]
        is_ended = said[:1] in (["superseded"], ["deprecated"])
        if is_ended and _NOT_YET.search(line):
            found = found or [IN_FORCE]
        elif (is_ended or not said) and PARTLY_ENDED.search(line):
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
