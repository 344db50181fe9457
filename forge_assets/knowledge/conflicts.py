"""Says that a proposal breaks a statement only where that is mechanical.

That is a number past a limit on the same thing, or a command, path or package that is forbidden by
name. Neither rules nor small models judge the rest well enough, so it is left to the caller.
"""

import re
from functools import lru_cache

from msgspec import Struct

from forge_assets.knowledge.mentioned import mentions_in
from forge_assets.knowledge.quantities import Quantity, quantities
from forge_assets.knowledge.sources.instruction_files import EVERYTHING
from forge_assets.knowledge.sources.rows import Mention
from forge_assets.knowledge.words import stem, stems
from forge_assets.model.paths import can_meet, covers
from forge_assets.text.patterns import lazy

MAX_SENTENCES = 12
_WORDS_TO_SHARE = (1, 1, 2, 2, 2, 2, 3)
"""How many of a rule's words show that a proposal is about the same thing, by how many it has."""
_SHUNS = lazy(
    r"(?i)(?:\b(?:not|never|no|without|avoid\w*|instead of|rather than|remov\w+|replac\w+|drop\w*"
    r"|uninstall|stop|from|ban|forbid\w*)|n[’']t)\b(?:(?!\b(?:with|and|to|but|by)\b)[^,;]){0,40}$"
)
_USES = lazy(
    r"(?i)\b(?:us\w+|run|call|import|add|install|adopt|with|via|(?:switch|move|migrate) to)"
    r"(?P<article> the| an?)? $"
)
_NO_NOUN = lazy(
    r"(?i)\s*(?:[^\w\s]|$|v?\d|(?:to|for|in|on|as|and|or|with|from|at|so|when|here|instead|install"
    r"|run|add|ci|test)\b)"
)
_A_TOOL = lazy(r"(?i) (?:library|package|module|crate|gem|cli|command|function)\b")
_DISCUSSES = lazy(r"(?i)\b(?:why|whether|about)\b|^\W*(?:document|explain|describe|mention)\b")
_SHRINKS = lazy(r"^\W*(?:split|break|shorten|shrink|reduce|trim|compress|refactor|reject)\b")
_CHANGES = lazy(
    r"(?i)\b(?:edit|chang|modif|patch|fix|updat|rewrit|writ|add|delet|remov|tweak|commit|touch)\w*\b"
)
_EXCEPTS = lazy(r"(?i)\b(?:without|unless|except\w*|outside|until|other than|if|when|only)\b")
_MANNER_WORDS = {
    stem(word)
    for word in "directly manually hand ever anywhere code file operations against inside".split()
}
_LIMIT_WORDS = {
    stem(word)
    for word in "limit limited most least maximum minimum max min exceed more less fewer longer "
    "shorter than under over above below up within cap stay set need run change".split()
}


class Triggers(Struct):
    """What a proposal must have to break a statement. It is far quicker to test than `conflict`."""

    names: list[str]
    has_limit: bool

    def are_in(self, proposal: str) -> bool:
        has_amount = self.has_limit and any(map(quantities, _sentences(proposal)))
        return has_amount or any(name in proposal.casefold() for name in self.names)


def triggers_of(statement: str) -> Triggers | None:
    """None if nothing can be shown to break it."""
    has_limit = any(q.bound != "exactly" for s in _sentences(statement) for q in quantities(s))
    bans = (ban.subject.casefold().partition(" ")[0] for ban in _bans(statement))
    names = [max(re.split(r"\W", word), key=len) for word in bans]
    return Triggers(names, has_limit) if names or has_limit else None


def _bans(statement: str) -> list[Mention]:
    return [mention for mention in mentions_in(statement) if mention.stance == "forbids"]


def _sentences(text: str) -> list[str]:
    parts = re.split(r"(?<=[.!?])\s+(?=[A-Z])|\n+", text[:4000])
    return [part.strip()[:400] for part in parts if part.strip()][:MAX_SENTENCES]


def conflict(statement: str, proposal: str) -> str | None:
    """Why a proposal breaks a statement, if that is plain."""
    bans = _bans(statement)
    for proposed in _sentences(proposal):
        done = (b for b in bans if _does(b, proposed) and _is_that_version(b, statement, proposed))
        if ban := next(done, None):
            return f"It forbids {ban.subject}{f' {ban.condition}' if ban.condition else ''}."
        for stated in _sentences(statement):
            if reason := _breaks_limit(stated, proposed):
                return reason
    return None


def is_in_scope(scope: list[str] | None, proposal: str) -> bool:
    """A rule for some files is surely broken only by a proposal that names one, or its folder."""
    if not scope or EVERYTHING in scope:
        return True
    words = {word.removeprefix("./").rstrip("./") for word in re.findall(r"[\w./@-]+", proposal)}
    return any(covers(entry, path) for entry in scope for w in words for path in (w, f"{w}/"))


def can_overlap(one: list[str] | None, other: list[str] | None) -> bool:
    """Whether two scopes may share a file."""
    return not (one and other) or any(can_meet(a, b) for a in one for b in other)


def _does(ban: Mention, proposed: str) -> bool:
    """Whether a sentence uses what is banned, in the case that the ban is for."""
    if ban.condition and _EXCEPTS.search(ban.condition):
        return False
    cases = [{*stems(case)} - _MANNER_WORDS for case in re.split(r",| or ", ban.condition or "")]
    if any(cases) and not any(case and case <= {*stems(proposed)} for case in cases):
        return False
    for found in _naming(ban.subject).finditer(proposed):
        before, after = proposed[: found.start()], proposed[found.end() :]
        if _DISCUSSES.search(before):
            continue
        if _SHUNS.search(before) and not (ban.kind == "path" and _CHANGES.search(before[-15:])):
            continue
        if ban.kind == "path":
            return bool(_CHANGES.search(before)) or not re.search("[/*]", ban.subject)
        is_a_word = ban.subject.isalpha() and ban.subject.islower()
        if not is_a_word or before.endswith("`") or _is_used(ban, before, after):
            return True
    return False


def _is_used(ban: Mention, before: str, after: str) -> bool:
    """A plain word may be prose, or describe the next one, as in "the npm registry"."""
    is_run = re.search(r"(?i)(?:^|\brun |&& )$", before) or re.match(" (install|run|add) ", after)
    if ban.kind == "command" and is_run:
        return not re.match(r" (?:is|was|has)\b", after)
    uses = _USES.search(before)
    return bool(uses and (_A_TOOL.match(after) or (not uses["article"] and _NO_NOUN.match(after))))


def _is_that_version(ban: Mention, statement: str, proposed: str) -> bool:
    """A ban on one version leaves the others free."""
    version = rf"(?i){re.escape(ban.subject)}`?(?:[ /@]v|@| (?=\d))(\d+)"
    stated, wanted = re.findall(version, statement), re.findall(version, proposed)
    return not stated or (stated[0] in wanted if wanted else len({*stated}) == 1)


@lru_cache(maxsize=4096)
def _naming(subject: str) -> re.Pattern[str]:
    """A command may have more arguments among its own, and a folder or glob names its files."""
    words = [re.escape(word.removesuffix("()").rstrip("*")) for word in subject.split()[:8]]
    body = r"(?: [^\s`]+){0,4}? ".join(words).replace(r"\*\*/", r"\S*").replace(r"\*", r"\S*")
    end = "" if subject.endswith(("/", "*")) else r"(?![\w-])"
    return re.compile(rf"(?<![\w-]){body}{end}", re.I)


def _picks_cases(limit: Quantity, stated: str) -> bool:
    """In "Uploads over 10 MB must go to S3", the number picks the cases and limits nothing."""
    picking = rf"\w (?:over|under|above|below|than) {re.escape(limit.text)}[\w ]* (?:must|shall)"
    return bool(re.search(picking, stated, re.I))


def _is_status_quo(amount: Quantity, proposed: str) -> bool:
    """Whether it says how things stand, as in "Split the 120 line function", and is no aim."""
    before = proposed.lower().partition(amount.text)[0]
    if re.search(r"\b(?:the|this|that|our|existing|current|from) $", before):
        return True
    return bool(_SHRINKS.search(before)) and not re.search(r"\b(?:to|into)\b", before)


def _breaks_limit(stated: str, proposed: str) -> str | None:
    limits = [q for q in quantities(stated) if q.bound != "exactly" and not _picks_cases(q, stated)]
    amounts = [q for q in quantities(proposed) if not _is_status_quo(q, proposed)] if limits else []
    for limit in limits:
        said = {*stems(stated)}
        alike = [a for a in amounts if a.dimension == limit.dimension and {*stems(a.of)} <= said]
        if alike and all(map(limit.rules_out, alike)):
            thing = said - {*stems(limit.text)} - _LIMIT_WORDS
            shared, needed = thing & {*stems(proposed)}, _WORDS_TO_SHARE[min(len(thing), 6)]
            if len(shared) >= needed:
                return f"The proposal has {alike[0].text}, against {limit.bound} {limit.text}."
    return None
