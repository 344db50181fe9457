"""The charges that every view counts: what sessions did, and what Plan Forge runs cost.

`Tally` is the one definition of the figures that views share.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from forge_assets.agents.tables import Session
from forge_assets.delivery.tables import Run
from forge_assets.model.money import sum_usd
from forge_assets.model.text import plural
from forge_assets.model.times import YEARS, Window
from forge_assets.queries.pull_requests import PLACED_COMMITS, with_pull_requests
from forge_assets.store.database import naive
from forge_assets.store.reader import Graph

K = TypeVar("K")
ALL_TIME = Window(datetime(YEARS.start, 1, 1, tzinfo=UTC), datetime(YEARS.stop, 1, 1, tzinfo=UTC))
RUN_AGENT = "plan-forge"

_WORK = """(
    SELECT session_id, occurred_at, prompt_id, model, branch, cost_usd, 1 AS responses,
        input_tokens IS NULL AS lacks_counts,
        list_sum([input_tokens, output_tokens, cache_write_tokens, cache_read_tokens]) AS tokens
    FROM responses
    UNION ALL BY NAME SELECT session_id, occurred_at, 1 AS prompts FROM prompts
    UNION ALL BY NAME SELECT session_id, occurred_at FROM tool_calls
    UNION ALL BY NAME SELECT * EXCLUDE (rule, prompt_ids, landed_at) FROM {commits}
)"""
# Work is summed by the quarter of an hour, as a day begins on one in every time zone.
_OF_SESSIONS = """
SELECT min(w.occurred_at) AS "at", root.id AS session_id, root.agent, root.person, root.in_project,
    (SELECT min(run_id) FROM workers WHERE session_id = root.id AND is_in_run) AS run_id,
    model, nullif(w.branch, 'HEAD') AS branch, pull_request, commit_id, sum(cost_usd) AS cost_usd,
    count(prompts) AS prompts, count(responses) AS responses,
    count(responses) - count(cost_usd) AS unpriced_responses,
    coalesce(sum(tokens) FILTER (cost_usd IS NULL), 0) AS unpriced_tokens,
    commit_id IS NULL AND bool_or(coalesce(lacks_counts, NOT s.logs_tokens)) AS is_uncounted
FROM {work} w JOIN sessions s ON s.id = w.session_id
    JOIN sessions root ON root.id = if(s.id = $only, s.id, s.root_session_id)
WHERE w.occurred_at BETWEEN $start AND $end AND root.id = coalesce($only, root.id)
GROUP BY root.id, root.agent, root.person, root.in_project, model, w.branch, pull_request,
    commit_id, epoch_ms(w.occurred_at) // 900000, [w.occurred_at < cut FOR cut IN $cuts]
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
            FROM workers w WHERE w.run_id = c.run_id AND w.slice_id = c.slice_id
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
SELECT e.occurred_at AS "at", run_id, '{RUN_AGENT}' AS agent, person, model, e.cost_usd,
    e.unpriced_slices, commit_id
FROM entries e JOIN runs r ON r.id = run_id LEFT JOIN accounts ON account = operator
WHERE e.occurred_at BETWEEN $start AND $end ORDER BY ALL
"""


class Charge(Struct, gc=False):
    """Some work. A prompt, a call or a commit is a charge of nothing, so that it is counted too."""

    at: datetime
    agent: str
    person: str | None
    model: str | None
    commit_id: str | None
    session_id: str | None = None
    """The session that a person started, also for what its subagents did."""
    run_id: str | None = None
    """The run that logged this cost."""
    in_project: bool = True
    branch: str | None = None
    pull_request: int | None = None
    cost_usd: float | None = None
    prompts: int = 0
    responses: int = 0
    unpriced_responses: int = 0
    unpriced_tokens: int = 0
    unpriced_slices: int = 0
    is_uncounted: bool = False
    """Its log lacks token counts."""

    @property
    def is_unpriced(self) -> bool:
        return bool(self.unpriced_responses or self.unpriced_slices)


class Tally(NamedTuple):
    charges: list[Charge]

    @property
    def cost_usd(self) -> float | None:
        """None if something was used, and none of it has a price."""
        cost = sum_usd(charge.cost_usd for charge in self.charges)
        is_unknown = any(charge.is_unpriced or charge.is_uncounted for charge in self.charges)
        return 0 if cost is None and not is_unknown else cost

    @property
    def sessions(self) -> set[str]:
        """Those that were at work. A commit can come long after its session has ended."""
        return {c.session_id for c in self.charges if c.session_id and not c.commit_id}

    @property
    def uncounted_sessions(self) -> int:
        return len({charge.session_id for charge in self.charges if charge.is_uncounted})

    @property
    def runs(self) -> set[str]:
        return {charge.run_id for charge in self.charges if charge.run_id}

    @property
    def commits(self) -> set[str]:
        return {charge.commit_id for charge in self.charges if charge.commit_id}

    @property
    def prompts(self) -> int:
        return sum(charge.prompts for charge in self.charges)

    @property
    def unpriced_responses(self) -> int:
        return sum(charge.unpriced_responses for charge in self.charges)

    @property
    def unpriced_slices(self) -> int:
        return sum(charge.unpriced_slices for charge in self.charges)

    @property
    def response_usd(self) -> float | None:
        """The cost as a list of sessions shows it: None unless some response has a price."""
        cost = sum_usd(charge.cost_usd for charge in self.charges)
        return cost and round(cost, 4)

    def where(self, holds: Callable[[Charge], object]) -> "Tally":
        return Tally([*filter(holds, self.charges)])

    def within(self, window: Window) -> "Tally":
        """`window` must be one of those that the charges were asked for."""
        return self.where(lambda charge: window.start <= charge.at <= window.end)

    def by(self, key: Callable[[Charge], K]) -> dict[K, "Tally"]:
        groups = defaultdict(list)
        for charge in self.charges:
            groups[key(charge)].append(charge)
        return {name: Tally(group) for name, group in groups.items()}


def session_work(
    graph: Graph, *windows: Window, only: str | None = None, in_parts: bool = False
) -> Tally:
    """What all sessions did, or `only` one, from the first of the windows to the last.

    It takes `in_parts`, which is slower, to group the charges by model, branch or pull request.
    """
    if not graph.has(Session):
        return Tally([])
    work = _WORK.format(commits=PLACED_COMMITS if in_parts else "commit_links")
    sql = _OF_SESSIONS.format(work=with_pull_requests(work) if in_parts else work)
    cuts = [naive(at) for each in windows for at in (each.start, each.end + timedelta.resolution)]
    return Tally(graph.rows_as(Charge, sql, cuts=cuts, only=only, **_span(windows)))


def spending(graph: Graph, *windows: Window, in_parts: bool = False) -> Tally:
    """The project's sessions and runs, with each cost once."""
    work = session_work(graph, *windows, in_parts=in_parts)
    charges = [_in_its_run(c) if c.run_id else c for c in work.charges if c.in_project]
    of_runs = graph.rows_as(Charge, _OF_RUNS, **_span(windows)) if graph.has(Run) else []
    return Tally(charges + of_runs)


def _in_its_run(work: Charge) -> Charge:
    """A worker still counts as a session, but its run has its cost."""
    return replace(work, agent=RUN_AGENT, cost_usd=None, unpriced_responses=0, is_uncounted=False)


def _span(windows: Iterable[Window]) -> dict[str, datetime]:
    return {"start": min(w.start for w in windows), "end": max(w.end for w in windows)}


def uncounted_note(sessions: int) -> str | None:
    logs = plural(sessions, "session's log lacks", "sessions' logs lack")
    return f"{logs} token counts, so the true cost is higher." if sessions else None


def first_charged_at(graph: Graph) -> datetime | None:
    """When the records begin. What was spent before then is unknown."""
    [row] = graph.rows(
        "SELECT min(occurred_at) AS first FROM ("
        "SELECT occurred_at FROM sessions WHERE in_project UNION ALL SELECT occurred_at FROM runs)"
    )
    first: datetime | None = row["first"]
    return first
