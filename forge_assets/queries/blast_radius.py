"""What lies round a bug."""

from forge_assets.model.results import Values
from forge_assets.queries.base import Query, Request
from forge_assets.queries.names import resolve
from forge_assets.store.reader import Graph

_SQL = """
WITH files AS (SELECT dst AS id FROM edges WHERE src = $bug AND type = 'affects'),
near AS (SELECT e.* FROM edges e JOIN files ON files.id = e.dst WHERE e.occurred_at >= $start),
fixes AS (SELECT dst AS id FROM edges WHERE src = $bug AND type = 'fixed_by'),
related(id, rank, relation) AS (
    SELECT id, 1, 'affected by the bug' FROM files
    UNION ALL SELECT src, 2, 'raised the bug' FROM edges WHERE dst = $bug AND type = 'found'
    UNION ALL SELECT id, 3, 'fixed the bug' FROM fixes
    UNION ALL SELECT src, 3, 'fixed the bug' FROM edges
        WHERE type = 'produced' AND dst IN (FROM fixes)
    UNION ALL SELECT dst, 4, 'names the bug' FROM edges WHERE src = $bug AND rule = 'description'
    UNION ALL SELECT src, 5, 'affects the same file' FROM near WHERE type = 'affects'
    UNION ALL SELECT src, 6, 'touched the file in a run' FROM near WHERE starts_with(src, 'Slice:')
    UNION ALL SELECT e.src, 7, 'committed to the file' FROM edges e JOIN near ON near.src = e.dst
        WHERE e.type = 'produced'
)
SELECT n.type, n.name, arg_min(relation, rank) AS relation, n.title, n.id
FROM related JOIN nodes n USING (id)
WHERE n.id <> $bug AND n.type IN ('File', 'Slice', 'Commit', 'Incident', 'Bug')
GROUP BY n.type, n.name, n.title, n.id ORDER BY min(rank), n.type, n.id
"""


def _run(graph: Graph, request: Request) -> list[Values]:
    return graph.rows(_SQL, bug=resolve(graph, request.bug or "", "Bug"), start=request.start)


QUERY = Query(
    "blast-radius",
    "The files, slices and incidents round a bug",
    _run,
    why_empty="The bug names no file, slice, commit or incident",
    needs=("bug",),
)
