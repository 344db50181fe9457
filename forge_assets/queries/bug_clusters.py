"""Bugs grouped by a shared file or symbol."""

from forge_assets.delivery.tables import RESOLVED_BUG_STATUSES
from forge_assets.queries.base import Query

# A symbol's cluster is left out where a file's has the very same bugs.
_SQL = """
WITH shared AS (
    SELECT 'file' AS kind, substr(dst, 6) AS subject, src AS bug FROM edges WHERE type = 'affects'
    UNION ALL
    SELECT 'symbol', symbol, id FROM bugs WHERE symbol IS NOT NULL
)
SELECT kind, subject, count(*) AS bugCount,
    count_if(NOT list_contains($resolved, b.status)) AS unresolved,
    list(b.name ORDER BY b.name) AS bugs
FROM shared JOIN bugs b ON b.id = shared.bug WHERE b.occurred_at >= $start
GROUP BY kind, subject HAVING count(*) > 1
QUALIFY kind = min(kind) OVER (PARTITION BY list(b.name ORDER BY b.name))
ORDER BY bugCount DESC, unresolved DESC, kind, subject
"""

QUERY = Query(
    "bug-clusters",
    "Bugs that share a file or a symbol",
    lambda request: request.answer(_SQL, resolved=[*RESOLVED_BUG_STATUSES]),
    why_empty="No two bugs that share a file or a symbol were found",
    days=90,
)
