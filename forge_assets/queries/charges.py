"""Everything that was spent, each cost once: on agents' responses, and on Plan Forge runs."""

from datetime import UTC, datetime

import msgspec

from forge_assets.agents.tables import Session
from forge_assets.delivery.tables import Run
from forge_assets.model.text import plural
from forge_assets.model.times import YEARS, Window
from forge_assets.store.reader import Graph

# The project's sessions, each with the one that a person started. A fork has prompts of its own.
OURS = """(
    WITH RECURSIVE family AS (
        SELECT id, id AS root FROM sessions
        UNION SELECT child.id, root FROM family JOIN sessions child ON parent_session_id = family.id
        WHERE child.id NOT IN (SELECT session_id FROM prompts)
    )
    SELECT s.id, first(root ORDER BY members DESC, root) AS root
    FROM sessions s JOIN (SELECT *, count(*) OVER (PARTITION BY root) AS members FROM family) f
        USING (id)
    WHERE s.in_project GROUP BY ALL
)"""

# Work whose tokens were not logged. Cursor logs none, and Copilot its input only when it exits.
UNCOUNTED = """(
    SELECT session_id, occurred_at, model, branch FROM responses WHERE input_tokens IS NULL
    UNION ALL SELECT session_id, p.occurred_at, NULL, NULL
    FROM prompts p JOIN sessions s ON s.id = session_id WHERE agent = 'cursor'
)"""

# No log ties a worker's transcript to its run. It began while a slice ran, and was told of it.
_WORKERS = r"""
SELECT s.id, e.run_id, e.slice_id, e.worker_cost_usd NOT NULL AS is_in_run
FROM executions e JOIN slices piece ON piece.id = e.slice_id
JOIN sessions s ON s.occurred_at BETWEEN
    e.occurred_at - to_milliseconds(coalesce(e.duration_ms, 0) + 5000) AND e.occurred_at
JOIN (
    SELECT session_id, lower(arg_min(text, occurred_at)) AS text, count(*) AS n
    FROM prompts GROUP BY ALL
) asked ON asked.session_id = s.id
WHERE regexp_matches(asked.text, '\bslice\W{1,3}' || regexp_escape(lower(piece.number)) || '\b')
    OR (asked.n = 1 AND s.ended_at <= e.occurred_at
        AND contains(e.worker, split_part(s.agent, '-', 1)))
"""

# A commit is a charge of nothing, so that it falls in the same group as the work before it.
_OF_SESSIONS = f"""
WITH ours AS (FROM {OURS} WHERE root NOT IN (SELECT id FROM ({_WORKERS}) WHERE is_in_run)),
entries AS (
    SELECT session_id, min(occurred_at) AS occurred_at, model, branch, sum(cost_usd) AS cost_usd,
        count(*) - count(cost_usd) AS unpriced_responses,
        coalesce(sum(list_sum([input_tokens, output_tokens, cache_write_tokens, cache_read_tokens]))
            FILTER (cost_usd IS NULL), 0) AS unpriced_tokens,
        NULL AS commit_id, false AS is_uncounted
    FROM responses WHERE occurred_at BETWEEN $start AND $end
    GROUP BY session_id, date_trunc('minute', occurred_at), model, branch
    UNION ALL
    SELECT *, NULL, 0, 0, NULL, true FROM {UNCOUNTED} WHERE occurred_at BETWEEN $start AND $end
    UNION ALL
    SELECT e.src, e.occurred_at, model, branch, NULL, 0, 0, e.dst, false
    FROM (
        FROM edges WHERE type = 'produced' AND rule <> 'open-session'
            AND occurred_at BETWEEN $start AND $end
    ) e ASOF LEFT JOIN responses r ON r.session_id = e.src AND r.occurred_at <= e.occurred_at
)
SELECT e.occurred_at AS "at", s.id AS spender, s.agent, s.person AS account, model,
    nullif(e.branch, 'HEAD') AS branch, cost_usd, unpriced_responses, unpriced_tokens, commit_id,
    is_uncounted
FROM entries e JOIN ours ON ours.id = e.session_id JOIN sessions s ON s.id = ours.root
ORDER BY ALL
"""

# A run's total can hold more than its slices show, as when it was pruned.
_OF_RUNS = f"""
WITH samples AS (
    SELECT c.* REPLACE (coalesce(c.occurred_at, r.occurred_at) AS occurred_at)
    FROM cost_samples c JOIN runs r ON r.id = run_id
),
entries AS (
    SELECT run_id, occurred_at, model, cost_usd, NULL AS commit_id,
        (cost_usd IS NULL AND NOT EXISTS (
            FROM ({_WORKERS}) w WHERE w.run_id = c.run_id AND w.slice_id = c.slice_id
        ))::INT AS unpriced_slices
    FROM samples c
    UNION ALL
    SELECT r.id, coalesce(r.ended_at, r.occurred_at), NULL,
        r.cost_usd - coalesce(sum(c.cost_usd), 0) AS rest, NULL, 0
    FROM runs r LEFT JOIN samples c ON c.run_id = r.id
    GROUP BY r.id, r.ended_at, r.occurred_at, r.cost_usd HAVING rest > 0.0001
    UNION ALL
    SELECT run_id, c.occurred_at, model, NULL, dst, 0
    FROM edges e JOIN samples c ON c.slice_id = src WHERE e.type = 'produced'
    QUALIFY row_number() OVER (
        PARTITION BY dst ORDER BY abs(epoch(c.occurred_at - e.occurred_at)), c.id
    ) = 1
)
SELECT e.occurred_at AS "at", run_id AS spender, 'plan-forge' AS agent, operator AS account, model,
    e.cost_usd, e.unpriced_slices, commit_id
FROM entries e JOIN runs r ON r.id = run_id WHERE e.occurred_at BETWEEN $start AND $end ORDER BY ALL
"""
ALL_TIME = Window(datetime(YEARS.start, 1, 1, tzinfo=UTC), datetime(YEARS.stop, 1, 1, tzinfo=UTC))


class Charge(msgspec.Struct, gc=False):
    at: datetime
    spender: str
    """The id of a session, with its subagents, or of a run."""
    agent: str
    account: str | None
    model: str | None
    cost_usd: float | None
    commit_id: str | None
    branch: str | None = None
    unpriced_responses: int = 0
    unpriced_tokens: int = 0
    unpriced_slices: int = 0
    is_uncounted: bool = False

    @property
    def is_run(self) -> bool:
        return self.agent == "plan-forge"

    @property
    def is_unpriced(self) -> bool:
        return bool(self.unpriced_responses or self.unpriced_slices)


def charges_in(graph: Graph, window: Window) -> list[Charge]:
    span = {"start": window.start, "end": window.end}
    if graph.is_loaded:  # a server asks for many windows, so it works them all out once
        ever = graph.rows_of_all_time(_OF_SESSIONS, start=ALL_TIME.start, end=ALL_TIME.end)
        rows = [row for row in ever if window.start <= row["at"] <= window.end]
    else:
        rows = graph.rows(_OF_SESSIONS, **span) if graph.has(Session) else []
    rows += graph.rows(_OF_RUNS, **span) if graph.has(Run) else []
    return [Charge(**row) for row in rows]


def total_usd(charges: list[Charge]) -> float | None:
    """None if something was used, and none of it has a price."""
    costs = [charge.cost_usd for charge in charges if charge.cost_usd is not None]
    is_unknown = not costs and any(c.is_unpriced or c.is_uncounted for c in charges)
    return None if is_unknown else round(sum(costs), 6)


def uncounted_sessions(charges: list[Charge]) -> int:
    return len({charge.spender for charge in charges if charge.is_uncounted})


def uncounted_note(sessions: int) -> str:
    logs = plural(sessions, "session's log lacks", "sessions' logs lack")
    return f"{logs} token counts, so the true cost is higher."


def spenders(graph: Graph) -> dict[str, tuple[str, str]]:
    """The name and title of each session and run."""
    sql = "SELECT id, name, title FROM sessions UNION ALL SELECT id, name, title FROM runs"
    return {row["id"]: (row["name"], row["title"]) for row in graph.rows(sql)}


def first_charged_at(graph: Graph) -> datetime | None:
    """When the records begin. What was spent before then is unknown."""
    [row] = graph.rows(
        "SELECT min(occurred_at) AS first FROM ("
        "SELECT occurred_at FROM sessions WHERE in_project UNION ALL SELECT occurred_at FROM runs)"
    )
    first: datetime | None = row["first"]
    return first
