"""Where the lines changed, and the money went."""

from forge_assets.queries.base import Fallback, Query
from forge_assets.queries.session_work import EDITS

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
# The same, with a prompt in place of a slice.
_OF_SESSIONS = f"""
WITH shares AS (
    SELECT *, greatest(lines, 1) / sum(greatest(lines, 1)) OVER (PARTITION BY prompt_id) AS share
    FROM {EDITS}
), spent AS (SELECT prompt_id, sum(cost_usd) AS cost FROM responses GROUP BY ALL),
committed AS (
    SELECT dst AS file_id, count(*) AS commits FROM edges
    WHERE type = 'touched' AND starts_with(src, 'Commit:') AND occurred_at >= $start GROUP BY ALL
)
SELECT substr(file_id, 6) AS file, sum(lines) AS linesChanged,
    coalesce(any_value(commits), (SELECT 0 FROM landings LIMIT 1)) AS commits,
    round(sum(cost * share), 4) AS costUsd, count(DISTINCT root) AS sessions
FROM shares LEFT JOIN spent USING (prompt_id) LEFT JOIN committed USING (file_id)
GROUP BY file_id ORDER BY linesChanged DESC, costUsd DESC, file
"""

QUERY = Query(
    "churn-vs-cost",
    "Files by the lines that slices changed, and the spend on them",
    lambda request: request.answer(_SQL),
    why_empty="No commit in git is linked to a slice",
    of_sessions=Fallback(
        "A prompt's cost is shared among the files that it edited, by lines",
        lambda request: request.answer(_OF_SESSIONS),
        why_empty="No session edited a file of the project",
    ),
)
