"""Which model passes most often."""

from forge_assets.model.errors import unknown_name
from forge_assets.model.results import Values
from forge_assets.queries.base import Query, Request

# A model has one sample per execution that it worked on, and fails it if another had to take over.
# Only the last attempt's cost is logged, so a model that was replaced has none for that sample.
_SQL = """
SELECT model, round(avg(passed::INT), 4) AS successRate, count_if(passed) AS passed,
    count(*) AS samples, round(avg((passed AND first_try)::INT), 4) AS firstTryRate,
    round(avg(cost), 4) AS costPerSliceUsd, round(sum(cost), 4) AS costUsd
FROM (
    SELECT a.model, bool_or(a.passed) AS passed, any_value(e.first_try) AS first_try,
        any_value(e.worker_cost_usd) FILTER (a.number = e.attempts) AS cost
    FROM attempts a JOIN executions e ON e.id = a.execution_id JOIN slices s ON s.id = e.slice_id
    WHERE a.model IS NOT NULL AND e.occurred_at >= $start
        AND ($domain IS NULL OR s.domain = $domain)
    GROUP BY e.id, a.model
)
GROUP BY model ORDER BY successRate DESC, samples DESC, model
"""


def _run(request: Request) -> list[Values]:
    graph, domain = request.graph, request.domain and request.domain.strip().lower()
    known = {name.lower() for name in graph.settings.domains}
    if domain and domain not in known:
        known |= {
            r["domain"] for r in graph.rows("SELECT DISTINCT domain FROM slices") if r["domain"]
        }
        if domain not in known:
            raise unknown_name("domain", domain, known)
    return request.answer(_SQL, domain=domain)


QUERY = Query(
    "model-leaderboard",
    "Each model's success rate, best first",
    _run,
    why_empty="No slice that fits was run by a known model",
    takes=("domain",),
)
