"""Questions that follow edges: chains, context, explanations and stored contradictions."""

from collections import defaultdict

from forge_assets.code.tables import File
from forge_assets.knowledge.standing import Described, Standings, nodes_by_id
from forge_assets.knowledge.tables import IN_FORCE, PARTIAL
from forge_assets.model.edges import KNOWLEDGE_EDGES
from forge_assets.model.paths import covers
from forge_assets.model.results import Values
from forge_assets.model.table import key_of, type_of
from forge_assets.store.reader import Graph

_TOUCHING = """
SELECT src, dst, type, rule FROM edges WHERE list_contains($types, type)
    AND (src IN (SELECT unnest($ids)) OR dst IN (SELECT unnest($ids)))
ORDER BY type = 'mentions', type, src, dst
"""
_LEARNINGS = """
SELECT DISTINCT k.*, b.id AS bug_id, b.title AS bug_title
FROM knowledge k JOIN edges e ON e.src = k.id JOIN bugs b ON b.id = e.dst
LEFT JOIN edges f ON f.src = b.id AND f.type = 'affects'
WHERE k.type = 'Learning' AND contains(lower(concat_ws(' ', b.id, b.title, f.dst, k.title)), $area)
ORDER BY k.occurred_at DESC, k.id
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


def chain(graph: Graph, node_id: str) -> tuple[list[Values], str]:
    """Everything joined to a node by supersession, oldest first, and where it ends."""
    standings, members = Standings(graph), [node_id]
    for member in members:
        touching = [(e["src"], e["dst"]) for e in standings.edges if member in (e["src"], e["dst"])]
        members += sorted({end for ends in touching for end in ends} - set(members))
    nodes, replaces = nodes_by_id(graph, members), defaultdict(list)
    for edge in standings.edges:
        replaces[edge["src"]].append(edge)
    rows: dict[str, Values] = {}
    has_cycle = False
    waiting = {member: nodes[member] for member in members if member in nodes}
    while waiting:
        ready = [key for key in waiting if not any(e["dst"] in waiting for e in replaces[key])]
        has_cycle |= not ready
        node = waiting.pop(min(ready or waiting, key=lambda key: _chain_order(nodes[key])))
        rows[node["id"]] = {
            **standings.describe(node),
            "date": node["occurred_at"],
            "supersedes": [e["dst"] for e in replaces[node["id"]] if e["rule"] != PARTIAL],
            "partlySupersedes": [e["dst"] for e in replaces[node["id"]] if e["rule"] == PARTIAL],
        }
    in_force = "; ".join(row["title"] for row in rows.values() if row["inForce"])
    ending = f"In force: {in_force}" if in_force else "Nothing in this chain is in force."
    cycle = "These records supersede each other in a cycle. " if has_cycle else ""
    return list(rows.values()), cycle + ending


def _chain_order(node: Values) -> tuple[bool, str, str]:
    return node["status"] == IN_FORCE, str(node["occurred_at"]), node["id"]


def context(graph: Graph, node_id: str, depth: int, limit: int) -> list[Values]:
    """The node, then what is joined to it, nearest first."""
    reached: dict[str, Values] = {node_id: {"depth": 0, "via": None, "relation": None}}
    if type_of(node_id) == "File":
        for named in naming(graph, key_of(node_id)):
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
        | {"body": nodes[key]["body"], "rationale": nodes[key]["rationale"]}
        for key in wanted
        if key in nodes
    ]


def naming(graph: Graph, path: str) -> list[str]:
    """The statements that name a file, or a folder or glob that holds it. Newest first."""
    rows = graph.rows(
        """SELECT id, paths, id IN (SELECT src FROM edges WHERE dst = $file) AS linked
        FROM knowledge WHERE paths <> [] OR linked ORDER BY occurred_at DESC, id""",
        file=File.id_of(path),
    )
    return [
        row["id"] for row in rows if row["linked"] or any(covers(p, path) for p in row["paths"])
    ]


def explain(graph: Graph, node_id: str, limit: int) -> list[Values]:
    """A node with its origin, its violations, its rejected alternatives and what it taught."""
    rows = context(graph, node_id, 1, 10 * limit)
    for row in rows[1:]:
        if row["type"] == "Alternative":
            row["relation"] = "rejected alternative"
    return [row for row in rows if row["relation"] != "mentions"]


def learnings(graph: Graph, area: str) -> list[Values]:
    describe = Standings(graph).describe
    return [
        dict(describe(row), body=row["body"], bugId=row["bug_id"], bugTitle=row["bug_title"])
        for row in graph.rows(_LEARNINGS, area=area.lower())
    ]


def stored_contradictions(graph: Graph) -> list[Values]:
    edges = graph.rows(
        "SELECT src, dst, type FROM edges WHERE type IN ('contradicts', 'violates') "
        "ORDER BY occurred_at DESC, src, dst"
    )
    nodes = nodes_by_id(graph, [end for edge in edges for end in (edge["src"], edge["dst"])])
    standings = Standings(graph)
    ends = {key: standings.describe(node) for key, node in nodes.items()}
    return [
        contradiction("stored", edge["type"], ends[edge["src"]], ends[edge["dst"]], None)
        for edge in edges
        if edge["src"] in ends and edge["dst"] in ends
    ]


def contradiction(
    kind: str, relation: str, first: Described, second: Described, reason: str | None
) -> Values:
    is_open = False not in (first["inForce"], second["inForce"])
    return {
        "kind": kind,
        "relation": relation,
        "open": is_open,
        "first": first,
        "second": second,
        "reason": reason,
    }
