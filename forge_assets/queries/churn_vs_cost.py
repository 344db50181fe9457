"""Where the lines changed, and the money went."""

from forge_assets.queries.base import Query

# A slice's whole cost, failed runs included, is shared among its files by lines changed.
_SQL = """
WITH links AS MATERIALIZED (
    SELECT src AS slice_id, commit_id, weight FROM edges JOIN (
        SELECT commit_id, sum(greatest(lines_added + lines_removed, 1)) AS weight
        FROM changes WHERE occurred_at >= $start GROUP BY commit_id
    ) ON commit_id = dst WHERE type = 'produced' AND starts_with(src, 'Slice:')
), per_slice AS (
    SELECT slice_id, sum(cost) / sum(weight) AS rate FROM (
        SELECT slice_id, weight, NULL AS cost FROM links
        UNION ALL SELECT slice_id, NULL, cost_usd FROM cost_samples
    ) GROUP BY slice_id
), per_commit AS (
    SELECT commit_id, sum(rate) AS rate FROM links JOIN per_slice USING (slice_id) GROUP BY ALL
)
SELECT substr(file_id, 6) AS file, sum(lines_added + lines_removed) AS linesChanged,
    count(*) AS commits, round(sum(rate * greatest(lines_added + lines_removed, 1)), 4) AS costUsd
FROM changes JOIN per_commit USING (commit_id) GROUP BY file_id ORDER BY linesChanged DESC, file
"""

QUERY = Query(
    "churn-vs-cost",
    "Files by the lines that slices changed, and the spend on them",
    lambda request: request.answer(_SQL),
    why_empty="No commit in git is linked to a slice",
)
