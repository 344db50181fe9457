"""The files that failing slices touch most."""

from forge_assets.queries.base import Query

_SQL = """
SELECT substr(file_id, 6) AS file, count(DISTINCT s.id) AS failedSlices, count(*) AS failures,
    list(DISTINCT s.name ORDER BY s.name) AS slices, max(e.occurred_at) AS lastFailedAt
FROM (
    SELECT slice_id, occurred_at, unnest(file_ids) AS file_id FROM executions
    WHERE status = 'failed' AND occurred_at >= $start
) e JOIN slices s ON s.id = e.slice_id
GROUP BY file ORDER BY failedSlices DESC, failures DESC, file
"""

QUERY = Query(
    "hot-files",
    "Files touched by the most failed slices",
    lambda request: request.answer(_SQL),
    why_empty="No slice failed with known files",
    days=30,
)
