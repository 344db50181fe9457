"""An agent session that cost far more than is usual for its amount of work.

A step is a prompt or a call, and the usual is that agent's median. Several are one finding.
"""

from bisect import bisect_right
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import groupby
from typing import NamedTuple

from forge_assets.detectors.base import detector
from forge_assets.detectors.evidence import listed, median
from forge_assets.detectors.inputs import Work
from forge_assets.detectors.survey import Hit, Survey
from forge_assets.detectors.tables import occurrence
from forge_assets.engine.step import Rows
from forge_assets.model.results import Finding
from forge_assets.model.table import key_of
from forge_assets.model.text import plural, usd

NAME = "session-cost-anomaly"


class _Total(NamedTuple):
    """A session so far. A step is a tool call or a prompt, so one that only talks has some."""

    agent: str
    cost: float
    steps: int
    context: float

    @property
    def per_step(self) -> float:
        return self.cost / self.steps


def find(work: Work) -> Rows:
    if any(response.input_tokens is None for response in work.responses):
        return
    # A sample for each hour lets a view of the past judge a session that was still going.
    session, cost, tokens, requests = work.session, 0.0, 0, 0
    steps = [*work.prompts, *(call.row for call in work.calls)]
    hours = sorted(_hour(step.occurred_at) for step in steps if step.occurred_at)
    for hour, responses in groupby(work.responses, lambda response: _hour(response.occurred_at)):
        for r in responses:
            cost, requests = cost + (r.cost_usd or 0), requests + (not r.is_sum)
            tokens += sum(filter(None, (r.input_tokens, r.cache_read_tokens, r.cache_write_tokens)))
        total = _Total(session.agent, cost, bisect_right(hours, hour), tokens / max(requests, 1))
        if total.cost and total.steps:
            key, event = key_of(session.id), (session.id, r.id, r.occurred_at)
            yield occurrence(f"{NAME}:{key}", key, event, total, cost_usd=cost)


def _hour(moment: datetime) -> float:
    return moment.timestamp() // 3600


@detector(NAME, in_session=find)
def detect(survey: Survey) -> Iterator[Finding]:
    costly = sorted(_costly(survey), key=lambda pair: -pair[1].evidence["costUsd"])
    yield from (finding for _, finding in costly if finding.id in survey.hidden)
    costly = [pair for pair in costly if pair[1].id not in survey.hidden]
    if len(costly) < 2:
        yield from (finding for _, finding in costly)
        return
    each = [finding.evidence for _, finding in costly]
    cost, dearest = sum(one["costUsd"] for one in each), costly[0][1]
    told = [
        f"{one['sessions'][0]} ({usd(one['costUsd'])}, {one['ratio']:.1f} times)" for one in each
    ]
    yield survey.reach_of(hit for hit, _ in costly).finding(
        f"{len(each)} sessions cost {usd(cost)}, each at least "
        f"{min(one['ratio'] for one in each):.1f} times the usual for its steps",
        id=f"{NAME}:several",
        severity="medium",
        detail=f"They are {listed(told, 5)}. In the dearest: {dearest.detail}",
        evidence={
            "sessions": [one["sessions"][0] for one in each],
            "costUsd": round(cost, 2),
            "partIds": [finding.id for _, finding in costly],
        },
        suggested_action=dearest.suggested_action,
        nodes=[hit.node_id for hit, _ in costly],
        first_seen=min(hit.at for hit, _ in costly),
    )


def _costly(survey: Survey) -> Iterator[tuple[Hit, Finding]]:
    limits, start = survey.limits, survey.window.start
    span = timedelta(days=limits.cost_baseline_days)
    latest = [reach.hits[-1] for reach in survey.reaches(NAME, start - span)]
    totals = [(hit, hit.read(_Total)) for hit in sorted(latest, key=lambda h: (h.at, h.node_id))]
    spent = sum(total.cost for hit, total in totals if hit.at >= start)
    least = max(limits.session_min_usd, limits.session_min_share * spent)
    for index, (hit, own) in enumerate(totals):
        if hit.at < start or own.cost < least:
            continue
        usual = [t for h, t in totals[:index] if t.agent == own.agent and h.at >= hit.at - span]
        if len(usual) < limits.cost_min_runs:
            continue
        baseline = median(other.per_step for other in usual)
        ratio = own.per_step / baseline
        if ratio < limits.session_cost_ratio:
            continue
        name, context = survey.sessions[hit.node_id].name, median(other.context for other in usual)
        finding = survey.reach_of([hit]).finding(
            f"Session {name} cost {usd(own.cost)} for {plural(own.steps, 'step')}, "
            f"{ratio:.1f} times the usual",
            severity="medium" if ratio >= 2 * limits.session_cost_ratio else "low",
            detail=f"Each request carried {own.context:,.0f} tokens, against a usual "
            f"{context:,.0f}.",
            evidence={
                "sessions": [name],
                "costUsd": round(own.cost, 2),
                "steps": own.steps,
                "observedUsd": round(own.per_step, 4),
                "medianUsd": round(baseline, 4),
                "ratio": round(ratio, 2),
            },
            suggested_action="Start a fresh session, or compact, when the task changes."
            if own.context >= 1.5 * context
            else "Check its model and subagents, and whether long pauses let the cache expire.",
            nodes=[hit.node_id],
        )
        yield hit, finding
