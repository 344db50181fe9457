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

_NONE_READ = "No session has been read. Run `forge-assets transcripts add`, and heed its hints."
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
_TURNS = f"""{CALLS},
linked AS (
    SELECT own.id AS turn, commit_id, min(l.occurred_at) AS linked_at,
        min(coalesce(e.rule, l.rule)) <> 'edited-files' AS made_here
    FROM commit_links l JOIN family USING (session_id)
        LEFT JOIN own ON list_contains(prompt_ids, own.id)
        LEFT JOIN edges e ON e.type = 'produced' AND src = own.id AND dst = commit_id
    GROUP BY ALL
),
parts AS (
    SELECT id AS turn, occurred_at AS asked_at, text,
        row_number() OVER (ORDER BY occurred_at, id) AS number FROM own
    UNION ALL BY NAME SELECT turn, occurred_at AS worked_at, id AS call_id FROM calls
    UNION ALL BY NAME SELECT own.id AS turn, r.occurred_at AS worked_at, cost_usd
    FROM responses r JOIN family USING (session_id) LEFT JOIN own ON own.id = r.prompt_id
    UNION ALL BY NAME SELECT turn, min(occurred_at) AS occurred_at, file_id AS id, struct_pack(
        path := file_id[6:], linesAdded := sum(added)::INT, linesRemoved := sum(removed)::INT
    ) AS file FROM changed JOIN calls ON id = call_id GROUP BY turn, file_id
    UNION ALL BY NAME SELECT turn, c.occurred_at, id, position, struct_pack(
        callId := id, command := coalesce(command, input), kind,
        outcome := coalesce(commands.outcome, c.outcome)
    ) AS run FROM calls c LEFT JOIN commands ON call_id = id WHERE is_shell
    UNION ALL BY NAME SELECT turn, c.occurred_at, id, struct_pack(call := title, reason) AS refusal
    FROM calls c JOIN refusals ON call_id = id
    UNION ALL BY NAME SELECT turn, occurred_at, id, linked_at,
        struct_pack(id, name, title, madeHere := made_here) AS made
    FROM linked JOIN commits ON id = commit_id
)
SELECT turn AS promptId, coalesce(min(asked_at), min(worked_at), min(linked_at)) AS "at",
    any_value(parts.text) AS text,
    (SELECT text FROM prompt_contexts WHERE prompt_id = parts.turn AND kind = 'reply') AS context,
    (SELECT text FROM prompt_contexts WHERE prompt_id = parts.turn AND kind = 'plan') AS plan,
    count(call_id) AS calls,
    coalesce(list(file ORDER BY occurred_at, id) FILTER (file NOT NULL), []) AS changed,
    coalesce(list(run ORDER BY occurred_at, id, position) FILTER (run NOT NULL), []) AS commands,
    coalesce(list(refusal ORDER BY occurred_at, id) FILTER (refusal NOT NULL), []) AS refusals,
    coalesce(list(made ORDER BY occurred_at, id) FILTER (made NOT NULL), []) AS commits,
    round(sum(cost_usd), 4) AS costUsd, [] AS steps,
    (SELECT reply FROM turns WHERE prompt_id = parts.turn) AS reply, any_value(number) AS turn
FROM parts GROUP BY parts.turn ORDER BY "at", promptId
"""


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
    shown = rows[:limit]
    why_empty = "No session was active in that window." if graph.has(Session) else _NONE_READ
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
    rows = graph.rows_as(Turn, _TURNS, id=session_id)
    steps = steps_by_turn(graph, session_id)
    for row in rows:
        row["steps"] = steps.get(row["promptId"], [])
    note = notes(uncounted_note(session["isUncounted"]), lacking_evidence(graph, session_id))
    note = note if rows else "Nothing was asked or done in this session."
    return Turns(columns=[*Turn.__annotations__], rows=rows, session=session, note=note)
