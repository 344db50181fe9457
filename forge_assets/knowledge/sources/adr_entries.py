"""Splits a file that holds several decision records."""

import re
from typing import NamedTuple

from forge_assets.knowledge.sources.adr_shape import ADR_NUMBER, is_log, is_numbered
from forge_assets.knowledge.sources.adr_words import words
from forge_assets.model.text import slug
from forge_assets.text.markdown import Block
from forge_assets.text.masking import mask

NUMBERING = re.compile(
    r"^\W*(?:(?:[A-Z]+-)?ADR[-_ #]*\d+(?:\.\d+|[a-z]\b)?\]?\s*[.:–—-]?"
    r"|(?:(?:ADR?|DR?|DEC|Decision)[- #]*)?(?!\d{4}\W\d)\d+(?:\.\d+)*\s*[.:–—-](?!\d))\s*",
    re.I,
)
_PARTS = (
    rf"{words('context', 'decision', 'consequences')}|rationale"
    r"|(?:options|alternatives)(?: considered)?|considered options"
)
_LABEL = re.compile(
    rf"(?im)^(?:[-*+] )?[*_]*(?:({_PARTS})[*_]* ?[:：][*_]* *|(?={words('status', 'date')}[*_]*:))"
)
_SECTION = re.compile(rf"(?i)[\W\d]*(?:(?:{_PARTS})\W*$|{words('status', 'date')}\s*(?::|$))")
_SIGN = {
    group: re.compile(rf"(?im)(?:^[^\w\n]*| [|·] ){words(group)} *(?:[:：]|$)")
    for group in ("status", "decision")
}


class Entry(NamedTuple):
    anchor: str
    """Its number as written, or else its title: `adr-007`."""
    heading: Block
    last_line: int
    text: str
    """What is under its heading, with a heading for each label such as `**Decision:**`."""


def entries(name: str, text: str, blocks: list[Block]) -> list[Entry]:
    """Empty if the file is one record, or no record."""
    lines, found = text.split("\n"), dict[str, Entry]()
    heads = [at for at, b in enumerate(blocks) if b.is_heading and not _SECTION.match(b.text)]
    end = 0
    for n, at in enumerate(heads):
        head = blocks[at]
        if at < end or head.links or re.search(r"(?i)\btemplate\W*$|\b(?:NNN|XXX)", head.text):
            continue  # a part of the last one, an index's pointer, or a form to copy
        later = (heads[i] for i in range(n + 1, len(heads)))
        stop = next((i for i in later if blocks[i].level <= head.level), len(blocks))
        is_title = n == 0 and stop == len(blocks) and head.level == 1
        if _is_entry(name, head, blocks[at + 1 : stop], is_title):
            end, last = stop, blocks[stop].line - 1 if stop < len(blocks) else len(lines)
            body = _with_headings("\n".join(lines[head.last_line : last]), head.level + 1)
            label = NUMBERING.match(head.text)
            names = (label[0] if label else "", mask(head.text), f"line {head.line}")
            anchor = next(a for a in map(slug, names) if a and a not in found)
            found[anchor] = Entry(anchor, head, last, body)
    if is_log(name):  # a lone entry that opens the file is simply a record
        return [e for e in found.values() if len(found) > 1 or e.heading is not blocks[0]]
    # Elsewhere a record's amendments and annexes look like entries, but share its number.
    numbers = {m[0] for e in found.values() if (m := ADR_NUMBER.match(e.heading.text))}
    is_several = len(numbers) > 1 if numbers or is_numbered(name) else len(found) > 1
    return [*found.values()] if is_several else []


def _is_entry(name: str, head: Block, body: list[Block], is_title: bool) -> bool:
    own = [b for b in body if len(b.headings) <= len(head.headings) + b.is_heading]
    status, decides = (any(sign.search(b.text) for b in own) for sign in _SIGN.values())
    if ADR_NUMBER.match(head.text):
        return status or decides or (is_log(name) and bool(body))
    if is_title:  # then all that follows is one record
        has_section = any(b.is_heading and _SIGN["decision"].fullmatch(b.text) for b in own)
        return has_section if is_log(name) else decides or (status and is_numbered(name))
    return (status or decides) if is_log(name) else (status and decides)


def _with_headings(text: str, level: int) -> str:
    """A status or a date may come last, so it gets the heading under which fields are sought."""
    return _LABEL.sub(lambda label: f"\n{'#' * min(level, 6)} {label[1] or 'Meta'}\n\n", text)
