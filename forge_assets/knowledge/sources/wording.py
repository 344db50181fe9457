"""Tells from its wording whether a sentence instructs, and from a heading what its section is."""

import re
from functools import cache, lru_cache

from forge_assets.knowledge.mentioned import is_adverse
from forge_assets.model.bundled import bundled

_CODE = re.compile(r"`[^`]*`")
_LABEL = re.compile(r"^(?:[^\w`]+|[^\W\d][\w /&()'-]{0,45}(?::|\s[—–-])\s+(?=\S))")
_CLAUSE = re.compile(r"(?<=[.!?;])\s+|\s[—–]\s|(?<=\w)—")
_CONDITION = re.compile(
    r"(?i)(?:when(?:ever)?|if|before|after|for|in|on|once|while|during|to|otherwise|then)\b[^,:]{0,120}[,:]\s*"
)
_DUTY = re.compile(
    r"(?i)\b(?:must|shall|should(?:n[’']t)?(?! (?:see|print|show)\b)|may (?:not|only)|ha(?:s|ve) to"
    r"|(?:is|are) (?:\w+ )?(?:required|mandatory|forbidden|prohibited|banned|preferred|off.limits"
    r"|not (?:allowed|permitted))|requires? (?:explicit|approval|a review|human)"
    r"|(?:we|you) (?:do not|don[’']t|never|always|only|prefer)(?! (?:need|have|know)))\b"
)
_SHOUTED = re.compile(r"\b(?:NEVER|ALWAYS|DO NOT|REQUIRED|FORBIDDEN|BLOCKED|MANDATORY)\b")
_ORDER = re.compile(
    r"(?i)(?:please )?(?:(?:never|always|only(?= (?:use|run|grant|add)))(?: \w+ly)? "
    r"(?!\w+(?:ed|[^s]s)\b)|do not |don[’']t |forbidden\b|be (?:sure|careful|\w+ive|concise)\b)"
)
_OBJECT = re.compile(
    r"(?i)(?:a|an|the|all|any|every|each|new|your|only|it|them|with|for|that|if|to|in|before|early"
    r"|this|CODE|errors|files|changes|code|\w+ly)\b"
)
_POINTER = re.compile(r"(?i)(?:see|read|refer to|note that|check out)\b(?!.*\b(?:before|first)\b)")
_VAGUE = re.compile(
    r"(?i)\b(?:gracefully|properly|appropriate\w*|best practices|clean|readable|meaningful"
    r"|existing (?:code )?(?:patterns|style|conventions)|maintainable|common sense|as needed)\b"
)
_NEGATIVE = re.compile(
    r"(?i)^(?:things |what |patterns )?(?:you |we |to )?(?:must |should )?(?:do not|don[’']?ts?"
    r"|never|not to|not do|no-?nos|avoid|forbidden|prohibited|banned|disallowed|not allowed"
    r"|anti-?patterns?|bad|wrong|incorrect|off.limits|out of scope)\b"
    r"|\b(?:to avoid|not to do|mistakes|anti-?patterns|not (?:allowed|permitted) to)\W*$"
    r"|\bunder no circumstances\b"
)
_MIXED = re.compile(r"(?i)\b(?:do[’']?s?|good|always)\W+(?:and|&|vs\W?|/)?\W*(?:don|bad|never)")
_BINDING = re.compile(
    r"(?i)\b(?:rules?|conventions?|guidelines?|standards?|style|constraints?|principles?|polic(?:y|ies)"
    r"|requirements|required|enforced|mandatory|critical|important|boundaries|guardrails|invariants"
    r"|non-negotiables?|practices|discipline|etiquette|must|always|ask first|do[’']?s|checklist"
    r"|definition of done|before (?:\w+ )?(?:commit|push|merg|submit|open|finish)\w*"
    r"|regeln|konventionen|reglas|règles|regras)\b|^do\W*$|规则|规范|ルール|規約"
)
_DESCRIPTIVE = re.compile(
    r"(?i)\b(?:overview|about|architecture|structure|layout|directories|key (?:files|concepts)"
    r"|stack|how (?:it|\w+ \w+) works?|features|components|modules|commands|reference|glossary"
    r"|index|where|concepts|summary|background|details|behaviou?r|flow|examples?|usage|set ?up"
    r"|install\w*|getting started|quick ?start|troubleshoot\w*|debugging|faq|how to|resources"
    r"|links)\b"
)
_TRANSIENT = re.compile(
    r"(?i)\b(?:todo|to-do|tasks|current (?:\w+ )?(?:objectives?|focus|status|work|sprint)|roadmap"
    r"|recent changes|change ?log|(?:migration|version|session) (?:history|log)|next steps"
    r"|backlog|20\d\d-\d\d-\d\d)\b"
)


@cache
def _verbs() -> tuple[frozenset[str], frozenset[str]]:
    _, sure, also_nouns = (bundled("resources") / "verbs.txt").read_text("utf-8").splitlines()
    return frozenset(sure.split()), frozenset(also_nouns.split())


@lru_cache(maxsize=8192)  # each version of a file repeats nearly all of the last
def instructs(text: str) -> bool:
    """Whether any sentence says what must be done, or tells the reader to do something."""
    words = _CODE.sub("CODE", text)
    if _DUTY.search(words) or _SHOUTED.search(words):
        return True
    clauses = _CLAUSE.split(words)
    is_entry = words.startswith("CODE")  # a catalogue's entry says what a thing does
    return any(_is_order(clause, verbs=not is_entry) for clause in clauses)


def _is_order(clause: str, *, verbs: bool) -> bool:
    for _ in range(4):  # past any symbols, labels and conditions
        if _ORDER.match(clause) or (verbs and _opens_with_verb(clause)):
            return True
        if not (skipped := _CONDITION.match(clause) or _LABEL.match(clause)):
            break
        clause = clause[skipped.end() :]
    return False


def _opens_with_verb(clause: str) -> bool:
    verb, _, rest = clause.partition(" ")
    sure, also_nouns = _verbs()
    if not rest or _POINTER.match(clause) or re.match(r"\w+ ?(?::|→)|cases?\b", rest):
        return False
    return verb.lower() in sure or (verb.lower() in also_nouns and bool(_OBJECT.match(rest)))


def is_vague(text: str) -> bool:
    """No plan could be shown to break it."""
    is_short = len(text.split()) <= 9 and not re.search(r"[`\d]", text)
    only_points = _POINTER.match(text) and not _DUTY.search(text)
    return bool(only_points or (is_short and _VAGUE.search(text)))


@lru_cache(maxsize=2048)
def is_negative(label: str) -> bool:
    """Whether what is listed under a heading or a lead-in is what not to do."""
    bare = re.sub(r"^[\W\d]+", "", _CODE.sub("", label))
    is_said = _NEGATIVE.search(bare) or label.startswith(("❌", "🚫"))
    return bool(is_said) and not _MIXED.search(label)


@lru_cache(maxsize=2048)
def may_negate(label: str) -> bool:
    """Whether what is listed under it could say the opposite without it."""
    return is_negative(label) or (is_adverse(label) and not _MIXED.search(label))


@lru_cache(maxsize=2048)
def section_kind(headings: tuple[str, ...]) -> str:
    """`binding`, `descriptive` or `transient` (tasks and logs), if the nearest headings tell."""
    for heading in reversed(headings):
        if is_negative(heading) or _BINDING.search(heading):
            return "binding"
        if _TRANSIENT.search(heading):
            return "transient"
        if _DESCRIPTIVE.search(heading):
            return "descriptive"
    return ""
