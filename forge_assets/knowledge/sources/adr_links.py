"""Finds how a record says that it relates to other records."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from forge_assets.knowledge.sources.blocks import Block
from forge_assets.knowledge.sources.rows import AdrLink
from forge_assets.model.masking import preview

_VERB = re.compile(
    r"(?P<superseded_by>super[sc]e+ded\b|(?:replaced|obsoleted) by)"
    r"|(?P<supersedes>super[sc]e+d(?:es?|ing)\b|(?:replaces|obsoletes)(?=:? *(?:ADR\W*)?$))"
    r"|(?P<depends_on>depends on|builds on|requires(?= *$))"
    r"|(?P<other>amend(?:s|ed)|refine[sd]|extend(?:s|ed)|clarifie[sd]|relate[sd]|\bsee\b)",
    re.I,
)
_DENIED = re.compile(
    r"(?:\bnot|n't|\bnever|\bneither|\bnor"
    r"|\b(?:may|might|could|would|will))\s+(?:\w+\s+){0,2}$",
    re.I,
)
_PARTLY = re.compile(r"\bpart(?:s? of|ly|ial|ially)\b|\bin part\b", re.I)
_SENTENCE_END = re.compile(r"(?<=[a-z)])[.;!?]\s|\n(?=[A-Z][a-z]+ ?[a-z]*:)")
_BY_NUMBER = re.compile(r"(?<![\w`-])ADR[-_ #]*(\d{1,8})\b", re.I)
_LABELLED = re.compile(
    r"(?im)^\W*(?:status\W+)?(?:\w+ )?super[sc]e+de[sd](?:[ _-]by)?"
    r"\W*([\d ,#]+(?:and [\d #]+)?)\W*$"
)


def links_in(block: Block) -> Iterator[AdrLink]:
    for start, text, target in _references(block):
        sentence = _SENTENCE_END.split(block.text[max(start - 1000, 0) : start])[-1]
        sentence = re.sub(r"`[^`]*`?", "", sentence)  # code holds examples
        verbs = list(_VERB.finditer(sentence))
        if verbs and _DENIED.search(sentence, 0, verbs[-1].start()):
            verbs = []
        relation = verbs[-1].lastgroup if verbs else None
        if relation in (None, "other"):
            relation = verbs[-1][0].lower() if verbs else "link"
        end = start + len(text)
        after = _SENTENCE_END.split(block.text[end : end + 40])[0].partition("\n")[0]
        near = sentence[max(verbs[-1].start() - 30, 0) :].rpartition("\n")[2] if verbs else ""
        partial = bool(_PARTLY.search(near) or re.match(r"\W*(?:in part|part(?:ly|ial))", after))
        yield AdrLink(relation.replace("_", "-"), partial, preview(target, 500), preview(text, 300))


def _references(block: Block) -> Iterator[tuple[int, str, str]]:
    """Links, then bare numbers such as `ADR-0009`."""
    for start, text, target in block.links:
        yield start, text, unquote(target).partition("#")[0]
    linked = {at for start, text, _ in block.links for at in range(start, start + len(text))}
    numbers = [(found.start(), found[0], found[1]) for found in _BY_NUMBER.finditer(block.text)]
    for label in _LABELLED.finditer(block.text[:2000]):
        numbers += [(label.start(1), number, number) for number in re.findall(r"\d+", label[1])]
    yield from (found for found in numbers if found[0] not in linked)
