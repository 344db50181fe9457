"""Says of any node whether it is in force and, if not, what replaced it."""

from datetime import datetime
from typing import NamedTuple, TypedDict

from forge_assets.knowledge.tables import IN_FORCE, PARTIAL, Knowledge
from forge_assets.model.edges import KNOWLEDGE_TYPES
from forge_assets.model.table import grouped
from forge_assets.store.reader import Graph

UNADOPTED = ("proposed", "rejected")
_SUPERSEDES = """
SELECT src, dst, rule = $partial AS is_partial, k.status FROM edges JOIN knowledge k ON k.id = src
WHERE edges.type = 'supersedes' ORDER BY ALL
"""
_NODES = """
SELECT n.id, n.type, n.title, n.source, n.occurred_at, k.part_of, k.body, k.rationale, k.line,
    coalesce(k.status, n.props ->> 'status') AS status
FROM (FROM nodes WHERE id IN (SELECT unnest($ids))) n LEFT JOIN knowledge k USING (id)
"""


class AnyNode(NamedTuple):
    """A node of any type, with the columns that it would have as knowledge."""

    id: str
    type: str
    title: str
    source: str
    occurred_at: datetime | None
    part_of: str | None
    body: str | None
    rationale: str | None
    line: int | None
    status: str | None


class Succession(NamedTuple):
    """A `supersedes` edge, with the status of the newer node."""

    src: str
    dst: str
    is_partial: bool
    status: str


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
        self.edges = graph.rows_as(Succession, _SUPERSEDES, partial=PARTIAL)
        self._successors = grouped(self.edges, lambda edge: edge.dst)

    def describe(self, node: Knowledge | AnyNode) -> Described:
        successors, can_bind = [], node.type in KNOWLEDGE_TYPES and node.type != "Note"
        if node.status == "superseded":
            successors = self.current(node.id) or self.current(node.part_of)
        later = self._successors.get(node.id, [])
        return {
            "id": node.id,
            "type": node.type,
            "title": node.title,
            "status": node.status,
            "inForce": node.status == IN_FORCE if can_bind else None,
            "replacedBy": successors,
            "partlyReplacedBy": [e.src for e in later if e.is_partial and e.status != "proposed"],
            "source": node.source,
            "line": node.line,
        }

    def current(self, node_id: str | None) -> list[str]:
        """The ends of the chain from a node. In a cycle there are none, so its own successors."""
        ends: list[str | None] = []
        seen, queue = {node_id}, [node_id]
        for at in queue:
            onwards = self._successors.get(at or "", [])
            # A proposal replaces nothing, unless the old record itself says that it did.
            for edge in [e for e in onwards if e.status not in UNADOPTED] or onwards:
                if not edge.is_partial and edge.src not in seen:
                    seen.add(edge.src)
                    onward = edge.status == "superseded" and edge.src in self._successors
                    (queue if onward else ends).append(edge.src)
        return sorted(filter(None, ends or queue[1:]))


def nodes_by_id(graph: Graph, ids: list[str]) -> dict[str, AnyNode]:
    return {node.id: node for node in graph.rows_as(AnyNode, _NODES, ids=ids)}
