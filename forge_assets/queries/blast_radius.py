"""What lies round a bug."""

from forge_assets.knowledge.names import resolve
from forge_assets.model.results import Values
from forge_assets.queries.base import Query, Request

_SQL = """
WITH own AS MATERIALIZED (SELECT src, dst, type, rule FROM edges WHERE src = $bug OR dst = $bug),
near AS MATERIALIZED (
    SELECT e.src, e.type FROM edges e JOIN own ON own.dst = e.dst AND own.src = $bug
    WHERE own.type = 'fixed_by' AND e.type = 'produced'
        OR own.type = 'affects' AND e.type IN ('affects', 'touched') AND e.occurred_at >= $start
),
related(id, rank) AS (
    SELECT if(dst = $bug, src, dst), CASE
        WHEN type = 'affects' THEN 1 WHEN type = 'found' AND dst = $bug THEN 2
        WHEN type = 'fixed_by' THEN 3 WHEN rule = 'description' THEN 4 END FROM own
    UNION ALL
    SELECT src, CASE WHEN type = 'produced' THEN 3 WHEN type = 'affects' THEN 5
        WHEN starts_with(src, 'Slice:') THEN 6 END FROM near
    UNION ALL
    SELECT src, 7 FROM edges WHERE type = 'produced' AND dst IN (SELECT src FROM near)
)
SELECT split_part(id, ':', 1) AS type, name, $relations[rank] AS relation, title, id
FROM (SELECT id, min(rank) AS rank FROM related GROUP BY id) JOIN (
    SELECT id, name, title FROM files UNION ALL SELECT id, name, title FROM slices
    UNION ALL SELECT id, name, title FROM commits UNION ALL SELECT id, name, title FROM incidents
    UNION ALL SELECT id, name, title FROM bugs
) USING (id)
WHERE id <> $bug AND rank IS NOT NULL ORDER BY rank, id
"""
_RELATIONS = [
    "affected by the bug",
    "raised the bug",
    "fixed the bug",
    "names the bug",
    "affects the same file",
    "touched the file in a run",
    "committed to the file",
]


def _run(request: Request) -> list[Values]:
    bug = resolve(request.graph, request.bug or "", "Bug")
    return request.answer(_SQL, bug=bug, relations=_RELATIONS)


QUERY = Query(
    "blast-radius",
    "The files, slices and incidents round a bug",
    _run,
    why_empty="The bug names no file, slice, commit or incident",
    needs=("bug",),
)
