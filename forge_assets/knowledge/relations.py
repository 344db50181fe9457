"""Questions that follow edges: chains, context, explanations and lessons."""

from collections.abc import Mapping, Sequence

from forge_assets.code.tables import File
from forge_assets.knowledge.names import resolve
from forge_assets.knowledge.rules import no_knowledge
from forge_assets.knowledge.standing import AnyNode, Standings, nodes_by_id
from forge_assets.knowledge.tables import IN_FORCE, PARTIAL
from forge_assets.model.edges import KNOWLEDGE_EDGES
from forge_assets.model.paths import covers
from forge_assets.model.results import Rows, Values
from forge_assets.model.table import grouped, key_of, type_of
from forge_assets.model.text import printable
from forge_assets.store.reader import Graph

_TOUCHING = """
SELECT src, dst, type, rule FROM edges WHERE list_contains($types, type)
    AND (src IN (SELECT unnest($ids)) OR dst IN (SELECT unnest($ids)))
ORDER BY type = 'mentions', type, src, dst
"""
_LEARNINGS = """
SELECT DISTINCT k.id, k.occurred_at, b.id AS bug_id, b.title AS bug_title
FROM knowledge k JOIN edges e ON e.src = k.id JOIN bugs b ON b.id = e.dst
LEFT JOIN edges f ON f.src = b.id AND f.type = 'affects'
WHERE k.type = 'Learning' AND contains(lower(concat_ws(' ', b.id, b.title, f.dst, k.title)), $area)
ORDER BY k.occurred_at DESC, k.id
"""
_NAMING = """
SELECT id, paths, id IN (SELECT src FROM edges WHERE dst = $file) AS linked
FROM knowledge WHERE paths <> [] OR linked ORDER BY occurred_at DESC, id
"""
_PASSIVE = {
    "supersedes": "superseded by",
    "derives_from": "gives rise to",
    "mentions": "mentioned by",
    "depends_on": "needed by",
    "violates": "violated by",
    "implements": "implemented by",
    "tests": "tested by",
    "validates": "taught",
    "affects": "affected by",
}


def as_rows(
    rows: Sequence[Mapping[str, object]], note: str | None, limit: int | None = None
) -> Rows:
    columns = list(rows[0]) if rows else ["id", "type", "title", "status", "source"]
    shown = [dict(row) for row in rows[:limit]]
    return Rows(columns=columns, rows=shown, truncated=len(shown) < len(rows), note=note)


def chain(graph: Graph, typed: str) -> Rows:
    """Everything joined to a node by supersession, oldest first, and where it ends."""
    standings, members = Standings(graph), [resolve(graph, printable(typed))]
    for member in members:
        touching = [(e.src, e.dst) for e in standings.edges if member in (e.src, e.dst)]
        members += sorted({end for ends in touching for end in ends} - set(members))
    waiting, replaces = nodes_by_id(graph, members), grouped(standings.edges, lambda e: e.src)
    rows: list[Values] = []
    has_cycle = False
    while waiting:
        ready = [n for n in waiting.values() if not any(e.dst in waiting for e in replaces[n.id])]
        has_cycle |= not ready
        node = waiting.pop(min(ready or waiting.values(), key=_chain_order).id)
        row = {
            **standings.describe(node),
            "date": node.occurred_at,
            "supersedes": [e.dst for e in replaces[node.id] if not e.is_partial],
            "partlySupersedes": [e.dst for e in replaces[node.id] if e.is_partial],
        }
        rows.append(row)
    in_force = "; ".join(row["title"] for row in rows if row["inForce"])
    ending = f"In force: {in_force}" if in_force else "Nothing in this chain is in force."
    cycle = "These records supersede each other in a cycle. " if has_cycle else ""
    return as_rows(rows, cycle + ending)


def _chain_order(node: AnyNode) -> tuple[bool, str, str]:
    return node.status == IN_FORCE, str(node.occurred_at), node.id


def context(graph: Graph, typed: str, depth: int, limit: int) -> Rows:
    return as_rows(_around(graph, typed, depth, limit), None, limit)


def _around(graph: Graph, typed: str, depth: int, limit: int) -> list[Values]:
    """The node, then what is joined to it, nearest first."""
    node_id = resolve(graph, printable(typed))
    reached: dict[str, Values] = {node_id: {"depth": 0, "via": None, "relation": None}}
    if type_of(node_id) == "File":
        for named in _naming(graph, key_of(node_id)):
            reached[named] = {"depth": 1, "via": node_id, "relation": "mentioned by"}
    for level in range(depth):
        # A file or an entity further out is a hub, and would bring in everything.
        frontier = [
            key
            for key, how in reached.items()
            if how["depth"] == level and not (level and type_of(key) in ("File", "Entity", "Phase"))
        ]
        for edge in graph.rows(_TOUCHING, ids=frontier, types=[*KNOWLEDGE_EDGES, "affects"]):
            forward = edge["src"] in frontier
            near, far = (edge["src"], edge["dst"]) if forward else (edge["dst"], edge["src"])
            kind: str = edge["type"]
            words = (kind if forward else _PASSIVE.get(kind, kind)).replace("_", " ")
            relation = f"partly {words}" if edge["rule"] == PARTIAL else words
            reached.setdefault(far, {"depth": level + 1, "via": near, "relation": relation})
    wanted = list(reached)[: limit + 1]
    nodes, standings = nodes_by_id(graph, wanted), Standings(graph)
    return [
        {**standings.describe(nodes[key]), **reached[key]}
        | {"body": nodes[key].body, "rationale": nodes[key].rationale}
        for key in wanted
        if key in nodes
    ]


def _naming(graph: Graph, path: str) -> list[str]:
    """The statements that name a file, or a folder or glob that holds it. Newest first."""
    rows = graph.rows(_NAMING, file=File.id_of(path))
    return [r["id"] for r in rows if r["linked"] or any(covers(p, path) for p in r["paths"])]


def explain(graph: Graph, typed: str, limit: int) -> Rows:
    """A node with its origin, its violations, its rejected alternatives and what it taught."""
    rows = _around(graph, typed, 1, 10 * limit)
    for row in rows[1:]:
        if row["type"] == "Alternative":
            row["relation"] = "rejected alternative"
    return as_rows([row for row in rows if row["relation"] != "mentions"], None, limit)


def alternatives(graph: Graph, typed: str) -> Rows:
    rows = [row for row in explain(graph, typed, 50).rows[1:] if row["type"] == "Alternative"]
    return as_rows(rows, None if rows else "None is recorded.")


def learnings(graph: Graph, area: str, limit: int) -> Rows:
    linked = graph.rows(_LEARNINGS, area=printable(area).lower())
    if not linked:
        return as_rows([], no_knowledge(graph) or "No lesson is linked to such a bug.")
    nodes, describe = nodes_by_id(graph, [row["id"] for row in linked]), Standings(graph).describe
    lessons = ((nodes[row["id"]], row["bug_id"], row["bug_title"]) for row in linked)
    rows = [dict(describe(n), body=n.body, bugId=bug, bugTitle=title) for n, bug, title in lessons]
    return as_rows(rows, None, limit)
