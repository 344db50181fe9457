"""Cuts what a person typed into the things that they asked for, or told the agent not to do."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, NamedTuple

from forge_assets.text import phrases
from forge_assets.text.patterns import lazy

MOST_WORDS, _FEW_LINES = 120, 8
"""A longer prompt is a plan, a log or a specification."""
_MOST_IN_CLAUSE, _MOST_IN_STATEMENT, _FEW_WORDS = 20, 12, 25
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

Tone = Literal["asks", "tells", "complains", "corrects", "objects", "pastes"]
"""`corrects` has the words of a correction, and `complains` only a hint of them. `objects` only
came after the agent was stopped."""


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
    typed = phrases.PARTS.split(text)
    parts = [_read(part, objects) for part in typed]
    # In "There are review comments. Please fix them", the news is the request.
    refers_back = any(tone == "asks" and phrases.POINTS_BACK.search(said) for said, tone in parts)
    heard = []
    for part, (said, tone) in zip(typed, parts, strict=True):
        if tone is None or (tone == "tells" and not refers_back):
            tone = "complains" if phrases.COMPLAINT.search(part.strip()) else None
        if tone and says_something(gist := _gist(said, tone)):
            heard.append(Clause(said, gist, tone))
    return heard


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


def may_be_routine(prompt: str, *, is_first: bool) -> bool:
    """A text that is too long to type twice, and gives orders from its start, as no log does."""
    if prompt.count(" ") < _FEW_WORDS or (is_first and phrases.BRIEF.match(prompt)):
        return False
    opening = phrases.PARTS.split(prompt.lstrip("# ").partition("\n")[0][:400])
    return any(_read(part, False)[1] == "asks" for part in opening[:2])


@lru_cache(maxsize=8192)
def is_negative(text: str) -> bool:
    return bool(phrases.NEGATION.search(text))


def without_lead(text: str) -> str:
    """Less such words as "ok, can you" and "please"."""
    return phrases.TRAIL.sub("", phrases.LEAD.sub("", text, count=1))


def as_sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."


def as_rule(wordings: Iterable[str]) -> str | None:
    """The first that is a standing order, or else a request, with none of its impatience."""
    plain = [phrases.IMPATIENCE.sub("", text) for text in wordings]
    orders = [*filter(phrases.ORDER.match, plain), *filter(phrases.COMMAND.match, plain)]
    order = next(iter(orders), None)
    return order and as_sentence(phrases.DO_NOT.sub("do not", order))
