"""Reads an architecture decision record: adr-tools, MADR, log4brains or the like."""

import re
from collections.abc import Iterator
from datetime import datetime
from difflib import SequenceMatcher
from itertools import chain, islice
from typing import Any

from msgspec.structs import replace

from forge_assets.delivery.sources.statements import Statement, statement
from forge_assets.engine.source import BadRecordError, SourceFile
from forge_assets.knowledge.sources.adr_days import DAY, first_day, read_day
from forge_assets.knowledge.sources.adr_entries import NUMBERING, entries
from forge_assets.knowledge.sources.adr_links import links_in
from forge_assets.knowledge.sources.adr_markup import as_markdown
from forge_assets.knowledge.sources.adr_shape import is_record, may_be_record
from forge_assets.knowledge.sources.adr_status import with_menus_settled
from forge_assets.knowledge.sources.adr_words import record_name, record_number, words
from forge_assets.knowledge.sources.recorded import load_yaml
from forge_assets.knowledge.sources.rows import MAX_BYTES, Adr, AdrLink
from forge_assets.model.paths import composed
from forge_assets.model.text import slug
from forge_assets.model.times import parse_time
from forge_assets.text.known_secrets import secrets_of, with_texts
from forge_assets.text.markdown import Block, rendered
from forge_assets.text.masking import preview

_SECTION_LIMIT = 4000
_FRONT_MATTER = re.compile(r"\s*[-+]{3}[ \t]*\n(.*?)\n[-+.]{3}[ \t]*(?:\n|\Z)", re.S)
_FIELD = re.compile(r"status|date|deciders?|authors?|owners?|super[sc]ede", re.I)
_STATUS_WORDS = ("accepted", "proposed", "draft", "rejected", "deprecated", "superseded")
_NOTED = re.compile(
    rf"(?i) (?:[(\[]|[—–-] )({words(*_STATUS_WORDS)}(?: {words('by')} [^])]+)?)[])]?$"
)
_CHOSEN = re.compile(r"chosen option:?\s*(.*?)(?:(?:,|(?<!\s))\s+because\b(.*))?$", re.I | re.S)
_DECISION = (
    rf"(?:the )?(?:decisions|{words('decision')}|proposal|solution|outcome)\b(?! driver| maker)"
)
_ASIDES = r"(?:positive |negative )?consequences|confirmation|validation"
_OPTIONS = re.compile(r"(?:considered |other |rejected )?(?:options|alternatives)", re.I)
_RELATIONS = {
    "supersedes": "supersedes",
    "supercedes": "supersedes",
    "supersededby": "superseded-by",
    "replaces": "supersedes",
    "replacedby": "superseded-by",
    "dependson": "depends-on",
    "amends": "amends",
}
_LISTS = {
    r"decision drivers": "Criterion",
    r"assumptions": "Assumption",
    r"requirements": "Requirement",
}


def read_adr(file: SourceFile, is_index: bool = False) -> Iterator[Adr]:
    """An index is no record itself, but it may hold them all."""
    text = composed(file.prose(MAX_BYTES))
    if may_be_record(file, text) and (records := [*_records(file, text, is_index)]):
        secrets = secrets_of(text)
        yield from (with_texts(record, secrets.mask, record.key) for record in records)


def _records(file: SourceFile, text: str, is_index: bool) -> Iterator[Adr]:
    matter, name = {}, record_name(file.name)
    if front := _FRONT_MATTER.match(text):
        matter, text = _front_matter(front[1]), "\n" * front[0].count("\n") + text[front.end() :]
    markdown = as_markdown(text, file.path.suffix.lower())
    has_lines, text = markdown is text, with_menus_settled(markdown)
    blocks = rendered(text, _FIELD.match)
    several = entries("" if is_index else name, text, blocks)
    for entry in several:
        noted = _NOTED.search(entry.heading.text)
        title = entry.heading.text[: noted.start() if noted else None]
        heading = replace(entry.heading, text=title, level=1, headings=(), links=())
        own = [heading, *rendered(entry.text, _FIELD.match)]
        if record := _record(file, entry.anchor, {"status": noted[1]} if noted else {}, own, True):
            record.lines = [entry.heading.line, entry.last_line] if has_lines else []
            yield record
    if not (several or is_index) and (record := _record(file, name, matter, blocks, False)):
        yield record


def _record(
    file: SourceFile, name: str, matter: dict[str, Any], blocks: list[Block], is_entry: bool
) -> Adr | None:
    title = _take_title(blocks) or next(iter(_values(matter.get("title"))), name)
    tagged = [tag for tag in _values(matter.get("tags")) if tag.lower() in _STATUS_WORDS]
    status = _field(matter, blocks, "status") or next(iter(tagged), None)
    chosen = [b for b in blocks if b.under(_DECISION) and not b.under(_ASIDES)]
    if not (is_entry or (blocks and is_record(file, title, blocks, status, bool(chosen)))):
        return None
    context = [block for block in blocks if block.under(words("context"))]
    prose = [b for b in blocks if not b.is_heading and not b.under("status") and not _is_label(b)]
    in_context = set(context)
    decision = _joined(chosen or [block for block in prose if block not in in_context])
    choice = next(filter(None, (_CHOSEN.match(block.text) for block in chosen)), None)
    because = re.search(r"\bbecause\b(.*)", decision, re.S)
    number = None if is_entry else record_number(name)
    if number is None and NUMBERING.match(title):
        number = record_number(slug(title))
    links = chain(_matter_links(matter), (link for b in blocks for link in links_in(b, number)))
    parts = [*_alternatives(blocks, choice[1] if choice else decision), *_parts(blocks, {*chosen})]
    return Adr(
        file.name,
        anchor=name if is_entry else "",
        number=number,
        title=preview(_title(title), 300),
        status=status and preview(status, 300),
        date=_date(file, name, title if is_entry else "", matter, blocks),
        decision=preview(decision, _SECTION_LIMIT),
        rationale=preview(because[1], 1000) if because and choice else None,
        context=preview(_joined(context), _SECTION_LIMIT) or None,
        links=list(islice(links, 500)),
        parts=parts[:200],
    )


def _take_title(blocks: list[Block]) -> str | None:
    """Take it out of the blocks' headings, and the numbers and emoji before the others too."""
    title = next((block.text.strip() for block in blocks if block.level == 1), None)
    first = blocks[0].text if blocks and blocks[0].is_heading else ""
    is_section = re.search(r"(?i)\W(status|context)$", first)
    if title is None and NUMBERING.match(first) and not is_section:
        title = first
    for block in blocks:
        block.headings = tuple(re.sub(r"^[\W\d]+", "", h) for h in block.headings if h != title)
    return title


def _front_matter(text: str) -> dict[str, Any]:
    text = re.sub(r"(?m)^([\w-]+) *= *", r"\1: ", text)  # simple TOML is then YAML
    try:
        matter = load_yaml(text)
    except BadRecordError:  # most often a title with a colon in it
        pairs = re.findall(r"^([\w-]+): *(.+)", text, re.M)
        matter = {key.lower(): value.strip("\"'[] ") for key, value in pairs}
    items = matter.items() if isinstance(matter, dict) else ()
    return {re.sub(r"[-_]", "", key): value for key, value in items}


def _values(value: Any) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, str)]


def _joined(blocks: list[Block]) -> str:
    return "\n".join(" ".join(block.text.split()) for block in blocks)


def _is_label(block: Block) -> bool:
    return bool(re.match(r"(?i)(status|date|deciders|tags|super[sc]ede[\w ]*):", block.text))


def _field(matter: dict[str, Any], blocks: list[Block], group: str) -> str | None:
    """A value in the front matter, under its own heading, or after its label near the top."""
    name = words(group)
    for key, value in matter.items():  # keys have lost their separators, so spaces do not count
        if re.match(f"(?x){name}:", f"{key}:") and _values(value):
            return _values(value)[0]
    if under := [block for block in blocks if block.under(rf"{name}\W*$")]:
        return _joined(under)
    header = rf"meta|header|summary|{words('status')}"
    top = (b for b in blocks if not b.headings or b.under(header) or b.is_heading)
    label = re.compile(rf"(?im)(?:^[^\w\n]{{0,9}}| [|·] ){name} *[:：] *(.+)")
    labelled = (label.search(block.text) for block in top)
    return next((found[1].strip() for found in labelled if found), None)


def _title(text: str) -> str:
    title = NUMBERING.sub("", " ".join(text.split()), count=1) or text
    return title if " " in title else title.replace("-", " ").capitalize()


def _date(
    file: SourceFile, name: str, heading: str, matter: dict[str, Any], blocks: list[Block]
) -> datetime | None:
    in_name = re.match(r"(\d{4})-?(\d\d)-?(\d\d)(?!\d)", name)
    is_history = re.compile(rf"(?i){words('history')}\W*$").match
    history = _joined([block for block in blocks if any(map(is_history, block.headings))])
    created, status, updated = (_field(matter, blocks, g) for g in ("created", "status", "updated"))
    begun = re.sub(rf"(?im)(?:^[\W\d]*)?{words('superseded', 'deprecated')}.*", "", status or "")
    text = (
        _field(matter, blocks, "date")
        or (created if re.search(r"\d{4}", created or "") else None)
        or (in_name and "-".join(in_name.groups()))
    )
    try:
        if text:
            return read_day(day) if (day := DAY.search(text)) else parse_time(text)
        return next(filter(None, map(first_day, (heading, history, begun, updated or ""))), None)
    except ValueError as error:
        file.notice(f"Its date {error}, so it is dated by its first commit.")
        return None


def _matter_links(matter: dict[str, Any]) -> Iterator[AdrLink]:
    for status in _values(matter.get("status")):
        for block in rendered(status, _FIELD.match):
            yield from links_in(block)
    for key, relation in _RELATIONS.items():
        for value in _values(matter.get(key)):
            partial = bool(re.search(rf"(?i)\b{words('partly')}\b|\(.*\bonly\b", value[:300]))
            for target in re.split(r",\s*", value):
                if re.search(r"\d|\.md", target):
                    target = preview(target.partition(" (")[0], 500)
                    yield AdrLink(relation, partial, target, target[:300])


def _alternatives(blocks: list[Block], choice: str) -> Iterator[Statement]:
    inside = [block for block in blocks if _options_heading(block)]
    options = ([b for b in inside if b.is_heading] or [b for b in inside if b.depth == 1])[:50]
    names = [" ".join(option.text.split()) for option in options]
    # "Options" hold the winner, which the choice may quote or reword. "Alternatives" do not.
    if options and "option" in _options_heading(options[0]).lower():
        names.remove(max(names, key=lambda name: _likeness(name, choice)))
    headings = {block.headings[-1] for block in blocks if block.headings}
    for name in names:
        own = max(sorted(headings), key=lambda heading: _likeness(heading, name))
        about = [b for b in blocks if b.headings[-1:] == (own,) and not b.is_heading]
        bad = [block for block in about if block.text.lower().startswith(("bad", "con:"))]
        has_section = _likeness(own, name) > 0.85
        yield statement("Alternative", name, _joined(bad or about) if has_section else "")


def _options_heading(block: Block) -> str:
    above = block.headings[:-1] if block.is_heading else block.headings
    return next((heading for heading in above if _OPTIONS.match(heading)), "")


def _likeness(option: str, choice: str) -> float:
    a, b = (re.sub(r"[\W_]+", " ", text[:300].lower()).strip() for text in (option, choice))
    is_quoted = bool(a and b) and (f" {a} " in f" {b} " or a.startswith(b))
    return SequenceMatcher(None, a, b).ratio() + 0.5 * is_quoted


def _parts(blocks: list[Block], chosen: set[Block]) -> Iterator[Statement]:
    for block in blocks:
        for pattern, kind in _LISTS.items():
            if block.depth == 1 and block.under(pattern):
                yield statement(kind, block.text)
        for sentence in re.split(r"(?<=[.!?])\s+", " ".join(block.text.split())):
            if block in chosen and re.search(r"\b(must|never)\b", sentence, re.I):
                yield statement("Constraint", sentence)
            elif re.search(r"\bwe assume\b", sentence, re.I):
                yield statement("Assumption", sentence)
    if check := _joined([block for block in blocks if block.under("confirmation|validation")]):
        yield statement("TestScenario", check)
