"""Says of any node whether it is in force and, if not, what replaced it."""

from collections import defaultdict
from typing import TypedDict

from forge_assets.knowledge.tables import IN_FORCE, PARTIAL
from forge_assets.model.results import Values
from forge_assets.store.reader import Graph

UNADOPTED = ("proposed", "rejected")
_SUPERSEDES = """
SELECT src, dst, rule, k.status FROM edges JOIN knowledge k ON k.id = src
WHERE edges.type = 'supersedes' ORDER BY ALL
"""
_NODES = """
SELECT n.id, n.type, n.title, n.source, n.occurred_at, k.part_of, k.body, k.rationale, k.line,
    coalesce(k.status, n.props ->> 'status') AS status, k.id IS NOT NULL AS is_knowledge
FROM (FROM nodes WHERE id IN (SELECT unnest($ids))) n LEFT JOIN knowledge k USING (id)
"""


class Described(TypedDict):
    """Every answer has these. `inForce` is None for a note, or what is not knowledge."""

    id: str
    type: str
    title: str
    status: str | None
    inForce: bool | None
    replacedBy: list[str]
    partlyReplacedBy: list[str]
    source: str
    line: int | None


class Standings:
    def __init__(self, graph: Graph) -> None:
        self.edges = graph.rows(_SUPERSEDES)
        self._successors: dict[str, list[Values]] = defaultdict(list)
        for edge in self.edges:
            self._successors[edge["dst"]].append(edge)

    def describe(self, node: Values) -> Described:
        successors, can_bind = [], node.get("is_knowledge", True) and node["type"] != "Note"
        if node["status"] == "superseded":
            successors = self.current(node["id"]) or self.current(node["part_of"])
        return {
            "id": node["id"],
            "type": node["type"],
            "title": node["title"],
            "status": node["status"],
            "inForce": node["status"] == IN_FORCE if can_bind else None,
            "replacedBy": successors,
            "partlyReplacedBy": [
                e["src"]
                for e in self._successors.get(node["id"], [])
                if e["rule"] == PARTIAL and e["status"] != "proposed"
            ],
            "source": node["source"],
            "line": node.get("line"),
        }

    def current(self, node_id: str | None) -> list[str]:
        """The ends of the chain from a node. In a cycle there are none, so its own successors."""
        ends: list[str | None] = []
        seen, queue = {node_id}, [node_id]
        for at in queue:
            onwards = self._successors.get(at or "", [])
            # A proposal replaces nothing, unless the old record itself says that it did.
            for edge in [e for e in onwards if e["status"] not in UNADOPTED] or onwards:
                if edge["rule"] != PARTIAL and edge["src"] not in seen:
                    seen.add(edge["src"])
                    onward = edge["status"] == "superseded" and edge["src"] in self._successors
                    (queue if onward else ends).append(edge["src"])
        return sorted(filter(None, ends or queue[1:]))


def nodes_by_id(graph: Graph, ids: list[str]) -> dict[str, Values]:
    return {row["id"]: row for row in graph.rows(_NODES, ids=ids)}
