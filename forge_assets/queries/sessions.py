"""The list of sessions, and one session's turns."""

from collections import Counter
from datetime import datetime
from operator import attrgetter

from forge_assets.agents.tables import Session
from forge_assets.model.results import SessionRow, Sessions, Turn, Turns
from forge_assets.model.text import plural
from forge_assets.model.times import Window
from forge_assets.queries.charges import ALL_TIME, Tally, session_work, uncounted_note
from forge_assets.queries.evidence import lacking_evidence, left_out, notes
from forge_assets.queries.turn_steps import CALLS, steps_by_turn
from forge_assets.store.reader import Graph

_SESSIONS = """
WITH families AS (
    SELECT root_session_id AS id, list(id ORDER BY id) FILTER (id <> root_session_id) AS subagents
    FROM sessions GROUP BY 1
),
opened AS (
    SELECT unnest([s.id, root_session_id]) AS id, number
    FROM pull_requests JOIN sessions s ON s.id = session_id
)
SELECT id, name AS session, occurred_at AS startedAt, ended_at AS endedAt, title, person, agent,
    branch, 0 AS prompts, NULL AS costUsd, 0 AS commits, coalesce(numbers, []) AS pullRequests,
    parent_session_id AS parentSessionId, false AS isUncounted, is_titled AS isTitled,
    in_project AS inProject, coalesce(subagents, []) AS subagents
FROM sessions LEFT JOIN families USING (id) LEFT JOIN (
    SELECT id, list(DISTINCT number ORDER BY number) AS numbers FROM opened GROUP BY id
) USING (id)
WHERE id IN (SELECT unnest($ids)) ORDER BY occurred_at DESC, id
"""
# Work that none of the session's own prompts drove is a turn with no prompt.
_TURNS = (
    CALLS
    + """,
spent AS (
    SELECT own.id AS turn, sum(cost_usd) AS cost, min(r.occurred_at) AS began
    FROM responses r JOIN family USING (session_id) LEFT JOIN own ON own.id = r.prompt_id
    GROUP BY ALL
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
            WHERE len(added) + len(removed) > 0
            UNION ALL SELECT call_id, file_id, NULL, NULL FROM file_ops WHERE is_change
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
    SELECT turn, min(linked_at) AS began, list({
        'id': c.id, 'name': c.name, 'title': c.title, 'madeHere': rule <> 'edited-files'
    } ORDER BY c.occurred_at, c.id) AS shas
    FROM (
        SELECT own.id AS turn, commit_id, min(l.occurred_at) AS linked_at,
            min(coalesce(e.rule, l.rule)) AS rule
        FROM commit_links l JOIN family USING (session_id)
            LEFT JOIN own ON list_contains(prompt_ids, own.id)
            LEFT JOIN edges e ON e.type = 'produced' AND src = own.id AND dst = commit_id
        GROUP BY ALL
    ) JOIN commits c ON c.id = commit_id GROUP BY ALL
),
answered AS (
    SELECT prompt_id AS turn, max(text) FILTER (kind = 'reply') AS reply,
        max(text) FILTER (kind = 'plan') AS plan
    FROM prompt_contexts GROUP BY ALL
),
ended AS (SELECT prompt_id AS turn, reply FROM turns),
every AS (
    SELECT id AS turn FROM own
    UNION SELECT turn FROM called UNION SELECT turn FROM spent UNION SELECT turn FROM made
)
SELECT t.turn AS promptId,
    coalesce(own.occurred_at, least(called.began, spent.began), made.began) AS "at",
    own.text, answered.reply AS context, plan, coalesce(called.n, 0) AS calls,
    coalesce(files, []) AS changed, coalesce(runs, []) AS commands,
    coalesce(refused.calls, []) AS refusals, coalesce(shas, []) AS commits,
    round(cost, 4) AS costUsd, [] AS steps, ended.reply,
    if(own.id NOT NULL, row_number() OVER (ORDER BY own.occurred_at, own.id), NULL) AS turn
FROM every t LEFT JOIN own ON own.id = t.turn
"""
    + "".join(
        f"LEFT JOIN {part} ON {part}.turn IS NOT DISTINCT FROM t.turn\n"
        for part in ("spent", "called", "changed", "ran", "refused", "made", "answered", "ended")
    )
)


def session_rows(graph: Graph, work: Tally, *idle: str) -> list[SessionRow]:
    """The sessions that did some work, and any `idle` ones, newest first."""
    by_session = work.by(attrgetter("session_id"))
    rows = graph.rows_as(SessionRow, _SESSIONS, ids=[*work.sessions, *idle])
    for row in rows:
        done, responses = by_session.get(row["id"], Tally([])), Counter[str]()
        for charge in done.charges:
            if charge.branch and charge.responses:
                responses[charge.branch] += charge.responses
        row["branch"] = max(sorted(responses), key=responses.__getitem__, default=row["branch"])
        row["prompts"], row["commits"] = done.prompts, len(done.commits)
        row["costUsd"], row["isUncounted"] = done.response_usd, bool(done.uncounted_sessions)
    return rows


def list_sessions(graph: Graph, start: datetime, limit: int) -> Sessions:
    """What each session did since a time, newest first."""
    rows = session_rows(graph, session_work(graph, Window(start, ALL_TIME.end)))
    shown, why_empty = rows[:limit], "No session was active in that window."
    if not graph.has(Session):
        why_empty = (
            "No session has been read. Run `forge-assets transcripts add`, and heed its hints."
        )
    is_cut = any(row["startedAt"] < start for row in shown)
    note = notes(
        "The figures leave out what a session did before this window." if is_cut else None,
        outside_note(sum(not row["inProject"] for row in shown)),
        uncounted_note(sum(row["isUncounted"] for row in shown)),
        lacking_evidence(graph) if rows else why_empty,
        left_out(graph),
    )
    columns = [*SessionRow.__annotations__]
    return Sessions(columns=columns, rows=shown, truncated=len(rows) > limit, note=note)


def outside_note(sessions: int) -> str | None:
    which = plural(sessions, "session")
    return f"Spend and the digest leave out {which} from outside the project." if sessions else None


def session_turns(graph: Graph, session_id: str) -> Turns:
    """Oldest first."""
    [session] = session_rows(graph, session_work(graph, ALL_TIME, only=session_id), session_id)
    rows = graph.rows_as(Turn, f'{_TURNS} ORDER BY "at", promptId', id=session_id)
    steps = steps_by_turn(graph, session_id)
    for row in rows:
        row["steps"] = steps.get(row["promptId"], [])
    note = notes(uncounted_note(session["isUncounted"]), lacking_evidence(graph, session_id))
    note = note if rows else "Nothing was asked or done in this session."
    return Turns(columns=[*Turn.__annotations__], rows=rows, session=session, note=note)
