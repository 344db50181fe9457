"""Questions about transcripts: totals, search, and what touched a path."""

from datetime import datetime

import duckdb

from forge_assets.agents.steps.prices import surcharge
from forge_assets.code.tables import File
from forge_assets.model.errors import UsageError
from forge_assets.model.results import Rows, TranscriptStatus
from forge_assets.model.text import one_line
from forge_assets.queries.charges import UNCOUNTED, uncounted_note
from forge_assets.queries.evidence import lacking_evidence, left_out
from forge_assets.store.reader import Graph

_TOTALS = """
SELECT (SELECT count(*) FROM sessions WHERE coalesce(ended_at >= $start, true)) AS sessions,
    (SELECT count(*) FROM prompts WHERE occurred_at >= $start) AS prompts,
    (SELECT count(*) FROM tool_calls WHERE occurred_at >= $start) AS calls,
    (SELECT sum(is_error::INT) FROM tool_calls WHERE occurred_at >= $start) AS errors,
    sum(input_tokens) AS input, sum(output_tokens) AS output, sum(cache_write_tokens) AS cacheWrite,
    sum(cache_read_tokens) AS cacheRead, round(sum(cost_usd), 4) AS cost,
    list(DISTINCT coalesce(model, 'unknown')) FILTER (cost_usd IS NULL) AS unpriced,
    list(DISTINCT [model, price_tier]) FILTER (price_tier <> 'standard' AND cost_usd > 0) AS tiers
FROM responses WHERE occurred_at >= $start
"""
_UNCOUNTED = f"SELECT count(DISTINCT session_id) AS n FROM {UNCOUNTED} WHERE occurred_at >= $start"
_OPERATIONS = "SELECT op, count(*) AS n FROM file_ops WHERE occurred_at >= $start GROUP BY op"
_SEARCH = """
SELECT kind, t.occurred_at AS "at", s.name AS session, text, t.id FROM (
    SELECT 'prompt' AS kind, id, session_id, occurred_at, text FROM prompts
    UNION ALL SELECT 'call', id, session_id, occurred_at, tool || ' ' || input FROM tool_calls
    UNION ALL SELECT 'error', id, session_id, occurred_at, error FROM tool_calls WHERE is_error
) t JOIN sessions s ON s.id = t.session_id
WHERE t.occurred_at >= $start AND {matches}
ORDER BY kind <> 'prompt', t.occurred_at DESC, t.id LIMIT $limit
"""
_SCAN = """
SELECT c.occurred_at AS "at", s.name AS session, op, file, succeeded, p.title AS prompt,
    c.session_id AS sessionId, c.id AS toolCallId, c.prompt_id AS promptId,
    e.rule, e.confidence
FROM (
    SELECT call_id, op, substr(file_id, 6) AS file, succeeded FROM file_ops
    WHERE $path = '' OR list_contains($ids, file_id)
        OR starts_with(file_id, 'File:' || $path || '/')
    UNION ALL
    SELECT id, 'shell', $path, is_error IS NOT true FROM tool_calls
    WHERE $shell AND is_shell AND contains(input, $path)
) o
JOIN tool_calls c ON c.id = o.call_id JOIN sessions s ON s.id = c.session_id
LEFT JOIN prompts p ON p.id = c.prompt_id LEFT JOIN edges e ON e.dst = c.id AND e.type = 'drove'
WHERE c.occurred_at >= $start ORDER BY c.occurred_at, c.id, file LIMIT $limit
"""
_SNIPPET = 140


def status(graph: Graph, folders: list[str], start: datetime) -> TranscriptStatus:
    [totals] = graph.rows(_TOTALS, start=start)
    operations = graph.rows(f"{_OPERATIONS} ORDER BY op", start=start)
    notes = [
        f"The price of {model} at the {tier} tier is not known, so its standard price is used."
        for model, tier in sorted(totals["tiers"] or [])
        if surcharge(model, tier) is None
    ]
    if not totals["sessions"] and graph.rows("FROM sessions LIMIT 1"):
        notes.append(f"No session was active since {start:%Y-%m-%d}.")
    uncounted = graph.rows(_UNCOUNTED, start=start)[0]["n"]
    notes += filter(None, [uncounted and uncounted_note(uncounted), lacking_evidence(graph)])
    notes += filter(None, [left_out(graph)])
    tokens = {key: totals[key] for key in ("input", "output", "cacheWrite", "cacheRead")}
    return TranscriptStatus(
        sessions=totals["sessions"],
        prompts=totals["prompts"],
        tool_calls=totals["calls"],
        tool_errors=totals["errors"] if totals["calls"] else 0,
        file_ops={row["op"]: row["n"] for row in operations},
        tokens=tokens if uncounted else {key: count or 0 for key, count in tokens.items()},
        cost_usd=totals["cost"],
        unpriced_models=sorted(totals["unpriced"] or []),
        folders=folders,
        note=" ".join(notes) or None,
    )


def search(graph: Graph, text: str, start: datetime, limit: int, *, regex: bool) -> Rows:
    """Prompts first, newest first."""
    matches = "regexp_matches(text, $text, 'i')" if regex else "contains(lower(text), lower($text))"
    try:
        rows = graph.rows(_SEARCH.format(matches=matches), text=text, start=start, limit=limit + 1)
    except duckdb.InvalidInputException as error:
        raise UsageError(f"The regular expression is not valid: {error}") from None
    for row in rows:
        cut = max(row["text"].lower().find(text.lower()) - _SNIPPET // 3, 0)
        snippet = one_line(row["text"][cut : cut + 4 * _SNIPPET], _SNIPPET)
        row["text"] = f"…{snippet}" if cut else snippet
    return Rows.of(graph.column_names(), rows, limit, "No prompt, call or error holds that text.")


def scan(graph: Graph, path: str, start: datetime, limit: int, shell: bool) -> Rows:
    """Every operation on a file or under a folder, oldest first."""
    renamed = graph.rows("SELECT node_id FROM aliases WHERE alias = $id", id=File.id_of(path))
    ids = [File.id_of(path), *(row["node_id"] for row in renamed)]
    rows = graph.rows(_SCAN, path=path, ids=ids, start=start, limit=limit + 1, shell=shell)
    return Rows.of(graph.column_names(), rows, limit, f"No session touched {path or 'any file'}.")
