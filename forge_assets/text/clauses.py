"""Cuts what a person typed into the things that they asked for, or told the agent not to do."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, NamedTuple

from forge_assets.text import phrases
from forge_assets.text.patterns import lazy

MOST_WORDS, _FEW_LINES = 120, 8
"""A longer prompt is a plan, a log or a specification."""
_MOST_IN_CLAUSE, _MOST_IN_STATEMENT = 20, 12
_LONGEST_READ = 5000
_PASTED = lazy(
    r'(?ms)^ *(```|~~~|""").*?(?:^ *\1|\Z)|<(\w[\w-]{0,40})[^>\n]{0,200}>.{0,2000}?</\2>'
    r"|\[Image[^\]\n]{0,200}\]"
)
_NOT_PROSE = lazy(
    r"\s{2,}\S|\t|.*[{};]$|\s*(?:[>$❯#|{}\[⏺●│+]|\d{2,4}[-:/]\d\d|at \S+ ?\(|\S+:\d+"
    r"|\w*(?:error|warn\w*)\W*:)",
    re.I,
)
_HEADING, _ADDRESS = lazy(r"(?m)^#{1,3} \w"), lazy(r"https?://\S+")

Tone = Literal["asks", "tells", "corrects", "objects", "pastes"]
"""`corrects` has the words of a correction. `objects` only came after the agent was stopped."""


class Clause(NamedTuple):
    text: str
    """Without the words that lead up to it, such as "ok, can you"."""
    gist: str
    """Its head, in lower case and without words such as "all these changes"."""
    tone: Tone


def clauses(prompt: str, *, objects: bool = False) -> list[Clause]:
    """`objects` is for words that stopped the agent: any of those may be a correction."""
    if len(prompt) > _LONGEST_READ or _HEADING.search(prompt) or phrases.BRIEF.match(prompt):
        return []
    lines = [line for line in _PASTED.sub("", prompt).split("\n") if line.strip()]
    # What a person says of a pasted text is above or below it.
    if lines[2:] and (len(lines) > _FEW_LINES or any(map(_NOT_PROSE.match, lines))):
        lines = [lines[0], lines[-1]]
    text = _ADDRESS.sub("URL", "\n".join(line for line in lines if not _NOT_PROSE.match(line)))
    if len(text.split()) > MOST_WORDS:
        return []
    parts = [_read(part, objects) for part in phrases.PARTS.split(text)]
    # In "There are review comments. Please fix them", the news is the request.
    leans = any(tone == "asks" and phrases.POINTS_BACK.search(said) for said, tone in parts)
    heard = (Clause(said, _gist(said, tone), tone) for said, tone in parts if tone)
    return [each for each in heard if (each.tone != "tells" or leans) and says_something(each.gist)]


def _read(part: str, objects: bool) -> tuple[str, Tone | None]:
    refusal = phrases.REFUSAL.match(part := part.strip()[:400])
    lead = phrases.LEAD.match(part := part[refusal.end() :] if refusal else part)
    assert lead
    text = phrases.TRAIL.sub("", part[lead.end() :])
    asks = bool(lead["asks"] or phrases.COMMAND.match(text) or " can you " in text)
    is_swap = asks and phrases.SWAP.search(text)
    if is_swap or (phrases.CORRECTION.search(text) and not phrases.REPORT.match(text)):
        return text, "corrects"
    is_question = part.endswith("?") or phrases.QUESTION.match(text)
    if not asks and (is_question or text.count(" ") >= _MOST_IN_STATEMENT):
        return text, None
    return text, "objects" if objects or refusal else "asks" if asks else "tells"


def _gist(text: str, tone: Tone) -> str:
    head = phrases.DO_NOT.sub("don't", head_of(text, tone).lower())
    return " ".join(phrases.POINTER.sub("", head).split()) or head


def head_of(text: str, tone: Tone) -> str:
    """Without the particulars or the reason that follow it."""
    cut = (phrases.PARTICULARS if tone == "asks" else phrases.REASON).search(text)
    return text[: cut.start()] if cut and says_something(text[: cut.start()]) else text


def says_something(text: str) -> bool:
    """Words such as "do that" and "go with option 2" mean nothing outside their own talk."""
    words = re.findall(r"[^\W\d_]+", text.lower())
    return len(words) <= _MOST_IN_CLAUSE and not phrases.EMPTY_WORDS.issuperset(words)


def is_pasted_routine(prompt: str) -> bool:
    """A long text that gives orders from its first words. A plan or a log does not."""
    is_long = prompt.count("\n") >= _FEW_LINES or prompt.count(" ") > MOST_WORDS
    opening = prompt.lstrip("# ").partition("\n")[0]
    return is_long and not phrases.BRIEF.match(prompt) and _read(opening, False)[1] == "asks"


@lru_cache(maxsize=8192)
def is_negative(text: str) -> bool:
    return bool(phrases.NEGATION.search(text))


def as_sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."


def as_rule(wordings: Iterable[str]) -> str | None:
    """The first that is an order, with none of a complaint's impatience."""
    plain = (phrases.IMPATIENCE.sub("", text) for text in wordings)
    order = next((t for t in plain if phrases.ORDER.match(t) or phrases.COMMAND.match(t)), None)
    return order and as_sentence(phrases.DO_NOT.sub("do not", order))
