"""The files that failing slices touch most."""

from forge_assets.queries.base import Fallback, Query
from forge_assets.queries.session_work import CHECKS, EDITS

_SQL = """
SELECT substr(file_id, 6) AS file, count(DISTINCT s.id) AS failedSlices, count(*) AS failures,
    list(DISTINCT s.name ORDER BY s.name) AS slices, max(e.occurred_at) AS lastFailedAt
FROM (
    SELECT slice_id, occurred_at, unnest(file_ids) AS file_id FROM executions
    WHERE status = 'failed' AND occurred_at >= $start
) e JOIN slices s ON s.id = e.slice_id
GROUP BY file ORDER BY failedSlices DESC, failures DESC, file
"""
# With no check after any of a file's edits, its failures are unknown.
_OF_SESSIONS = f"""
SELECT substr(file_id, 6) AS file,
    if(count(failed) > 0, count(DISTINCT root) FILTER (failed), NULL) AS failedSessions,
    if(count(failed) > 0, count(DISTINCT c.call_id) FILTER (failed), NULL) AS failures,
    count(DISTINCT root) AS sessions, count(*) AS edits,
    max(c.occurred_at) FILTER (failed) AS lastFailedAt
FROM {EDITS} e ASOF LEFT JOIN {CHECKS} c
    ON c.session_id = e.session_id AND c.occurred_at >= e.occurred_at
GROUP BY file ORDER BY failedSessions DESC, failures DESC, sessions DESC, edits DESC, file
"""

QUERY = Query(
    "hot-files",
    "Files touched by the most failed slices",
    lambda request: request.answer(_SQL),
    why_empty="No slice failed with known files",
    days=30,
    of_sessions=Fallback(
        "A failure is a test, lint or build that failed next after an edit of the file",
        lambda request: request.answer(_OF_SESSIONS),
        why_empty="No session edited a file of the project",
    ),
)
