"""Judges whether one sentence breaks another, by rules that can say why.

Embeddings cannot: a statement and its negation are nearly the same vector. They only say whether
two sentences share a topic. What these rules miss is left for review.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from forge_assets.knowledge.quantities import Quantity, quantities
from forge_assets.knowledge.technologies import Technology, technologies_in
from forge_assets.knowledge.words import split_words, stem, stems

SAME_TOPIC = 0.4
_DENIES = re.compile(
    r"\b(?:not|never|no(?! (?:more|less|fewer|longer than))|cannot|without|avoid"
    r"|forbidden|prohibited|banned|disallow\w*|out of scope)\b|n['’]t\b",
    re.I,
)
_DROPS = re.compile(
    r"\b(?:instead of|rather than|in place of|no longer|stop(?: using)?|drop(?: the use of)?|retire"
    r"|abandon|disable|turn off|skip|replace|(?:move|migrate|switch)\b[\w ]{0,40}? from)\b"
    r"(?P<dropped>.{1,80}?)(?=\b(?:with|to|by|and|for|in favou?r)\b|[,;]|\.?$)",
    re.I,
)
_CLAUSE_END = re.compile(r"[,;]\s+(?=(?:and |but )?(?:not|never|no)\b)|\s+but\s+|;\s+", re.I)
_IN_ADDITION = re.compile(
    r"\b(?:also|as well|alongside|in addition|too|on top of|in front of)\b", re.I
)
_OPPOSITES = [
    [{stem(word) for word in side.split()} for side in pair.split("/")]
    for pair in (
        "required require mandatory compulsory/optional",
        "automatic automatically automated/manual manually hand",
        "synchronous synchronously/asynchronous asynchronously",
        "enabled/disabled",
        "encrypted/plaintext unencrypted plain",
        "immutable/mutable",
        "stateless/stateful",
        "monolith/microservice",
        "tabs/spaces",
        "utc/local",
    )
]
_SCOPES = [
    {stem(word) for word in group.split()}
    for group in (
        "public external internal private",
        "production staging development sandbox local",
        "frontend backend mobile desktop web cli",
        "unit integration browser load",
    )
]
_VERBS = {
    stem(v)
    for v in "store change delete allow deploy set run add make move "
    "serve send manage define require retry give install build".split()
}


@dataclass(frozen=True)
class Claim:
    """A sentence, taken apart."""

    text: str
    affirmed: frozenset[str]
    denials: tuple[frozenset[str], ...]
    chosen: tuple[Technology, ...]
    dropped: tuple[Technology, ...]
    amounts: tuple[Quantity, ...]

    @property
    def words(self) -> frozenset[str]:
        return self.affirmed.union(*self.denials)


@lru_cache(maxsize=20_000)
def claim(sentence: str) -> Claim:
    amounts = tuple(quantities(sentence))
    affirmed, denied = [], []
    for clause in _CLAUSE_END.split(sentence):
        is_limit = any(amount.bound != "exactly" for amount in quantities(clause))
        if _DENIES.search(clause) and not is_limit:
            before, _, after = clause.partition(" without ")
            denied.append(_DENIES.sub("", after or clause))
            affirmed.append(before if after else "")
        else:
            denied += [found["dropped"] for found in _DROPS.finditer(clause)]
            affirmed.append(_DROPS.sub(" ", clause))
    return Claim(
        sentence,
        frozenset(stems(" ".join(affirmed))),
        tuple(frozenset(words) for text in denied if (words := stems(text))),
        tuple(technologies_in(" ".join(affirmed))),
        tuple(technologies_in(" ".join(["", *(f"and {text}" for text in denied)]))),
        amounts,
    )


def conflict(existing: str, proposed: str, similarity: float) -> str | None:
    """Why the proposal breaks the existing statement, if a rule can tell."""
    old, new = claim(existing), claim(proposed)
    if similarity >= 0.75 * SAME_TOPIC and (dropped := _drops(old, new)):
        return dropped
    if similarity < SAME_TOPIC or _differ_in_scope(old, new):
        return None
    return _negates(old, new) or _breaks_limit(old, new) or _swaps(old, new) or _opposes(old, new)


def _drops(old: Claim, new: Claim) -> str | None:
    shared_topic = len(old.words & new.words) > 1
    for technology in new.dropped:
        if technology in old.chosen and (shared_topic or _DROPS.search(new.text)):
            return None if _differ_in_scope(old, new) else f"The proposal drops {technology.name}."
    return None


def _differ_in_scope(old: Claim, new: Claim) -> bool:
    """`Unit tests` and `browser tests` are different things, so both statements can hold."""
    if any(
        scope & old.words and scope & new.words and not scope & old.words & new.words
        for scope in _SCOPES
    ):
        return True
    ours, theirs = _modifiers(old), _modifiers(new)
    return any(
        ours[noun] not in new.words and theirs[noun] not in old.words
        for noun in ours.keys() & theirs
    )


def _modifiers(said: Claim) -> dict[str, str]:
    """The word before each noun in the sentence's subject, which ends at its verb."""
    subject = re.match(
        r"(.*?)\b(?:is|are|must|may|should|will|run|use|expire|stay|live|go)s?\b", said.text
    )
    pairs = pairwise(split_words(subject[1]) if subject else [])
    return {stem(b): stem(a) for a, b in pairs if stems(a) and stems(b) and stem(a) not in _VERBS}


def _negates(old: Claim, new: Claim) -> str | None:
    for denier, other, reason in (
        (old, new, "The proposal does what this rules out."),
        (new, old, "The proposal rules this out."),
    ):
        for denial in denier.denials:
            shared = denial & other.affirmed
            agreed = any(len(denial & theirs) >= len(denial) / 2 for theirs in other.denials)
            covered = len(shared) >= 0.66 * len(denial) or (
                len(shared) > 1 and shared == other.affirmed
            )
            if covered and not agreed and (len(shared) > 1 or len(old.words & new.words) > 1):
                return reason
    return None


def _breaks_limit(old: Claim, new: Claim) -> str | None:
    units = {word for amount in old.amounts for word in stems(amount.text)}
    if not (old.words & new.words) - units - _VERBS and not units & new.words:
        return None
    for limit in old.amounts:
        alike = [amount for amount in new.amounts if amount.dimension == limit.dimension]
        if alike and all(map(limit.rules_out, alike)):
            return f"The proposal sets {alike[0].text}, against {limit.bound} {limit.text}."
    return None


def _swaps(old: Claim, new: Claim) -> str | None:
    if _IN_ADDITION.search(new.text):
        return None
    names = {word for t in (*old.chosen, *new.chosen) for word in stems(t.name)}
    same_job = (old.affirmed & new.affirmed) - _VERBS
    for ours in old.chosen:
        for theirs in new.chosen:
            rivals = (
                ours.group == theirs.group and ours not in new.chosen and theirs not in old.chosen
            )
            if rivals and (same_job or not old.affirmed - names - _VERBS):
                return f"The proposal uses {theirs.name} where this uses {ours.name}."
    ours_only, theirs_only = _names(old) - new.words, _names(new) - old.words
    rest = (old.affirmed | new.affirmed) - ours_only - theirs_only
    if ours_only and theirs_only and len(same_job) >= max(0.6 * len(rest - _VERBS), 1):
        return "The proposal names something else for the same job."
    return None


def _names(said: Claim) -> set[str]:
    """Capitalised words inside the sentence."""
    return {
        word for name in re.findall(r"(?<=\w )[A-Z][\w.]*", said.text) for word in stems(name)
    } & said.affirmed


def _opposes(old: Claim, new: Claim) -> str | None:
    for sides in _OPPOSITES if old.affirmed & new.affirmed else ():
        for ours, theirs in (sides, reversed(sides)):
            if ours & old.affirmed - new.affirmed and theirs & new.affirmed - old.affirmed:
                return "The proposal says the opposite."
    return None
