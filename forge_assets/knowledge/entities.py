"""Finds entities that are one thing under several names."""

import re
from collections import defaultdict

from forge_assets.knowledge.technologies import technologies
from forge_assets.model.results import Values
from forge_assets.store.reader import Graph

_ENTITIES = """
SELECT k.id, k.title, count(e.src) AS mentions FROM knowledge k LEFT JOIN edges e ON e.dst = k.id
WHERE k.type = 'Entity' GROUP BY ALL ORDER BY mentions DESC, k.id
"""


def duplicate_entities(graph: Graph) -> list[Values]:
    """Each alias, and the most mentioned spelling that it would be merged into."""
    groups: dict[str, list[Values]] = defaultdict(list)
    for entity in graph.rows(_ENTITIES):
        known = technologies().get(entity["title"].lower())
        name = (known.name if known else entity["title"]).lower()
        groups[re.sub(r"[\s_.-]+", "", name).removesuffix("s")].append(entity)
    return [
        {"alias": alias["id"], "into": kept["id"], "mentions": alias["mentions"]}
        for kept, *aliases in groups.values()
        for alias in aliases
    ]
