"""Which model passes most often."""

from forge_assets.delivery.trials import TRIALS
from forge_assets.model.errors import unknown_name
from forge_assets.model.results import Values
from forge_assets.queries.base import Fallback, Query, Request
from forge_assets.queries.session_work import CHECKS, OURS

_SQL = f"""
SELECT model, round(avg(1 - failed::INT), 4) AS successRate, count_if(NOT failed) AS passed,
    count(*) AS samples, round(avg((first_try AND NOT failed)::INT), 4) AS firstTryRate,
    round(avg(cost_usd), 4) AS costPerSliceUsd, round(sum(cost_usd), 4) AS costUsd
FROM {TRIALS} WHERE $domain IS NULL OR slice_id IN (SELECT id FROM slices WHERE domain = $domain)
GROUP BY model ORDER BY successRate DESC, samples DESC, model
"""
_OF_SESSIONS = f"""
WITH ours AS (
    FROM responses JOIN {OURS} USING (session_id) WHERE model NOT NULL AND occurred_at >= $start
), checked AS (
    SELECT model, round(avg(1 - failed::INT), 4) AS rate, count(*) AS checks
    FROM {CHECKS} c ASOF JOIN ours r
        ON r.session_id = c.session_id AND r.occurred_at <= c.occurred_at
    GROUP BY ALL
)
SELECT model, count(DISTINCT root) AS sessions, count(DISTINCT prompt_id) AS prompts, checks,
    rate AS checkPassRate, round(sum(cost_usd) / nullif(prompts, 0), 4) AS costPerPromptUsd,
    round(sum(cost_usd), 4) AS costUsd
FROM ours LEFT JOIN checked USING (model)
GROUP BY model, checks, rate ORDER BY sessions DESC, prompts DESC, model
"""
_DOMAINS = "SELECT DISTINCT domain FROM slices WHERE domain <> ''"


def _run(request: Request) -> list[Values]:
    graph, domain = request.graph, request.domain and request.domain.strip().lower()
    known = {name.lower() for name in graph.settings.domains}
    if domain and domain not in known:
        known |= {row["domain"] for row in graph.rows(_DOMAINS)}
        if domain not in known:
            raise unknown_name("domain", domain, known)
    return request.answer(_SQL, domain=domain)


QUERY = Query(
    "model-leaderboard",
    "Each model's success rate, best first",
    _run,
    why_empty="No slice that fits was run by a known model",
    takes=("domain",),
    of_sessions=Fallback(
        "Most used first. Checks are tests, lints and builds, and models get unlike tasks",
        lambda request: request.answer(_OF_SESSIONS),
        why_empty="No session names its model",
    ),
)
