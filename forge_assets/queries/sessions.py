"""The list of sessions, and one session's turns."""

from datetime import datetime

from forge_assets.agents.tables import Session
from forge_assets.model.results import Rows, Turns, Values
from forge_assets.model.times import Window
from forge_assets.queries.charges import OURS, UNCOUNTED, uncounted_note
from forge_assets.queries.evidence import lacking_evidence, left_out
from forge_assets.queries.people import People
from forge_assets.store.reader import Graph

# A session's branch is the one that it did the most on.
_SESSIONS = """
WITH chosen AS (FROM sessions WHERE {chosen}),
spent AS (
    SELECT session_id, sum(cost) AS cost,
        first(branch ORDER BY n DESC, branch) FILTER (branch NOT NULL) AS busiest
    FROM (
        SELECT session_id, branch, count(*) AS n, sum(cost_usd) AS cost FROM responses GROUP BY ALL
    ) GROUP BY ALL
),
asked AS (SELECT session_id, count(*) AS n FROM prompts GROUP BY ALL),
made AS (SELECT src AS session_id, count(*) AS n FROM edges WHERE type = 'produced' GROUP BY ALL),
opened AS (SELECT session_id, list(number ORDER BY number) AS numbers FROM pull_requests GROUP BY 1)
SELECT s.id, s.name AS session, s.occurred_at AS startedAt, s.ended_at AS endedAt, s.title, person,
    agent, coalesce(busiest, s.branch) AS branch, coalesce(asked.n, 0) AS prompts,
    round(cost, 4) AS costUsd, coalesce(made.n, 0) AS commits,
    coalesce(numbers, []) AS pullRequests, parent_session_id AS parentSessionId,
    s.id IN (SELECT session_id FROM {uncounted}) AS isUncounted
FROM chosen s LEFT JOIN spent ON spent.session_id = s.id LEFT JOIN asked ON asked.session_id = s.id
    LEFT JOIN made ON made.session_id = s.id LEFT JOIN opened ON opened.session_id = s.id
ORDER BY s.occurred_at DESC, s.id LIMIT $limit
"""
# A prompt's work includes that of the subagents that it led to, in whatever session. Work that
# none of the session's own prompts drove is a turn with no prompt.
_TURNS = """
WITH own AS (FROM prompts WHERE session_id = $id),
calls AS (
    SELECT c.*, own.id AS turn FROM tool_calls c LEFT JOIN own ON own.id = c.prompt_id
    WHERE c.session_id = $id OR own.id NOT NULL
),
spent AS (
    SELECT own.id AS turn, sum(cost_usd) AS cost, min(r.occurred_at) AS began
    FROM responses r LEFT JOIN own ON own.id = r.prompt_id
    WHERE r.session_id = $id OR own.id NOT NULL GROUP BY ALL
),
called AS (SELECT turn, count(*) AS n, min(occurred_at) AS began FROM calls GROUP BY ALL),
changed AS (
    SELECT turn, list({'path': file_id[6:], 'linesAdded': added, 'linesRemoved': removed}
        ORDER BY began, file_id) AS files
    FROM (
        SELECT turn, file_id, min(c.occurred_at) AS began, sum(added)::INT AS added,
            sum(removed)::INT AS removed
        FROM (
            SELECT call_id, file_id, len(added) AS added, len(removed) AS removed FROM edits
            UNION ALL SELECT call_id, file_id, NULL, NULL FROM file_ops
            WHERE succeeded AND op <> 'read'
        ) JOIN calls c ON c.id = call_id GROUP BY ALL
    ) GROUP BY ALL
),
ran AS (
    SELECT turn, list({
        'callId': c.id, 'command': coalesce(command, input), 'kind': kind,
        'outcome': coalesce(commands.outcome, c.outcome)
    } ORDER BY c.occurred_at, c.id, position) AS runs
    FROM calls c LEFT JOIN commands ON call_id = c.id WHERE is_shell GROUP BY ALL
),
refused AS (
    SELECT turn, list({'call': title, 'reason': reason} ORDER BY c.occurred_at, c.id) AS calls
    FROM calls c JOIN refusals ON call_id = c.id GROUP BY ALL
),
made AS (
    SELECT src AS turn, list({
        'id': c.id, 'name': c.name, 'title': c.title, 'madeHere': rule <> 'edited-files'
    } ORDER BY c.occurred_at, c.id) AS shas
    FROM edges JOIN commits c ON c.id = dst WHERE edges.type = 'produced' GROUP BY ALL
),
answered AS (
    SELECT prompt_id AS turn, max(text) FILTER (kind = 'reply') AS reply,
        max(text) FILTER (kind = 'plan') AS plan
    FROM prompt_contexts GROUP BY ALL
),
turns AS (SELECT id AS turn FROM own UNION SELECT turn FROM called UNION SELECT turn FROM spent)
SELECT t.turn AS promptId, coalesce(own.occurred_at, least(called.began, spent.began)) AS "at",
    own.text, reply AS context, plan, coalesce(called.n, 0) AS calls,
    coalesce(files, []) AS changed, coalesce(runs, []) AS commands,
    coalesce(refused.calls, []) AS refusals, coalesce(shas, []) AS commits,
    round(cost, 4) AS costUsd
FROM turns t LEFT JOIN own ON own.id = t.turn
""" + "".join(
    f"LEFT JOIN {part} ON {part}.turn IS NOT DISTINCT FROM t.turn\n"
    for part in ("spent", "called", "changed", "ran", "refused", "made", "answered")
)

_ACTIVE_SESSIONS = f"""
SELECT s.id, s.name, s.title, s.person, round(sum(cost_usd), 4) AS cost_usd
FROM (
    SELECT session_id, occurred_at, cost_usd FROM responses
    UNION ALL SELECT session_id, occurred_at, NULL FROM prompts
    UNION ALL SELECT session_id, occurred_at, NULL FROM tool_calls
) done JOIN {OURS} ours ON ours.id = session_id JOIN sessions s ON s.id = root
WHERE done.occurred_at BETWEEN $start AND $end GROUP BY ALL ORDER BY cost_usd DESC, s.id
"""


def active_sessions(graph: Graph, window: Window) -> list[Values]:
    """The project's sessions in a window, each with its subagents' cost, costliest first."""
    return graph.rows(_ACTIVE_SESSIONS, start=window.start, end=window.end)


def list_sessions(graph: Graph, start: datetime, limit: int) -> Rows:
    """Those that were active since a time, newest first."""
    query = _SESSIONS.format(uncounted=UNCOUNTED, chosen="coalesce(ended_at >= $start, true)")
    rows, columns = graph.rows(query, start=start, limit=limit + 1), graph.column_names()
    rows = _with_git_names(graph, rows)
    why_empty = "No session was active in that window."
    if not graph.has(Session):
        why_empty = (
            "No session has been read. Run `forge-assets transcripts add`, and heed its hints."
        )
    result = Rows.of(columns, rows, limit, why_empty)
    notes = [result.note or _notes(result.rows, lacking_evidence(graph)), left_out(graph)]
    result.note = " ".join(filter(None, notes)) or None
    return result


def session_turns(graph: Graph, session_id: str) -> Turns:
    """Oldest first."""
    [session] = _with_git_names(
        graph,
        graph.rows(
            _SESSIONS.format(uncounted=UNCOUNTED, chosen="id = $id"), id=session_id, limit=1
        ),
    )
    rows = graph.rows(f'{_TURNS} ORDER BY "at", promptId', id=session_id)
    columns, note = graph.column_names(), _notes([session], lacking_evidence(graph, session_id))
    note = note if rows else "Nothing was asked or done in this session."
    return Turns(columns=columns, rows=rows, session=session, note=note)


def _with_git_names(graph: Graph, sessions: list[Values]) -> list[Values]:
    people = People(graph)
    return [session | {"person": people.name(session["person"])} for session in sessions]


def _notes(sessions: list[Values], lacking: str | None) -> str | None:
    uncounted = sum(session["isUncounted"] for session in sessions)
    return " ".join(filter(None, [uncounted_note(uncounted) if uncounted else "", lacking])) or None
