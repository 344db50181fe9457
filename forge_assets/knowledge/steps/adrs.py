"""Decisions from ADR files, their parts, and the links between them."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from itertools import accumulate
from typing import cast

from forge_assets.code.files import FileNames
from forge_assets.engine.step import Rows, step
from forge_assets.knowledge.sources.adr_status import (
    PARTLY_ENDED,
    is_reinstated,
    is_unreadable,
    standing_of,
)
from forge_assets.knowledge.sources.adr_words import record_name
from forge_assets.knowledge.sources.rows import Adr, AdrLink
from forge_assets.knowledge.steps.drafts import (
    Draft,
    StatedEdge,
    Supersession,
    between,
    draft,
    part_key,
)
from forge_assets.knowledge.tables import IN_FORCE
from forge_assets.model.bookkeeping import Alias, Notice
from forge_assets.model.edges import EdgeType, KnowledgeType
from forge_assets.model.table import grouped, node_id
from forge_assets.model.text import slug
from forge_assets.text.patterns import lazy

_FROM_DECISION: dict[str, EdgeType] = {
    "Alternative": "relates_to",
    "Criterion": "derives_from",
    "Requirement": "derives_from",
    "Assumption": "depends_on",
}
_NUMBER = lazy(r"(?:[a-z]+-)?(?:adr[-_ #]*)?(\d+)", re.I)


class Adrs:
    """The decision of each record, to be found as links name it."""

    def __init__(self, records: list[Adr], names: FileNames) -> None:
        filed = grouped((r for r in records if not r.anchor), lambda record: record.number)
        self.records = [r for r in records if not _is_summary(r, filed.get(r.number, []))]
        self._renamed = names.renamed
        self.by_place = {record.place: _decision(record, names) for record in self.records}
        self._by_name: dict[str, list[Draft]] = defaultdict(list)
        for record in self.records:
            node = self.by_place[record.place]
            spellings = {_plain(node.title), _plain(node.name), node.name.lower()}
            for name in (spellings | {f"#{record.number}"}) - {"", "#None"}:
                self._by_name[name].append(node)

    def find(self, source: str, target: str, text: str = "", own: str = "") -> Draft | None:
        """By path, then by title, and by number only when that is all there is to go on."""
        folder, (file, _, anchor) = posixpath.dirname(source), target.partition("#")
        for path in (posixpath.normpath(f"{folder}/{file}") if file else source, file.lstrip("/")):
            path = self._renamed.get(path, path)
            starts = [*accumulate(slug(anchor).split("-"), "{}-{}".format)]  # the title follows
            for place in [*(f"{path}#{start}" for start in reversed(starts)), file and path]:
                if found := self.by_place.get(place):
                    return found
        names = [record_name(file).lower()]
        if "://" not in target:
            spelt = map(_NUMBER.fullmatch, (record_name(file), target, text.strip()))
            number = next((f"#{int(bare[1][:18])}" for bare in spelt if bare), "")
            names += [_plain(text), _plain(record_name(file)), number]
        for name in names:
            fitting = [node for node in self._by_name.get(name, []) if node.id != own]
            beside = [node for node in fitting if posixpath.dirname(node.source) == folder]
            near = [node for node in beside if node.source == source] or beside or fitting
            if len(near) == 1:
                return near[0]
        return None

    def links(self, record: Adr) -> Iterator[tuple[AdrLink, Draft | None]]:
        own = self.by_place[record.place].id
        return ((to, self.find(record.source, to.target, to.text, own)) for to in record.links)


def _is_summary(entry: Adr, namesakes: list[Adr]) -> bool:
    """An index or an overview may repeat a record that has a file of its own."""
    linked = {record_name(said.target.partition("#")[0]) for said in entry.links}
    return bool(entry.anchor) and any(
        _plain(other.title) == _plain(entry.title)
        or (entry.number is not None and record_name(other.source) in linked)
        for other in namesakes
    )


@step(adds=(Draft, StatedEdge, Supersession, Alias, Notice))
def adr_statements(adrs: Adrs, names: FileNames) -> Rows:
    """The decision of each record, and its parts."""
    undone = {
        (other.id, adrs.by_place[record.place].id)
        for record in adrs.records
        if is_reinstated(record.status)
        for _, other in adrs.links(record)
        if other
    }
    for record in adrs.records:
        yield (node := adrs.by_place[record.place])
        if record.status and is_unreadable(record.status):
            yield _notice(record, "status is not one we know, so it counts as accepted.")
        yield from _parts(record, node)
        for said, other in adrs.links(record):
            for row in _links(record, said, node, other):
                if other and isinstance(row, Supersession) and (row.new_id, row.old_id) in undone:
                    yield between(node, "relates_to", other, "link")
                else:
                    yield row
    in_file = grouped(adrs.records, lambda record: record.source)
    for old, new in names.renamed.items():
        for record in in_file.get(new, []) if old not in in_file else []:
            was = record.place.replace(new, old, 1)
            yield Alias(node_id("Decision", was), adrs.by_place[record.place].id)


def _decision(record: Adr, names: FileNames) -> Draft:
    # Its first commit dates it if it has no date, or adds the hour if both are on the same day.
    first = names.first_seen_at(record.source)
    same_day = record.date and first and timedelta(0) <= first - record.date < timedelta(days=1)
    at = first if same_day else record.date or first
    node = draft("Decision", record.place, record.decision, at, record.source, "adr")
    node.name = record.anchor or record_name(record.source)
    node.line = min(record.lines, default=None)
    node.title = record.title
    node.written_status = record.status
    node.rationale, node.context = record.rationale, record.context
    node.status = standing_of(record.status)
    if node.status in ("superseded", "deprecated"):
        # A successor that takes only a part says so even if its link is dead.
        parts = {said.partial for said in record.links if said.relation == "superseded-by"}
        is_whole = node.status == "deprecated" or parts != {True}
        node.ending, node.status = node.status if is_whole else None, IN_FORCE
    return node


def _parts(record: Adr, node: Draft) -> Rows:
    for said in {(said.type, said.text): said for said in record.parts}.values():
        kind, key = cast(KnowledgeType, said.type), part_key(record.place, said.text)
        part = draft(kind, key, said.text, node.occurred_at, record.source, "adr")
        part.name = part_key(node.name, said.text)
        part.part_of = node.id
        part.rationale = said.rationale
        part.status = "rejected" if kind == "Alternative" else node.status
        yield part
        if kind in _FROM_DECISION:
            yield between(node, _FROM_DECISION[kind], part, "adr")
        else:
            yield between(part, "tests" if kind == "TestScenario" else "derives_from", node, "adr")


def _links(record: Adr, said: AdrLink, node: Draft, other: Draft | None) -> Rows:
    partly = not node.ending and PARTLY_ENDED.search(record.status or "")
    if other is None and said.relation.startswith("supersede") and "://" not in said.target:
        yield _notice(record, f"link to {said.target} resolves to nothing.")
    elif other is None or other is node:
        return
    elif said.relation == "supersedes":
        yield Supersession(node.id, other.id, said.partial)
    elif said.relation == "supersedes-piece":
        yield Supersession(node.id, other.id, other.ending != "superseded")
    elif said.relation == "superseded-by" or (said.relation == "superseded" and node.ending):
        yield Supersession(other.id, node.id, said.partial or bool(partly))
    elif said.relation == "depends-on":
        yield between(node, "depends_on", other, "adr")
    else:
        yield between(node, "relates_to", other, said.relation)


def _notice(record: Adr, fault: str) -> Notice:
    whose = f"In {record.anchor}, the" if record.anchor else "Its"
    return Notice(record.source, f"{whose} {fault}")


def _plain(text: str) -> str:
    """A title or a slug, without its number."""
    return re.sub(r"[\W_]+", "", re.sub(r"(?i)^(?:adr)?[\W\d]+", "", text).lower())
