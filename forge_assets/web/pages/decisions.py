"""Which decisions and rules are in force, and what replaced the others?"""

from collections.abc import Callable

from msgspec.structs import asdict

from forge_assets.knowledge.standing import UNADOPTED, Standings
from forge_assets.knowledge.tables import IN_FORCE, Knowledge
from forge_assets.model.results import Values
from forge_assets.store.reader import Graph
from forge_assets.web.site import Page, Paged, Query, Site, kept

_STATEMENTS = "FROM knowledge WHERE type <> 'Entity' ORDER BY occurred_at DESC, source, line, id"
_VIEWS: dict[str, Callable[[Values], bool]] = {
    "decisions": lambda row: row["type"] == "Decision",
    "rules": lambda row: row["type"] == "Constraint" and row["status"] == IN_FORCE,
}


@kept
def standings(site: Site) -> dict[str, Values]:
    """Every statement, with what stands in its place and what it would replace."""
    return site.read(_standings)


def _standings(graph: Graph) -> dict[str, Values]:
    chains, nodes = Standings(graph), graph.rows_as(Knowledge, _STATEMENTS)
    rows = {
        node.id: {**asdict(node), **chains.describe(node), "wouldReplace": []} for node in nodes
    }
    for row in rows.values():
        for ends in ("replacedBy", "partlyReplacedBy"):
            row[ends] = [rows[key] for key in row[ends] if key in rows]
    for edge in chains.edges:
        if edge.status in UNADOPTED and edge.src in rows and edge.dst in rows:
            rows[edge.src]["wouldReplace"].append(rows[edge.dst])
    return rows


def decisions(site: Site, query: Query) -> Page:
    views = {name: [*filter(fits, standings(site).values())] for name, fits in _VIEWS.items()}
    usual = "decisions" if views["decisions"] or not views["rules"] else "rules"
    shown = query["show"] if query.get("show") in views else usual
    rows = sorted(
        views[shown], key=lambda row: (row["status"] != IN_FORCE, row["status"] != "proposed")
    )
    counts = {name: len(found) for name, found in views.items()}
    return Page("decisions", {"shown": shown, "counts": counts, "paged": Paged.of(rows, query)})
