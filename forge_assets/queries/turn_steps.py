"""What each turn of a session did, in the order that it happened."""

from collections import defaultdict

from forge_assets.model.results import TurnStep, Values
from forge_assets.model.text import one_line
from forge_assets.store.reader import Graph

CALLS = """
WITH own AS (FROM prompts WHERE session_id = $id),
family AS (SELECT id AS session_id FROM sessions WHERE $id IN (id, root_session_id)),
calls AS (
    SELECT c.*, own.id AS turn
    FROM tool_calls c JOIN family USING (session_id) LEFT JOIN own ON own.id = c.prompt_id
),
changed AS (
    SELECT call_id, position, file_id, len(added) AS added, len(removed) AS removed FROM edits
    WHERE len(added) + len(removed) > 0
    UNION ALL SELECT call_id, position, file_id, NULL, NULL FROM file_ops WHERE is_change
)"""
"""A session's calls with its subagents'. The turn is null if none of its prompts drove one."""
# A command's edits come before its outcome, as when it writes a file and then tests it.
_STEPS = f"""{CALLS},
causes AS (
    SELECT call_id, first(line ORDER BY nullif(instr(output, line), 0), line) AS line
    FROM symptoms s SEMI JOIN calls ON id = s.call_id LEFT JOIN commands USING (call_id)
    WHERE s.kind <> 'warning' GROUP BY ALL
),
steps AS (
    SELECT call_id AS id, min(position) AS position, 'edit' AS kind, file_id[6:] AS text,
        'passed' AS outcome, sum(added)::INT AS linesAdded, sum(removed)::INT AS linesRemoved
    FROM changed SEMI JOIN calls ON id = call_id GROUP BY call_id, file_id
    UNION ALL BY NAME
    SELECT id, position, if(is_shell, coalesce(kind, 'other'), 'call') AS kind,
        if(is_shell, coalesce(command, input), title) AS text,
        CASE WHEN r.call_id NOT NULL THEN 'refused'
            WHEN is_error AND c.outcome = 'unknown' AND has_run IS NOT true THEN 'not run'
            ELSE coalesce(run.outcome, c.outcome) END AS outcome,
        if(r.call_id NOT NULL, reason, coalesce(
            line, nullif(split_part(rtrim(output, ' ' || chr(10)), chr(10), -1), ''), error
        )) AS detail
    FROM calls c LEFT JOIN commands run ON run.call_id = id LEFT JOIN refusals r ON r.call_id = id
        LEFT JOIN causes ON causes.call_id = id
    WHERE is_shell OR r.call_id NOT NULL OR (is_error AND c.outcome <> 'passed')
)
SELECT turn, id AS callId, occurred_at AS "at", kind, text, steps.outcome,
    if(steps.outcome IN ('passed', 'unknown'), NULL, detail) AS detail, linesAdded, linesRemoved,
    1 AS times
FROM steps JOIN calls USING (id) ORDER BY occurred_at, id, kind <> 'edit', position, text
"""
_FEW_COMMANDS, _DETAIL_LIMIT = 3, 600


def steps_by_turn(graph: Graph, session_id: str) -> dict[str | None, list[TurnStep]]:
    """Edits, checks, and calls that failed, were refused or did not run."""
    turns = defaultdict[str | None, list[Values]](list)
    for row in graph.rows(_STEPS, id=session_id):
        row["detail"] = one_line(row["detail"] or "", _DETAIL_LIMIT) or None
        turns[row.pop("turn")].append(row)
    return {turn: _merged(_worth_showing(rows)) for turn, rows in turns.items()}


def _worth_showing(rows: list[Values]) -> list[TurnStep]:
    """Other commands mostly look round, so they are left out unless they are few."""

    def is_routine(row: Values) -> bool:
        return row["kind"] == "other" and row["outcome"] in ("passed", "unknown")

    are_few = sum(map(is_routine, rows)) <= _FEW_COMMANDS
    kept = (row for row in rows if not is_routine(row) or (are_few and row["text"]))
    return [TurnStep(**row) for row in kept]  # type: ignore[typeddict-item]


def _merged(steps: list[TurnStep]) -> list[TurnStep]:
    """A step counts its repeats, and a run of edits names each file once."""
    merged, recent = list[TurnStep](), dict[tuple[str | None, ...], TurnStep]()
    for step in steps:
        key = step["kind"], step["text"], step["outcome"], step["detail"]
        if same := recent.get(key):
            same["times"] += 1
            if step["linesAdded"] is not None:
                same["linesAdded"] = (same["linesAdded"] or 0) + step["linesAdded"]
                same["linesRemoved"] = (same["linesRemoved"] or 0) + (step["linesRemoved"] or 0)
            continue
        if not (merged and step["kind"] == merged[-1]["kind"] == "edit"):
            recent.clear()
        merged.append(recent.setdefault(key, step))
    return merged
