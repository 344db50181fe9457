"""This week's cost per slice against last month's."""

from datetime import timedelta

from forge_assets.model.results import Values
from forge_assets.queries.base import Fallback, Query, Request
from forge_assets.queries.session_work import OURS

BASELINE = timedelta(days=30)

_SESSION_COSTS = f"""(
    SELECT sum(cost_usd) AS cost_usd, max(occurred_at) AS occurred_at
    FROM responses JOIN {OURS} USING (session_id) GROUP BY root
)"""


def _trend(request: Request, unit: str, costs: str, compared: str) -> list[Values]:
    """`costs` has a row for each `unit`. The ratio is of the column `compared` to the baseline."""
    sql = f"""
        SELECT count(*) FILTER (recent) AS {unit.lower()}s,
            round(avg(cost_usd) FILTER (recent), 4) AS costPer{unit}Usd,
            round(median(cost_usd) FILTER (recent), 4) AS medianUsd,
            count(*) FILTER (NOT recent) AS baseline{unit}s,
            round(median(cost_usd) FILTER (NOT recent), 4) AS baselineMedianUsd,
            round({compared} / baselineMedianUsd, 2) AS ratio
        FROM (SELECT *, occurred_at >= $start AS recent FROM {costs})
        WHERE cost_usd > 0 AND occurred_at >= $baseline_start HAVING bool_or(recent)
    """
    return request.answer(sql, baseline_start=request.start - BASELINE)


QUERY = Query(
    "cost-trend",
    "Cost per slice, against the median of the 30 days before",
    lambda request: _trend(request, "Slice", "cost_samples", "costPerSliceUsd"),
    why_empty="No slice with a known cost ran",
    days=7,
    of_sessions=Fallback(
        "The ratio is of the median session to that of the 30 days before",
        lambda request: _trend(request, "Session", _SESSION_COSTS, "medianUsd"),
        why_empty="No session with a known cost ran",
    ),
)
