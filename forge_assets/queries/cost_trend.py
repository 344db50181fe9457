"""This week's cost per slice against last month's."""

from datetime import timedelta

from forge_assets.model.results import Values
from forge_assets.queries.base import Query, Request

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


def _run(request: Request) -> list[Values]:
    return request.answer(_SQL, baseline_start=request.start - BASELINE)


QUERY = Query(
    "cost-trend",
    "Cost per slice, against the median of the 30 days before",
    _run,
    why_empty="No slice with a known cost ran",
    days=7,
)
