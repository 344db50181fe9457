"""Questions about transcripts: totals, and what touched a path."""

from datetime import datetime

from forge_assets.agents.tables import Session
from forge_assets.code.tables import File
from forge_assets.model.results import Rows, TranscriptStatus
from forge_assets.model.times import Window
from forge_assets.queries.charges import ALL_TIME, session_work, uncounted_note
from forge_assets.queries.evidence import lacking_evidence, left_out, notes
from forge_assets.queries.sessions import outside_note
from forge_assets.store.reader import Graph

_TOTALS = """
FROM (
    SELECT count(*) AS calls, sum(is_error::INT) AS errors, count_if(outcome = 'failed') AS failed
    FROM tool_calls WHERE occurred_at >= $start
), (
    SELECT histogram(op) AS operations FROM file_ops WHERE occurred_at >= $start
), (
    SELECT count(*) AS subagents FROM sessions
    WHERE id <> root_session_id AND coalesce(ended_at >= $start, true)
), (
    SELECT sum(input_tokens) AS input, sum(output_tokens) AS output,
        sum(cache_write_tokens) AS cacheWrite, sum(cache_read_tokens) AS cacheRead,
        list(DISTINCT [model, price_tier])
            FILTER (price_tier <> 'standard' AND cost_usd IS NULL AND model NOT NULL) AS tiers
    FROM responses WHERE occurred_at >= $start
)
"""
_SCAN = """
SELECT c.occurred_at AS "at", s.name AS session, op, file, succeeded, p.title AS prompt,
    c.session_id AS sessionId, c.id AS toolCallId, c.prompt_id AS promptId,
    e.rule, e.confidence
FROM (
    SELECT call_id, op, substr(file_id, 6) AS file, succeeded, position FROM file_ops
    WHERE $path = '' OR list_contains($ids, file_id)
        OR starts_with(file_id, 'File:' || $path || '/')
    UNION ALL
    SELECT id, 'shell', $path, outcome <> 'failed', NULL FROM tool_calls
    WHERE $shell AND is_shell AND contains(input, $path)
) o
JOIN tool_calls c ON c.id = o.call_id JOIN sessions s ON s.id = c.session_id
LEFT JOIN prompts p ON p.id = c.prompt_id LEFT JOIN edges e ON e.dst = c.id AND e.type = 'drove'
WHERE c.occurred_at >= $start ORDER BY c.occurred_at, c.id, file, position LIMIT $limit
"""


def status(graph: Graph, folders: list[str], start: datetime) -> TranscriptStatus:
    [totals] = graph.rows(_TOTALS, start=start)
    work = session_work(graph, Window(start, ALL_TIME.end))
    is_idle = not work.sessions and graph.has(Session)
    note = notes(
        *(
            f"The cost leaves out {model} at the {tier} tier, on days when it has no known price."
            for model, tier in sorted(totals["tiers"] or [])
        ),
        f"No session was active since {graph.settings.day(start)}." if is_idle else None,
        outside_note(len(work.where(lambda charge: not charge.in_project).sessions)),
        uncounted_note(work.uncounted_sessions),
        lacking_evidence(graph),
        left_out(graph),
    )
    tokens = {key: totals[key] for key in ("input", "output", "cacheWrite", "cacheRead")}
    errors = totals["errors"] if totals["calls"] else 0
    return TranscriptStatus(
        sessions=len(work.sessions),
        subagents=totals["subagents"],
        prompts=work.prompts,
        tool_calls=totals["calls"],
        tool_errors=errors,
        failed_calls=None if errors is None else totals["failed"] or 0,
        file_ops=totals["operations"] or {},
        tokens=tokens if work.uncounted_sessions else {key: n or 0 for key, n in tokens.items()},
        cost_usd=work.response_usd,
        unpriced_models=sorted({c.model or "unknown" for c in work.charges if c.is_unpriced}),
        folders=folders,
        note=note,
    )


def scan(graph: Graph, path: str, start: datetime, limit: int, shell: bool) -> Rows:
    """Every operation on a file or under a folder, oldest first."""
    renamed = graph.rows("SELECT node_id FROM aliases WHERE alias = $id", id=File.id_of(path))
    ids = [File.id_of(path), *(row["node_id"] for row in renamed)]
    rows = graph.rows(_SCAN, path=path, ids=ids, start=start, limit=limit + 1, shell=shell)
    return Rows.of(graph.column_names(), rows, limit, f"No session touched {path or 'any file'}.")
