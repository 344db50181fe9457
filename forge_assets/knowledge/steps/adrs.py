"""Decisions from ADR files, their parts, and the links between them."""

import posixpath
import re
from collections import defaultdict
from datetime import datetime, timedelta
from typing import cast

from forge_assets.knowledge.sources.rows import Adr, AdrLink
from forge_assets.knowledge.steps.drafts import KnowledgeNodes, knowledge, part_key
from forge_assets.knowledge.tables import IN_FORCE, Knowledge, Standing
from forge_assets.model.bookkeeping import Alias
from forge_assets.model.edges import EdgeType, KnowledgeType

_STANDINGS: tuple[tuple[str, Standing], ...] = (
    (r"(super[sc]e+ded|replaced)\b(?! in part)", "superseded"),
    (r"rejected|declined|withdrawn|abandoned|not accepted", "rejected"),
    (r"deprecated|obsolete|retired|revoked|reverted", "deprecated"),
    (
        r"proposed|proposal|pending|draft|on hold|open|(in|under) review|deferred|wip|rfc",
        "proposed",
    ),
)
_FROM_DECISION: dict[str, EdgeType] = {
    "Alternative": "relates_to",
    "Criterion": "derives_from",
    "Requirement": "derives_from",
    "Assumption": "depends_on",
}
_NUMBER = re.compile(r"(?:[a-z]+-)?(?:adr[-_ #]*)?(\d+)", re.I)


class Adrs:
    def __init__(self, nodes: KnowledgeNodes) -> None:
        self._nodes = nodes
        self._by_path: dict[str, Knowledge] = {}
        self._by_name: dict[str, list[Knowledge]] = defaultdict(list)
        records = nodes.graph.read(Adr)
        for record in records:
            self._add(record)
        for record in records:
            for link in record.links:
                self._link(record, link)
        for old, new in nodes.history.renamed.items():
            if new in self._by_path and old not in self._by_path:
                nodes.graph.add(Alias(f"Decision:{old}", f"Decision:{new}"))

    def _add(self, record: Adr) -> None:
        nodes, stem = self._nodes, _stem(record.source)
        node = knowledge(
            "Decision", record.source, record.decision, self._dated(record), record.source
        )
        node.name, node.title, node.written_status = stem, record.title, record.status
        node.rationale, node.context = record.rationale, record.context
        node.status = _standing(record)
        if node.status in ("superseded", "deprecated"):
            nodes.endings[node.id], node.status = (None, node.status), IN_FORCE
        self._by_path[record.source] = nodes.add(node)
        number = _NUMBER.match(stem)
        names = {
            _plain(record.title),
            _plain(stem),
            stem.lower(),
            f"#{int(number[1][:18])}" if number else "",
        }
        for name in names - {""}:
            self._by_name[name].append(node)
        for said in record.parts:
            kind, key = cast(KnowledgeType, said.type), part_key(record.source, said.text)
            part = nodes.add(knowledge(kind, key, said.text, node.occurred_at, record.source))
            part.name = part_key(stem, said.text)
            part.part_of, part.rationale = node.id, said.rationale
            part.status = "rejected" if kind == "Alternative" else node.status
            if kind in _FROM_DECISION:
                nodes.link(node, _FROM_DECISION[kind], part, "adr")
            else:
                nodes.link(part, "tests" if kind == "TestScenario" else "derives_from", node, "adr")

    def _dated(self, record: Adr) -> datetime | None:
        """Its first commit, where it has no date or that gives the hour of its day."""
        commits = self._nodes.history.touches.get(record.source, [])
        first = min((commit.authored_at for commit in commits), default=None)
        if record.date and not (first and timedelta(0) <= first - record.date < timedelta(days=1)):
            return record.date
        return first

    def _link(self, record: Adr, link: AdrLink) -> None:
        nodes, node = self._nodes, self._by_path[record.source]
        other = self.find(record.source, link.target, link.text)
        partly = re.match(
            r"\W*(partly|partially|in part|superseded in part)", record.status or "", re.I
        )
        if other is None and link.relation.startswith("supersede") and "://" not in link.target:
            nodes.graph.notice(record.source, f"Its link to {link.target} resolves to nothing.")
        elif other is None or other is node:
            return
        elif link.relation == "supersedes":
            nodes.supersede(node.id, other.id, partial=link.partial)
        elif link.relation == "superseded-by":
            nodes.supersede(other.id, node.id, partial=link.partial or bool(partly))
        elif link.relation == "depends-on":
            nodes.link(node, "depends_on", other, "adr")
        else:
            nodes.link(node, "relates_to", other, link.relation)

    def find(self, source: str, target: str, text: str = "") -> Knowledge | None:
        """By path, then by title, and by number only when that is all there is to go on."""
        folder = posixpath.dirname(source)
        for path in (posixpath.normpath(f"{folder}/{target}"), target.lstrip("/")):
            if found := self._by_path.get(self._nodes.history.renamed.get(path, path)):
                return found
        names = [_stem(target).lower()]
        if "://" not in target:
            bare = _NUMBER.fullmatch(_stem(target)) or _NUMBER.fullmatch(text.strip())
            names += [_plain(text), _plain(_stem(target)), f"#{int(bare[1][:18])}" if bare else ""]
        for name in names:
            fitting = [node for node in self._by_name.get(name, []) if node.source != source]
            near = [node for node in fitting if posixpath.dirname(node.source) == folder] or fitting
            if len(near) == 1:
                return near[0]
        return None


def _standing(record: Adr) -> Standing:
    """The last line that starts with a status word counts: a status section grows downwards."""
    found = [
        standing
        for line in (record.status or "").lower().splitlines()
        for pattern, standing in (*_STANDINGS, ("accepted|approved", IN_FORCE))
        if re.match(rf"\W*(?:{pattern})", line)
    ]
    return "superseded" if "superseded" in found else found[-1] if found else IN_FORCE


def _stem(path: str) -> str:
    return re.sub(r"(?i)\.(md|html)$", "", path.rstrip("/").rpartition("/")[2])


def _plain(text: str) -> str:
    """A title or a slug, without its number."""
    return re.sub(r"[\W_]+", "", re.sub(r"(?i)^(?:adr)?[\W\d]+", "", text).lower())
