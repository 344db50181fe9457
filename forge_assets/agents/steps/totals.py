"""Completes each session with what only its subagents, git and the runs can tell.

These steps run again after every new turn, so they leave the large tables in the database.
"""

from datetime import datetime
from typing import NamedTuple

from forge_assets.agents.steps.sessions import SessionFacts
from forge_assets.agents.tables import Account, CommitLink, Prompt, Response, Session, Worker
from forge_assets.code.tables import Landing
from forge_assets.delivery.tables import Execution, Slice
from forge_assets.engine.step import Rows, Sql, step
from forge_assets.model.edges import Edge
from forge_assets.store.database import select

# The order makes the sum the same to its last digit, however the rows are split among threads.
_SPENT = """
SELECT root_session_id AS session_id, round(sum(r.cost_usd ORDER BY r.cost_usd), 6) AS cost_usd,
    max(r.occurred_at) AS charged_at
FROM {responses} r JOIN {facts} s ON s.id = r.session_id GROUP BY ALL
"""
# That a session was only open at the time is too weak to count the commit as its own.
_LINKS = """
WITH known AS MATERIALIZED (FROM {edges} WHERE type IN ('produced', 'contains')),
asked AS (
    SELECT turn.src AS root_session_id, made.dst, list(made.src ORDER BY made.src) AS prompt_ids
    FROM known made JOIN known turn ON turn.dst = made.src
    WHERE made.type = 'produced' AND turn.type = 'contains' GROUP BY ALL
)
SELECT s.id AS session_id, e.dst AS commit_id, e.occurred_at, e.rule,
    coalesce(prompt_ids, []) AS prompt_ids, r.model, r.branch, pull_request,
    l.occurred_at AS landed_at
FROM known e JOIN {facts} s ON s.id = e.src
    LEFT JOIN asked ON asked.root_session_id = s.root_session_id AND asked.dst = e.dst
    LEFT JOIN {landings} l ON l.commit_id = e.dst
    ASOF LEFT JOIN (
        SELECT session_id, occurred_at, min(model) AS model, min(branch) AS branch
        FROM {responses} GROUP BY ALL
    ) r ON r.session_id = s.id AND r.occurred_at <= e.occurred_at
WHERE e.type = 'produced' AND e.rule <> 'open-session' ORDER BY 1, 2
"""
# No log ties a worker's transcript to its run. It began while a slice ran, and was told of it.
_WORKERS = r"""
SELECT s.id AS session_id, e.run_id, e.slice_id, min(e.occurred_at) AS occurred_at,
    bool_or(e.worker_cost_usd NOT NULL) AS is_in_run
FROM {executions} e JOIN {slices} piece ON piece.id = e.slice_id
JOIN {facts} s ON s.occurred_at BETWEEN
    e.occurred_at - to_milliseconds(coalesce(e.duration_ms, 0) + 5000) AND e.occurred_at
JOIN (
    SELECT session_id, lower(arg_min(text, occurred_at)) AS text, count(*) AS n
    FROM {prompts} GROUP BY ALL
) asked ON asked.session_id = s.id
WHERE regexp_matches(asked.text, '\bslice\W{{1,3}}' || regexp_escape(lower(piece.number)) || '\b')
    OR (asked.n = 1 AND s.ended_at <= e.occurred_at
        AND contains(e.worker, split_part(s.agent, '-', 1)))
GROUP BY ALL ORDER BY ALL
"""


class _Spent(NamedTuple):
    session_id: str
    cost_usd: float | None
    charged_at: datetime


@step(publishes=(Session,))
def sessions(
    facts: list[SessionFacts],
    stored: Sql[SessionFacts],
    responses: Sql[Response],
    accounts: list[Account],
) -> Rows:
    person_of = {row.account: row.person for row in accounts}
    sums = select(_Spent, _SPENT.format(facts=stored, responses=responses)) if facts else []
    spent = {row.session_id: row for row in sums}
    for known in facts:
        session = Session(**{name: getattr(known, name) for name in Session.__struct_fields__})
        session.person = known.person and person_of[known.person]
        if known.id in spent:
            _, session.total_usd, session.charged_at = spent[known.id]
        yield session


@step(publishes=(CommitLink,))
def commit_links(
    facts: Sql[SessionFacts], edges: Sql[Edge], landings: Sql[Landing], responses: Sql[Response]
) -> Rows:
    sql = _LINKS.format(facts=facts, edges=edges, landings=landings, responses=responses)
    return select(CommitLink, sql)


@step(publishes=(Worker,))
def workers(
    facts: Sql[SessionFacts], prompts: Sql[Prompt], executions: Sql[Execution], slices: Sql[Slice]
) -> Rows:
    if not select(dict, f"SELECT 1 FROM {executions} LIMIT 1"):  # as in most projects
        return []
    sql = _WORKERS.format(facts=facts, prompts=prompts, executions=executions, slices=slices)
    return select(Worker, sql)
