"""Spend that goes on very long contexts, or on caches that are written again after a pause."""

from collections import defaultdict
from collections.abc import Iterator

from forge_assets.agents.tables import Response
from forge_assets.detectors import course
from forge_assets.detectors.base import detector
from forge_assets.detectors.course import Clues, Hit, Reach
from forge_assets.detectors.evidence import listed
from forge_assets.model.results import Finding, Values
from forge_assets.model.text import plural, usd
from forge_assets.model.times import Window
from forge_assets.store.reader import Graph

NAME = "context-spend"
_PRICED = """
WITH priced AS (
    SELECT session_id, s.name, r.occurred_at AS "at", cost_usd,
        input_tokens + cache_read_tokens + cache_write_tokens > $tokens AS is_long,
        cache_write_tokens > greatest(50000, cache_read_tokens)
            AND r.occurred_at - INTERVAL 5 MINUTE
            > lag(r.occurred_at) OVER (PARTITION BY session_id ORDER BY r.occurred_at) AS is_cold
    FROM responses r JOIN sessions s ON s.id = session_id
    WHERE s.in_project AND cost_usd > 0 AND NOT is_sum AND r.occurred_at <= $end
)
SELECT session_id, name, is_long, coalesce(is_cold, false) AS is_cold, max("at") AS "at",
    count(*) AS requests,
    sum(cost_usd) AS cost
FROM priced GROUP BY session_id, name, is_long, is_cold, "at" >= $start ORDER BY "at", session_id
"""


@detector(NAME, *course.READS)
def detect(graph: Graph, window: Window) -> Iterator[Finding]:
    limits, tokens = graph.settings.detectors, graph.settings.detectors.long_context_tokens
    if not graph.has(Response):
        return
    rows = graph.rows(_PRICED, tokens=tokens, start=window.start, end=window.end)
    total = sum(row["cost"] for row in rows if row["at"] >= window.start)
    kinds = {
        "long": (
            limits.long_context_share,
            f"Requests of over {tokens:,} tokens",
            "Start a fresh session, or compact, when the task changes: each request pays for the "
            "whole context again.",
        ),
        "cold": (
            limits.cold_cache_share,
            "Caches that were written again after a pause",
            "After a break, start a fresh session from a summary, or compact before you leave: a "
            "cache lasts only minutes.",
        ),
    }
    for kind, (share, what, action) in kinds.items():
        met = [row for row in rows if row[f"is_{kind}"]]
        recent = [row for row in met if row["at"] >= window.start]
        cost = sum(row["cost"] for row in recent)
        if recent and cost >= max(share * total, limits.context_min_usd):
            reach = Reach(graph, window, [*map(_hit, met)])
            title = f"{what} cost {usd(cost)}, {cost / total:.0%} of agent spend"
            finding = reach.finding(
                NAME,
                "long-context" if kind == "long" else "cold-cache",
                title,
                title,
                detail=_dearest(recent, reach),
                evidence={"share": round(cost / total, 2), "totalUsd": round(total, 2)},
                suggested_action=action,
            )
            yield reach.completed(finding, map(_hit, rows), Clues(), weight=0.5, cost_usd=cost)


def _hit(row: Values) -> Hit:
    return Hit(row["session_id"], row["at"])


def _dearest(rows: list[Values], reach: Reach) -> str:
    costs: dict[str, float] = defaultdict(float)
    for row in rows:
        costs[row["name"]] += row["cost"]
    names = [f"{name} ({usd(costs[name])})" for name in sorted(costs, key=lambda n: -costs[n])]
    requests = plural(sum(row["requests"] for row in rows), "request")
    return f"{requests} {reach.in_sessions}: {listed(names)}."
