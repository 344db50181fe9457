"""The knowledge part of the facade."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec

from forge_assets.engine.service import GraphService
from forge_assets.engine.source import BadRecordError
from forge_assets.knowledge import relations
from forge_assets.knowledge.consolidation import Consolidation
from forge_assets.knowledge.entities import duplicate_entities
from forge_assets.knowledge.index import Hit, Index
from forge_assets.knowledge.names import resolve
from forge_assets.knowledge.recording import write_record
from forge_assets.knowledge.rules import no_knowledge
from forge_assets.knowledge.sources.recorded import field_names, known_spelling, load_yaml
from forge_assets.knowledge.sources.rows import KnowledgeFile, Pair, RecordedEdge
from forge_assets.knowledge.tables import IN_FORCE
from forge_assets.model.edges import KNOWLEDGE_TYPES
from forge_assets.model.errors import ForgeAssetsError, UsageError
from forge_assets.model.results import Recorded, Rows, Values
from forge_assets.model.text import printable
from forge_assets.model.times import now
from forge_assets.project.base import Part, Time, positive
from forge_assets.queries.health import pending_by_source
from forge_assets.store.reader import Graph
from forge_assets.store.workspace import Workspace

_JUDGED = """
SELECT first, second FROM dismissals
UNION SELECT src, dst FROM edges WHERE type IN ('contradicts', 'supersedes')
"""
_DISMISSED = """
SELECT 1 FROM dismissals WHERE first = $a AND second = $b
    AND NOT EXISTS (FROM edges WHERE type = 'contradicts' AND src IN ($a, $b) AND dst IN ($a, $b))
"""
_NOTHING = "No knowledge fits."


class _Candidate(msgspec.Struct, forbid_unknown_fields=True):
    type: str
    title: str
    id: str | None = None
    body: str = ""
    rationale: str = ""
    status: str = IN_FORCE


class _Batch(msgspec.Struct, forbid_unknown_fields=True):
    summary: str = ""
    nodes: list[_Candidate] = msgspec.field(default_factory=list)
    edges: list[RecordedEdge] = msgspec.field(default_factory=list)


class Knowledge(Part):
    """Decisions, constraints and lessons, as `Project.knowledge`.

    Every row cites its `source`, and says whether it is `inForce` and what it was `replacedBy`.
    """

    def __init__(self, service: GraphService) -> None:
        super().__init__(service)
        self._indexing = threading.Lock()
        self._cached: tuple[object, Index] | None = None

    def ask(
        self,
        text: str,
        *,
        type: str | None = None,
        limit: int = 10,
        all_projects: bool = False,
        as_of: Time = None,
    ) -> Rows:
        """Search by meaning, and by exact identifiers."""
        types = (known_spelling("node type", type, KNOWLEDGE_TYPES),) if type else ()
        result = self._searched(lambda i: i.search(_asked(text), types, positive(limit)), as_of)
        if not all_projects:
            return result
        rows = [row | {"project": self._workspace.root.name} for row in result.rows]
        for name, folder in self._workspace.listed_projects().items():
            try:
                other = GraphService(
                    self._service.catalog,
                    Workspace.find(folder, listed=True),
                    True,
                    self._service.warn,
                )
                found = Knowledge(other).ask(text, type=type, limit=limit, as_of=as_of)
            except ForgeAssetsError as error:
                self._service.warn(f"{name} was not searched. {error}")
            else:
                rows += [row | {"project": name} for row in found.rows]
        rows.sort(key=lambda row: -float(row["score"]))
        return _rows(rows[:limit], result.note if result.rows or not rows else None)

    def similar(self, text: str, *, limit: int = 10, as_of: Time = None) -> Rows:
        """The decisions closest in meaning to a text."""
        return self.ask(text, type="Decision", limit=limit, as_of=as_of)

    def check(self, text: str, *, limit: int = 10, as_of: Time = None) -> Rows:
        """The rules in force that are nearest to a proposal, for the caller to `review`.

        The verdict is `conflict` only for a number past a limit, or what is forbidden by name.
        """
        return self._searched(
            lambda index: index.check(_asked(text), positive(limit)),
            as_of,
            "No rule in force is near that.",
        )

    def contradictions(self, *, limit: int = 100, as_of: Time = None) -> Rows:
        """Stored `contradicts` and `violates` edges, then suspected pairs. `kind` says which."""

        def find(graph: Graph) -> Rows:
            rows, index = relations.stored_contradictions(graph), self._index(graph)
            settled = {frozenset(pair.values()) for pair in graph.rows(_JUDGED)}
            for old, new, reason in index.suspects():
                if frozenset((old["id"], new["id"])) not in settled:
                    rows.append(
                        relations.contradiction("suspected", "contradicts", new, old, reason)
                    )
            note = index.note if rows else "None is stored or suspected."
            return _rows(rows, note, positive(limit))

        return self._read(find, as_of)

    def confirm(self, first: str, second: str) -> Recorded:
        """Store a suspected contradiction as a fact."""
        consolidation = self.begin("Confirm a contradiction")
        consolidation.add_edge(first, "contradicts", second)
        return consolidation.commit()

    def dismiss(self, first: str, second: str) -> Recorded:
        """Record that a suspected pair is no contradiction, for good."""
        a, b = self._service.read(lambda g: sorted(resolve(g, end) for end in (first, second)))
        repeated = self._service.read(lambda graph: graph.rows(_DISMISSED, a=a, b=b))
        new = [] if repeated else [Pair(a, b)]
        record = KnowledgeFile("", now(), "Dismiss a suspicion", dismissals=new)
        return Recorded(self._write(record), {}, [], 0, [], [], None)

    def chain(self, node: str, *, as_of: Time = None) -> Rows:
        """What replaced what, in order, from any member. It ends at what is in force."""
        return self._read(lambda graph: _rows(*relations.chain(graph, _meant(graph, node))), as_of)

    def context(self, node: str, *, depth: int = 2, limit: int = 50, as_of: Time = None) -> Rows:
        """The subgraph round an entity, a file or any node."""
        depth, limit = min(positive(depth), 4), positive(limit)
        return self._read(
            lambda g: _rows(relations.context(g, _meant(g, node), depth, limit), None, limit), as_of
        )

    def explain(self, node: str, *, limit: int = 50, as_of: Time = None) -> Rows:
        """A node's rationale, origin, violations, rejected alternatives and learnings."""
        return self._read(
            lambda g: _rows(relations.explain(g, _meant(g, node), positive(limit)), None, limit),
            as_of,
        )

    def history(self, topic: str, *, limit: int = 10) -> Rows:
        """The decisions on a topic and the rest of their chains, oldest first."""
        near = self.similar(topic, limit=limit).rows
        close = [row["id"] for row in near if row["score"] >= near[0]["score"] / 2]
        members = {row["id"]: row for decision in close for row in self.chain(decision).rows}
        rows = sorted(members.values(), key=lambda row: str(row["date"]))
        return _rows(rows, None if rows else self._service.read(no_knowledge) or _NOTHING, limit)

    def alternatives(self, decision: str) -> Rows:
        """The options that a decision turned down."""
        rows = [row for row in self.explain(decision).rows[1:] if row["type"] == "Alternative"]
        return _rows(rows, None if rows else "None is recorded.")

    def learnings(self, area: str = "", *, limit: int = 20) -> Rows:
        """The lessons from bugs whose id, title or files hold a text."""

        def find(graph: Graph) -> Rows:
            rows = relations.learnings(graph, printable(area))
            note = None if rows else "No lesson is linked to such a bug."
            return _rows(rows, note, positive(limit))

        return self._read(find, None)

    def begin(self, summary: str = "") -> Consolidation:
        """Start staging knowledge to record."""
        return Consolidation(self._service, self._index, summary)

    def record(self, batch: str | dict[str, Any]) -> Recorded:
        """Record `nodes` and `edges` at once, from a dict or from YAML or JSON text."""
        try:
            values = field_names(load_yaml(batch) if isinstance(batch, str) else batch)
            parsed = msgspec.convert(values, _Batch, strict=False)
        except (BadRecordError, ValueError) as error:
            raise UsageError(
                f"Nothing was recorded: {error}. It needs `nodes`, `edges` or both."
            ) from None
        consolidation = self.begin(parsed.summary)
        for n in parsed.nodes:
            consolidation.add_node(
                n.type, n.title, body=n.body, rationale=n.rationale, status=n.status, key=n.id
            )
        for edge in parsed.edges:
            consolidation.add_edge(edge.src, edge.type, edge.dst, partial=edge.partial)
        return consolidation.commit()

    def backfill(self, *, apply: bool = False) -> Rows:
        """Show the files that a re-read of every source covers, or re-read them."""
        rows = pending_by_source(self._service.current_workspace())
        if apply:
            self._service.refresh(full=True)
        note = "All were read again." if apply else "Pass --apply to read them all again."
        return _rows(rows, note)

    def dedup_entities(self, *, dry_run: bool = False) -> Rows:
        """Merge the aliases of each entity, by recording the merges."""
        rows = self._service.read(duplicate_entities)
        merges = [] if dry_run else [Pair(row["alias"], row["into"]) for row in rows]
        file = self._write(KnowledgeFile("", now(), "Merge entities", merges=merges))
        return _rows(rows, f"Recorded in {file}." if file else "Nothing was merged.")

    def _against(self, task: str, paths: list[str], as_of: Time) -> dict[str, Values]:
        """How near each statement is to a task, and whether the task breaks it."""

        def answer(graph: Graph) -> dict[str, Values]:
            index = self._index(graph)
            if index.note:
                self._service.warn(index.note)
            closeness = index.relevance(task) + index.keyword_scores(task) / 4
            scores = zip(index.nodes, closeness.tolist(), strict=True)
            found: dict[str, Values] = {node["id"]: {"score": score} for node, score in scores}
            checked = index.check(f"{task} (in {', '.join(paths)})" if paths else task, 10)
            for row in (row for row in checked if row["reason"]):
                found[row["id"]] |= {"verdict": row["verdict"], "reason": row["reason"]}
            return found

        return self._service.read(answer, self._past(as_of))

    def _write(self, record: KnowledgeFile) -> str | None:
        if file := write_record(self._workspace.root, record):
            self._service.refresh_if_stale(patiently=True)
        return file

    def _read(self, answer: Callable[[Graph], Rows], as_of: Time) -> Rows:
        def explained(graph: Graph) -> Rows:
            result = answer(graph)
            result.note = result.note if result.rows else no_knowledge(graph) or result.note
            return result

        return self._service.read(explained, self._past(as_of))

    def _searched(
        self, find: Callable[[Index], Sequence[Hit]], as_of: Time, why_empty: str = _NOTHING
    ) -> Rows:
        def answer(graph: Graph) -> Rows:
            index = self._index(graph)
            rows = find(index)
            if index.note:
                self._service.warn(index.note)
            return _rows(rows, index.note if rows else why_empty)

        return self._read(answer, as_of)

    def _index(self, graph: Graph) -> Index:
        key = (graph.snapshot.origin, graph.is_past and graph.as_of)
        with self._indexing:
            if self._cached is None or self._cached[0] != key:
                self._cached = key, Index(graph, self._workspace.cache)
            return self._cached[1]


def _rows(rows: Sequence[Mapping[str, object]], note: str | None, limit: int | None = None) -> Rows:
    columns = list(rows[0]) if rows else ["id", "type", "title", "status", "source"]
    shown = [dict(row) for row in rows[:limit]]
    return Rows(columns=columns, rows=shown, truncated=len(shown) < len(rows), note=note)


def _meant(graph: Graph, typed: str) -> str:
    return resolve(graph, printable(typed))


def _asked(text: str) -> str:
    if not printable(text).strip():
        raise UsageError("Give some text.")
    return printable(text)
