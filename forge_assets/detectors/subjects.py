"""One complaint can be put in many ways, which a model finds unlike. They name the same thing."""

import re
from collections import Counter, defaultdict
from pathlib import Path

from forge_assets.detectors.meaning import Near, neighbours
from forge_assets.detectors.sayings import PUSHBACK, Spoken, with_tone, words_of
from forge_assets.text.clauses import as_rule
from forge_assets.text.phrases import COMPLAINT, EMPTY_WORDS, NO_SUBJECTS

_NO_SUBJECTS = {*words_of(" ".join([*EMPTY_WORDS, *NO_SUBJECTS]))}
_RELATED = 0.36
"""How alike a clause must be to the others, on average, to show that a word has one sense."""


def by_subject(spoken: list[Spoken], least: int, cache: Path) -> list[list[Spoken]]:
    """For each word that people seldom say but to push back, the clauses that do so."""
    plain = defaultdict[str, set[str]](set)
    for each in filter(_is_plain, spoken):
        for word in {*words_of(each.saying.text)} - _NO_SUBJECTS:
            plain[word].add(each.hit.node_id)
    naming = {word: list[Spoken]() for word in sorted(plain) if len(plain[word]) > 1}
    may_name = re.compile("|".join(re.escape(word[:-1]) for word in naming) or "$^", re.I).search
    for each in (each for each in spoken if may_name(each.saying.text.replace("-", ""))):
        for word in naming.keys() & words_of(each.saying.text):
            naming[word].append(each)
    pushed = {each.hit.event_id for each in with_tone(spoken, *PUSHBACK)}
    groups = [
        (said, named)
        for named in naming.values()
        if _is_subject(said := [e for e in named if e.hit.event_id in pushed], named, least)
    ]
    texts = [*dict.fromkeys(each.saying.text for said, _ in groups for each in said)]
    near = neighbours(texts, cache, "subjects", least=0.1)[0] if texts else {}
    related = ((_related(said, near), named) for said, named in groups)
    found = (said for said, named in related if _is_subject(said, named, least))
    return sorted(found, key=len, reverse=True)


def likest_rule(said: list[Spoken]) -> str:
    """The gist of the correction that has most in common with the others, if it is an order."""
    shared = Counter(word for each in said for word in {*words_of(each.saying.text)})

    def fitness(each: Spoken) -> tuple[bool, int, int]:
        text = each.saying.text
        return bool(as_rule([text])), sum(shared[w] - 1 for w in {*words_of(text)}), -len(text)

    return max(filter(_is_plain, said), key=fitness).hit.cause


def _is_subject(said: list[Spoken], named: list[Spoken], least: int) -> bool:
    """They are half of the turns that name it, and half of them are plain corrections."""
    turns, all_turns = ({each.hit.event_id for each in some} for some in (said, named))
    sessions = {each.hit.node_id for each in said}
    plain = {each.hit.node_id for each in said if _is_plain(each)}
    return 2 * len(turns) >= len(all_turns) and 2 * len(plain) >= len(sessions) >= least


def _is_plain(each: Spoken) -> bool:
    tone, text = each.saying.tone, each.saying.text
    is_worded = tone == "corrects" or (tone == "objects" and COMPLAINT.search(text))
    return bool(is_worded and each.saying.after)


def _related(said: list[Spoken], near: Near) -> list[Spoken]:
    """The odd one out goes, until none is left."""
    while len(said) > 1:
        likeness = [
            sum(near[each.saying.text].get(o.saying.text, 0) for o in said if o is not each)
            for each in said
        ]
        if min(likeness) >= _RELATED * (len(said) - 1):
            break
        odd = likeness.index(min(likeness))
        said = said[:odd] + said[odd + 1 :]
    return said
