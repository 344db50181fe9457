"""Tells a decision record from the other documents of a project."""

import re
from collections import Counter

from forge_assets.engine.source import SourceFile
from forge_assets.knowledge.sources.adr_status import standings
from forge_assets.knowledge.sources.adr_words import record_name, record_number, words
from forge_assets.text.markdown import Block

ADR_NUMBER = re.compile(r"\W?(?:[a-z]+-)?adr[-_ #]*\d+", re.I)
_SERIAL = re.compile(r"(?:\d{4}-\d\d-\d\d[-_])?(?!(?:19|20)\d\d)\d{3,5}(?!\d)")
_LOG = re.compile(r"^adr$|(?:^|[-_. ])(?:adrs|decisions|decision[-_ ]?(?:records|log))$", re.I)
_HINT = re.compile(rf"^[^\w\n]{{0,9}}[\d. ]{{0,9}}(?:{words('decision')}\b|adr[-_ #]*\d)")


def is_numbered(name: str) -> bool:
    return name[:1].isdigit() or record_number(name) is not None


def is_log(name: str) -> bool:
    """Whether a file is named as a list of decisions."""
    return bool(_LOG.search(name)) and not is_numbered(name)


def may_be_record(file: SourceFile, text: str) -> bool:
    """A quick test, which spares most documents the parser.

    Here and below, `file.context` is true for a file in a folder of decision records.
    """
    name = record_name(file.name)
    if file.context or ADR_NUMBER.match(name) or is_log(name):
        return True
    return any(map(_HINT.match, text.lower().splitlines()))


def is_record(
    file: SourceFile, title: str, blocks: list[Block], status: str | None, decides: bool
) -> bool:
    name = record_name(file.name)
    headings = Counter(b.headings[-1] for b in blocks if b.is_heading and b.headings)

    def sections(pattern: str) -> int:
        return max((n for text, n in headings.items() if re.match(pattern, text, re.I)), default=0)

    decisions = sections(rf"{words('decision')}\s*(?:[:(]|$)")
    if file.context and is_numbered(name) and name == file.path.stem:
        return True
    if max(decisions, sections(rf"{words('status')}$")) > 1 and not ADR_NUMBER.match(name):
        return False  # a log of many decisions has no one status
    if file.context:  # a page that lists several statuses is a legend
        return decides or len({*standings(status)}) == 1
    if ADR_NUMBER.match(name) or ADR_NUMBER.match(title):
        return bool(status or decisions)
    # Plans and designs have a status or a decision too, so it takes several signs.
    strong = (_SERIAL.match(name), status, sections("decision outcome"))
    weak = (sections(words("context")), sections(f"{words('consequences')}|considered options"))
    return bool(decisions) and 2 * sum(map(bool, strong)) + sum(map(bool, weak)) >= 4
