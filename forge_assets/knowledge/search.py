"""Questions that need the index: searches, checks, contradictions and how near a task is."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import NotRequired, TypedDict

from forge_assets.engine.service import GraphService
from forge_assets.knowledge.index import Hit, Index, Verdict, index_of
from forge_assets.knowledge.relations import as_rows, chain
from forge_assets.knowledge.rules import no_knowledge
from forge_assets.knowledge.standing import Described, Standings, nodes_by_id
from forge_assets.model.errors import ForgeAssetsError, UsageError
from forge_assets.model.results import Rows, Values
from forge_assets.model.text import printable
from forge_assets.store.reader import Graph
from forge_assets.store.workspace import Workspace

_NOTHING = "No knowledge fits."
_STORED = """
SELECT src, dst, type FROM edges WHERE type IN ('contradicts', 'violates')
ORDER BY occurred_at DESC, src, dst
"""
_JUDGED = """
SELECT first, second FROM dismissals
UNION SELECT src, dst FROM edges WHERE type IN ('contradicts', 'supersedes')
"""


class Closeness(TypedDict):
    """How near a statement is to a task. The rest is there only if the task may break it."""

    score: float
    verdict: NotRequired[Verdict]
    reason: NotRequired[str | None]


def against(
    graph: Graph, service: GraphService, task: str, paths: list[str]
) -> dict[str, Closeness]:
    """Each statement against a task in some files, by its id."""
    index = _index(graph, service)
    closeness = index.relevance(task) + index.keyword_scores(task) / 4
    scores = zip(index.nodes, closeness.tolist(), strict=True)
    found = {node.id: Closeness(score=score) for node, score in scores}
    for row in index.check(f"{task} (in {', '.join(paths)})" if paths else task, 10):
        if row["reason"]:
            found[row["id"]].update({"verdict": row["verdict"], "reason": row["reason"]})
    return found


def ask(graph: Graph, service: GraphService, text: str, kind: str | None, limit: int) -> Rows:
    index = _index(graph, service)
    return _found(graph, index, index.search(_asked(text), kind, limit), _NOTHING)


def ask_all_projects(
    service: GraphService, text: str, kind: str | None, limit: int, as_of: datetime | None
) -> Rows:
    """The best of this project and of those that its settings list."""

    def asked(project: GraphService) -> Rows:
        return project.read(lambda graph: ask(graph, project, text, kind, limit), as_of)

    own = asked(service)
    rows = [row | {"project": service.workspace.root.name} for row in own.rows]
    for name, folder in service.workspace.listed_projects().items():
        try:
            workspace = Workspace.find(folder, listed=True)
            found = asked(GraphService(service.catalog, workspace, True, service.warn))
        except ForgeAssetsError as error:
            service.warn(f"{name} was not searched. {error}")
        else:
            rows += [row | {"project": name} for row in found.rows]
    rows.sort(key=lambda row: -float(row["score"]))
    return as_rows(rows[:limit], own.note if own.rows or not rows else None)


def check(graph: Graph, service: GraphService, text: str, limit: int) -> Rows:
    index = _index(graph, service)
    return _found(graph, index, index.check(_asked(text), limit), "No rule in force is near that.")


def history(graph: Graph, service: GraphService, topic: str, limit: int) -> Rows:
    near = ask(graph, service, topic, "Decision", limit).rows
    close = [row["id"] for row in near if row["score"] >= near[0]["score"] / 2]
    members = {row["id"]: row for decision in close for row in chain(graph, decision).rows}
    rows = sorted(members.values(), key=lambda row: str(row["date"]))
    return as_rows(rows, None if rows else no_knowledge(graph) or _NOTHING, limit)


def contradictions(graph: Graph, cache: Path, limit: int) -> Rows:
    edges, index = graph.rows(_STORED), index_of(graph, cache)
    nodes = nodes_by_id(graph, [end for edge in edges for end in (edge["src"], edge["dst"])])
    describe, rows = Standings(graph).describe, list[Values]()

    def add(kind: str, relation: str, a: Described, b: Described, reason: str | None) -> None:
        is_open = False not in (a["inForce"], b["inForce"])
        how = {"kind": kind, "relation": relation, "open": is_open}
        rows.append({**how, "first": a, "second": b, "reason": reason})

    for src, dst, relation in (edge.values() for edge in edges):
        if src in nodes and dst in nodes:
            add("stored", relation, describe(nodes[src]), describe(nodes[dst]), None)
    settled = {frozenset(pair.values()) for pair in graph.rows(_JUDGED)}
    for old, new, reason in index.suspects():
        if frozenset((old["id"], new["id"])) not in settled:
            add("suspected", "contradicts", new, old, reason)
    note = index.note if rows else no_knowledge(graph) or "None is stored or suspected."
    return as_rows(rows, note, limit)


def _index(graph: Graph, service: GraphService) -> Index:
    index = index_of(graph, service.workspace.cache)
    if index.note:
        service.warn(index.note)
    return index


def _found(graph: Graph, index: Index, hits: Sequence[Hit], why_empty: str) -> Rows:
    return as_rows(hits, index.note if hits else no_knowledge(graph) or why_empty)


def _asked(text: str) -> str:
    if not printable(text).strip():
        raise UsageError("Give some text.")
    return printable(text)
