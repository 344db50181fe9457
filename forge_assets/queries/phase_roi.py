"""What a phase cost, and what it gave."""

from forge_assets.knowledge.names import resolve
from forge_assets.model.results import Values
from forge_assets.queries.base import Query, Request

_SQL = """
WITH links AS MATERIALIZED (
    SELECT DISTINCT s.phase_id, e.type, e.dst FROM slices s JOIN edges e ON e.src = s.id
    WHERE e.type IN ('produced', 'found') AND e.occurred_at >= $start
        AND ($phase IS NULL OR s.phase_id = $phase)
), spend AS (
    SELECT phase_id, count(*) AS runs, sum(cost_usd) AS cost, sum(duration_ms) AS duration
    FROM runs WHERE occurred_at >= $start GROUP BY ALL
), churn AS (
    SELECT phase_id, count(DISTINCT commit_id) AS commits, count(DISTINCT file_id) AS files,
        sum(lines_added) AS added, sum(lines_removed) AS removed
    FROM links JOIN changes ON commit_id = dst GROUP BY ALL
), raised AS (
    SELECT phase_id, count(*) AS bugs FROM links WHERE type = 'found' GROUP BY ALL
), closed AS (
    SELECT phase_id, count(*) AS bugs, median(fix_ms) AS fix_ms FROM (
        SELECT DISTINCT phase_id, b.id, date_diff('ms', b.occurred_at, b.resolved_at) AS fix_ms
        FROM links JOIN edges f ON f.dst = links.dst AND f.type = 'fixed_by'
        JOIN bugs b ON b.id = f.src WHERE b.status = 'fixed'
    ) GROUP BY ALL
)
SELECT p.name AS phase, p.status, coalesce(runs, 0) AS runs, round(cost, 4) AS costUsd,
    duration AS durationMs, coalesce(commits, 0) AS commits, coalesce(files, 0) AS files,
    coalesce(added, 0) AS linesAdded, coalesce(removed, 0) AS linesRemoved,
    coalesce(raised.bugs, 0) AS bugsRaised, coalesce(closed.bugs, 0) AS bugsClosed,
    fix_ms::BIGINT AS timeToFixMs
FROM (SELECT id AS phase_id, * FROM phases) p
LEFT JOIN spend USING (phase_id) LEFT JOIN churn USING (phase_id)
LEFT JOIN raised USING (phase_id) LEFT JOIN closed USING (phase_id)
WHERE p.id = $phase OR ($phase IS NULL AND (runs > 0 OR commits > 0))
ORDER BY p.started_at DESC, p.id
"""


def _run(request: Request) -> list[Values]:
    phase_id = resolve(request.graph, request.phase, "Phase") if request.phase else None
    return request.answer(_SQL, phase=phase_id)


QUERY = Query(
    "phase-roi",
    "A phase's cost, churn and bugs; by default, every phase's",
    _run,
    why_empty="No phase has runs or commits",
    takes=("phase",),
)
