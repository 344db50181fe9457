"""Decisions from ADR files, their parts, and the links between them."""

import posixpath
import re
from collections import defaultdict
from datetime import timedelta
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
from forge_assets.model.table import node_id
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
        self.records, self._renamed = records, names.renamed
        self.by_path = {record.source: _decision(record, names) for record in records}
        self._by_name: dict[str, list[Draft]] = defaultdict(list)
        for record in records:
            node = self.by_path[record.source]
            spellings = {_plain(node.title), _plain(node.name), node.name.lower()}
            for name in (spellings | {f"#{record.number}"}) - {"", "#None"}:
                self._by_name[name].append(node)

    def find(self, source: str, target: str, text: str = "") -> Draft | None:
        """By path, then by title, and by number only when that is all there is to go on."""
        folder = posixpath.dirname(source)
        for path in (posixpath.normpath(f"{folder}/{target}"), target.lstrip("/")):
            if found := self.by_path.get(self._renamed.get(path, path)):
                return found
        names = [record_name(target).lower()]
        if "://" not in target:
            bare = _NUMBER.fullmatch(record_name(target)) or _NUMBER.fullmatch(text.strip())
            number = f"#{int(bare[1][:18])}" if bare else ""
            names += [_plain(text), _plain(record_name(target)), number]
        for name in names:
            fitting = [node for node in self._by_name.get(name, []) if node.source != source]
            near = [node for node in fitting if posixpath.dirname(node.source) == folder] or fitting
            if len(near) == 1:
                return near[0]
        return None


@step(adds=(Draft, StatedEdge, Supersession, Alias, Notice))
def adr_statements(adrs: Adrs, names: FileNames) -> Rows:
    """The decision of each record, and its parts."""
    undone = {
        (other.id, adrs.by_path[record.source].id)
        for record in adrs.records
        if is_reinstated(record.status)
        for said in record.links
        if (other := adrs.find(record.source, said.target, said.text))
    }
    for record in adrs.records:
        yield (node := adrs.by_path[record.source])
        if record.status and is_unreadable(record.status):
            yield Notice(record.source, "Its status is not one we know, so it counts as accepted.")
        yield from _parts(record, node)
        for said in record.links:
            other = adrs.find(record.source, said.target, said.text)
            for row in _links(record, said, node, other):
                if other and isinstance(row, Supersession) and (row.new_id, row.old_id) in undone:
                    yield between(node, "relates_to", other, "link")
                else:
                    yield row
    for old, new in names.renamed.items():
        if new in adrs.by_path and old not in adrs.by_path:
            yield Alias(node_id("Decision", old), adrs.by_path[new].id)


def _decision(record: Adr, names: FileNames) -> Draft:
    # Its first commit dates it if it has no date, or adds the hour if both are on the same day.
    first = names.first_seen_at(record.source)
    same_day = record.date and first and timedelta(0) <= first - record.date < timedelta(days=1)
    at = first if same_day else record.date or first
    node = draft("Decision", record.source, record.decision, at, record.source, "adr")
    node.name = record_name(record.source)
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
        kind, key = cast(KnowledgeType, said.type), part_key(record.source, said.text)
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
        yield Notice(record.source, f"Its link to {said.target} resolves to nothing.")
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


def _plain(text: str) -> str:
    """A title or a slug, without its number."""
    return re.sub(r"[\W_]+", "", re.sub(r"(?i)^(?:adr)?[\W\d]+", "", text).lower())
