"""How long the lines that agents committed have lasted."""

from forge_assets.queries.base import Query

# A line that a commit takes out of one file and puts in another has only moved, and so lives on.
_SQL = """
WITH landed AS (FROM commit_lines SEMI JOIN landings USING (commit_id)),
born AS (SELECT commit_id, file_id, occurred_at, unnest(added) AS line FROM landed),
taken AS (SELECT commit_id, file_id, occurred_at, unnest(removed) AS line FROM landed),
lost AS (FROM taken ANTI JOIN born USING (commit_id, line)),
written AS (
    SELECT e.file_id, e.occurred_at, model, unnest(added) AS line
    FROM edits e ASOF LEFT JOIN (
        SELECT session_id, occurred_at, min(model) AS model FROM responses GROUP BY ALL
    ) r ON r.session_id = e.session_id AND r.occurred_at <= e.occurred_at
), lines AS (
    SELECT b.file_id, b.line, min(b.occurred_at) AS born_at, min(model) AS model
    FROM born b ASOF JOIN written w
        ON w.file_id = b.file_id AND w.line = b.line AND w.occurred_at <= b.occurred_at
    GROUP BY b.file_id, b.line, w.occurred_at HAVING born_at >= $start
), homes AS (
    SELECT file_id, line, file_id AS home FROM lines
    UNION SELECT t.file_id, line, b.file_id FROM taken t JOIN born b USING (commit_id, line)
), ages AS (
    SELECT l.file_id[6:] AS file, coalesce(model, 'unknown') AS model, $now - born_at AS age,
        coalesce(min(lost.occurred_at) - born_at, INTERVAL 100 YEAR) AS life
    FROM lines l JOIN homes h USING (file_id, line) LEFT JOIN lost
        ON lost.file_id = home AND lost.line = l.line AND lost.occurred_at > born_at
    GROUP BY l.file_id, l.line, born_at, model
)
SELECT if(grouping(model) = 0, 'model', 'file') AS "by", coalesce(model, file) AS key,
    count(*) AS lines,
    round(avg((life > INTERVAL 7 DAY)::INT) FILTER (age >= INTERVAL 7 DAY), 3) AS day7Rate,
    round(avg((life > INTERVAL 30 DAY)::INT) FILTER (age >= INTERVAL 30 DAY), 3) AS day30Rate
FROM ages GROUP BY GROUPING SETS (model, file) ORDER BY "by" DESC, lines DESC, key
"""


QUERY = Query(
    "survival",
    "The share of agents' committed lines that lasted 7 and 30 days, by model and by file",
    lambda request: request.answer(_SQL, now=request.graph.as_of),
    why_empty="No line on the default branch matches an edit in a transcript",
)
