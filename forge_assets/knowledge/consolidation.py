"""Stages knowledge, then commits it as one file."""

from typing import Any

import msgspec

from forge_assets.engine.service import GraphService
from forge_assets.engine.source import BadRecordError
from forge_assets.knowledge.index import BINDING, index_of
from forge_assets.knowledge.recording import prepare, write_record
from forge_assets.knowledge.sources.recorded import (
    RECORDABLE_STATUSES,
    RECORDABLE_TYPES,
    field_names,
    known_spelling,
    load_yaml,
)
from forge_assets.knowledge.sources.rows import KnowledgeFile, RecordedEdge, RecordedNode
from forge_assets.knowledge.tables import IN_FORCE
from forge_assets.model.edges import KNOWLEDGE_EDGES
from forge_assets.model.errors import UsageError, unknown_name
from forge_assets.model.results import Recorded, Values
from forge_assets.model.times import now
from forge_assets.store.reader import Graph
from forge_assets.text.masking import mask

SIMILAR_ENOUGH = 0.5
MAX_CANDIDATES, MAX_TEXT = 1000, 20_000


class _Candidate(msgspec.Struct, forbid_unknown_fields=True):
    type: str
    title: str
    key: str | None = msgspec.field(default=None, name="id")
    body: str = ""
    rationale: str = ""
    status: str = IN_FORCE


class _Batch(msgspec.Struct, forbid_unknown_fields=True):
    summary: str = ""
    nodes: list[_Candidate] = []
    edges: list[RecordedEdge] = []


class Consolidation:
    """From `Project.knowledge.begin()`. Nothing is stored until `commit`."""

    def __init__(self, service: GraphService, summary: str) -> None:
        self._service, self._workspace = service, service.workspace
        self._staged = KnowledgeFile("", now(), _text(summary))
        self._is_open = True

    def add_node(
        self,
        type: str,
        title: str,
        *,
        body: str = "",
        rationale: str = "",
        status: str = "accepted",
        key: str | None = None,
    ) -> str:
        """Stage a node, and return the key by which `add_edge` can name it."""
        staged = self._open()
        key = key or f"new-{len(staged.nodes) + 1}"
        if not _text(title):
            raise UsageError("A node needs a title.")
        if any(node.id == key for node in staged.nodes):
            raise UsageError(f"A candidate already has the key {key!r}.")
        kind = known_spelling("node type", type, RECORDABLE_TYPES)
        standing = known_spelling("status", status, RECORDABLE_STATUSES)
        line = " ".join(_text(title).split())
        staged.nodes.append(RecordedNode(key, kind, line, _text(body), _text(rationale), standing))
        return key

    def add_edge(
        self, src: str, type: str, dst: str, *, partial: bool = False, check_now: bool = False
    ) -> None:
        """Stage an edge. Each end is a staged key, or a stored node's id or short form.

        It is checked on commit or, with `check_now`, at once.
        """
        kind = known_spelling("edge type", type, KNOWLEDGE_EDGES)
        staged, edge = self._open(), RecordedEdge(src, kind, dst, partial)
        if check_now:
            tried = msgspec.structs.replace(staged, edges=[*staged.edges, edge])
            self._service.read(lambda graph: prepare(graph, self._workspace.root, tried))
        staged.edges.append(edge)

    def similar(self, key: str, *, limit: int = 5) -> list[Values]:
        """The stored nodes of its type that are closest to a staged one."""
        nodes = {node.id: node for node in self._open().nodes}
        if key not in nodes:
            raise unknown_name("candidate", key, nodes)
        node = nodes[key]
        index = self._service.read(lambda graph: index_of(graph, self._workspace.cache))
        return [dict(hit) for hit in index.search(_said(node), node.type, limit)]

    def preview(self) -> Recorded:
        """Validate, and say what a commit would add, and what is similar or in conflict."""
        return self._service.read(self._assess)[1]

    def commit(self) -> Recorded:
        """Write one file under `docs/knowledge/`, unless all of it is already recorded."""
        record, result = self._service.read(self._assess)
        result.file = write_record(self._workspace.root, record)
        self._is_open = False
        self._service.refresh_if_stale(patiently=True)
        return result

    def abort(self) -> None:
        """Discard the candidates."""
        self._is_open = False

    def _open(self) -> KnowledgeFile:
        if not self._is_open:
            raise UsageError("This consolidation was committed or aborted. Begin another.")
        if len(self._staged.nodes) + len(self._staged.edges) > MAX_CANDIDATES:
            raise UsageError(f"A consolidation holds at most {MAX_CANDIDATES:,} candidates.")
        return self._staged

    def _assess(self, graph: Graph) -> tuple[KnowledgeFile, Recorded]:
        staged = self._open()
        staged.recorded_at = now()
        record, ids = prepare(graph, self._workspace.root, staged)
        index, similar, conflicts = index_of(graph, self._workspace.cache), [], []
        for node in record.nodes:
            replaced = {e.dst for e in record.edges if (e.src, e.type) == (node.id, "supersedes")}
            near = index.search(_said(node), node.type, 3)
            close = [row for row in near if row["score"] >= SIMILAR_ENOUGH]
            judged = index.check(_said(node), 10) if node.type in BINDING else []
            clashing = [row for row in judged if row["reason"]]
            similar += [{**row, "to": node.id} for row in close if row["id"] not in replaced]
            conflicts += [{**row, "to": node.id} for row in clashing if row["id"] not in replaced]
        added = [node.id for node in record.nodes]
        return record, Recorded(None, ids, added, len(record.edges), similar, conflicts, index.note)


def record_batch(service: GraphService, batch: str | dict[str, Any]) -> Recorded:
    try:
        values = field_names(load_yaml(batch) if isinstance(batch, str) else batch)
        parsed = msgspec.convert(values, _Batch, strict=False)
    except (BadRecordError, ValueError) as error:
        needs = "It needs `nodes`, `edges` or both."
        raise UsageError(f"Nothing was recorded: {error}. {needs}") from None
    staged = Consolidation(service, parsed.summary)
    for node in parsed.nodes:
        staged.add_node(**msgspec.structs.asdict(node))
    for edge in parsed.edges:
        staged.add_edge(edge.src, edge.type, edge.dst, partial=edge.partial)
    return staged.commit()


def _text(text: str) -> str:
    if len(text) > MAX_TEXT:
        raise UsageError(f"A text may have at most {MAX_TEXT:,} characters.")
    return mask(text).strip()


def _said(node: RecordedNode) -> str:
    return f"{node.title}\n{node.body}"
