"""How one slice number went across phases."""

from forge_assets.knowledge.names import resolve
from forge_assets.model.paths import slice_key
from forge_assets.model.results import Values
from forge_assets.queries.base import Query, Request

_SQL = r"""
SELECT p.name AS phase, s.title, s.status, s.status <> 'failed' AS success,
    bool_or(e.first_try) AS firstTry, count(e.id) AS executions,
    round(sum(e.cost_usd), 4) AS costUsd, sum(e.duration_ms) AS durationMs,
    coalesce(max(e.occurred_at), max(c.occurred_at)) AS lastAt
FROM slices s JOIN phases p ON p.id = s.phase_id
LEFT JOIN executions e ON e.slice_id = s.id AND e.occurred_at >= $start
LEFT JOIN status_changes c ON c.node_id = s.id AND c.status = 'committed'
    AND c.occurred_at >= $start
WHERE s.id = $id OR upper(regexp_replace(s.number, '\b0+(\d)', '\1', 'g')) = $key
GROUP BY s.id, p.name, s.title, s.status HAVING lastAt IS NOT NULL ORDER BY lastAt DESC, phase
"""


def _run(request: Request) -> list[Values]:
    typed = request.slice or ""
    slice_id = resolve(request.graph, typed, "Slice") if ":" in typed else None
    return request.answer(_SQL, id=slice_id, key=slice_key(typed))


QUERY = Query(
    "slice-history",
    "How a slice went in every phase that had it",
    _run,
    why_empty="No slice with that number was run or committed",
    days=180,
    needs=("slice",),
)
