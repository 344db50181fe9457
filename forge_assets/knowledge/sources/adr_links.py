"""Finds how a record says that it relates to other records."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from forge_assets.knowledge.sources.adr_status import THE_REST_HOLDS
from forge_assets.knowledge.sources.adr_words import words
from forge_assets.knowledge.sources.rows import AdrLink
from forge_assets.text.markdown import Block
from forge_assets.text.masking import preview

# These stand in for a reference to another record, and to this one.
_OTHER, _OWN = "\0", "\1"
_VERB = re.compile(
    rf"(?P<superseded>\b{words('superseded')}(?![^\W_]))"
    rf"|(?P<supersedes>\b{words('supersedes')}\b)"
    r"|(?P<depends_on>depends on|builds on|requires(?= *$))"
    r"|(?P<other>amend(?:s|ed)|refine[sd]|extend(?:s|ed)|clarifie[sd]|relate[sd]|\bsee\b)",
    re.I,
)
_DENIED = re.compile(
    r"(?i)(?:n't|\b(?:not|never|neither|nor|may|might|could|would|will))\s+(?:\w+\s+){0,2}$"
)
_RECORD = r"(?:adr|decision|record|document|proposal|one)s?"
_ABOUT_ITSELF = re.compile(
    rf"(?:(?:[\W\d](?<!\0)|{words('status', 'accepted', 'proposed', 'deprecated')}|note|update|on)*"
    rf"|(?:[^\0]*[,:] *|\W*)(?:this|(?:this {_RECORD}|we|{_OWN}+)(?:(?!.*which) .* and)?) )"
    rf"(?:(?:is|was|has|been|now|later|since|and|also|hereby|thus|therefore|\w+ly|{words('partly')})"
    r",? +){0,5}",
    re.I,
)
_WHOLE = re.compile(
    rf"(?:\W|\d|\b(?:{_RECORD}|{words('partly')}|the|our|both|all|of|in|a|à|previous|earlier|old"
    r"|original|made|recorded)\b)*",
    re.I,
)
_NARROWED = re.compile(
    rf"['’]s\b|[ ,:(—–-]*(?:{words('partly')}|§|(?:only|except|for(?!.*reason)|regarding|as to"
    r"|concerning|where|insofar|on the(?! \d)|(?:with|in) (?:respect|regard)"
    r"|section|clause|point|item|rule)s?\b)"
    rf"|.*(?:\bonly *(?:\)|$)|\({words('partly')}|\b{words('only so far')}\b|{THE_REST_HOLDS})",
    re.I,
)
_PRONOUN = re.compile(rf"(?:it|this)\b(?! {_RECORD})(?=( is| was| has)?)", re.I)
_CONDITION = re.compile(r"\b(?:if|once|when|until|unless|pending|upon|subject to)\b", re.I)
_SENTENCE_END = re.compile(r"(?<=[a-z)\0])[.;!?]\s|\n(?=[A-Z][A-Za-z -]{2,30}:)| [|·] ")
_BY_NUMBER = re.compile(r"(?<![\w`-])ADR[-_ #]*(\d{1,8})\b", re.I)
_ELSEWHERE = re.compile(
    r"(?i) (?:(?:of|in|from) |\()(?!this |our |the same )(?:[\w`'’./-]+ ){0,4}"
    r"(?:repo|repository|project|service|team|codebase)\b"
)
_LABELLED = re.compile(
    r"(?im)^\W*(?:status\W+)?(?:\w+ )?super[sc]e+de[sd](?:[ _-]by)?"
    r"\W*([\d ,#]+(?:and [\d #]+)?)\W*$"
)


def links_in(block: Block, own_number: int | None = None) -> Iterator[AdrLink]:
    references, letters = list(_references(block)), list(block.text)
    for start, text, target in references:
        mark = _OWN if target.lstrip("0") == str(own_number) else _OTHER
        letters[start : start + len(text)] = mark * len(text)
    masked = "".join(letters)
    above = [*block.headings[-1:], block.lead.text.rstrip(":") if block.lead else ""]
    label = next((f"{x}: " for x in above if re.fullmatch(r"(?i)super[sc]ede(?:s|d by)", x)), "")
    for start, text, target in references:
        before = re.sub(r"`[^`]*`?", "", masked[max(start - 1000, 0) : start])  # code has examples
        is_own_title = block.is_heading and masked[start : start + 1] == _OWN
        if is_own_title or before.count("~~") % 2 or before.startswith("[ ]"):
            continue
        *earlier, sentence = _SENTENCE_END.split(re.sub(r"~~.*?~~|^\[[xX]\]", "", label + before))
        if pronoun := _PRONOUN.match(sentence):
            # After another record, or in "X was tried. It was replaced by", it is something else.
            is_story = earlier and pronoun[1] and not block.under(words("status"))
            is_other = is_story or _OTHER in "".join(earlier)
            sentence = ("That" if is_other else "This") + sentence[pronoun.end() :]
        relation, partial = _relation(sentence, masked[start + len(text) : start + len(text) + 200])
        yield AdrLink(relation, partial, preview(target, 500), preview(text, 300))


def _relation(sentence: str, after: str) -> tuple[str, bool]:
    """What the words before a reference make of it, and whether that holds only in part."""
    verb = next(reversed([*_VERB.finditer(sentence)]), None)
    if not verb or _DENIED.search(sentence, 0, verb.start()):
        return "link", False
    if verb.lastgroup in ("other", "depends_on"):
        return verb[0].lower() if verb.lastgroup == "other" else "depends-on", False
    subject = sentence[: verb.start()]
    if verb[0][0].isupper():  # a line of its own
        subject = subject.rpartition("\n")[2]
    # Asides say nothing of what is replaced. A list shares the words before its first item.
    gap, *listed = re.sub(r"\([^()]*\)|^,[^,\0]*,", "", sentence[verb.end() :]).split(_OTHER)
    is_item = not listed or re.search(r"(?:^|[,&/\n]|\band)\s*$", listed[-1])
    is_plain = _ABOUT_ITSELF.fullmatch(subject.replace("\n", " ")[-300:])
    if not (is_plain and is_item) or re.match(rf"(?i)(?: by)?\W*{words('nothing')}\b", gap):
        return "link", False
    said = subject[-30:] + sentence[verb.end() :]
    rest = re.split(r"\n(?=[A-Z])", after)[0].replace("\n", " ")
    clause = _SENTENCE_END.split(rest)[0]
    narrowed = _NARROWED.match(clause) or _NARROWED.match(rest)
    partial = bool(narrowed or re.search(rf"(?i)\b{words('partly')}\b|\bonly\b", said))
    if verb.lastgroup == "superseded":
        is_sure = re.search(rf"(?i)(?<![a-z]){words('by')}\b", gap)
        is_sure = None if _CONDITION.search(subject + gap + clause) else is_sure
        return "superseded-by" if is_sure else "superseded", partial or bool(_NARROWED.match(gap))
    if partial or _WHOLE.fullmatch(gap):
        return "supersedes", partial
    return "supersedes-piece" if re.search(r"\b(?:of|in|from|by)\s+$", gap) else "link", False


def _references(block: Block) -> Iterator[tuple[int, str, str]]:
    """Links, then bare numbers such as `ADR-0009`."""
    for start, text, target in block.links:
        yield start, text, unquote(target)
    linked = {at for start, text, _ in block.links for at in range(start, start + len(text))}
    numbers = [(found.start(), found[0], found[1]) for found in _BY_NUMBER.finditer(block.text)]
    for label in _LABELLED.finditer(block.text[:2000]):
        numbers += [(label.start(1) + n.start(), n[0], n[0]) for n in re.finditer(r"\d+", label[1])]
    for start, text, number in numbers:
        if start not in linked and not _ELSEWHERE.match(block.text, start + len(text)):
            yield start, text, number
