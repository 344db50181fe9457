"""Records what only tidies the knowledge: a dismissed suspicion, or entities that are one thing."""

import re
from collections import defaultdict

from forge_assets.engine.service import GraphService
from forge_assets.knowledge.names import resolve
from forge_assets.knowledge.recording import write_record
from forge_assets.knowledge.relations import as_rows
from forge_assets.knowledge.sources.rows import KnowledgeFile, Pair
from forge_assets.knowledge.technologies import technologies
from forge_assets.model.results import Recorded, Rows
from forge_assets.model.times import now

_DISMISSED = """
SELECT 1 FROM dismissals WHERE first = $a AND second = $b
    AND NOT EXISTS (FROM edges WHERE type = 'contradicts' AND src IN ($a, $b) AND dst IN ($a, $b))
"""
_ENTITIES = """
SELECT k.id, k.title, count(e.src) AS mentions FROM knowledge k LEFT JOIN edges e ON e.dst = k.id
WHERE k.type = 'Entity' GROUP BY ALL ORDER BY mentions DESC, k.id
"""


def dismiss(service: GraphService, first: str, second: str) -> Recorded:
    a, b = service.read(lambda graph: sorted(resolve(graph, end) for end in (first, second)))
    new = [] if service.read(lambda graph: graph.rows(_DISMISSED, a=a, b=b)) else [Pair(a, b)]
    file = _write(service, KnowledgeFile("", now(), "Dismiss a suspicion", dismissals=new))
    return Recorded(file, {}, [], 0, [], [], None)


def merge_entities(service: GraphService, *, dry_run: bool) -> Rows:
    """Each alias, and the most mentioned spelling that it is merged into."""
    groups = defaultdict(list)
    for entity in service.read(lambda graph: graph.rows(_ENTITIES)):
        title: str = entity["title"].lower()
        name = technologies().get(title, title).lower()
        groups[re.sub(r"[\s_.-]+", "", name).removesuffix("s")].append(entity)
    rows = [
        {"alias": alias["id"], "into": kept["id"], "mentions": alias["mentions"]}
        for kept, *aliases in groups.values()
        for alias in aliases
    ]
    merges = [] if dry_run else [Pair(row["alias"], row["into"]) for row in rows]
    file = _write(service, KnowledgeFile("", now(), "Merge entities", merges=merges))
    return as_rows(rows, f"Recorded in {file}." if file else "Nothing was merged.")


def _write(service: GraphService, record: KnowledgeFile) -> str | None:
    if file := write_record(service.workspace.root, record):
        service.refresh_if_stale(patiently=True)
    return file
