"""The statements in force for a file. This needs no model."""

from forge_assets.code.tables import File
from forge_assets.knowledge.relations import naming
from forge_assets.knowledge.tables import IN_FORCE
from forge_assets.model.results import Values
from forge_assets.store.reader import Graph

_RULES = """
SELECT k.id, k.type AS name, k.title, k.occurred_at AS "at", k.source, k.body,
    coalesce(e.rule, 'names-folder') AS rule, coalesce(e.confidence, 0.7) AS confidence
FROM knowledge k LEFT JOIN edges e ON e.src = k.id AND e.dst = $file
WHERE list_contains($ids, k.id) AND k.status = $in_force
    AND k.type IN ('Decision', 'Constraint', 'Assumption', 'Learning')
ORDER BY k.type <> 'Decision', confidence DESC, "at" DESC, k.id
"""


def rules_for(graph: Graph, path: str) -> list[Values]:
    return graph.rows(_RULES, ids=naming(graph, path), file=File.id_of(path), in_force=IN_FORCE)
