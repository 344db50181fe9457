"""Spend that goes on very long contexts, or on caches that are written again after a pause."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from itertools import compress, pairwise

from forge_assets.detectors.base import detector
from forge_assets.detectors.course import Clues, followed, weighed
from forge_assets.detectors.evidence import listed
from forge_assets.detectors.inputs import Work
from forge_assets.detectors.survey import Reach, Survey
from forge_assets.detectors.tables import Chance, first_and_last, occurrence
from forge_assets.engine.step import Rows
from forge_assets.model.results import Finding
from forge_assets.model.text import plural, usd

NAME = "context-spend"
_LONG, _COLD, _REQUESTS = "long-context", "cold-cache", "requests:"
_CACHE_LASTS, _LARGE_CACHE = timedelta(minutes=5), 50_000
_TOTAL = """
SELECT sum(r.cost_usd) AS usd FROM responses r JOIN sessions s ON s.id = r.session_id
WHERE s.in_project AND NOT is_sum AND r.occurred_at BETWEEN $start AND $end
"""


def find(work: Work) -> Rows:
    priced = [response for response in work.responses if response.cost_usd and not response.is_sum]
    yield from first_and_last(Chance(_REQUESTS, r.session_id, r.id, r.occurred_at) for r in priced)
    for earlier, r in pairwise([*priced[:1], *priced]):
        written, read = r.cache_write_tokens or 0, r.cache_read_tokens or 0
        is_long = (r.input_tokens or 0) + read + written > work.limits.long_context_tokens
        is_late = r.occurred_at - earlier.occurred_at > _CACHE_LASTS
        is_cold = is_late and written > max(_LARGE_CACHE, read)
        for kind in compress((_LONG, _COLD), (is_long, is_cold)):
            event = r.session_id, r.id, r.occurred_at
            yield occurrence(f"{NAME}:{kind}", kind, event, work=[_REQUESTS], cost_usd=r.cost_usd)


@detector(NAME, in_session=find)
def detect(survey: Survey) -> Iterator[Finding]:
    limits, window, reaches = survey.limits, survey.window, survey.reaches(NAME)
    kinds = {
        _LONG: (
            limits.long_context_share,
            f"Requests of over {limits.long_context_tokens:,} tokens",
            "Start a fresh session, or compact, when the task changes: each request pays for the "
            "whole context again.",
        ),
        _COLD: (
            limits.cold_cache_share,
            "Caches that were written again after a pause",
            "After a break, start a fresh session from a summary, or compact before you leave: a "
            "cache lasts only minutes.",
        ),
    }
    total = (
        survey.graph.rows(_TOTAL, start=window.start, end=window.end)[0]["usd"] if reaches else 0
    )
    for reach in reaches:
        share, what, action = kinds[reach.cause]
        cost = sum(hit.cost_usd or 0 for hit in reach.hits)
        if cost >= max(share * total, limits.context_min_usd):
            title = f"{what} cost {usd(cost)}, {cost / total:.0%} of agent spend"
            finding = reach.finding(
                title,
                public_title=title,
                detail=_dearest(reach),
                evidence={"share": round(cost / total, 2), "totalUsd": round(total, 2)},
                suggested_action=action,
            )
            yield followed(reach, weighed(reach, finding, 0.5, retried=False), Clues())


def _dearest(reach: Reach) -> str:
    costs: dict[str, float] = defaultdict(float)
    for hit in reach.hits:
        costs[reach.survey.sessions[hit.node_id].name] += hit.cost_usd or 0
    names = [f"{name} ({usd(costs[name])})" for name in sorted(costs, key=lambda n: -costs[n])]
    return f"{plural(len(reach.hits), 'request')} {reach.in_sessions}: {listed(names)}."
