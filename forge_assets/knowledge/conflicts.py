"""Says that a proposal breaks a statement only where that is mechanical.

That is a number past a limit on the same thing, or a command, path or package that is forbidden by
name. Neither rules nor small models judge the rest well enough, so it is left to the caller.
"""

import re
from functools import lru_cache

from forge_assets.knowledge.mentioned import Mentioned, mentions_in
from forge_assets.knowledge.quantities import quantities
from forge_assets.knowledge.words import stem, stems

MAX_SENTENCES = 12
_WORDS_TO_SHARE = (1, 1, 2, 2, 2, 2, 3)
"""How many of a rule's words show that a proposal is about the same thing, by how many it has."""
_LEAVES = re.compile(
    r"(?i)(?:\b(?:not|never|no|without|avoid\w*|instead of|rather than|remov\w+|replac\w+|drop\w*"
    r"|uninstall|stop|from|ban|forbid\w*)|n[’']t)\b(?:(?!\b(?:with|and|to|but|by)\b)[^,;]){0,40}$"
)
_USES = re.compile(r"(?i)\b(?:us\w+|run|call|import|add|install|with|via)(?: the| an?)? $")
_CHANGES = re.compile(
    r"(?i)\b(?:edit|chang|modif|patch|fix|updat|rewrit|writ|add|delet|remov|tweak|commit|touch)\w*\b"
)
_EXCEPTS = re.compile(r"(?i)\b(?:without|unless|except\w*|outside|until|other than|if|when|only)\b")
_MANNER = {
    stem(word) for word in "directly manually hand ever anywhere code file operations".split()
}
_OF_LIMITS = {
    stem(word)
    for word in "limit limited most least maximum minimum max min exceed more less fewer longer "
    "shorter than under over above below up within cap stay set need run change".split()
}


def sentences(text: str) -> list[str]:
    parts = re.split(r"(?<=[.!?])\s+(?=[A-Z])|\n+", text[:4000])
    return [part.strip()[:400] for part in parts if part.strip()][:MAX_SENTENCES]


def conflict(statement: str, proposal: str) -> str | None:
    """Why a proposal breaks a statement, if that is plain."""
    bans = [mention for mention in mentions_in(statement) if mention.stance == "forbids"]
    for proposed in sentences(proposal):
        if ban := next((ban for ban in bans if _does(ban, proposed)), None):
            return f"It forbids {ban.subject}{f' {ban.condition}' if ban.condition else ''}."
        for stated in sentences(statement):
            if reason := _passes_limit(stated, proposed):
                return reason
    return None


def can_conflict(statement: str) -> bool:
    has_limit = any(q.bound != "exactly" for s in sentences(statement) for q in quantities(s))
    return has_limit or any(mention.stance == "forbids" for mention in mentions_in(statement))


def _does(ban: Mentioned, proposed: str) -> bool:
    """Whether a sentence uses what is banned, in the case that the ban is for."""
    if ban.condition and _EXCEPTS.search(ban.condition):
        return False
    case = {*stems(ban.condition or "")} - _MANNER
    if case and not case & {*stems(proposed)}:
        return False
    for found in _naming(ban.subject).finditer(proposed):
        before = proposed[: found.start()]
        if _LEAVES.search(before) and not (ban.kind == "path" and _CHANGES.search(before[-15:])):
            continue
        if ban.kind == "path":
            return bool(_CHANGES.search(before)) or not re.search("[/*]", ban.subject)
        is_a_word = ban.kind == "name" and ban.subject.isalpha() and ban.subject.islower()
        if not is_a_word or before.endswith("`") or _USES.search(before):
            return True
    return False


@lru_cache(maxsize=4096)
def _naming(subject: str) -> re.Pattern[str]:
    """A command may have more arguments among its own, and a folder or glob names its files."""
    words = [re.escape(word.removesuffix("()").rstrip("*")) for word in subject.split()[:8]]
    body = r"(?: [^\s`]+){0,4}? ".join(words).replace(r"\*\*/", r"\S*").replace(r"\*", r"\S*")
    end = "" if subject.endswith(("/", "*")) else r"(?![\w-])"
    return re.compile(rf"(?<![\w-]){body}{end}", re.I)


def _passes_limit(stated: str, proposed: str) -> str | None:
    limits, amounts = quantities(stated), quantities(proposed)
    for limit in (limit for limit in limits if limit.bound != "exactly"):
        said = {*stems(stated)}
        alike = [a for a in amounts if a.dimension == limit.dimension and {*stems(a.of)} <= said]
        if alike and all(map(limit.rules_out, alike)):
            thing = said - {*stems(limit.text)} - _OF_LIMITS
            shared, needed = thing & {*stems(proposed)}, _WORDS_TO_SHARE[min(len(thing), 6)]
            if len(shared) >= needed:
                return f"The proposal has {alike[0].text}, against {limit.bound} {limit.text}."
    return None
