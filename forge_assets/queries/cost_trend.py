"""This week's cost per slice against last month's."""

from datetime import timedelta

from forge_assets.model.results import Values
from forge_assets.queries.base import Query, Request
from forge_assets.queries.session_work import OURS

BASELINE = timedelta(days=30)

_SQL = """
SELECT count(*) FILTER (recent) AS slices,
    round(avg(cost_usd) FILTER (recent), 4) AS costPerSliceUsd,
    round(median(cost_usd) FILTER (recent), 4) AS medianUsd,
    count(*) FILTER (NOT recent) AS baselineSlices,
    round(median(cost_usd) FILTER (NOT recent), 4) AS baselineMedianUsd,
    round(costPerSliceUsd / baselineMedianUsd, 2) AS ratio
FROM (
    SELECT cost_usd, occurred_at >= $start AS recent FROM cost_samples
    WHERE cost_usd > 0 AND occurred_at >= $baseline_start
)
HAVING slices > 0
"""
_OF_SESSIONS = f"""
SELECT count(*) FILTER (recent) AS sessions,
    round(avg(cost_usd) FILTER (recent), 4) AS costPerSessionUsd,
    round(median(cost_usd) FILTER (recent), 4) AS medianUsd,
    count(*) FILTER (NOT recent) AS baselineSessions,
    round(median(cost_usd) FILTER (NOT recent), 4) AS baselineMedianUsd,
    round(medianUsd / baselineMedianUsd, 2) AS ratio
FROM (
    SELECT sum(cost_usd) AS cost_usd, max(occurred_at) >= $start AS recent
    FROM responses JOIN {OURS} USING (session_id)
    GROUP BY root HAVING sum(cost_usd) > 0 AND max(occurred_at) >= $baseline_start
)
HAVING sessions > 0
"""


def _run(request: Request) -> list[Values]:
    return request.answer(_SQL, baseline_start=request.start - BASELINE)


QUERY = Query(
    "cost-trend",
    "Cost per slice, against the median of the 30 days before",
    _run,
    why_empty="No slice with a known cost ran",
    days=7,
    of_sessions=Query(
        "cost-trend",
        "The ratio is of the median session to that of the 30 days before",
        lambda request: request.answer(_OF_SESSIONS, baseline_start=request.start - BASELINE),
        why_empty="No session with a known cost ran",
        days=7,
    ),
)
