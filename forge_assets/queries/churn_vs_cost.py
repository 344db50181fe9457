"""Where the lines changed, and the money went."""

from forge_assets.queries.base import Query

# A slice's whole cost, failed runs included, is shared among its files by lines changed.
_SQL = """
WITH shares AS (
    SELECT e.src AS slice_id, c.file_id, c.commit_id, c.lines_added + c.lines_removed AS lines,
        greatest(lines, 1) / sum(greatest(lines, 1)) OVER (PARTITION BY e.src) AS share
    FROM changes c JOIN edges e ON e.dst = c.commit_id AND e.type = 'produced'
    WHERE c.occurred_at >= $start AND starts_with(e.src, 'Slice:')
), per_commit AS (
    SELECT file_id, any_value(lines) AS lines, sum(share * cost) AS cost
    FROM shares LEFT JOIN (
        SELECT slice_id, sum(cost_usd) AS cost FROM cost_samples GROUP BY ALL
    ) USING (slice_id)
    GROUP BY file_id, commit_id
)
SELECT substr(file_id, 6) AS file, sum(lines) AS linesChanged, count(*) AS commits,
    round(sum(cost), 4) AS costUsd
FROM per_commit GROUP BY file ORDER BY linesChanged DESC, file
"""

QUERY = Query(
    "churn-vs-cost",
    "Files by the lines that slices changed, and the spend on them",
    lambda graph, request: graph.rows(_SQL, start=request.start),
    why_empty="No commit in git is linked to a slice",
)
