"""Completes each session with what only its subagents, git and the runs can tell.

These steps run again after every new turn, so they leave the large tables in the database.
"""

from collections import defaultdict
from typing import Any

from forge_assets.agents.steps.session_commits import ContestedProduced, Produced
from forge_assets.agents.steps.sessions import SessionFacts
from forge_assets.agents.tables import Account, CommitLink, Prompt, Response, Session, Worker
from forge_assets.code.tables import Landing
from forge_assets.delivery.tables import Execution, Slice
from forge_assets.engine.step import Rows, Sql, step
from forge_assets.model.money import sum_usd
from forge_assets.model.times import latest
from forge_assets.store.database import select

_SPENT = """
SELECT session_id, sum(cost_usd) AS cost, round(avg(cost_usd), 6) AS mean, max(occurred_at) AS last
FROM {} GROUP BY ALL
"""
# That a session was only open at the time is too weak to count the commit as its own.
_PRODUCED = """
SELECT src, dst AS commit_id, e.occurred_at, rule, pull_request,
    l.occurred_at AS landed_at, p.session_id AS asked_in
FROM {edges} e LEFT JOIN {prompts} p ON p.id = src LEFT JOIN {landings} l ON commit_id = dst
WHERE rule <> 'open-session' ORDER BY src, dst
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


@step(publishes=(Session,))
def sessions(facts: list[SessionFacts], responses: Sql[Response], accounts: list[Account]) -> Rows:
    person_of = {row.account: row.person for row in accounts}
    root_of, spent = {known.id: known.root_session_id for known in facts}, defaultdict(list)
    for row in select(dict[str, Any], _SPENT.format(responses)):
        spent[root_of.get(row["session_id"])].append(row)
    for known in facts:
        session = Session(**{name: getattr(known, name) for name in Session.__struct_fields__})
        session.person = known.person and person_of[known.person]
        session.total_usd = sum_usd(row["cost"] for row in spent[known.id])
        session.charged_at = latest(*(row["last"] for row in spent[known.id]))
        own = (row["mean"] for row in spent[known.root_session_id] if row["session_id"] == known.id)
        session.request_usd = next(own, None)
        yield session


@step(publishes=(CommitLink,))
def commit_links(
    facts: list[SessionFacts],
    settled: Sql[Produced],
    contested: Sql[ContestedProduced],
    prompts: Sql[Prompt],
    landings: Sql[Landing],
) -> Rows:
    edges = f"(FROM {settled} UNION ALL FROM {contested})"
    sql = _PRODUCED.format(edges=edges, prompts=prompts, landings=landings)
    links, asked = select(dict[str, Any], sql) if facts else [], defaultdict(list)
    for link in links:  # only a prompt's has `asked_in`
        asked[link.pop("asked_in"), link["commit_id"]].append(link["src"])
    root_of = {known.id: known.root_session_id for known in facts}
    for link in links:
        if root := root_of.get(source := link.pop("src")):
            yield CommitLink(source, prompt_ids=asked[root, link["commit_id"]], **link)


@step(publishes=(Worker,))
def workers(
    facts: Sql[SessionFacts], prompts: Sql[Prompt], executions: Sql[Execution], slices: Sql[Slice]
) -> Rows:
    if not select(dict, f"SELECT 1 FROM {executions} LIMIT 1"):  # as in most projects
        return []
    sql = _WORKERS.format(facts=facts, prompts=prompts, executions=executions, slices=slices)
    return select(Worker, sql)
