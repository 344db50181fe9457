"""Finds text in all that transcripts hold, and says in which session and turn."""

from datetime import datetime

import duckdb

from forge_assets.model.errors import UsageError
from forge_assets.model.results import Rows
from forge_assets.model.text import one_line
from forge_assets.store.reader import Graph

# The reply before a prompt belongs to the turn before it, which has none if it was cut short.
# A call's text is stored twice, so it gives one hit for its input and one for its result.
_HITS = """
WITH numbered AS (
    SELECT id, session_id, row_number() OVER talk AS turn, lag(id) OVER talk AS previous
    FROM prompts WINDOW talk AS (PARTITION BY session_id ORDER BY occurred_at, id)
),
of_calls AS (
    SELECT 'call' AS kind, id, tool || ' ' || input AS text FROM tool_calls
    UNION ALL SELECT 'call', call_id, command FROM commands
    UNION ALL SELECT 'refusal', call_id, reason FROM refusals
    UNION ALL SELECT 'error', id, error FROM tool_calls WHERE is_error
    UNION ALL SELECT if(outcome = 'failed', 'error', 'output'), call_id, output FROM commands
),
of_turns AS (
    SELECT 'prompt' AS kind, id, occurred_at, text FROM prompts
    UNION ALL SELECT 'reply', prompt_id, occurred_at, reply FROM turns
    UNION ALL SELECT if(kind = 'plan', kind, 'reply'),
        if(kind = 'reply', coalesce(previous, id), id), occurred_at, text
    FROM prompt_contexts c JOIN numbered n ON id = prompt_id
        ANTI JOIN turns t ON t.session_id = n.session_id AND t.reply = c.text
),
hits AS (
    SELECT kind, id, session_id, id AS prompt_id, occurred_at, text
    FROM (FROM of_turns WHERE {matches}) JOIN numbered USING (id)
    UNION ALL SELECT kind, id, session_id, prompt_id, occurred_at, text
    FROM (FROM of_calls WHERE {matches}) JOIN tool_calls USING (id)
    QUALIFY row_number() OVER (
        PARTITION BY id, kind = 'call' ORDER BY kind <> 'refusal', kind, length(text), text
    ) = 1
)
SELECT kind, h.occurred_at AS "at", s.name AS session, turn, text, h.id, s.id AS sessionId,
    n.id AS promptId, s.person
FROM hits h JOIN sessions own ON own.id = h.session_id
    LEFT JOIN numbered n ON n.id = prompt_id AND n.session_id IN (own.id, own.root_session_id)
    JOIN sessions s ON s.id = coalesce(n.session_id, own.id)
"""
_RANKED = """
SELECT *, {found} AS found FROM ({hits}) WHERE "at" >= $start
ORDER BY kind <> 'prompt', kind = 'output', "at" DESC, id, kind, text LIMIT $limit
"""
_SNIPPET = 140


def hits_where(matches: str) -> str:
    """SQL for each stored `text` that meets a condition."""
    return _HITS.format(matches=matches)


def search(graph: Graph, text: str, start: datetime, limit: int, *, regex: bool) -> Rows:
    """Prompts first, and last the output of commands that did not fail. Else newest first."""
    matches = "regexp_matches(text, $text, 'i')" if regex else "contains(lower(text), lower($text))"
    found = "regexp_extract(text, $text, 0, 'i')" if regex else "$text"
    sql = _RANKED.format(found=found, hits=hits_where(matches))
    try:
        rows = graph.rows(sql, text=text, start=start, limit=limit + 1)
    except duckdb.InvalidInputException as error:
        raise UsageError(f"The regular expression is not valid: {error}") from None
    for row in rows:
        cut = max(row["text"].lower().find(row.pop("found").lower()) - _SNIPPET // 3, 0)
        snippet = one_line(row["text"][cut : cut + 4 * _SNIPPET], _SNIPPET)
        row["text"] = f"…{snippet}" if cut else snippet
    why_empty = "No prompt, reply, call or stored excerpt of output holds that text."
    return Rows.of(graph.column_names()[:-1], rows, limit, why_empty)
